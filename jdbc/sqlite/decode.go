package sqlite

import (
	"database/sql/driver"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// decoder appends a value, or reports that it is not of the builder's type.
type decoder func(driver.Value) bool

// decoderFor reads a column as stored, or else a computed value.
func decoderFor(t pushdown.Type, builder array.Builder, computed bool) decoder {
	switch b := builder.(type) {
	case *array.Int64Builder:
		return decodeAs(b.Append, same[int64])
	case *array.Float64Builder:
		return decodeAs(b.Append, func(value driver.Value) (float64, bool) {
			if computed && value == "NaN" {
				return math.NaN(), true
			}
			return asFloat(value)
		})
	case *array.BooleanBuilder:
		return decodeAs(b.Append, func(value driver.Value) (bool, bool) {
			n, ok := value.(int64)
			return n == 1, ok && (n == 0 || n == 1)
		})
	case *array.StringBuilder:
		return decodeAs(b.Append, func(value driver.Value) (string, bool) {
			text, ok := value.(string)
			return text, ok && utf8.ValidString(text)
		})
	case *array.BinaryBuilder:
		return decodeAs(b.Append, same[[]byte])
	case *array.Date32Builder:
		return decodeAs(b.Append, func(value driver.Value) (arrow.Date32, bool) {
			day, _, ok := parseTime(value)
			return arrow.Date32(day.Unix() / 86400), ok
		})
	case *array.TimestampBuilder:
		return decodeAs(b.Append, func(value driver.Value) (arrow.Timestamp, bool) {
			_, instant, ok := parseTime(value)
			return arrow.Timestamp(instant.UnixMicro()), ok
		})
	case *array.Decimal128Builder:
		if computed {
			return decodeAs(b.Append, computedDecimal)
		}
		return decodeAs(b.Append, func(value driver.Value) (decimal128.Num, bool) {
			n, ok := storedDecimal(value, t)
			return n, ok && n.FitsInPrecision(t.Precision)
		})
	}
	return decodeAs(func(n int64) { pushdown.IntValue(t, n).AppendTo(builder) }, same[int64])
}

func decodeAs[T any](add func(T), convert func(driver.Value) (T, bool)) decoder {
	return func(value driver.Value) bool {
		converted, ok := convert(value)
		if ok {
			add(converted)
		}
		return ok
	}
}

func same[T any](value driver.Value) (T, bool) {
	typed, ok := value.(T)
	return typed, ok
}

func asFloat(value driver.Value) (float64, bool) {
	if n, ok := value.(int64); ok {
		return float64(n), true
	}
	return same[float64](value)
}

// storedDecimal gives the same digits as the column's Term, where it has one.
func storedDecimal(value driver.Value, t pushdown.Type) (decimal128.Num, bool) {
	f, ok := asFloat(value)
	if !ok || math.Abs(f) > math.Pow10(int(t.Precision-t.Scale)) {
		return decimal128.Num{}, false
	}
	if n, ok := value.(int64); ok {
		return decimal128.FromI64(n).IncreaseScaleBy(t.Scale), true
	}
	if isWide(t) {
		shortest, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64))
		digits, _ := new(big.Int).SetString(strings.Replace(shortest.FloatString(int(t.Scale)), ".", "", 1), 10)
		return decimal128.FromBigInt(digits), true
	}
	// SQLite's round. The conversion keeps the compiler from fusing two operations.
	scaled := float64(f * float64(powerOfTen(t.Scale)))
	if math.Abs(scaled) <= 1<<52 {
		scaled += math.Copysign(0.5, scaled)
	}
	return decimal128.FromI64(int64(scaled)), true
}

func computedDecimal(value driver.Value) (decimal128.Num, bool) {
	if text, ok := value.(string); ok {
		return parseWide(text)
	}
	n, ok := value.(int64)
	return decimal128.FromI64(n), ok
}

// parseTime reads the ISO 8601 forms that SQLite's date functions take: a date,
// then optionally minutes, seconds, a fraction and an offset. It returns the
// day as written and the instant.
func parseTime(value driver.Value) (day, instant time.Time, ok bool) {
	text, _ := value.(string)
	if !hasShape(text, "0000-00-00") {
		return day, instant, false
	}
	month := time.Month(digits(text[5:7]))
	day = time.Date(digits(text[:4]), month, digits(text[8:10]), 0, 0, 0, 0, time.UTC)
	clock, ok := parseClock(text[10:])
	instant = day.Add(clock)
	return day, instant, ok && day.Month() == month && day.Year() >= 1 && instant.Year() >= 1 && instant.Year() <= 9999
}

func parseClock(text string) (clock time.Duration, ok bool) {
	if text == "" {
		return 0, true
	}
	if clock, ok = parseMinutes(text[1:], 23); !ok || text[0] != ' ' && text[0] != 'T' {
		return 0, false
	}
	if text = text[6:]; hasShape(text, ":00") && text[1] < '6' {
		clock, text = clock+time.Duration(digits(text[1:3]))*time.Second, text[3:]
		if hasShape(text, ".0") {
			unit := time.Second
			for text = text[1:]; hasShape(text, "0"); text = text[1:] {
				if unit /= 10; unit >= time.Microsecond {
					clock += unit * time.Duration(text[0]-'0')
				}
			}
		}
	}
	if text = strings.TrimPrefix(text, " "); text == "" || text == "Z" {
		return clock, true
	}
	offset, ok := parseMinutes(text[1:], 14)
	if text[0] == '-' {
		offset = -offset
	}
	return clock - offset, ok && len(text) == 6 && (text[0] == '+' || text[0] == '-')
}

func parseMinutes(text string, lastHour int) (time.Duration, bool) {
	if !hasShape(text, "00:00") {
		return 0, false
	}
	hours, minutes := digits(text[:2]), digits(text[3:5])
	return time.Duration(hours*60+minutes) * time.Minute, hours <= lastHour && minutes < 60
}

// hasShape reports whether text starts like shape, where 0 is any digit.
func hasShape(text, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || text[i] < '0' || text[i] > '9') {
			return false
		}
	}
	return true
}

func digits(text string) (n int) {
	for i := range len(text) {
		n = n*10 + int(text[i]-'0')
	}
	return n
}
