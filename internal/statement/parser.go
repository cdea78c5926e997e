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
	if p.atEnd() {
		return nil, invalid("the statement is empty")
	}
	parsed := p.statement()
	if p.err != nil {
		return nil, p.err
	}
	return parsed, nil
}

func (p *parser) statement() Statement {
	switch {
	case p.accept("SET"):
		return p.set()
	case p.atTransaction():
		return p.transaction()
	case p.accept("RESET"):
		return p.reset()
	case p.accept("SHOW", "STREAMS"):
		return p.finish(ShowStreams{}, "SHOW STREAMS")
	case p.accept("SHOW"):
		return p.show()
	case p.accept("USE"):
		const usage = "USE catalog, USE schema or USE catalog.schema"
		return p.finish(Use{p.dottedName(usage)}, usage)
	case p.accept("EXPLAIN"):
		return p.explain()
	case p.accept("DROP", "VIEW"):
		return p.dropView()
	case p.accept("REFRESH"):
		return p.refresh()
	case p.acceptAnalyze():
		return p.analyze()
	case p.atEdit():
		return p.edit()
	case p.accept("OPTIMIZE"):
		return p.optimize()
	case p.accept("ALTER", "TABLE"):
		return p.alterTable()
	case p.accept("ALTER", "VIEW"):
		return p.renameView()
	case p.accept("CREATE", "SCHEMA"):
		return p.createSchema()
	case p.accept("DROP", "SCHEMA"):
		return p.dropSchema()
	case p.accept("CREATE", "TABLE"):
		return p.createTable(CreateTable{})
	case p.accept("CREATE", "OR", "REPLACE", "TABLE"):
		return p.createTable(CreateTable{Replace: true})
	case p.accept("DROP", "TABLE"):
		return p.dropTable()
	case p.accept("CREATE", "STREAM"):
		return p.createStream()
	case p.accept("ALTER", "STREAM"):
		return p.alterStream()
	case p.accept("DROP", "STREAM"):
		return p.dropStream()
	}
	for procedure := range procedures {
		if p.accept("CALL", string(procedure)) {
			return p.call(procedure)
		}
	}
	if view, ok := p.acceptCreateView(); ok {
		return p.createView(view)
	}
	p.fail(refusal(p.current))
	return Query{SQL: p.tokens.sql}
}

// parser looks one token ahead. Copying one saves its position.
type parser struct {
	tokens  tokenizer
	current token
	err     error
}

// fail keeps the first error, and skips the rest of the input, which ends every
// loop. So a rule need not check the rules that it calls.
func (p *parser) fail(err error) {
	if err != nil && p.err == nil {
		p.err, p.tokens.at = err, len(p.tokens.sql)
		p.advance()
	}
}

// require fails at the current token unless ok.
func (p *parser) require(ok bool, usage string) {
	switch {
	case ok:
	case p.at(end):
		p.fail(invalid("syntax error at end of input; write %s", usage))
	case p.at(unterminated):
		p.fail(invalid("syntax error: the quote or comment at byte %d never closes", p.current.start+1))
	default:
		p.fail(invalid("syntax error at or near %.40q; write %s", p.current.value, usage))
	}
}

// take passes a token of one of these kinds, and returns its value.
func (p *parser) take(usage string, kinds ...tokenKind) string {
	p.require(p.at(kinds...), usage)
	return p.advance().value
}

// name is take for what may not be empty.
func (p *parser) name(usage string, kinds ...tokenKind) string {
	p.require(p.current.value != "", usage)
	return p.take(usage, kinds...)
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

func (p *parser) finish(parsed Statement, usage string) Statement {
	if p.current.is(";") && !p.atEnd() {
		p.fail(errSeveral)
	}
	p.require(p.atEnd(), usage)
	return parsed
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

func unsupported(format string, args ...any) error {
	return pushdown.Errorf(pushdown.Unimplemented, format, args...)
}

var errSeveral = invalid("there are several statements; send one at a time")

func (p *parser) at(kinds ...tokenKind) bool { return slices.Contains(kinds, p.current.kind) }

// settingName reads a scope, if there is one, and a name.
func (p *parser) settingName(usage string) string {
	switch {
	case p.accept("GLOBAL"):
		p.fail(pushdown.Errorf(pushdown.PermissionDenied, "global settings cannot be changed; leave out GLOBAL to change this session's"))
	case p.current.is("LOCAL"), p.current.is("VARIABLE"):
		p.fail(unsupported("%s is not supported; write %s", strings.ToUpper(p.current.value), usage))
	}
	p.accept("SESSION")
	if p.accept("TIME", "ZONE") {
		return "timezone"
	}
	return strings.ToLower(p.name(usage, word, quotedName))
}

func (p *parser) set() Statement {
	const usage = "SET name = 'value'"
	name := p.settingName(usage)
	// SET TIME ZONE 'x' and SET SCHEMA 'x' have no equals sign.
	p.require(p.accept("=") || p.accept("TO") || name == "timezone" || name == "schema", usage)
	if p.accept("DEFAULT") || name == "timezone" && p.accept("LOCAL") {
		return p.finish(Reset{name}, usage)
	}
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	return p.finish(Set{name, sign + p.take(usage, text, word, quotedName, number)}, usage)
}

func (p *parser) reset() Statement {
	const usage = "RESET name or RESET ALL"
	if p.accept("ALL") {
		return p.finish(Reset{}, usage)
	}
	return p.finish(Reset{p.settingName(usage)}, usage)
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

const explainUsage = "EXPLAIN [ANALYZE] and a query"

// queryHeads are the words that can open a query in parentheses.
var queryHeads = []string{
	"SELECT", "FROM", "WITH", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "DESCRIBE", "SHOW", "SUMMARIZE",
}

// atList reports whether parentheses come next that start with one of these kinds, and hold no query.
func (p *parser) atList(kinds ...tokenKind) bool {
	ahead := *p
	return ahead.accept("(") && ahead.at(kinds...) && !slices.ContainsFunc(queryHeads, ahead.current.is)
}

func (p *parser) explain() Statement {
	query := Query{Explain: true, Analyze: p.acceptAnalyze()}
	if p.atList(word) {
		p.list(explainUsage, []tokenKind{word}, func() {
			if p.acceptAnalyze() {
				query.Analyze = p.accept("TRUE") || p.accept("ON") || !p.accept("FALSE") && !p.accept("OFF")
			} else if !p.accept("FORMAT", "TEXT") {
				p.fail(unsupported("EXPLAIN does not support this use of %.40q; its options are ANALYZE and FORMAT TEXT", p.current.value))
			}
		})
	}
	p.require(!p.atEnd() && !slices.ContainsFunc([]string{"SET", "RESET", "USE", "EXPLAIN"}, p.current.is), explainUsage)
	head := *p
	if head.with(); head.atAny(editWords...) || p.atAny("CREATE", "DROP", "ALTER", "OPTIMIZE") {
		p.fail(unsupported("EXPLAIN takes only a query, not %s; explain the query within it", strings.ToUpper(head.current.value)))
	}
	p.fail(refusal(p.current))
	query.SQL = p.tokens.sql[p.current.start:]
	return query
}

func (p *parser) acceptAnalyze() bool { return p.accept("ANALYZE") || p.accept("ANALYSE") }
