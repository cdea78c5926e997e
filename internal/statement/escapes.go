package statement

import (
	"slices"
	"strings"
)

var escapeWords = []string{"fn", "d", "t", "ts", "oj", "call", "escape", "limit"}

// HasEscape reports whether sql holds a JDBC or ODBC escape, such as {fn now()}.
// In a struct, a colon would follow the word.
func HasEscape(sql string) bool {
	if !strings.Contains(sql, "{") {
		return false
	}
	z := tokenizer{sql: sql}
	for before, t := (token{}), z.next(); t.kind != end && t.kind != unterminated; before, t = t, z.next() {
		if ahead := z; t.is("{") && !before.is("map") && slices.ContainsFunc(escapeWords, ahead.next().is) {
			if after := ahead.next(); after.kind != symbol {
				return true
			}
		}
	}
	return false
}
