package main

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// statementBuffer gathers lines and gives back the statements they complete.
type statementBuffer struct {
	text strings.Builder
}

func (b *statementBuffer) add(line string) (statements []string) {
	b.text.WriteString(line)
	if !strings.Contains(line, ";") {
		return nil
	}
	text, start, at := b.text.String(), 0, 0
	for piece := range pieces(text) {
		if piece == ";" {
			statements = appendUnlessBlank(statements, text[start:at])
			start = at + 1
		}
		at += len(piece)
	}
	b.text.Reset()
	b.text.WriteString(text[start:])
	return statements
}

// flush gives back a last statement that has no semicolon.
func (b *statementBuffer) flush() []string {
	defer b.text.Reset()
	return appendUnlessBlank(nil, b.text.String())
}

func (b *statementBuffer) isEmpty() bool { return oneLine(b.text.String()) == "" }

func appendUnlessBlank(statements []string, sql string) []string {
	if oneLine(sql) == "" {
		return statements
	}
	return append(statements, strings.TrimSpace(sql))
}

// oneLine drops comments and the line breaks outside quotes.
func oneLine(sql string) string {
	var line strings.Builder
	gap := false
	for piece := range pieces(sql) {
		if strings.TrimSpace(piece) == "" || strings.HasPrefix(piece, "--") || blockCommentLength(piece) > 0 {
			gap = line.Len() > 0
			continue
		}
		if gap {
			line.WriteByte(' ')
		}
		gap = false
		line.WriteString(piece)
	}
	return line.String()
}

// pieces cuts SQL into comments, quoted text, words and single characters. A
// quote or comment that never closes runs to the end.
func pieces(sql string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := sql; rest != ""; {
			length := pieceLength(rest)
			if length <= 0 {
				length = len(rest)
			}
			if !yield(rest[:length]) {
				return
			}
			rest = rest[length:]
		}
	}
}

func pieceLength(sql string) int {
	first, size := utf8.DecodeRuneInString(sql)
	switch {
	case strings.HasPrefix(sql, "--"):
		return strings.IndexAny(sql, "\r\n")
	case strings.HasPrefix(sql, "/*"):
		return blockCommentLength(sql)
	case first == '\'' || first == '"':
		return quotedLength(sql, 0)
	case strings.HasPrefix(sql, "e'") || strings.HasPrefix(sql, "E'"):
		return quotedLength(sql, 1)
	case first == '$':
		return dollarQuotedLength(sql)
	case isWordRune(first, "_"):
		return strings.IndexFunc(sql, func(r rune) bool { return !isWordRune(r, "_$") })
	}
	return size
}

// blockCommentLength counts nested comments too. It is zero without a whole one.
func blockCommentLength(sql string) int {
	if !strings.HasPrefix(sql, "/*") {
		return 0
	}
	for at, depth := 2, 1; at < len(sql); at++ {
		if strings.HasPrefix(sql[at:], "/*") {
			at, depth = at+1, depth+1
		} else if strings.HasPrefix(sql[at:], "*/") {
			if at, depth = at+1, depth-1; depth == 0 {
				return at + 1
			}
		}
	}
	return 0
}

// quotedLength honours backslashes after a prefix, as in E'\n'.
func quotedLength(sql string, prefix int) int {
	quote := sql[prefix]
	for at := prefix + 1; at < len(sql); at++ {
		doubled := sql[at] == quote && at+1 < len(sql) && sql[at+1] == quote
		if doubled || sql[at] == '\\' && prefix > 0 {
			at++
		} else if sql[at] == quote {
			return at + 1
		}
	}
	return 0
}

func dollarQuotedLength(sql string) int {
	afterName := strings.TrimLeftFunc(sql[1:], func(r rune) bool { return isWordRune(r, "_") })
	if !strings.HasPrefix(afterName, "$") || unicode.IsDigit(rune(sql[1])) {
		return 1 // a parameter
	}
	tag := sql[:len(sql)-len(afterName)+1]
	if end := strings.Index(sql[len(tag):], tag); end >= 0 {
		return end + 2*len(tag)
	}
	return 0
}
