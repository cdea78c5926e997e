package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

const maxDecimalDigits = 38

// storedType is how a leaf's values are stored, and what they mean.
type storedType struct {
	physical format.Type
	width    int           // bytes a value, or zero if that varies; booleans take one
	natural  pushdown.Type // as DuckDB reads it
	unit     time.Duration // of a time or timestamp
	scale    int32         // of a decimal, even one so wide that it reads as DOUBLE
	decimal  bool
	unsigned bool
	untyped  bool
	// instant timestamps count from midnight in UTC, whatever their natural type.
	instant bool
	// unordered types have no sort order that statistics could follow.
	unordered bool
}

var physicalTypes = map[format.Type]struct {
	width int
	kind  pushdown.Kind
}{
	format.Boolean: {1, pushdown.Boolean}, format.Int32: {4, pushdown.Integer},
	format.Int64: {8, pushdown.BigInt}, format.Int96: {12, pushdown.Timestamp},
	format.Float: {4, pushdown.Float}, format.Double: {8, pushdown.Double},
	format.ByteArray: {0, pushdown.Blob}, format.FixedLenByteArray: {0, pushdown.Blob},
}

var convertedTypes = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8: &format.StringType{}, deprecated.Enum: &format.EnumType{},
	deprecated.Json: &format.JsonType{}, deprecated.Bson: &format.BsonType{},
	deprecated.Date:            &format.DateType{},
	deprecated.TimeMillis:      &format.TimeType{Unit: format.TimeUnit{Value: &format.MilliSeconds{}}},
	deprecated.TimeMicros:      &format.TimeType{Unit: format.TimeUnit{Value: &format.MicroSeconds{}}},
	deprecated.TimestampMillis: &format.TimestampType{Unit: format.TimeUnit{Value: &format.MilliSeconds{}}},
	deprecated.TimestampMicros: &format.TimestampType{Unit: format.TimeUnit{Value: &format.MicroSeconds{}}},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &format.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &format.IntType{BitWidth: 64, IsSigned: true},
}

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

func storedTypeOf(e element) storedType {
	physical, known := physicalTypes[e.Type.V]
	t := storedType{physical: e.Type.V, width: physical.width, natural: pushdown.Type{Kind: physical.kind}}
	if t.physical == format.FixedLenByteArray {
		t.width = int(e.TypeLength.V)
		known = t.width > 0
	}
	logical := e.LogicalType.Value
	if logical == nil && e.ConvertedType.Valid {
		logical = convertedTypes[e.ConvertedType.V]
	}
	switch {
	case !known:
	case t.physical == format.Int96:
		t.unit, t.unordered, t.instant = time.Microsecond, true, true
	case logical == nil && e.converted(deprecated.Decimal):
		known = t.annotate(&format.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V})
	case e.converted(deprecated.Interval):
		t.natural.Kind, t.unordered = pushdown.Interval, true
		known = t.width == 12
	case logical != nil:
		known = t.annotate(logical)
		// The older annotation has no form for a wall clock.
		t.instant = t.natural.Kind == pushdown.TimestampTZ || t.natural.Kind == pushdown.Timestamp && e.LogicalType.Value == nil
	}
	if !known {
		damaged("column %q has an invalid type", e.path)
	}
	return t
}

// annotate applies a logical type, and reports whether it suits the storage.
func (t *storedType) annotate(logical format.LogicalTypeValue) bool {
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType:
		t.natural.Kind = pushdown.Varchar
		return t.isBytes()
	case *format.JsonType:
		t.natural.Kind = pushdown.JSON
		return t.isBytes()
	case *format.UUIDType:
		t.natural.Kind = pushdown.UUID
		return t.width == 16
	case *uuidText:
		t.natural.Kind = pushdown.UUID
		return t.physical == format.ByteArray
	case *format.Float16Type:
		t.natural.Kind = pushdown.Float
		return t.width == 2
	case *format.DateType:
		t.natural.Kind = pushdown.Date
		return t.physical == format.Int32
	case *format.TimeType:
		return t.setUnit(logical.Unit, pushdown.Time, pushdown.TimeNS)
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return t.setUnit(logical.Unit, pushdown.TimestampTZ, pushdown.TimestampTZ)
		}
		return t.setUnit(logical.Unit, pushdown.Timestamp, pushdown.TimestampNS)
	case *format.IntType:
		return t.setInteger(logical)
	case *format.DecimalType:
		return t.setDecimal(logical)
	case *format.NullType:
		t.untyped = true
	default:
		t.unordered = true
	}
	return true
}

