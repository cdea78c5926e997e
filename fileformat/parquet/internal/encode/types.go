package encode

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// storedType is how values of one type are stored.
type storedType struct {
	logical    pushdown.Type
	physical   pq.Type
	width      int // bytes a value, or zero if that varies; booleans take one
	annotation pq.SchemaElement
	gather     gatherer
	// bounds is nil for a type that Parquet gives no order.
	bounds   bounder
	instant  bool
	duration *arrow.DurationType // if the values are that
}

var (
	micros = pq.TimeUnit{Value: &pq.MicroSeconds{}}
	nanos  = pq.TimeUnit{Value: &pq.NanoSeconds{}}
)

var storedTypes = map[pushdown.Kind]storedType{
	pushdown.Boolean:   {physical: pq.Boolean, width: 1, gather: booleans, bounds: numberBounds[uint8]},
	pushdown.TinyInt:   int32Type(numbers[int8, int32], integer(8, true, deprecated.Int8)),
	pushdown.SmallInt:  int32Type(numbers[int16, int32], integer(16, true, deprecated.Int16)),
	pushdown.Integer:   int32Type(numbers[int32, int32], pq.SchemaElement{}),
	pushdown.BigInt:    int64Type(numbers[int64, int64], pq.SchemaElement{}),
	pushdown.UTinyInt:  int32Type(numbers[uint8, int32], integer(8, false, deprecated.Uint8)),
	pushdown.USmallInt: int32Type(numbers[uint16, int32], integer(16, false, deprecated.Uint16)),
	pushdown.UInteger: {
		physical: pq.Int32, width: 4, gather: numbers[int32, int32], bounds: numberBounds[uint32],
		annotation: integer(32, false, deprecated.Uint32),
	},
	pushdown.UBigInt: {
		physical: pq.Int64, width: 8, gather: numbers[int64, int64], bounds: numberBounds[uint64],
		annotation: integer(64, false, deprecated.Uint64),
	},
	pushdown.Float:   {physical: pq.Float, width: 4, gather: numbers[int32, int32], bounds: floatBounds[float32]},
	pushdown.Double:  {physical: pq.Double, width: 8, gather: numbers[int64, int64], bounds: floatBounds[float64]},
	pushdown.Varchar: bytesType(annotated(&pq.StringType{}, deprecated.UTF8)),
	pushdown.JSON:    bytesType(annotated(&pq.JsonType{}, deprecated.Json)),
	pushdown.Blob:    bytesType(pq.SchemaElement{}),
	// Spark cannot open a file with Parquet's own UUID type.
	pushdown.UUID:   bytesType(annotated(&pq.StringType{}, deprecated.UTF8)),
	pushdown.Date:   int32Type(numbers[int32, int32], annotated(&pq.DateType{}, deprecated.Date)),
	pushdown.Time:   int64Type(numbers[int64, int64], logical(&pq.TimeType{Unit: micros})),
	pushdown.TimeNS: int64Type(numbers[int64, int64], logical(&pq.TimeType{Unit: nanos})),

	pushdown.TimestampS:  int64Type(scaledTimes(1_000_000), logical(&pq.TimestampType{Unit: micros})),
	pushdown.TimestampMS: int64Type(scaledTimes(1_000), logical(&pq.TimestampType{Unit: micros})),
	pushdown.Timestamp:   int64Type(numbers[int64, int64], logical(&pq.TimestampType{Unit: micros})),
	pushdown.TimestampNS: int64Type(numbers[int64, int64], logical(&pq.TimestampType{Unit: nanos})),
	pushdown.TimestampTZ: int64Type(numbers[int64, int64],
		annotated(&pq.TimestampType{Unit: micros, IsAdjustedToUTC: true}, deprecated.TimestampMicros)),
	pushdown.TimestampTZNS: int64Type(numbers[int64, int64], logical(&pq.TimestampType{Unit: nanos, IsAdjustedToUTC: true})),
	pushdown.Interval: {
		physical: pq.FixedLenByteArray, width: 12, gather: intervals, annotation: annotated(nil, deprecated.Interval),
	},
}

// widened are the types that Parquet lacks, with those that stand in for them.
var widened = map[pushdown.Kind]pushdown.Type{
	pushdown.Enum:        {Kind: pushdown.Varchar},
	pushdown.Opaque:      {Kind: pushdown.Varchar},
	pushdown.HugeInt:     {Kind: pushdown.Decimal, Precision: 38},
	pushdown.TimestampS:  {Kind: pushdown.Timestamp},
	pushdown.TimestampMS: {Kind: pushdown.Timestamp},
}

func storedTypeOf(t pushdown.Type) (storedType, bool) {
	if t.Kind == pushdown.HugeInt || t.Kind == pushdown.Enum || t.Kind == pushdown.Opaque {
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
	annotation := annotated(&pq.DecimalType{Precision: t.Precision, Scale: t.Scale}, deprecated.Decimal)
	annotation.Precision, annotation.Scale = thrift.New(t.Precision), thrift.New(t.Scale)
	switch {
	case t.Precision <= 9:
		return int32Type(narrowDecimals[int32], annotation)
	case t.Precision <= 18:
		return int64Type(narrowDecimals[int64], annotation)
	}
	return storedType{physical: pq.FixedLenByteArray, width: 16, gather: wideDecimals, bounds: decimalBounds, annotation: annotation}
}

func int32Type(gather gatherer, annotation pq.SchemaElement) storedType {
	return storedType{physical: pq.Int32, width: 4, gather: gather, bounds: numberBounds[int32], annotation: annotation}
}

func int64Type(gather gatherer, annotation pq.SchemaElement) storedType {
	return storedType{physical: pq.Int64, width: 8, gather: gather, bounds: numberBounds[int64], annotation: annotation}
}

func bytesType(annotation pq.SchemaElement) storedType {
	return storedType{physical: pq.ByteArray, gather: byteArrays, bounds: bytesBounds, annotation: annotation}
}

func integer(bits int8, signed bool, converted deprecated.ConvertedType) pq.SchemaElement {
	return annotated(&pq.IntType{BitWidth: bits, IsSigned: signed}, converted)
}

func logical(annotation pq.LogicalTypeValue) pq.SchemaElement {
	return pq.SchemaElement{LogicalType: pq.LogicalType{Value: annotation}}
}

// annotated also has the older annotation, for readers that know no other.
func annotated(annotation pq.LogicalTypeValue, converted deprecated.ConvertedType) pq.SchemaElement {
	element := logical(annotation)
	element.ConvertedType = thrift.New(converted)
	return element
}
