package statement

import (
	"slices"
	"strconv"
	"strings"
)

// fragment returns the text up to the first token outside brackets and CASE at which
// stops holds, or up to a bracket that is not its own. Being balanced, it cannot
// reach beyond where it is put.
func (p *parser) fragment(stops func() bool) string {
	start, depth, cases := p.current.start, 0, 0
	for before := (token{}); !p.at(end, unterminated) && !p.current.is(";"); before = p.advance() {
		switch t := p.current; {
		case t.is("("), t.is("["), t.is("{"):
			depth++
		case t.is(")"), t.is("]"), t.is("}"):
			if depth--; depth < 0 {
				return OneLine(p.tokens.sql[start:t.start])
			}
		case depth > 0, t.kind == word && (before.is(".") || before.is("AS")), t.is("FROM") && before.is("DISTINCT"):
		case t.is("CASE"):
			cases++
		case cases > 0:
			if t.is("END") {
				cases--
			}
		case stops():
			return OneLine(p.tokens.sql[start:t.start])
		}
	}
	return OneLine(p.tokens.sql[start:p.current.start])
}

// until is fragment up to one of these keywords or symbols. It may not be empty.
func (p *parser) until(usage string, stops ...string) string {
	text := p.fragment(func() bool { return p.atAny(stops...) })
	p.require(text != "", usage)
	return text
}

func (p *parser) atAny(spellings ...string) bool { return slices.ContainsFunc(spellings, p.current.is) }

// atAll reports whether all of the keywords or symbols come next.
func (p *parser) atAll(spellings ...string) bool {
	ahead := *p
	return ahead.accept(spellings...)
}

// replaceParameters puts what with returns in the place of each parameter. It is
// given the parameter's number or name, as DuckDB would count them.
func replaceParameters(sql string, with func(name string) string) string {
	var replaced strings.Builder
	z, copied, highest := tokenizer{sql: sql}, 0, 0
	for t := z.next(); t.kind != end && t.kind != unterminated; t = z.next() {
		if !t.is("?") && !t.is("$") {
			continue
		}
		name, ahead := strconv.Itoa(highest+1), z
		if next := ahead.next(); next.start == z.at && (next.kind == number || next.kind == word && t.is("$")) {
			name, z = next.value, ahead
		} else if t.is("$") {
			continue
		}
		if position, err := strconv.Atoi(name); err == nil {
			highest = max(highest, position)
		}
		replaced.WriteString(sql[copied:t.start] + with(name))
		copied = z.at
	}
	return replaced.String() + sql[copied:]
}

// numberParameters keeps each ? its position when a statement's parts are put in another order.
func numberParameters(sql string) string {
	return replaceParameters(sql, func(name string) string { return " $" + name + " " })
}

// WithoutParameters puts NULL in the place of each.
func WithoutParameters(sql string) string {
	return replaceParameters(sql, func(string) string { return " NULL " })
}

// HasNameWith reports whether any name in sql starts with a lower-case prefix.
func HasNameWith(sql, prefix string) bool {
	z := tokenizer{sql: sql}
	for t := z.next(); t.kind != end; t = z.next() {
		if strings.HasPrefix(strings.ToLower(t.value), prefix) {
			return true
		}
	}
	return false
}
