package partitioning

import (
	"math"
	"strconv"
	"strings"

	"flightgate/pushdown"
)

const (
	nullMarker = "__HIVE_DEFAULT_PARTITION__"
	maxDigits  = 38
)

var text = pushdown.Type{Kind: pushdown.Varchar}

// infer returns the narrowest type in which a value loses nothing of its
// spelling.
func infer(value string) pushdown.Type {
	if value == "" || strings.Contains(value, "T") { // 2024-01-02T10:30:00 would print with a space
		return text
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
