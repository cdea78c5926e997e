package pushdown

import (
	"bytes"
	"cmp"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Value is one scalar of any type but Interval. Build it with a constructor
// and read it with the matching method; the fields are exported so that it
// survives JSON whatever it holds.
type Value struct {
	Type Type   `json:"t"`
	Null bool   `json:"n,omitempty"`
	Low  uint64 `json:"l,omitempty"`
	High int64  `json:"h,omitempty"`
	Data []byte `json:"d,omitempty"`
}

// NullValue returns the NULL of type t.
func NullValue(t Type) Value { return Value{Type: t, Null: true} }

// IntValue returns an integer, a boolean (0 or 1), or a date, time or
// timestamp counted in the unit of its Arrow type.
func IntValue(t Type, n int64) Value { return WideValue(t, decimal128.FromI64(n)) }

// WideValue returns an unscaled decimal, or an integer of any width.
func WideValue(t Type, n decimal128.Num) Value {
	return Value{Type: t, Low: n.LowBits(), High: n.HighBits()}
}

// FloatValue returns a Float or a Double.
func FloatValue(t Type, f float64) Value { return Value{Type: t, Low: math.Float64bits(f)} }

// BytesValue returns a value of a kind held as bytes. It keeps data.
func BytesValue(t Type, data []byte) Value { return Value{Type: t, Data: data} }

// TextValue is a Varchar.
func TextValue(text string) Value { return BytesValue(Type{Kind: Varchar}, []byte(text)) }

// Int undoes [IntValue]. For UBigInt it holds the value's bits.
func (v Value) Int() int64 { return int64(v.Low) }

// Wide undoes [WideValue] and [IntValue].
func (v Value) Wide() decimal128.Num { return decimal128.New(v.High, v.Low) }

// Float undoes [FloatValue].
func (v Value) Float() float64 { return math.Float64frombits(v.Low) }

// Compare orders two non-NULL values of one type as DuckDB does: text by its
// bytes, both zeros equal, and NaN equal to itself and above everything else.
func (v Value) Compare(other Value) int {
	switch {
	case v.Type.Kind.IsBytes():
		return bytes.Compare(v.Data, other.Data)
	case v.Type.Kind.IsFloat():
		// cmp.Compare puts NaN lowest, so compare the negations in reverse.
		return cmp.Compare(-other.Float(), -v.Float())
	}
	return cmp.Or(cmp.Compare(v.High, other.High), cmp.Compare(v.Low, other.Low))
}

// ValueAt copies one row out of an array that carries type t.
func ValueAt(t Type, column arrow.Array, row int) Value {
	if column.IsNull(row) {
		return NullValue(t)
	}
	switch column := column.(type) {
	case *array.Dictionary:
		return ValueAt(t, column.Dictionary(), column.GetValueIndex(row))
	case *array.Boolean:
		if column.Value(row) {
			return IntValue(t, 1)
		}
		return IntValue(t, 0)
	case *array.Int8:
		return IntValue(t, int64(column.Value(row)))
	case *array.Int16:
		return IntValue(t, int64(column.Value(row)))
	case *array.Int32:
		return IntValue(t, int64(column.Value(row)))
	case *array.Int64:
		return IntValue(t, column.Value(row))
	case *array.Uint8:
		return IntValue(t, int64(column.Value(row)))
	case *array.Uint16:
		return IntValue(t, int64(column.Value(row)))
	case *array.Uint32:
		return IntValue(t, int64(column.Value(row)))
	case *array.Uint64:
		return WideValue(t, decimal128.FromU64(column.Value(row)))
	case *array.Date32:
		return IntValue(t, int64(column.Value(row)))
	case *array.Time64:
		return IntValue(t, int64(column.Value(row)))
	case *array.Timestamp:
		return IntValue(t, int64(column.Value(row)))
	case *array.Float32:
		return FloatValue(t, float64(column.Value(row)))
	case *array.Float64:
		return FloatValue(t, column.Value(row))
	case *array.Decimal32:
		return IntValue(t, int64(column.Value(row)))
	case *array.Decimal128:
		return WideValue(t, column.Value(row))
	case *array.Decimal64:
		return IntValue(t, int64(column.Value(row)))
	case *array.String:
		return BytesValue(t, []byte(column.Value(row)))
	case *array.Binary:
		return BytesValue(t, bytes.Clone(column.Value(row)))
	}
	panic("pushdown: no Value for Arrow type " + column.DataType().String())
}

// AppendTo adds v to a builder of the Arrow type that carries v's type.
func (v Value) AppendTo(builder array.Builder) {
	if v.Null {
		builder.AppendNull()
		return
	}
	switch builder := builder.(type) {
	case *array.BooleanBuilder:
		builder.Append(v.Low != 0)
	case *array.Int8Builder:
		builder.Append(int8(v.Low))
	case *array.Int16Builder:
		builder.Append(int16(v.Low))
	case *array.Int32Builder:
		builder.Append(int32(v.Low))
	case *array.Int64Builder:
		builder.Append(v.Int())
	case *array.Uint8Builder:
		builder.Append(uint8(v.Low))
	case *array.Uint16Builder:
		builder.Append(uint16(v.Low))
	case *array.Uint32Builder:
		builder.Append(uint32(v.Low))
	case *array.Uint64Builder:
		builder.Append(v.Low)
	case *array.Date32Builder:
		builder.Append(arrow.Date32(v.Low))
	case *array.Time64Builder:
		builder.Append(arrow.Time64(v.Low))
	case *array.TimestampBuilder:
		builder.Append(arrow.Timestamp(v.Low))
	case *array.Float32Builder:
		builder.Append(float32(v.Float()))
	case *array.Float64Builder:
		builder.Append(v.Float())
	case *array.Decimal128Builder:
		builder.Append(v.Wide())
	case *array.StringBuilder:
		builder.BinaryBuilder.Append(v.Data)
	case *array.BinaryBuilder:
		builder.Append(v.Data)
	default:
		panic("pushdown: no Value for Arrow type " + builder.Type().String())
	}
}
