package sqlite

import (
	"database/sql/driver"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/internal/decimals"
	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

// decoderFor reads a column as stored, or with a nil one a computed value.
func decoderFor(t pushdown.Type, builder array.Builder, column *dialect.Column) sqldb.Decoder {
	if column == nil {
		return computedDecoder(t, builder)
	}
	r := column.Data.(reading)
	decode := storedDecoder(t, builder, r.rounds)
	if r.isInferred || r.checksFilled || sqlgen.IsText(t.Kind) {
		return decode
	}
	return func(value driver.Value) bool {
		if decode(value) {
			return true
		}
		builder.AppendNull()
		return value == ""
	}
}

func computedDecoder(t pushdown.Type, builder array.Builder) sqldb.Decoder {
	switch b := builder.(type) {
	case *array.Float64Builder:
		return decodeAs(b.Append, func(value driver.Value) (float64, bool) {
			if value == "NaN" {
				return math.NaN(), true
			}
			return asFloat(value)
		})
	case *array.Decimal128Builder:
		return decodeAs(b.Append, computedDecimal)
	}
	return storedDecoder(t, builder, false)
}

// The texts that stand for a boolean, in any case.
var trueWords, falseWords = []string{"t", "true", "y", "yes"}, []string{"f", "false", "n", "no"}

func storedDecoder(t pushdown.Type, builder array.Builder, rounds bool) sqldb.Decoder {
	switch b := builder.(type) {
	case *array.Int64Builder:
		return decodeAs(b.Append, same[int64])
	case *array.Float64Builder:
		return decodeAs(b.Append, func(value driver.Value) (float64, bool) {
			f, isExact := asFloat(value)
			_, isInteger := value.(int64)
			return f, isExact || isInteger && rounds
		})
	case *array.BooleanBuilder:
		return decodeAs(b.Append, func(value driver.Value) (bool, bool) {
			if text, ok := value.(string); ok {
				isTrue := slices.Contains(trueWords, pushdown.FoldName(text))
				return isTrue, isTrue || slices.Contains(falseWords, pushdown.FoldName(text))
			}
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
			instant, ok := parseTime(value)
			return arrow.Date32(instant.Unix() / 86400), ok && instant.UnixMicro()%(86400*1e6) == 0
		})
	case *array.TimestampBuilder:
		return decodeAs(b.Append, func(value driver.Value) (arrow.Timestamp, bool) {
			instant, ok := parseTime(value)
			return arrow.Timestamp(instant.UnixMicro()), ok
		})
	case *array.Decimal128Builder:
		return decodeAs(b.Append, func(value driver.Value) (decimal128.Num, bool) { return storedDecimal(value, t) })
	}
	return decodeAs(func(n int64) { pushdown.IntValue(t, n).AppendTo(builder) }, same[int64])
}

func decodeAs[T any](add func(T), convert func(driver.Value) (T, bool)) sqldb.Decoder {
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

// asFloat reports false for an integer that it rounds.
func asFloat(value driver.Value) (float64, bool) {
	if n, ok := value.(int64); ok {
		return float64(n), float64(n) < 1<<63 && int64(float64(n)) == n
	}
	return same[float64](value)
}

// storedDecimal takes a real for the shortest number that rounds to it.
func storedDecimal(value driver.Value, t pushdown.Type) (decimal128.Num, bool) {
	var text [32]byte
	switch v := value.(type) {
	case int64:
		return decimals.Parse(strconv.AppendInt(text[:0], v, 10), t.Precision, t.Scale)
	case float64:
		// No two numbers of so few digits round to one float.
		unit := math.Pow10(int(t.Scale))
		if scaled := math.Round(v * unit); t.Scale <= floatDigits && math.Abs(scaled) < math.Pow10(int(min(t.Precision, floatDigits))) {
			return decimal128.FromI64(int64(scaled)), scaled/unit == v
		}
		return decimals.Parse(strconv.AppendFloat(text[:0], v, 'e', -1, 64), t.Precision, t.Scale)
	}
	return decimal128.Num{}, false
}

func computedDecimal(value driver.Value) (decimal128.Num, bool) {
	if text, ok := value.(string); ok {
		return parseWide(text)
	}
	n, ok := value.(int64)
	return decimal128.FromI64(n), ok
}
