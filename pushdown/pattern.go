package pushdown

import (
	"bytes"
	"unicode/utf8"
)

// patternEscape makes the next byte of a [Like] pattern stand for itself.
const patternEscape = '\\'

// WithPatterns restates DuckDB's tests of a text column against a constant substring, suffix
// or LIKE pattern, and their negations, as [Like] and [NotLike]. A source that matches text
// as DuckDB does calls it to take them as simple filters. No other source meets those operations.
func (e Expr) WithPatterns() Expr {
	e, _ = e.Rewritten(func(e Expr) (Expr, bool) {
		test, negated := e, e.Op == Not
		if negated {
			test = e.Args[0]
		}
		if test.Op == Prefix && !negated { // of which bounds tell more
			return e, false
		}
		like, ok := asLike(test)
		if !ok {
			return e, false
		} else if negated {
			like = like.Negate()
		}
		return like, true
	})
	return e
}

func asLike(e Expr) (_ Expr, ok bool) {
	if e.Op == Like || e.Op == NotLike {
		return e, true
	}
	if len(e.Args) < 2 || e.Op != Call && e.Op != Prefix {
		return e, false
	}
	for i, arg := range e.Args {
		if arg.Type != (Type{Kind: Varchar}) || i == 0 && arg.Op != Column || i > 0 && (arg.Op != Literal || arg.Value.Null) {
			return e, false
		}
	}
	op, given := Like, e.Args[1].Value.Data
	if e.Func == "!~~" || e.Func == "not_like_escape" {
		op = NotLike
	}
	var pattern []byte
	switch name := e.Func; {
	case e.Op == Prefix:
		pattern = append(appendLiteral(nil, given...), '%')
	case name == "contains":
		pattern = append(appendLiteral([]byte{'%'}, given...), '%')
	case name == "suffix", name == "ends_with":
		pattern = appendLiteral([]byte{'%'}, given...)
	case name == "~~", name == "!~~":
		pattern = bytes.ReplaceAll(given, []byte{patternEscape}, appendLiteral(nil, patternEscape))
	case name == "like_escape", name == "not_like_escape":
		if pattern, ok = withUsualEscape(given, e.Args[2].Value.Data); !ok {
			return e, false
		}
	default:
		return e, false
	}
	return Predicate(op, e.Args[0], LiteralExpr(BytesValue(e.Args[0].Type, pattern))), true
}

func appendLiteral(pattern []byte, text ...byte) []byte {
	for _, b := range text {
		if b == '%' || b == '_' || b == patternEscape {
			pattern = append(pattern, patternEscape)
		}
		pattern = append(pattern, b)
	}
	return pattern
}

// withUsualEscape leaves to DuckDB the patterns that it may refuse, and the escapes that it
// may read as something else.
func withUsualEscape(given, escape []byte) (pattern []byte, ok bool) {
	if len(escape) != 1 || bytes.ContainsAny(escape, "%_\x00") {
		return nil, false
	}
	for i := 0; i < len(given); i++ {
		switch b := given[i]; {
		case b == '%', b == '_':
			pattern = append(pattern, b)
		case b != escape[0]:
			pattern = appendLiteral(pattern, b)
		case i+1 == len(given):
			return nil, false
		default:
			i++
			pattern = appendLiteral(pattern, given[i])
		}
	}
	return pattern, true
}

// Pattern is the constant of a [Like], as the stretches between its percent signs.
type Pattern []stretch

// stretch is texts, each followed by one character of any kind, but for the last.
type stretch [][]byte

// ParsePattern takes the constant of a [Like].
func ParsePattern(constant []byte) Pattern {
	pattern := Pattern{{nil}}
	for i := 0; i < len(constant); i++ {
		last := &pattern[len(pattern)-1]
		switch b := constant[i]; b {
		case '%':
			pattern = append(pattern, stretch{nil})
		case '_':
			*last = append(*last, nil)
		default:
			if b == patternEscape && i+1 < len(constant) {
				i++
			}
			(*last)[len(*last)-1] = append((*last)[len(*last)-1], constant[i])
		}
	}
	return pattern
}

// Prefix is what every match starts with.
func (p Pattern) Prefix() []byte { return p[0][0] }

// Needle is the longest text that every match holds, if there is one.
func (p Pattern) Needle() (longest []byte) {
	for _, each := range p {
		for _, text := range each {
			if len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

// Matches takes valid UTF-8. A stretch has a fixed number of characters, so its first
// match is the best, and nothing is tried twice.
func (p Pattern) Matches(text []byte) bool {
	text, ok := p[0].cutPrefix(text)
	if !ok || len(p) == 1 {
		return ok && len(text) == 0
	}
	text, ok = p[len(p)-1].cutSuffix(text)
	for i := 1; ok && i < len(p)-1; i++ {
		text, ok = p[i].cutFirst(text)
	}
	return ok
}

func (s stretch) cutPrefix(text []byte) (rest []byte, ok bool) {
	for i, part := range s {
		if text, ok = bytes.CutPrefix(text, part); !ok || i == len(s)-1 {
			break
		} else if len(text) == 0 {
			return nil, false
		}
		_, size := utf8.DecodeRune(text)
		text = text[size:]
	}
	return text, ok
}

func (s stretch) cutSuffix(text []byte) (rest []byte, ok bool) {
	for i := len(s) - 1; ; i-- {
		if text, ok = bytes.CutSuffix(text, s[i]); !ok || i == 0 {
			return text, ok
		} else if len(text) == 0 {
			return nil, false
		}
		_, size := utf8.DecodeLastRune(text)
		text = text[:len(text)-size]
	}
}

// cutFirst returns what follows the stretch's first match.
func (s stretch) cutFirst(text []byte) (rest []byte, ok bool) {
	for {
		at := bytes.Index(text, s[0])
		if at < 0 {
			return nil, false
		}
		if rest, ok = s.cutPrefix(text[at:]); ok || at == len(text) {
			return rest, ok
		}
		_, size := utf8.DecodeRune(text[at:])
		text = text[at+size:]
	}
}
