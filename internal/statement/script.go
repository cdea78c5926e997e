package statement

import "strings"

// Split returns the statements that a semicolon ends, and the text after them.
func Split(script string) (statements []string, rest string) {
	z, start := tokenizer{sql: script}, 0
	for t := z.next(); t.kind != end && t.kind != unterminated; t = z.next() {
		if t.is(";") {
			statements, start = append(statements, script[start:t.start]), z.at
		}
	}
	return statements, script[start:]
}

// OneLine drops comments and the line breaks outside quotes.
func OneLine(sql string) string {
	var line strings.Builder
	z, previousEnd := tokenizer{sql: sql}, 0
	for t := z.next(); t.kind != end; t = z.next() {
		if t.start > previousEnd && line.Len() > 0 {
			line.WriteByte(' ')
		}
		if t.kind == unterminated {
			return line.String() + sql[t.start:]
		}
		line.WriteString(sql[t.start:z.at])
		previousEnd = z.at
	}
	return line.String()
}
