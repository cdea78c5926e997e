package inference

import (
	"flightgate/internal/decimals"
	"flightgate/pushdown"
)

// integerType describes an integer kind; digits is its longest decimal form.
type integerType struct {
	bits   int
	signed bool
	digits int32
}

var integerTypes = map[pushdown.Kind]integerType{
	pushdown.TinyInt: {8, true, 3}, pushdown.UTinyInt: {8, false, 3},
	pushdown.SmallInt: {16, true, 5}, pushdown.USmallInt: {16, false, 5},
	pushdown.Integer: {32, true, 10}, pushdown.UInteger: {32, false, 10},
	pushdown.BigInt: {64, true, 19}, pushdown.UBigInt: {64, false, 20},
	pushdown.HugeInt: {128, true, 39},
}

// widerKinds has, for the kinds that are neither integers nor decimals, the one that
// holds their values too.
var widerKinds = map[pushdown.Kind]pushdown.Kind{
	pushdown.Float: pushdown.Double, pushdown.Time: pushdown.TimeNS, pushdown.Timestamp: pushdown.TimestampNS,
	pushdown.JSON: pushdown.Varchar, pushdown.UUID: pushdown.Varchar, pushdown.Blob: pushdown.Varchar,
	pushdown.TimestampTZ: pushdown.TimestampTZNS,
}

// OrderedCategory is text whose writer gave it an order of its own. It stays that beside
// files that hold plain text.
var OrderedCategory = pushdown.OpaqueCategories("ordered category")

// Widens reports whether a merge may turn one type into another. A format must be able
// to read a file's column as any such type, and refuses a value that would change: an integer
// that no DOUBLE holds, bytes that are not text, a year beyond nanoseconds, or a 39th digit.
func Widens(from, to pushdown.Type) bool {
	if from == to || from.Kind == pushdown.Varchar && to == OrderedCategory {
		return true
	}
	source, isInteger := integerTypes[from.Kind]
	switch target, toInteger := integerTypes[to.Kind]; {
	case isInteger && toInteger:
		return target.bits > source.bits && (target.signed || !source.signed)
	case to.Kind == pushdown.Decimal && (isInteger || from.Kind == pushdown.Decimal):
		return to.Scale >= from.Scale && (to.Precision-to.Scale >= wholeDigits(from) || to.Precision == decimals.MaxPrecision)
	case isInteger:
		return to.Kind == pushdown.Double
	}
	wider, ok := widerKinds[from.Kind]
	return ok && wider == to.Kind
}

func wholeDigits(t pushdown.Type) int32 { return max(t.Precision-t.Scale, integerTypes[t.Kind].digits) }

// Widen returns the narrowest type that both widen to.
func Widen(a, b pushdown.Type) (pushdown.Type, bool) {
	scale := max(a.Scale, b.Scale)
	decimal := pushdown.Type{Kind: pushdown.Decimal, Precision: min(max(wholeDigits(a), wholeDigits(b))+scale, decimals.MaxPrecision), Scale: scale}
	for _, wider := range []pushdown.Type{a, b, {Kind: pushdown.SmallInt}, {Kind: pushdown.Integer}, {Kind: pushdown.BigInt}, decimal, {Kind: pushdown.Double}, {Kind: pushdown.Varchar}} {
		if wider.Kind != pushdown.Other && Widens(a, wider) && Widens(b, wider) {
			return wider, true
		}
	}
	return a, false
}
