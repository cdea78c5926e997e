package statement

import (
	"encoding/json"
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

// RenameView gives a view another name in its schema.
type RenameView struct {
	Name     []string
	IfExists bool
	To       string
}

// Refresh drops what is cached of a table.
type Refresh struct{ Name []string }

// Analyze counts a table's rows, or with no name those of the current schema's.
type Analyze struct{ Name []string }

var nameKinds = []tokenKind{word, quotedName, text}

// dottedName reads a name of at most three parts.
func (p *parser) dottedName(usage string) (parts []string) {
	for more := true; more; more = len(parts) < 3 && p.accept(".") {
		parts = append(parts, p.name(usage, nameKinds...))
	}
	return parts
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

func (p *parser) createView(view CreateView) Statement {
	view.Name = p.dottedName(viewUsage)
	columns := *p
	declared := p.parenthesized(viewUsage)
	if p.accept("USING") {
		view.Using = p.using(declared)
		return p.finish(view, viewUsage)
	}
	if p.require(p.accept("AS"), viewUsage); declared != "" {
		view.Columns = columns.nameList(viewUsage)
		p.fail(columns.err)
	}
	view.SQL = p.query(viewUsage)
	return view
}

func (p *parser) renameView() Statement {
	const usage = "ALTER VIEW [IF EXISTS] name RENAME TO name"
	rename := RenameView{IfExists: p.accept("IF", "EXISTS"), Name: p.dottedName(usage)}
	p.require(p.accept("RENAME", "TO"), usage)
	rename.To = p.name(usage, nameKinds...)
	return p.finish(rename, usage)
}

// parenthesized returns the text within the next parentheses, if any come next.
func (p *parser) parenthesized(usage string) string {
	if !p.accept("(") {
		return ""
	}
	start := p.current.start
	for depth := 1; !p.at(end, unterminated); p.advance() {
		if p.current.is("(") {
			depth++
		} else if p.current.is(")") {
			if depth--; depth == 0 {
				return p.tokens.sql[start:p.advance().start]
			}
		}
	}
	p.require(false, usage)
	return ""
}

func (p *parser) nameList(usage string) (names []string) {
	p.terms(usage, func() { names = append(names, p.advance().value) })
	return names
}

func (p *parser) using(declaredColumns string) *pushdown.Definition {
	definition := &pushdown.Definition{Format: strings.ToLower(p.take(viewUsage, word)), Options: map[string]string{}}
	p.require(p.accept("OPTIONS"), viewUsage)
	if declaredColumns != "" {
		definition.Options["schema"] = declaredColumns
	}
	p.options(viewUsage, func(name string, values optionValues) {
		if name == "path" || name == "paths" {
			definition.Paths = append(definition.Paths, values.texts...)
		} else {
			p.setOnce(definition.Options, name, values)
		}
	})
	if len(definition.Paths) == 0 && definition.Options["partitions"] == "" {
		p.fail(invalid("the view needs a path; write %s", viewUsage))
	}
	return definition
}

// optionValues are an option's one value, or the items of its list.
type optionValues struct {
	texts  []string
	isList bool
}

// text spells a list as JSON, in which an item may hold a comma. A list of columns needs none.
func (v optionValues) text(name string) string {
	if !v.isList || name == "schema" || name == "types" {
		return strings.Join(v.texts, ",")
	}
	encoded, _ := json.Marshal(v.texts) // text always encodes
	return string(encoded)
}

// options reads (name [=] value, …). A value may be a list in brackets.
func (p *parser) options(usage string, set func(name string, values optionValues)) {
	p.list(usage, nameKinds, func() {
		name := strings.ToLower(p.advance().value)
		p.accept("=")
		values := optionValues{isList: p.accept("[")}
		for next := true; next; next = values.isList && p.accept(",") {
			values.texts = append(values.texts, p.take(usage, text, word, quotedName, number))
		}
		p.require(!values.isList || p.accept("]"), usage)
		set(name, values)
	})
}

func (p *parser) plainOptions(usage string, options map[string]string) {
	p.options(usage, func(name string, values optionValues) { p.setOnce(options, name, values) })
}

func (p *parser) setOnce(options map[string]string, name string, values optionValues) {
	if _, repeated := options[name]; repeated {
		p.fail(invalid("the option %s is given twice", name))
	}
	options[name] = values.text(name)
}

func (p *parser) dropView() Statement {
	const usage = "DROP VIEW [IF EXISTS] name"
	drop := DropView{IfExists: p.accept("IF", "EXISTS"), Name: p.dottedName(usage)}
	p.skipDropBehavior()
	return p.finish(drop, usage)
}

func (p *parser) refresh() Statement {
	const usage = "REFRESH TABLE name"
	p.accept("TABLE")
	return p.finish(Refresh{p.dottedName(usage)}, usage)
}

func (p *parser) analyze() Statement {
	const usage = "ANALYZE name"
	if p.atEnd() {
		return Analyze{}
	}
	p.accept("TABLE")
	name := p.dottedName(usage)
	p.accept("COMPUTE", "STATISTICS")
	return p.finish(Analyze{name}, usage)
}
