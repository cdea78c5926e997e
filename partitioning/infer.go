package partitioning

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/pushdown"
)

const (
	nullMarker    = "__HIVE_DEFAULT_PARTITION__"
	maxDigits     = 38
	secondsPerDay = 24 * 60 * 60
	maxTimeLength = len(time.DateTime + ".000000")
)

var text = pushdown.Type{Kind: pushdown.Varchar}

// infer returns the narrowest type in which a value loses nothing of its
// spelling, or the zero Type for NULL.
func infer(value string) pushdown.Type {
	if value == nullMarker {
		return pushdown.Type{}
	}
	if digits := strings.TrimPrefix(value, "-"); IsNumbered(digits) {
		// month=01 is a number by convention; 007 and -0 are codes.
		if digits[0] == '0' && (digits != value || len(digits) > 2) || len(digits) > maxDigits {
			return text
		}
		return firstThatHolds(value, pushdown.Type{Kind: pushdown.Decimal, Precision: int32(len(digits))},
			pushdown.Integer, pushdown.BigInt)
	}
	if number, err := strconv.ParseFloat(value, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
		if printed := strconv.FormatFloat(number, 'f', -1, 64); value == printed || value == printed+".0" {
			return pushdown.Type{Kind: pushdown.Double}
		}
	}
	return firstThatHolds(value, text, pushdown.Date, pushdown.Timestamp)
}

func firstThatHolds(value string, otherwise pushdown.Type, kinds ...pushdown.Kind) pushdown.Type {
	for _, kind := range kinds {
		if _, ok := convert(value, pushdown.Type{Kind: kind}); ok {
			return pushdown.Type{Kind: kind}
		}
	}
	return otherwise
}

var widenings = map[[2]pushdown.Kind]bool{
	{pushdown.Integer, pushdown.BigInt}:  true,
	{pushdown.Integer, pushdown.Decimal}: true,
	{pushdown.Integer, pushdown.Double}:  true,
	{pushdown.BigInt, pushdown.Decimal}:  true,
	{pushdown.Date, pushdown.Timestamp}:  true,
}

// widen returns the type that holds the values of both, as Spark chooses it.
func widen(a, b pushdown.Type) pushdown.Type {
	switch {
	case a.Kind == b.Kind:
		return pushdown.Type{Kind: a.Kind, Precision: max(a.Precision, b.Precision)}
	case a.Kind == pushdown.Other, widenings[[2]pushdown.Kind{a.Kind, b.Kind}]:
		return b
	case b.Kind == pushdown.Other, widenings[[2]pushdown.Kind{b.Kind, a.Kind}]:
		return a
	}
	return text
}

// convert reads a folder's text as one of the types that inference gives.
func convert(value string, as pushdown.Type) (pushdown.Value, bool) {
	if value == nullMarker {
		return pushdown.NullValue(as), true
	}
	switch as.Kind {
	case pushdown.Integer, pushdown.BigInt:
		number, err := strconv.ParseInt(value, 10, 64)
		return pushdown.IntValue(as, number), err == nil && (as.Kind == pushdown.BigInt || number == int64(int32(number)))
	case pushdown.Decimal:
		number, ok := new(big.Int).SetString(value, 10)
		if !ok || len(strings.TrimLeft(value, "+-0")) > int(as.Precision) {
			return pushdown.Value{}, false
		}
		return pushdown.WideValue(as, decimal128.FromBigInt(number)), true
	case pushdown.Double:
		number, err := strconv.ParseFloat(value, 64)
		return pushdown.FloatValue(as, number), err == nil
	case pushdown.Date:
		day, ok := parseTime(time.DateOnly, value)
		return pushdown.IntValue(as, day.Unix()/secondsPerDay), ok
	case pushdown.Timestamp:
		moment, ok := parseTime(time.DateTime, value)
		if !ok {
			moment, ok = parseTime(time.DateOnly, value)
		}
		return pushdown.IntValue(as, moment.UnixMicro()), ok
	}
	return pushdown.BytesValue(as, []byte(value)), as == text
}

// parseTime is strict where time.Parse is not: short fields, a decimal comma,
// digits finer than a microsecond and the year zero.
func parseTime(layout, value string) (time.Time, bool) {
	moment, err := time.Parse(layout, value)
	if err != nil || moment.Year() == 0 || strings.Contains(value, ",") {
		return moment, false
	}
	finer := strings.Trim(value[min(len(value), maxTimeLength):], "0")
	return moment, finer == "" && strings.HasPrefix(value, moment.Format(layout))
}
