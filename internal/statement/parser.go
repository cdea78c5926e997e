package statement

import (
	"slices"
	"strings"
	"unicode/utf8"

	"flightgate/pushdown"
)

// Parse reads the head of one statement.
func Parse(sql string) (Statement, error) {
	switch {
	case !utf8.ValidString(sql):
		return nil, invalid("the statement is not UTF-8 text")
	case strings.Contains(sql, "\x00"):
		return nil, invalid("the statement holds a NUL character; write it as chr(0)")
	}
	p := &parser{tokens: tokenizer{sql: sql}}
	p.advance()
	switch {
	case p.atEnd():
		return nil, invalid("the statement is empty")
	case p.accept("SET"):
		return p.set()
	case p.accept("RESET"):
		return p.reset()
	case p.accept("SHOW", "STREAMS"):
		return p.finish(ShowStreams{}, "SHOW STREAMS")
	case p.accept("SHOW"):
		return p.show(), nil
	case p.accept("USE"):
		return p.use()
	case p.accept("EXPLAIN"):
		return p.explain()
	case p.accept("DROP", "VIEW"):
		return p.dropView()
	case p.accept("REFRESH"):
		return p.refresh()
	case p.acceptAnalyze():
		return p.analyze()
	}
	if stream, ok, err := p.stream(); ok {
		return stream, err
	}
	if write, ok, err := p.write(); ok {
		return write, err
	}
	if view, ok := p.acceptCreateView(); ok {
		return p.createView(view)
	}
	return Query{SQL: sql}, refusal(p.current)
}

// parser looks one token ahead. Copying one saves its position.
type parser struct {
	tokens  tokenizer
	current token
}

func (p *parser) advance() token {
	passed := p.current
	p.current = p.tokens.next()
	return passed
}

// accept passes the keywords or symbols if all of them come next.
func (p *parser) accept(spellings ...string) bool {
	ahead := *p
	for _, spelling := range spellings {
		if !ahead.advance().is(spelling) {
			return false
		}
	}
	*p = ahead
	return true
}

// atEnd passes semicolons and reports whether nothing follows them.
func (p *parser) atEnd() bool {
	for p.current.is(";") {
		p.advance()
	}
	return p.current.kind == end
}

func (p *parser) finish(parsed Statement, usage string) (Statement, error) {
	separated := p.current.is(";")
	switch {
	case p.atEnd():
		return parsed, nil
	case separated:
		return nil, invalid("there are several statements; send one at a time")
	}
	return nil, p.unexpected(usage)
}

func (p *parser) unexpected(usage string) error {
	switch p.current.kind {
	case end:
		return invalid("syntax error at end of input; write %s", usage)
	case unterminated:
		return invalid("syntax error: the quote or comment at byte %d never closes", p.current.start+1)
	}
	return invalid("syntax error at or near %.40q; write %s", p.current.value, usage)
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

func (p *parser) at(kinds ...tokenKind) bool { return slices.Contains(kinds, p.current.kind) }

// settingName reads a scope, if there is one, and a name.
func (p *parser) settingName(usage string) (string, error) {
	switch {
	case p.accept("GLOBAL"):
		return "", pushdown.Errorf(pushdown.PermissionDenied,
			"global settings cannot be changed; leave out GLOBAL to change this session's")
	case p.current.is("LOCAL"), p.current.is("VARIABLE"):
		return "", pushdown.Errorf(pushdown.Unimplemented,
			"%s is not supported; write %s", strings.ToUpper(p.current.value), usage)
	}
	p.accept("SESSION")
	if p.accept("TIME", "ZONE") {
		return "timezone", nil
	}
	if !p.at(word, quotedName) || p.current.value == "" {
		return "", p.unexpected(usage)
	}
	return strings.ToLower(p.advance().value), nil
}

func (p *parser) set() (Statement, error) {
	const usage = "SET name = 'value'"
	name, err := p.settingName(usage)
	if err != nil {
		return nil, err
	}
	// SET TIME ZONE 'x' and SET SCHEMA 'x' have no equals sign.
	if !p.accept("=") && !p.accept("TO") && name != "timezone" && name != "schema" {
		return nil, p.unexpected(usage)
	}
	if p.accept("DEFAULT") || name == "timezone" && p.accept("LOCAL") {
		return p.finish(Reset{name}, usage)
	}
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	if !p.at(text, word, quotedName, number) {
		return nil, p.unexpected(usage)
	}
	return p.finish(Set{name, sign + p.advance().value}, usage)
}

func (p *parser) reset() (Statement, error) {
	const usage = "RESET name or RESET ALL"
	if p.accept("ALL") {
		return p.finish(Reset{}, usage)
	}
	name, err := p.settingName(usage)
	if err != nil {
		return nil, err
	}
	return p.finish(Reset{name}, usage)
}

func (p *parser) show() Statement {
	show := Show{Otherwise: Query{SQL: p.tokens.sql}}
	if p.accept("TIME", "ZONE") {
		show.Name = "timezone"
	} else if p.at(word) {
		show.Name = strings.ToLower(p.advance().value)
	}
	if show.Name == "" || !p.atEnd() {
		return show.Otherwise
	}
	return show
}

func (p *parser) use() (Statement, error) {
	const usage = "USE catalog, USE schema or USE catalog.schema"
	parts, err := p.dottedName(usage)
	if err != nil {
		return nil, err
	}
	return p.finish(Use{parts}, usage)
}

const explainUsage = "EXPLAIN [ANALYZE] and a query"

// queryHeads are the words that can open a query in parentheses.
var queryHeads = []string{
	"SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "DESCRIBE", "SHOW", "SUMMARIZE",
}

func (p *parser) explain() (Statement, error) {
	query := Query{Explain: true, Analyze: p.acceptAnalyze()}
	if ahead := *p; ahead.accept("(") && ahead.at(word) && !slices.ContainsFunc(queryHeads, ahead.current.is) {
		*p = ahead
		if err := p.explainOptions(&query); err != nil {
			return nil, err
		}
	}
	if p.atEnd() || slices.ContainsFunc([]string{"SET", "RESET", "USE", "EXPLAIN"}, p.current.is) {
		return nil, p.unexpected(explainUsage)
	}
	if slices.ContainsFunc([]string{"INSERT", "CREATE", "DROP"}, p.current.is) {
		return nil, pushdown.Errorf(pushdown.Unimplemented, "EXPLAIN takes only a query, not %s; explain the query within it", strings.ToUpper(p.current.value))
	}
	query.SQL = p.tokens.sql[p.current.start:]
	return query, refusal(p.current)
}

func (p *parser) acceptAnalyze() bool { return p.accept("ANALYZE") || p.accept("ANALYSE") }

func (p *parser) explainOptions(query *Query) error {
	for more := true; more; more = p.accept(",") {
		switch {
		case p.acceptAnalyze():
			query.Analyze = p.accept("TRUE") || p.accept("ON") || !p.accept("FALSE") && !p.accept("OFF")
		case p.accept("FORMAT", "TEXT"):
		case p.at(word):
			return pushdown.Errorf(pushdown.Unimplemented,
				"EXPLAIN does not support this use of %.40q; its options are ANALYZE and FORMAT TEXT", p.current.value)
		default:
			return p.unexpected(explainUsage)
		}
	}
	if !p.accept(")") {
		return p.unexpected(explainUsage)
	}
	return nil
}
