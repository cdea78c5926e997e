package statement

import (
	"strings"
	"unicode"
)

// Constant is a plain number or a text in plain quotes.
type Constant struct {
	Value  string
	IsText bool
	// End is the offset of the byte after it.
	End int
}

// Constants returns a statement's plain constants, and its shape: the text with a
// mark in place of each. The shape is empty if the statement has spaces that
// DuckDB would replace before counting offsets.
func Constants(sql string) (shape string, constants []Constant) {
	if strings.ContainsFunc(sql, func(r rune) bool { return r > unicode.MaxASCII && isSpace(r) }) {
		return "", nil
	}
	var marked strings.Builder
	z, copied := tokenizer{sql: sql}, 0
	for t := z.next(); t.kind != end && t.kind != unterminated; t = z.next() {
		isText := t.kind == text && sql[t.start] == '\''
		if isText || t.kind == number && strings.Trim(t.value, "0123456789.") == "" && strings.Count(t.value, ".") < 2 {
			marked.WriteString(sql[copied:t.start] + map[bool]string{true: "\x00t", false: "\x00n"}[isText])
			constants, copied = append(constants, Constant{t.value, isText, z.at}), z.at
		}
	}
	return marked.String() + sql[copied:], constants
}
