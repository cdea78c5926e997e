package sqlite

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// Within pushed work, a decimal of up to 18 digits is its unscaled integer, a
// date is YYYY-MM-DD, a timestamp is UTC text with six decimals, and a sum is
// wide text. All of these sort as their values do.
const (
	floatDigits     = 15
	integerDigits   = 18
	timestampLayout = "2006-01-02 15:04:05.000000"
	// Wide text is a number's high bits, biased to be positive, then its low 32.
	wideFormat = "%019d:%010d"
	wideBias   = 1 << 62
)

func isWide(t pushdown.Type) bool { return t.Kind == pushdown.HugeInt || t.Precision > integerDigits }

func powerOfTen(n int32) int64 { return int64(math.Pow10(int(n))) }

func formatWide(n decimal128.Num) (string, bool) {
	high := n.HighBits()<<32 | int64(n.LowBits()>>32)
	return "'" + fmt.Sprintf(wideFormat, high+wideBias, uint32(n.LowBits())) + "'", n.HighBits() >= -1<<30 && n.HighBits() < 1<<30
}

func parseWide(text string) (decimal128.Num, bool) {
	first, second, _ := strings.Cut(text, ":")
	high, highErr := strconv.ParseInt(first, 10, 64)
	low, lowErr := strconv.ParseUint(second, 10, 32)
	high -= wideBias
	return decimal128.New(high>>32, uint64(high)<<32|low), highErr == nil && lowErr == nil
}

// quoteName avoids double quotes, which SQLite takes for a string when no
// column has the name.
var quoteName = sqlgen.Backquote

func quoteText(text string) string {
	quoted := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.Contains(text, "\x00") {
		return "(" + strings.ReplaceAll(quoted, "\x00", "' || char(0) || '") + ")"
	}
	return quoted
}

func (syntax) Literal(v pushdown.Value) (string, bool) {
	switch kind := v.Type.Kind; {
	case v.Null:
		return "NULL", true
	case isWide(v.Type):
		return formatWide(v.Wide())
	case kind.IsInteger(), kind == pushdown.Boolean, kind == pushdown.Decimal:
		return sqlgen.Signed(strconv.FormatInt(v.Int(), 10)), v.Wide() == decimal128.FromI64(v.Int())
	case kind == pushdown.Double:
		return sqlgen.Signed(exactFloat(v.Float())), !math.IsNaN(v.Float())
	case kind == pushdown.Varchar, kind == pushdown.Opaque:
		text := string(v.Data)
		return quoteText(text), utf8.ValidString(text) && strings.Count(text, "\x00") < 100 // each deepens the expression
	case kind == pushdown.Blob:
		return fmt.Sprintf("x'%X'", v.Data), true
	case sqlgen.IsCalendar(kind) && v.Infinite() == 0:
		at, layout := v.Time(), timestampLayout
		if kind == pushdown.Date {
			layout = layout[:10]
		}
		return "'" + at.Format(layout) + "'", at.Year() >= 1 && at.Year() <= 9999
	}
	return "", false
}

// exactFloat spells f without relying on how SQLite rounds decimal fractions.
func exactFloat(f float64) string {
	if math.IsInf(f, 0) {
		return fmt.Sprint(math.Copysign(9, f), "e999")
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(f, 'f', -1, 64), ".")
	if len(whole)+len(fraction) <= floatDigits {
		if fraction == "" {
			return whole + ".0"
		}
		numerator, _ := strconv.ParseInt(whole+fraction, 10, 64)
		return fmt.Sprintf("(%d.0 / %d)", numerator, powerOfTen(int32(len(fraction))))
	}
	_, exponent := math.Frexp(f)
	exponent = max(exponent-53, -1074)
	return fmt.Sprintf("(%d * pow(2, %d))", int64(math.Ldexp(f, -exponent)), exponent)
}