func (t *storedType) setUnit(unit format.TimeUnit, kind, nanosecondKind pushdown.Kind) bool {
	if unit.Value == nil {
		return false
	}
	if t.unit, t.natural.Kind = unit.Value.Duration(), kind; t.unit == time.Nanosecond {
		t.natural.Kind = nanosecondKind
	}
	return t.isInteger()
}

func (t *storedType) setInteger(logical *format.IntType) bool {
	for kind, integer := range integerTypes {
		if integer.bits == int(logical.BitWidth) && integer.signed == logical.IsSigned {
			t.natural.Kind, t.unsigned = kind, !integer.signed
			return t.isInteger()
		}
	}
	return false
}

func (t *storedType) setDecimal(logical *format.DecimalType) bool {
	t.decimal, t.scale = true, logical.Scale
	t.natural = pushdown.Type{Kind: pushdown.Decimal, Precision: logical.Precision, Scale: logical.Scale}
	valid := logical.Precision > 0 && logical.Scale >= 0 && logical.Scale <= logical.Precision
	if logical.Precision > maxDecimalDigits {
		t.natural, t.unordered = pushdown.Type{Kind: pushdown.Double}, true
		return valid && t.isBytes()
	}
	return valid && (t.isBytes() || t.isInteger())
}

func (t *storedType) isInteger() bool {
	return t.physical == format.Int32 || t.physical == format.Int64
}

func (t *storedType) isBytes() bool {
	return t.physical == format.ByteArray || t.physical == format.FixedLenByteArray
}

// readsAs reports whether the values can be given as type to. Beyond widening,
// it allows what a metastore declares for files that older writers left vague.
func (t *storedType) readsAs(to pushdown.Type) bool {
	switch to.Kind {
	case pushdown.TinyInt, pushdown.SmallInt: // each value is checked
		if t.physical == format.Int32 && t.natural.Kind.IsInteger() {
			return true
		}
	case pushdown.Timestamp, pushdown.TimestampTZ:
		if t.instant {
			return true
		}
	}
	return widens(t.natural, to)
}

// widens reports whether every value of type from is also one of type to.
func widens(from, to pushdown.Type) bool {
	source, isInteger := integerTypes[from.Kind]
	target, toInteger := integerTypes[to.Kind]
	switch {
	case from == to:
		return true
	case isInteger && toInteger:
		return target.bits > source.bits && (target.signed || !source.signed)
	case isInteger && to.Kind == pushdown.Decimal:
		return to.Precision-to.Scale >= source.digits
	case isInteger:
		return to.Kind == pushdown.Double && source.bits <= 32 || to.Kind == pushdown.Float && source.bits <= 16
	}
	switch from.Kind {
	case pushdown.Decimal:
		return to.Kind == pushdown.Decimal && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case pushdown.Float:
		return to.Kind == pushdown.Double
	case pushdown.Time:
		return to.Kind == pushdown.TimeNS
	case pushdown.Timestamp:
		return to.Kind == pushdown.TimestampNS
	case pushdown.Varchar:
		return to.Kind == pushdown.Blob
	case pushdown.Blob, pushdown.JSON, pushdown.UUID:
		return to.Kind == pushdown.Varchar
	}
	return false
}

// widthOf is the bytes that a vector gives a value of type t, or zero if that
// varies.
func widthOf(t pushdown.Type) int {
	if integer, ok := integerTypes[t.Kind]; ok {
		return integer.bits / 8
	}
	switch {
	case t.Kind.IsBytes():
		return 0
	case t.Kind == pushdown.Boolean:
		return 1
	case t.Kind == pushdown.Float || t.Kind == pushdown.Date:
		return 4
	case t.Kind == pushdown.Decimal || t.Kind == pushdown.Interval:
		return 16
	}
	return 8
}
