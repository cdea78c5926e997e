package parquet

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// test sets mask to 1 for the values that pass, and 0 for the rest. The vector
// has no dictionary, and the answers for its NULLs mean nothing.
type test func(mask []byte, values *vector.Vector)

// outcomes says whether a comparison holds when the value is less than, equal
// to and greater than the constant. For a list, equal means found.
var outcomes = map[pushdown.Op][3]byte{
	pushdown.Equal: {0, 1, 0}, pushdown.NotEqual: {1, 0, 1},
	pushdown.In: {0, 1, 0}, pushdown.NotIn: {1, 0, 1},
	pushdown.Less: {1, 0, 0}, pushdown.LessEqual: {1, 1, 0},
	pushdown.Greater: {0, 0, 1}, pushdown.GreaterEqual: {0, 1, 1},
}

// compileTest takes a simple filter on one column, with its lists sorted.
func compileTest(e pushdown.Expr) test {
	switch e.Op {
	case pushdown.And, pushdown.Or:
		tests := make([]test, len(e.Args))
		for i, arg := range e.Args {
			tests[i] = compileTest(arg)
		}
		return func(mask []byte, values *vector.Vector) {
			combine(mask, e.Op == pushdown.Or, len(tests), func(i int, mask []byte) { tests[i](mask, values) })
		}
	case pushdown.IsNull, pushdown.IsNotNull:
		return func(mask []byte, _ *vector.Vector) { vector.Fill(mask, vector.Bit(e.Op == pushdown.IsNotNull)) }
	case pushdown.Prefix:
		prefix := e.Args[1].Value.Data
		return func(mask []byte, values *vector.Vector) {
			for i := range mask {
				mask[i] = vector.Bit(bytes.HasPrefix(values.At(i), prefix))
			}
		}
	case pushdown.Like, pushdown.NotLike:
		return compilePattern(pushdown.ParsePattern(e.Args[1].Value.Data), e.Op == pushdown.NotLike)
	}
	return pushdown.Prepared(e, compileComparison)
}

func compilePattern(pattern pushdown.Pattern, negated bool) test {
	needle := pattern.Needle()
	return func(mask []byte, values *vector.Vector) {
		if len(needle) > 0 {
			values.Containing(mask, needle, pattern.Matches)
		} else {
			for i := range mask {
				mask[i] = vector.Bit(pattern.Matches(values.At(i)))
			}
		}
		if negated {
			vector.Between(mask, mask, 0, 0)
		}
	}
}

func compileComparison(e pushdown.Expr) test {
	constants := make([]pushdown.Value, len(e.Args)-1)
	for i, arg := range e.Args[1:] {
		constants[i] = arg.Value
	}
	switch t := e.Args[0].Type; vector.WidthOf(t) {
	case 0:
		return compareStrings(outcomes[e.Op], constants)
	case 16:
		wide := compareWide(outcomes[e.Op], constants)
		if t.Kind != pushdown.Decimal || t.Precision > int64Digits {
			return wide
		}
		narrow := compareKeys(outcomes[e.Op], constants, t.Kind)
		return func(mask []byte, values *vector.Vector) {
			if values.Width < 16 { // see [source.keepNarrow]
				narrow(mask, values)
			} else {
				wide(mask, values)
			}
		}
	default:
		return compareKeys(outcomes[e.Op], constants, t.Kind)
	}
}

// locate compares a value with a lone constant. Among several, it gives zero
// if the value is there.
func locate[T any](value T, constants []T, compare func(T, T) int) int {
	if len(constants) == 1 {
		return compare(value, constants[0])
	}
	_, found := slices.BinarySearchFunc(constants, value, compare)
	return int(vector.Bit(!found))
}

func compareStrings(outcome [3]byte, constants []pushdown.Value) test {
	texts := make([][]byte, len(constants))
	for i, constant := range constants {
		texts[i] = constant.Data
	}
	return func(mask []byte, values *vector.Vector) {
		for i := range mask {
			mask[i] = outcome[1+locate(values.At(i), texts, bytes.Compare)]
		}
	}
}

