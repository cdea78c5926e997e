package statement

import (
	"strings"

	"flightgate/pushdown"
)

// Redact replaces each string and number with a question mark, and drops comments.
func Redact(sql string) string {
	var redacted strings.Builder
	z, previousEnd := tokenizer{sql: sql}, 0
	for {
		t := z.next()
		if gap := sql[previousEnd:t.start]; strings.TrimSpace(gap) == "" {
			redacted.WriteString(gap)
		} else {
			redacted.WriteByte(' ')
		}
		switch previousEnd = z.at; t.kind {
		case end:
			return redacted.String()
		case text, number, unterminated:
			redacted.WriteByte('?')
		case quotedName: // which may be a partition's path
			redacted.WriteString(pushdown.RedactPath(sql[t.start:z.at]))
		default:
			redacted.WriteString(sql[t.start:z.at])
		}
	}
}

// Names reports whether sql holds the dotted name catalog.table.
func Names(sql, catalog, table string) bool {
	z := tokenizer{sql: sql}
	var before [2]token
	for t := z.next(); t.kind != end; t = z.next() {
		if before[1].is(".") && strings.EqualFold(t.value, table) && strings.EqualFold(before[0].value, catalog) {
			return true
		}
		before = [2]token{before[1], t}
	}
	return false
}

// Tables returns the last part of each name that follows FROM or JOIN, and is no
// function's. It parses nothing, so some may be no table's either.
func Tables(sql string) (names []string) {
	z := tokenizer{sql: sql}
	for t := z.next(); t.kind != end; {
		isNext, name := t.is("FROM") || t.is("JOIN"), ""
		for t = z.next(); isNext && (t.kind == word || t.kind == quotedName); {
			name, t = t.value, z.next()
			if isNext = t.is("."); isNext {
				t = z.next()
			}
		}
		if name != "" && !t.is("(") {
			names = append(names, name)
		}
	}
	return names
}
