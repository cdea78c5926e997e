package output

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// storedType is how values of one type are stored.
type storedType struct {
	logical    pushdown.Type
	physical   format.Type
	width      int // bytes a value, or zero if that varies; booleans take one
	annotation format.SchemaElement
	gather     gatherer
	// bounds is nil for a type that Parquet gives no order.
	bounds  bounder
	instant bool
}

var (
	micros = format.TimeUnit{Value: &format.MicroSeconds{}}
	nanos  = format.TimeUnit{Value: &format.NanoSeconds{}}
)

var storedTypes = map[pushdown.Kind]storedType{
	pushdown.Boolean:   {physical: format.Boolean, width: 1, gather: booleans, bounds: numberBounds[uint8]},
	pushdown.TinyInt:   int32Type(numbers[int8, int32], integer(8, true, deprecated.Int8)),
	pushdown.SmallInt:  int32Type(numbers[int16, int32], integer(16, true, deprecated.Int16)),
	pushdown.Integer:   int32Type(numbers[int32, int32], format.SchemaElement{}),
	pushdown.BigInt:    int64Type(numbers[int64, int64], format.SchemaElement{}),
	pushdown.UTinyInt:  int32Type(numbers[uint8, int32], integer(8, false, deprecated.Uint8)),
	pushdown.USmallInt: int32Type(numbers[uint16, int32], integer(16, false, deprecated.Uint16)),
	pushdown.UInteger: {
		physical: format.Int32, width: 4, gather: numbers[int32, int32], bounds: numberBounds[uint32],
		annotation: integer(32, false, deprecated.Uint32),
	},
	pushdown.UBigInt: {
		physical: format.Int64, width: 8, gather: numbers[int64, int64], bounds: numberBounds[uint64],
		annotation: integer(64, false, deprecated.Uint64),
	},
	pushdown.Float:   {physical: format.Float, width: 4, gather: numbers[int32, int32], bounds: floatBounds[float32]},
	pushdown.Double:  {physical: format.Double, width: 8, gather: numbers[int64, int64], bounds: floatBounds[float64]},
	pushdown.Varchar: bytesType(annotated(&format.StringType{}, deprecated.UTF8)),
	pushdown.JSON:    bytesType(annotated(&format.JsonType{}, deprecated.Json)),
	pushdown.Blob:    bytesType(format.SchemaElement{}),
	// Spark cannot open a file with Parquet's own UUID type.
	pushdown.UUID:   bytesType(annotated(&format.StringType{}, deprecated.UTF8)),
	pushdown.Date:   int32Type(numbers[int32, int32], annotated(&format.DateType{}, deprecated.Date)),
	pushdown.Time:   int64Type(numbers[int64, int64], logical(&format.TimeType{Unit: micros})),
	pushdown.TimeNS: int64Type(numbers[int64, int64], logical(&format.TimeType{Unit: nanos})),

	pushdown.TimestampS:  int64Type(scaledTimes(1_000_000), logical(&format.TimestampType{Unit: micros})),
	pushdown.TimestampMS: int64Type(scaledTimes(1_000), logical(&format.TimestampType{Unit: micros})),
	pushdown.Timestamp:   int64Type(numbers[int64, int64], logical(&format.TimestampType{Unit: micros})),
	pushdown.TimestampNS: int64Type(numbers[int64, int64], logical(&format.TimestampType{Unit: nanos})),
	pushdown.TimestampTZ: int64Type(numbers[int64, int64],
		annotated(&format.TimestampType{Unit: micros, IsAdjustedToUTC: true}, deprecated.TimestampMicros)),
	pushdown.Interval: {
		physical: format.FixedLenByteArray, width: 12, gather: intervals, annotation: annotated(nil, deprecated.Interval),
	},
}

// widened are the types that Parquet lacks, with those that stand in for them.
var widened = map[pushdown.Kind]pushdown.Type{
	pushdown.HugeInt:     {Kind: pushdown.Decimal, Precision: 38},
	pushdown.TimestampS:  {Kind: pushdown.Timestamp},
	pushdown.TimestampMS: {Kind: pushdown.Timestamp},
}

func storedTypeOf(t pushdown.Type) (storedType, bool) {
	if t.Kind == pushdown.HugeInt {
		t = widened[t.Kind]
	}
	stored, ok := storedTypes[t.Kind]
	if t.Kind == pushdown.Decimal {
		stored, ok = decimalType(t), t.Scale >= 0 && t.Scale <= t.Precision
	}
	stored.logical = t
	return stored, ok
}

func decimalType(t pushdown.Type) storedType {
	annotation := annotated(&format.DecimalType{Precision: t.Precision, Scale: t.Scale}, deprecated.Decimal)
	annotation.Precision, annotation.Scale = thrift.New(t.Precision), thrift.New(t.Scale)
	switch {
	case t.Precision <= 9:
		return int32Type(narrowDecimals[int32], annotation)
	case t.Precision <= 18:
		return int64Type(narrowDecimals[int64], annotation)
	}
	return storedType{physical: format.FixedLenByteArray, width: 16, gather: wideDecimals, bounds: decimalBounds, annotation: annotation}
}

func int32Type(gather gatherer, annotation format.SchemaElement) storedType {
	return storedType{physical: format.Int32, width: 4, gather: gather, bounds: numberBounds[int32], annotation: annotation}
}

func int64Type(gather gatherer, annotation format.SchemaElement) storedType {
	return storedType{physical: format.Int64, width: 8, gather: gather, bounds: numberBounds[int64], annotation: annotation}
}

func bytesType(annotation format.SchemaElement) storedType {
	return storedType{physical: format.ByteArray, gather: byteArrays, bounds: bytesBounds, annotation: annotation}
}

func integer(bits int8, signed bool, converted deprecated.ConvertedType) format.SchemaElement {
	return annotated(&format.IntType{BitWidth: bits, IsSigned: signed}, converted)
}

func logical(annotation format.LogicalTypeValue) format.SchemaElement {
	return format.SchemaElement{LogicalType: format.LogicalType{Value: annotation}}
}

// annotated also has the older annotation, for readers that know no other.
func annotated(annotation format.LogicalTypeValue, converted deprecated.ConvertedType) format.SchemaElement {
	element := logical(annotation)
	element.ConvertedType = thrift.New(converted)
	return element
}
