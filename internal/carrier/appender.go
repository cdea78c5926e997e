package carrier

import (
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"flightgate/pushdown"
)

// appender returns what copies a row of any array to a builder of its carrier.
// That panics with a coded error on a value that does not fit.
func appender(to array.Builder, from arrow.Array) func(row int) {
	var appendValue func(row int)
	switch from := from.(type) {
	case *array.Null:
		return func(int) { to.AppendNull() }
	case *array.RunEndEncoded:
		appendRun := appender(to, from.Values())
		return func(row int) { appendRun(from.GetPhysicalIndex(row)) }
	case array.Union:
		return unionAppender(to.(*array.StructBuilder), from)
	case *extensions.UUIDArray:
		appendValue = func(row int) { to.(*array.StringBuilder).Append(from.Value(row).String()) }
	case *extensions.Bool8Array:
		appendValue = func(row int) { to.(*array.BooleanBuilder).Append(from.Value(row)) }
	case array.ExtensionArray:
		return appender(to, from.Storage())
	case *array.Dictionary:
		appendEntry := appender(to, from.Dictionary())
		appendValue = func(row int) { appendEntry(from.GetValueIndex(row)) }
	case *array.Struct:
		appendValue = structAppender(to.(*array.StructBuilder), from)
	case array.ListLike:
		appendValue = listAppender(to.(array.ListLikeBuilder), from)
	default:
		appendValue = scalarAppender(to, from)
	}
	return func(row int) {
		if from.IsNull(row) {
			to.AppendNull()
		} else {
			appendValue(row)
		}
	}
}

func memberAppenders(to *array.StructBuilder, member func(int) arrow.Array) []func(int) {
	members := make([]func(int), to.NumField())
	for i := range members {
		members[i] = appender(to.FieldBuilder(i), member(i))
	}
	return members
}

func structAppender(to *array.StructBuilder, from *array.Struct) func(int) {
	members := memberAppenders(to, from.Field)
	return func(row int) {
		to.Append(true)
		for _, appendMember := range members {
			appendMember(row)
		}
	}
}

func unionAppender(to *array.StructBuilder, from array.Union) func(int) {
	members := memberAppenders(to, from.Field)
	dense, isDense := from.(*array.DenseUnion)
	return func(row int) {
		chosen := from.ChildID(row)
		if isDense {
			row = int(dense.ValueOffset(row))
		}
		if from.Field(chosen).IsNull(row) {
			to.AppendNull()
			return
		}
		to.Append(true)
		for i, appendMember := range members {
			if i == chosen {
				appendMember(row)
			} else {
				to.FieldBuilder(i).AppendNull()
			}
		}
	}
}

func listAppender(to array.ListLikeBuilder, from array.ListLike) func(int) {
	appendItem := appender(to.ValueBuilder(), from.ListValues())
	return func(row int) {
		to.Append(true)
		for item, end := from.ValueOffsets(row); item < end; item++ {
			appendItem(int(item))
		}
	}
}

func scalarAppender(to array.Builder, from arrow.Array) func(int) {
	switch from := from.(type) {
	case interface{ Value(int) string }:
		texts := to.(*array.StringBuilder)
		return func(row int) { texts.Append(from.Value(row)) }
	case interface{ Value(int) []byte }:
		blobs := to.(*array.BinaryBuilder)
		return func(row int) { blobs.Append(from.Value(row)) }
	case *array.Float16:
		return func(row int) { to.(*array.Float32Builder).Append(from.Value(row).Float32()) }
	case *array.Decimal32:
		return decimalAppender(to, from, func(row int) *big.Int { return big.NewInt(int64(from.Value(row))) })
	case *array.Decimal64:
		return decimalAppender(to, from, func(row int) *big.Int { return big.NewInt(int64(from.Value(row))) })
	case *array.Decimal128:
		return decimalAppender(to, from, func(row int) *big.Int { return from.Value(row).BigInt() })
	case *array.Decimal256:
		return decimalAppender(to, from, func(row int) *big.Int { return from.Value(row).BigInt() })
	}
	if intervals, ok := to.(*array.MonthDayNanoIntervalBuilder); ok {
		return func(row int) { intervals.Append(intervalAt(from, row)) }
	}
	carried := pushdown.TypeOf(arrow.Field{Type: to.Type()})
	return func(row int) { valueAt(carried, from, row).AppendTo(to) }
}

func decimalAppender(to array.Builder, from arrow.Array, unscaled func(int) *big.Int) func(int) {
	scale := int(from.DataType().(arrow.DecimalType).GetScale())
	return func(row int) {
		value := unscaled(row)
		switch to := to.(type) {
		case *array.StringBuilder:
			to.Append(decimalText(value, scale))
		case *array.Decimal128Builder:
			if value.BitLen() > 127 {
				panic(pushdown.Errorf(pushdown.OutOfRange, "a value has more digits than its type"))
			}
			to.Append(decimal128.FromBigInt(value))
		}
	}
}

func decimalText(unscaled *big.Int, scale int) string {
	if scale <= 0 {
		if unscaled.Sign() == 0 {
			return "0"
		}
		return unscaled.String() + strings.Repeat("0", -scale)
	}
	return new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}

func intervalAt(from arrow.Array, row int) arrow.MonthDayNanoInterval {
	switch from := from.(type) {
	case *array.MonthInterval:
		return arrow.MonthDayNanoInterval{Months: int32(from.Value(row))}
	case *array.DayTimeInterval:
		value := from.Value(row)
		return arrow.MonthDayNanoInterval{Days: value.Days, Nanoseconds: int64(value.Milliseconds) * int64(time.Millisecond)}
	case *array.Duration:
		unit := from.DataType().(*arrow.DurationType).Unit
		return arrow.MonthDayNanoInterval{Nanoseconds: rescale(int64(from.Value(row)), unit.Multiplier(), time.Nanosecond)}
	}
	return from.(*array.MonthDayNanoInterval).Value(row)
}

// valueAt is [pushdown.ValueAt] for dates and times in any unit.
func valueAt(carried pushdown.Type, from arrow.Array, row int) pushdown.Value {
	switch from := from.(type) {
	case *array.Date64:
		days := rescale(int64(from.Value(row)), time.Millisecond, 24*time.Hour)
		if days != int64(int32(days)) {
			panic(errTimeRange)
		}
		return pushdown.IntValue(carried, days)
	case *array.Time32:
		unit := from.DataType().(*arrow.Time32Type).Unit
		return pushdown.IntValue(carried, rescale(int64(from.Value(row)), unit.Multiplier(), time.Microsecond))
	case *array.Timestamp:
		if value := pushdown.ValueAt(carried, from, row); carried.Kind == pushdown.TimestampTZ && value.Infinite() == 0 {
			unit := from.DataType().(*arrow.TimestampType).Unit
			return pushdown.IntValue(carried, rescale(value.Int(), unit.Multiplier(), time.Microsecond))
		}
	}
	return pushdown.ValueAt(carried, from, row)
}

var errTimeRange = pushdown.Errorf(pushdown.OutOfRange, "a date, time or duration is too large for its type here")

// rescale counts n in another unit, exactly.
func rescale(n int64, from, to time.Duration) int64 {
	if from < to {
		per := int64(to / from)
		if n%per != 0 {
			panic(pushdown.Errorf(pushdown.OutOfRange, "a date has a time of day; send it as a timestamp"))
		}
		return n / per
	}
	per := int64(from / to)
	if n > math.MaxInt64/per || n < math.MinInt64/per {
		panic(errTimeRange)
	}
	return n * per
}
