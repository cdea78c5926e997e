package shell

import (
	"strings"

	"flightgate/internal/statement"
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
	complete, rest := statement.Split(b.text.String())
	for _, sql := range complete {
		statements = appendUnlessBlank(statements, sql)
	}
	b.text.Reset()
	b.text.WriteString(rest)
	return statements
}

// flush gives back a last statement that has no semicolon.
func (b *statementBuffer) flush() []string {
	defer b.text.Reset()
	return appendUnlessBlank(nil, b.text.String())
}

func (b *statementBuffer) isEmpty() bool { return statement.OneLine(b.text.String()) == "" }

func appendUnlessBlank(statements []string, sql string) []string {
	if statement.OneLine(sql) == "" {
		return statements
	}
	return append(statements, strings.TrimSpace(sql))
}