func compareWide(outcome [3]byte, constants []pushdown.Value) test {
	numbers := make([]decimal128.Num, len(constants))
	for i, constant := range constants {
		numbers[i] = constant.Wide()
	}
	return func(mask []byte, values *vector.Vector) {
		for i, value := range vector.View[decimal128.Num](values.Data) {
			if len(numbers) > 1 {
				mask[i] = outcome[1+locate(value, numbers, decimal128.Num.Cmp)]
				continue
			}
			high, low := numbers[0].HighBits(), numbers[0].LowBits()
			greater := vector.Bit(value.HighBits() > high) | vector.Bit(value.HighBits() == high)&vector.Bit(value.LowBits() > low)
			mask[i] = outcome[2*greater+vector.Bit(value.HighBits() == high)&vector.Bit(value.LowBits() == low)]
		}
	}
}

// compareKeys compares through int64 keys that sort as the values do.
func compareKeys(outcome [3]byte, constants []pushdown.Value, kind pushdown.Kind) test {
	wanted := make([]int64, len(constants))
	for i, constant := range constants {
		switch wanted[i] = constant.Int(); kind {
		case pushdown.Float:
			floatKeys(wanted[i:], []float32{float32(constant.Float())})
		case pushdown.Double:
			floatKeys(wanted[i:], []float64{constant.Float()})
		case pushdown.UBigInt:
			wanted[i] ^= math.MinInt64
		}
	}
	var set keySet
	if len(wanted) > 1 {
		set = newKeySet(wanted)
	}
	low, high, invert := rangeOf(outcome, wanted[0])
	return func(mask []byte, values *vector.Vector) {
		if len(wanted) == 1 && values.Width == 4 && kind != pushdown.Float && kind != pushdown.UInteger {
			vector.Within32(mask, vector.View[int32](values.Data), low, high, invert)
			return
		}
		scratch := vector.Borrow(8 * len(mask))
		defer vector.GiveBack(scratch)
		if keys := sortKeys(vector.View[int64](scratch), values, kind); len(wanted) == 1 {
			vector.Within64(mask, keys, low, high, invert)
		} else {
			set.mark(mask, keys, outcome[0])
		}
	}
}

// rangeOf returns the keys for which a comparison holds, or with invert those for which it fails.
func rangeOf(outcome [3]byte, constant int64) (low, high int64, invert byte) {
	low, high, invert = constant, constant, outcome[1]^1
	if outcome[0] == outcome[1] {
		low = math.MinInt64
	}
	if outcome[2] == outcome[1] {
		high = math.MaxInt64
	}
	return low, high, invert
}

// sortKeys returns the values themselves if they serve, or else fills keys.
func sortKeys(keys []int64, values *vector.Vector, kind pushdown.Kind) []int64 {
	switch data := values.Data; kind {
	case pushdown.Float:
		floatKeys(keys, vector.View[float32](data))
	case pushdown.Double:
		floatKeys(keys, vector.View[float64](data))
	case pushdown.TinyInt:
		vector.Cast(keys, vector.View[int8](data))
	case pushdown.SmallInt:
		vector.Cast(keys, vector.View[int16](data))
	case pushdown.UTinyInt, pushdown.Boolean:
		vector.Cast(keys, data)
	case pushdown.USmallInt:
		vector.Cast(keys, vector.View[uint16](data))
	case pushdown.UInteger:
		vector.Cast(keys, vector.View[uint32](data))
	case pushdown.UBigInt:
		for i, value := range vector.View[int64](data) {
			keys[i] = value ^ math.MinInt64
		}
	default:
		if values.Width == 8 {
			return vector.View[int64](data)
		}
		vector.Cast(keys, vector.View[int32](data))
	}
	return keys
}

// floatKeys makes both zeros equal, and every NaN equal and highest.
func floatKeys[T float32 | float64](keys []int64, values []T) {
	const infinity = 0x7ff << 52
	for i, value := range values {
		bits := int64(math.Float64bits(float64(value)))
		magnitude, sign := bits&math.MaxInt64, bits>>63
		if keys[i] = magnitude ^ sign - sign; magnitude > infinity {
			keys[i] = math.MaxInt64
		}
	}
}
