package partitioning

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/decimals"
	"flightgate/pushdown"
)

const nullMarker = "__HIVE_DEFAULT_PARTITION__"

var text = pushdown.Type{Kind: pushdown.Varchar}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(?:\.([0-9]+))?$`)

// infer returns the narrowest type in which no value loses anything of its spelling.
func infer(values []string) pushdown.Type {
	if len(values) == 0 || slices.Contains(values, "") {
		return text
	}
	// 2024-01-02T10:30:00 would print with a space.
	for _, as := range []pushdown.Type{{Kind: pushdown.Date}, {Kind: pushdown.Timestamp}} {
		if holdsAll(as, values) && !slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, "T") }) {
			return as
		}
	}
	return inferNumber(values)
}

func holdsAll(as pushdown.Type, values []string) bool {
	return !slices.ContainsFunc(values, func(value string) bool {
		_, ok := Parse(value, as)
		return !ok
	})
}

func inferNumber(values []string) pushdown.Type {
	var whole, scale int
	leastScale, doubles, padded := math.MaxInt, true, false
	for _, value := range values {
		if len(value) == 2 && value[0] == '0' { // month=01 is a number by convention; 007 and -0 are codes
			value = value[1:]
		}
		parts := plainNumber.FindStringSubmatch(value)
		if parts == nil || value == "-0" {
			return text
		}
		fraction := parts[2]
		whole, scale, leastScale = max(whole, len(parts[1])), max(scale, len(fraction)), min(leastScale, len(fraction))
		padded = padded || fraction != "0" && strings.HasSuffix(fraction, "0")
		if fraction != "" {
			value = strings.TrimSuffix(strings.TrimRight(value, "0"), ".")
		}
		number, _ := strconv.ParseFloat(value, 64) // one out of range prints otherwise
		doubles = doubles && strconv.FormatFloat(number, 'f', -1, 64) == value
	}
	for _, as := range []pushdown.Type{{Kind: pushdown.Integer}, {Kind: pushdown.BigInt}} {
		if scale == 0 && holdsAll(as, values) {
			return as
		}
	}
	switch {
	case padded && (doubles || leastScale < scale): // 1.10 may be a version
	case doubles && scale > 0:
		return pushdown.Type{Kind: pushdown.Double}
	case whole+scale <= decimals.MaxPrecision:
		return pushdown.Type{Kind: pushdown.Decimal, Precision: int32(whole + scale), Scale: int32(scale)}
	}
	return text
}
