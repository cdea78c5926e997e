package statement

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	end          tokenKind = iota
	word                   // a keyword or bare name
	quotedName             // "name" or `name`
	text                   // 'text', E'text' or $tag$text$tag$
	number                 // digits and whatever is joined to them
	symbol                 // any other single character
	unterminated           // a quote or comment that never closes
)

type token struct {
	kind  tokenKind
	value string // without quotes and escapes
	start int    // byte offset in the statement
}

// is reports whether t is the given keyword or symbol, in any case.
func (t token) is(spelling string) bool {
	return (t.kind == word || t.kind == symbol) && strings.EqualFold(t.value, spelling)
}

// tokenizer cuts SQL as DuckDB does. Copying one saves its position.
type tokenizer struct {
	sql string
	at  int
}

func (z *tokenizer) rest() string { return z.sql[z.at:] }

func (z *tokenizer) next() token {
	closed := z.skipBlanks()
	start := z.at
	if !closed {
		z.at = len(z.sql)
		return token{kind: unterminated, start: start}
	}
	kind, value := z.scan()
	return token{kind, value, start}
}

func (z *tokenizer) scan() (tokenKind, string) {
	rest := z.rest()
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return end, ""
	case first == '\'':
		return z.quoted(text, false)
	case first == '"', first == '`':
		return z.quoted(quotedName, false)
	case strings.HasPrefix(rest, "e'"), strings.HasPrefix(rest, "E'"):
		z.at++
		return z.quoted(text, true)
	case first == '$' && dollarTag(rest) != "":
		return z.dollarQuoted(dollarTag(rest))
	case isDigit(first):
		return number, z.take(func(r rune) bool { return isNamePart(r) || r == '.' })
	case isNamePart(first):
		return word, z.take(func(r rune) bool { return isNamePart(r) || r == '$' })
	}
	z.at += size
	return symbol, rest[:size]
}

func (z *tokenizer) take(belongs func(rune) bool) string {
	rest := z.rest()
	taken := rest[:len(rest)-len(strings.TrimLeftFunc(rest, belongs))]
	z.at += len(taken)
	return taken
}

// skipBlanks passes spaces and comments. It stops, and returns false, at a
// comment that never closes.
func (z *tokenizer) skipBlanks() bool {
	for {
		z.take(isSpace)
		switch rest := z.rest(); {
		case strings.HasPrefix(rest, "--"):
			z.take(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(rest, "/*"):
			length := blockCommentLength(rest)
			if length == 0 {
				return false
			}
			z.at += length
		default:
			return true
		}
	}
}

// blockCommentLength measures a comment with those nested in it, or is zero.
func blockCommentLength(sql string) int {
	depth := 0
	for i := 0; i+1 < len(sql); i++ {
		switch sql[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// quoted reads up to the closing quote. A doubled quote stands for itself.
func (z *tokenizer) quoted(kind tokenKind, backslashes bool) (tokenKind, string) {
	quote := z.sql[z.at]
	var value strings.Builder
	for z.at++; z.at < len(z.sql); {
		c := z.sql[z.at]
		z.at++
		switch more := z.at < len(z.sql); {
		case c == '\\' && backslashes && more:
			c = z.escape()
		case c == quote && more && z.sql[z.at] == quote:
			z.at++
		case c == quote:
			return kind, value.String()
		}
		value.WriteByte(c)
	}
	return unterminated, ""
}

// escape reads what follows a backslash in an E string.
func (z *tokenizer) escape() byte {
	if code, ok := z.byteCode(0, 3, 8); ok {
		return code
	}
	c := z.sql[z.at]
	if c == 'x' {
		if code, ok := z.byteCode(1, 2, 16); ok {
			return code
		}
	}
	z.at++
	if i := strings.IndexByte("bfnrt", c); i >= 0 {
		return "\b\f\n\r\t"[i]
	}
	return c
}

// byteCode reads the longest number of at most the given digits, after a prefix.
func (z *tokenizer) byteCode(prefix, digits, base int) (byte, bool) {
	rest := z.rest()[prefix:]
	for n := min(digits, len(rest)); n > 0; n-- {
		if code, err := strconv.ParseUint(rest[:n], base, 16); err == nil {
			z.at += prefix + n
			return byte(code), true
		}
	}
	return 0, false
}

// dollarTag returns the $tag$ that sql starts with, if any. $1 is a parameter.
func dollarTag(sql string) string {
	after := strings.TrimLeftFunc(sql[1:], isNamePart)
	if !strings.HasPrefix(after, "$") || isDigit(rune(sql[1])) {
		return ""
	}
	return sql[:len(sql)-len(after)+1]
}

func (z *tokenizer) dollarQuoted(tag string) (tokenKind, string) {
	value, after, closed := strings.Cut(z.rest()[len(tag):], tag)
	z.at = len(z.sql) - len(after)
	if !closed {
		return unterminated, ""
	}
	return text, value
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// isSpace includes the zero-width spaces and byte order mark of pasted text.
func isSpace(r rune) bool {
	return unicode.IsSpace(r) || '\u200b' <= r && r <= '\u200f' || r == '\u2060' || r == '\ufeff'
}

func isNamePart(r rune) bool {
	return r == '_' || isDigit(r) || unicode.IsLetter(r) || r >= utf8.RuneSelf && !isSpace(r)
}
