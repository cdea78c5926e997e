package statement

import (
	"strings"

	"flightgate/pushdown"
)

// CreateView names a query, or with Using a table described by its files.
type CreateView struct {
	Name                            []string
	Replace, Temporary, IfNotExists bool
	Columns                         []string
	SQL                             string
	Using                           *pushdown.Definition
}

// DropView forgets a view.
type DropView struct {
	Name     []string
	IfExists bool
}

// Refresh drops what is cached of a table.
type Refresh struct{ Name []string }

// Analyze counts a table's rows, or with no name those of the current schema's.
type Analyze struct{ Name []string }

func (CreateView) isStatement() {}
func (DropView) isStatement()   {}
func (Refresh) isStatement()    {}
func (Analyze) isStatement()    {}

// dottedName reads a name of at most three parts.
func (p *parser) dottedName(usage string) (parts []string, err error) {
	for more := true; more; more = len(parts) < 3 && p.accept(".") {
		if !p.at(word, quotedName, text) || p.current.value == "" {
			return nil, p.unexpected(usage)
		}
		parts = append(parts, p.advance().value)
	}
	return parts, nil
}

// acceptCreateView passes the words up to a view's name, if they come next.
func (p *parser) acceptCreateView() (view CreateView, ok bool) {
	ahead := *p
	if !ahead.accept("CREATE") {
		return view, false
	}
	view.Replace = ahead.accept("OR", "REPLACE")
	view.Temporary = ahead.accept("TEMPORARY") || ahead.accept("TEMP")
	if !ahead.accept("VIEW") {
		return view, false
	}
	view.IfNotExists = ahead.accept("IF", "NOT", "EXISTS")
	*p = ahead
	return view, true
}

const viewUsage = "CREATE VIEW name AS SELECT …, or CREATE VIEW name USING format OPTIONS (path '…')"

func (p *parser) createView(view CreateView) (_ Statement, err error) {
	if view.Name, err = p.dottedName(viewUsage); err != nil {
		return nil, err
	}
	columns := *p
	declared, err := p.parenthesized(viewUsage)
	switch {
	case err != nil:
		return nil, err
	case p.accept("USING"):
		if view.Using, err = p.using(declared); err != nil {
			return nil, err
		}
		return p.finish(view, viewUsage)
	case !p.accept("AS"):
		return nil, p.unexpected(viewUsage)
	}
	if declared != "" {
		if view.Columns, err = columns.nameList(viewUsage); err != nil {
			return nil, err
		}
	}
	view.SQL, err = p.query(viewUsage)
	return view, err
}

// parenthesized returns the text within the next parentheses, if any come next.
func (p *parser) parenthesized(usage string) (string, error) {
	if !p.accept("(") {
		return "", nil
	}
	start := p.current.start
	for depth := 1; !p.at(end, unterminated); p.advance() {
		if p.current.is("(") {
			depth++
		} else if p.current.is(")") {
			if depth--; depth == 0 {
				return p.tokens.sql[start:p.advance().start], nil
			}
		}
	}
	return "", p.unexpected(usage)
}

func (p *parser) nameList(usage string) (names []string, err error) {
	err = p.terms(usage, func() error {
		names = append(names, p.advance().value)
		return nil
	})
	return names, err
}

func (p *parser) using(declaredColumns string) (*pushdown.Definition, error) {
	if !p.at(word) {
		return nil, p.unexpected(viewUsage)
	}
	definition := &pushdown.Definition{Format: strings.ToLower(p.advance().value), Options: map[string]string{}}
	if !p.accept("OPTIONS") {
		return nil, p.unexpected(viewUsage)
	}
	if declaredColumns != "" {
		definition.Options["schema"] = declaredColumns
	}
	err := p.options(viewUsage, func(name string, values []string) error {
		if _, repeated := definition.Options[name]; repeated {
			return invalid("the option %s is given twice", name)
		}
		if name == "path" || name == "paths" {
			definition.Paths = append(definition.Paths, values...)
		} else {
			definition.Options[name] = strings.Join(values, ",")
		}
		return nil
	})
	if err == nil && len(definition.Paths) == 0 && definition.Options["partitions"] == "" {
		err = invalid("the view needs a path; write %s", viewUsage)
	}
	return definition, err
}

// options reads (name [=] value, …). A value may be a list in brackets.
func (p *parser) options(usage string, set func(name string, values []string) error) error {
	if !p.accept("(") {
		return p.unexpected(usage)
	}
	for more := true; more; more = p.accept(",") {
		if !p.at(word, quotedName, text) {
			return p.unexpected(usage)
		}
		name := strings.ToLower(p.advance().value)
		p.accept("=")
		var values []string
		isList := p.accept("[")
		for next := true; next; next = isList && p.accept(",") {
			if !p.at(text, word, quotedName, number) {
				return p.unexpected(usage)
			}
			values = append(values, p.advance().value)
		}
		if isList && !p.accept("]") {
			return p.unexpected(usage)
		}
		if err := set(name, values); err != nil {
			return err
		}
	}
	if !p.accept(")") {
		return p.unexpected(usage)
	}
	return nil
}

func (p *parser) dropView() (_ Statement, err error) {
	const usage = "DROP VIEW [IF EXISTS] name"
	drop := DropView{IfExists: p.accept("IF", "EXISTS")}
	if drop.Name, err = p.dottedName(usage); err != nil {
		return nil, err
	}
	return p.finish(drop, usage)
}

func (p *parser) refresh() (Statement, error) {
	const usage = "REFRESH TABLE name"
	p.accept("TABLE")
	name, err := p.dottedName(usage)
	if err != nil {
		return nil, err
	}
	return p.finish(Refresh{name}, usage)
}

func (p *parser) analyze() (Statement, error) {
	const usage = "ANALYZE name"
	if p.atEnd() {
		return Analyze{}, nil
	}
	p.accept("TABLE")
	name, err := p.dottedName(usage)
	if err != nil {
		return nil, err
	}
	p.accept("COMPUTE", "STATISTICS")
	return p.finish(Analyze{name}, usage)
}
