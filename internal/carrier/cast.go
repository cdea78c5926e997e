package carrier

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/decimals"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

var castKinds = []pushdown.Kind{pushdown.Varchar, pushdown.Boolean, pushdown.Decimal, pushdown.Date, pushdown.Timestamp, pushdown.TimestampTZ}

// CanCast reports whether [Converter.Cast] has a way from one carrier to another.
func CanCast(from, to arrow.Field) bool {
	source, isNested := from.Type.(arrow.NestedType)
	switch kind := pushdown.TypeOf(to).Kind; {
	case pushdown.SameType(from, to):
		return true
	case isNested:
		return from.Type.ID() == to.Type.ID() && slices.EqualFunc(source.Fields(), to.Type.(arrow.NestedType).Fields(), func(a, b arrow.Field) bool {
			return pushdown.SameName(a.Name, b.Name) && CanCast(a, b)
		})
	default:
		return kind.IsInteger() || kind.IsFloat() || slices.Contains(castKinds, kind)
	}
}

// Cast gives a carrier's values another type, by way of their text. Only a float
// rounds: any other value that would change is an error. So is an interval that the
// engine could not hold, even if its type stays.
func (c *Converter) Cast(data arrow.ArrayData, from, to arrow.Field) (_ arrow.ArrayData, err error) {
	children := slices.Clone(data.Children())
	for i, child := range children {
		if children[i], err = c.Cast(child, pushdown.Child(from.Type, i), pushdown.Child(to.Type, i)); err != nil {
			return nil, err
		}
	}
	source, target := pushdown.TypeOf(from), pushdown.TypeOf(to)
	if target.Kind == pushdown.Interval {
		return data, checkMicroseconds(c.Array(data).(*array.MonthDayNanoInterval))
	}
	if source == target { // as for any two nested types
		return keep(c, array.NewData(to.Type, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())), nil
	}
	values, builder := c.Array(data), keep(c, array.NewBuilder(c.Allocator, to.Type))
	builder.Reserve(data.Len())
	for row := range data.Len() {
		value, ok := pushdown.NullValue(target), true
		if values.IsValid(row) {
			value, ok = castValue(source, target, values, row)
		}
		if !ok {
			return nil, pushdown.Errorf(pushdown.OutOfRange, "a value does not fit %s", target)
		}
		value.AppendTo(builder)
	}
	return keep(c, builder.NewArray()).Data(), nil
}

func castValue(source, target pushdown.Type, values arrow.Array, row int) (pushdown.Value, bool) {
	var text string
	switch values := values.(type) {
	case *array.Binary:
		text = values.ValueString(row)
	case *array.MonthDayNanoInterval:
		span := values.Value(row)
		seconds := pushdown.IntValue(pushdown.Type{Kind: pushdown.Decimal, Precision: 19, Scale: 9}, span.Nanoseconds)
		text = fmt.Sprintf("%d months %d days %s seconds", span.Months, span.Days, seconds.Text())
	case *array.Float32:
		if target.Kind == pushdown.Double { // whose shortest text is another number
			return pushdown.FloatValue(target, float64(values.Value(row))), true
		}
		text = pushdown.ValueAt(source, values, row).Text()
	default:
		text = pushdown.ValueAt(source, values, row).Text()
	}
	if target.Kind == pushdown.Varchar {
		return pushdown.TextValue(text), utf8.ValidString(text)
	}
	if target.Kind.IsInteger() { // which may be written 2.00 or 1e3
		whole, ok := decimals.Parse(text, decimals.MaxPrecision, 0)
		value := pushdown.WideValue(target, whole)
		if !ok || target.Kind == pushdown.HugeInt {
			return value, ok
		}
		text = value.Text()
	}
	value, ok := partitioning.Parse(text, target)
	return value, ok && !value.Null
}

func checkMicroseconds(spans *array.MonthDayNanoInterval) error {
	for row, span := range spans.MonthDayNanoIntervalValues() {
		if span.Nanoseconds%int64(time.Microsecond) != 0 && spans.IsValid(row) {
			return pushdown.Errorf(pushdown.OutOfRange, "a value has nanoseconds, and INTERVAL has only microseconds")
		}
	}
	return nil
}
