package postgres

import (
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"flightgate/pushdown"
)

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// quoteText means the same whatever standard_conforming_strings is.
func quoteText(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

func isStorable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// expand puts operands in place of @1, @2 and so on, and never looks inside them.
func expand(template string, operands ...string) string {
	pairs := make([]string, 0, 2*len(operands))
	for i, operand := range operands {
		pairs = append(pairs, "@"+strconv.Itoa(i+1), operand)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

func (d *database) Literal(v pushdown.Value) (string, bool) {
	remote, ok := remoteTypes[v.Type.Kind]
	switch {
	case !ok:
		return "", false
	case v.Null:
		return "NULL::" + remote, true
	}
	var text string
	switch v.Type.Kind {
	case pushdown.Boolean:
		return strconv.FormatBool(v.Int() != 0), true
	case pushdown.SmallInt, pushdown.Integer, pushdown.BigInt, pushdown.HugeInt, pushdown.Decimal:
		return number(v), true
	case pushdown.Varchar:
		// It has no type, so that it takes that of a char or citext column.
		return quoteText(string(v.Data)), d.holds(string(v.Data))
	case pushdown.Float, pushdown.Double:
		text = strings.Replace(strconv.FormatFloat(v.Float(), 'g', -1, 64), "Inf", "Infinity", 1)
	case pushdown.Blob:
		text = `\x` + hex.EncodeToString(v.Data)
	case pushdown.UUID:
		text = string(v.Data)
	default:
		text, ok = moment(v)
	}
	return quoteText(text) + "::" + remote, ok
}

// holds reports whether the database's encoding is sure to have the text.
func (d *database) holds(text string) bool {
	return isStorable(text) && (d.hasEncoding("UTF8") || utf8.RuneCountInString(text) == len(text))
}

func number(v pushdown.Value) string {
	digits, negative := strings.CutPrefix(v.Wide().BigInt().String(), "-")
	if scale := int(v.Type.Scale); scale > 0 {
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	} else if remoteTypes[v.Type.Kind] == "numeric" {
		digits += ".0"
	}
	if negative {
		return "(-" + digits + ")"
	}
	return digits
}

// moment spells a date, time or timestamp that lies within PostgreSQL's range.
func moment(v pushdown.Value) (string, bool) {
	const day = 24 * time.Hour
	n, endless := v.Int(), int64(math.MaxInt64)
	at, layout := time.UnixMicro(n).UTC(), "-01-02 15:04:05.999999"
	switch v.Type.Kind {
	case pushdown.Time:
		if n == day.Microseconds() {
			return "24:00:00", true
		}
		return at.Format("15:04:05.999999"), true
	case pushdown.Date:
		at, layout, endless = time.Unix(n*int64(day.Seconds()), 0).UTC(), "-01-02", math.MaxInt32
	case pushdown.TimestampTZ:
		layout += "-07"
	}
	switch year := at.Year(); {
	case n == endless:
		return "infinity", true
	case n == -endless:
		return "-infinity", true
	case year > 0:
		return fmt.Sprintf("%04d%s", year, at.Format(layout)), year < 5_874_897
	default:
		return fmt.Sprintf("%04d%s BC", 1-year, at.Format(layout)), year > -4712
	}
}
