package statement

import (
	"strings"
	"unicode"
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
		default:
			redacted.WriteString(sql[t.start:z.at])
		}
	}
}

// RedactError removes from an error of sql what it quotes of the statement's
// text, and any value in single quotes.
func RedactError(message, sql string) string {
	for _, excerpt := range []string{"\n\nLINE ", " at or near "} {
		message, _, _ = strings.Cut(message, excerpt)
	}
	for i, last := 0, strings.LastIndexByte(message, '\''); i <= last; i++ {
		if message[i] == '\'' && (i == 0 || !unicode.IsLetter(rune(message[i-1]))) { // not an apostrophe
			if i == last {
				last = len(message) - 1
			}
			message = message[:i] + "?" + message[last+1:]
			break
		}
	}
	z := tokenizer{sql: sql}
	for t := z.next(); t.kind != end; t = z.next() {
		if t.kind == text || t.kind == number {
			message = strings.ReplaceAll(message, `"`+t.value+`"`, "?")
			if len(t.value) >= shortestSecret {
				message = strings.ReplaceAll(message, t.value, "?")
			}
		}
	}
	return message
}

// shortestSecret keeps a literal such as 'e' or 1 from blanking half a message.
const shortestSecret = 6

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
