package query

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

// typeSpellings are the parser's names for types that pushdown names otherwise.
var typeSpellings = map[string]pushdown.Kind{
	"TIMESTAMP_US":             pushdown.Timestamp,
	"TIMESTAMP WITH TIME ZONE": pushdown.TimestampTZ,
}

// scalarType reads the type of a cast, if it is one that pushdown has.
func scalarType(typeNode node) (pushdown.Type, bool) {
	name := strings.ToUpper(typeNode.text("type_name"))
	found := pushdown.Type{Kind: pushdown.Kind(name)}
	if kind, ok := typeSpellings[name]; ok {
		found.Kind = kind
	}
	modifiers := typeNode.nodes("children")
	if found.Kind != pushdown.Decimal {
		return found, len(modifiers) == 0 && found.Field("").Type != nil
	}
	if len(modifiers) != 2 {
		return found, false
	}
	precision, _ := strconv.Atoi(modifiers[0].child("literal").text("text"))
	scale, _ := strconv.Atoi(modifiers[1].child("literal").text("text"))
	found.Precision, found.Scale = int32(precision), int32(scale)
	return found, precision > 0
}

// constantText returns the kind and text of a constant, negated or not.
func constantText(n node) (kind, text string, ok bool) {
	if n.class() == "CONSTANT" {
		return n.child("literal").text("kind"), n.child("literal").text("text"), true
	}
	if arguments := n.arguments(); n.function() == "-" && len(arguments) == 1 && arguments[0].class() == "CONSTANT" {
		kind, text, _ = constantText(arguments[0])
		return kind, "-" + text, kind == "INTEGER" || kind == "NUMERIC"
	}
	return "", "", false
}

// parseLiteral reads a constant as the binder prints one of type t. It reports
// false for any other spelling, which then stays a cast for DuckDB to do.
func parseLiteral(t pushdown.Type, kind, text string) (pushdown.Value, bool) {
	isNumber := kind == "INTEGER" || kind == "NUMERIC"
	switch {
	case kind == "NULL_LITERAL":
		return pushdown.NullValue(t), true
	case t.Kind == pushdown.Boolean:
		if text == "true" {
			return pushdown.IntValue(t, 1), kind == "BOOLEAN"
		}
		return pushdown.IntValue(t, 0), kind == "BOOLEAN"
	case t.Kind.IsInteger() || t.Kind == pushdown.Decimal:
		unscaled, ok := parseUnscaled(text, int(t.Scale))
		return pushdown.WideValue(t, unscaled), ok && isNumber && holds(t, unscaled)
	case t.Kind.IsFloat():
		bits := 64
		if t.Kind == pushdown.Float {
			bits = 32
		}
		number, err := strconv.ParseFloat(strings.Replace(text, "-nan", "nan", 1), bits)
		return pushdown.FloatValue(t, number), err == nil
	case t.Kind == pushdown.Blob:
		data, err := hex.DecodeString(text)
		return pushdown.BytesValue(t, data), err == nil && kind == "HEX"
	case kind != "STRING":
		return pushdown.Value{}, false
	case t.Kind == pushdown.Varchar:
		return textValue(text), true
	case t.Kind == pushdown.UUID:
		const canonical = len("00000000-0000-0000-0000-000000000000")
		return pushdown.BytesValue(t, []byte(text)), len(text) == canonical && strings.Trim(text, "0123456789abcdef-") == ""
	}
	return parseCalendar(t, text)
}

func parseUnscaled(text string, scale int) (decimal128.Num, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if len(fraction) > scale {
		return decimal128.Num{}, false
	}
	unscaled, ok := new(big.Int).SetString(whole+fraction+strings.Repeat("0", scale-len(fraction)), 10)
	if !ok || unscaled.BitLen() > 127 {
		return decimal128.Num{}, false
	}
	return decimal128.FromBigInt(unscaled), true
}

var integerRanges = map[pushdown.Kind]struct {
	least int64
	most  uint64
}{
	pushdown.TinyInt: {math.MinInt8, math.MaxInt8}, pushdown.UTinyInt: {0, math.MaxUint8},
	pushdown.SmallInt: {math.MinInt16, math.MaxInt16}, pushdown.USmallInt: {0, math.MaxUint16},
	pushdown.Integer: {math.MinInt32, math.MaxInt32}, pushdown.UInteger: {0, math.MaxUint32},
	pushdown.BigInt: {math.MinInt64, math.MaxInt64}, pushdown.UBigInt: {0, math.MaxUint64},
}

// holds reports whether t can hold n. The binder leaves a cast that fails
// unfolded, and it must still fail.
func holds(t pushdown.Type, n decimal128.Num) bool {
	if t.Kind == pushdown.Decimal {
		return n.FitsInPrecision(t.Precision)
	}
	limits, bounded := integerRanges[t.Kind]
	return !bounded || n.GreaterEqual(decimal128.FromI64(limits.least)) && n.LessEqual(decimal128.FromU64(limits.most))
}

// parseCalendar accepts only text that prints back the same.
func parseCalendar(t pushdown.Type, text string) (pushdown.Value, bool) {
	layout, count := time.DateTime, time.Time.UnixMicro
	infinity := int64(math.MaxInt64)
	sinceMidnight := func(at time.Time) time.Duration { return at.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)) }
	switch t.Kind {
	case pushdown.Date:
		layout, infinity = time.DateOnly, math.MaxInt32
		count = func(at time.Time) int64 { return at.Unix() / 86400 }
	case pushdown.Time:
		layout, count = time.TimeOnly, func(at time.Time) int64 { return sinceMidnight(at).Microseconds() }
	case pushdown.TimeNS:
		layout, count = time.TimeOnly, func(at time.Time) int64 { return sinceMidnight(at).Nanoseconds() }
	case pushdown.TimestampS:
		count = time.Time.Unix
	case pushdown.TimestampMS:
		count = time.Time.UnixMilli
	case pushdown.TimestampNS:
		count = time.Time.UnixNano
	case pushdown.TimestampTZ:
		layout += "-07"
	case pushdown.Timestamp:
	default:
		return pushdown.Value{}, false
	}
	var value pushdown.Value
	switch at, _ := time.Parse(layout, text); text {
	case "infinity":
		value = pushdown.IntValue(t, infinity)
	case "-infinity":
		value = pushdown.IntValue(t, -infinity)
	default:
		value = pushdown.IntValue(t, count(at))
	}
	return value, value.Text() == text
}
