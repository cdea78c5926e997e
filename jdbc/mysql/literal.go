package mysql

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"flightgate/pushdown"
)

// MySQL's limits on a DECIMAL. MariaDB's are no lower.
const (
	mostDigits = 65
	mostScale  = 30
)

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// quoteText falls back on hexadecimal, which means the same under every sql_mode and cannot break a log's lines.
func quoteText(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r == '\'' || !unicode.IsPrint(r) }) {
		return fmt.Sprintf("_utf8mb4 X'%X'", text)
	}
	return "'" + text + "'"
}

func (syntax) Literal(v pushdown.Value) (string, bool) {
	switch kind := v.Type.Kind; {
	case v.Null:
		return "NULL", true
	case kind == pushdown.Boolean:
		return strconv.FormatInt(v.Int(), 10), true
	case kind.IsInteger() || kind == pushdown.Decimal:
		return signed(v.Text()), v.Type.Scale <= mostScale
	case kind.IsFloat(): // the exponent makes it a DOUBLE
		return signed(strconv.FormatFloat(v.Float(), 'e', -1, 64)), !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
	case kind == pushdown.Varchar || kind == pushdown.UUID:
		return quoteText(string(v.Data)), utf8.Valid(v.Data)
	case kind == pushdown.Blob:
		return fmt.Sprintf("_binary X'%X'", v.Data), true
	case !isCalendar(kind) || v.Infinite() != 0 || v.Time().Year() < 1 || v.Time().Year() > 9999:
		return "", false
	case kind == pushdown.Date:
		return v.Time().Format("DATE '2006-01-02'"), true
	}
	return v.Time().Format("TIMESTAMP '2006-01-02 15:04:05.999999'"), true
}

func signed(number string) string {
	if number[0] == '-' {
		return "(" + number + ")"
	}
	return number
}

func isCalendar(kind pushdown.Kind) bool {
	return kind == pushdown.Date || kind == pushdown.Timestamp || kind == pushdown.TimestampTZ
}
