package meta

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/decimals"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// storedType is how a leaf's values are stored, and what they mean.
type storedType struct {
	Physical pq.Type
	Width    int           // bytes a value, or zero if that varies; booleans take one
	Natural  pushdown.Type // as DuckDB reads it
	unit     time.Duration // of a time, timestamp or duration
	scale    int32         // of a decimal, as it is stored
	decimal  bool
	// wide decimals have over 38 digits, so their values decide the scale that is read.
	wide     bool
	unsigned bool
	untyped  bool
	// instant timestamps count from midnight in UTC, whatever their natural type.
	instant bool
	// unordered types have no sort order that statistics could follow.
	unordered bool
}

var physicalTypes = map[pq.Type]struct {
	width int
	kind  pushdown.Kind
}{
	pq.Boolean: {1, pushdown.Boolean}, pq.Int32: {4, pushdown.Integer},
	pq.Int64: {8, pushdown.BigInt}, pq.Int96: {12, pushdown.Timestamp},
	pq.Float: {4, pushdown.Float}, pq.Double: {8, pushdown.Double},
	pq.ByteArray: {0, pushdown.Blob}, pq.FixedLenByteArray: {0, pushdown.Blob},
}

var convertedTypes = map[deprecated.ConvertedType]pq.LogicalTypeValue{
	deprecated.UTF8: &pq.StringType{}, deprecated.Enum: &pq.EnumType{},
	deprecated.Json: &pq.JsonType{}, deprecated.Bson: &pq.BsonType{},
	deprecated.Date:            &pq.DateType{},
	deprecated.TimeMillis:      &pq.TimeType{Unit: pq.TimeUnit{Value: &pq.MilliSeconds{}}},
	deprecated.TimeMicros:      &pq.TimeType{Unit: pq.TimeUnit{Value: &pq.MicroSeconds{}}},
	deprecated.TimestampMillis: &pq.TimestampType{Unit: pq.TimeUnit{Value: &pq.MilliSeconds{}}},
	deprecated.TimestampMicros: &pq.TimestampType{Unit: pq.TimeUnit{Value: &pq.MicroSeconds{}}},
	deprecated.Uint8:           &pq.IntType{BitWidth: 8},
	deprecated.Uint16:          &pq.IntType{BitWidth: 16},
	deprecated.Uint32:          &pq.IntType{BitWidth: 32},
	deprecated.Uint64:          &pq.IntType{BitWidth: 64},
	deprecated.Int8:            &pq.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &pq.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Int32:           &pq.IntType{BitWidth: 32, IsSigned: true},
	deprecated.Int64:           &pq.IntType{BitWidth: 64, IsSigned: true},
}

var integerKinds = map[pq.IntType]pushdown.Kind{
	{BitWidth: 8, IsSigned: true}: pushdown.TinyInt, {BitWidth: 8}: pushdown.UTinyInt,
	{BitWidth: 16, IsSigned: true}: pushdown.SmallInt, {BitWidth: 16}: pushdown.USmallInt,
	{BitWidth: 32, IsSigned: true}: pushdown.Integer, {BitWidth: 32}: pushdown.UInteger,
	{BitWidth: 64, IsSigned: true}: pushdown.BigInt, {BitWidth: 64}: pushdown.UBigInt,
}

func storedTypeOf(e element) storedType {
	physical, known := physicalTypes[e.Type.V]
	t := storedType{Physical: e.Type.V, Width: physical.width, Natural: pushdown.Type{Kind: physical.kind}}
	if t.Physical == pq.FixedLenByteArray {
		t.Width = int(e.TypeLength.V)
		known = t.Width > 0
	}
	logical := e.LogicalType.Value
	if logical == nil && e.ConvertedType.Valid {
		logical = convertedTypes[e.ConvertedType.V]
	}
	switch {
	case !known:
	case t.Physical == pq.Int96:
		t.unit, t.unordered, t.instant = time.Microsecond, true, true
	case logical == nil && e.converted(deprecated.Decimal):
		known = t.annotate(&pq.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V})
	case e.converted(deprecated.Interval):
		t.Natural.Kind, t.unordered = pushdown.Interval, true
		known = t.Width == 12
	case logical != nil:
		known = t.annotate(logical)
		// The older annotation has no form for a wall clock.
		t.instant = t.Natural.Kind == pushdown.TimestampTZ || t.Natural.Kind == pushdown.Timestamp && e.LogicalType.Value == nil
	}
	if !known {
		fault.Damaged("column %q has an invalid type", e.path)
	}
	return t
}

// annotate applies a logical type, and reports whether it suits the storage.
func (t *storedType) annotate(logical pq.LogicalTypeValue) bool {
	switch logical := logical.(type) {
	case *pq.StringType, *pq.EnumType, *category:
		t.Natural.Kind = pushdown.Varchar
		return t.IsBytes()
	case *pq.JsonType:
		t.Natural.Kind = pushdown.JSON
		return t.IsBytes()
	case *pq.UUIDType:
		t.Natural.Kind = pushdown.UUID
		return t.Width == 16
	case *uuidText:
		t.Natural.Kind = pushdown.UUID
		return t.Physical == pq.ByteArray
	case *pq.Float16Type:
		t.Natural.Kind = pushdown.Float
		return t.Width == 2
	case *pq.DateType:
		t.Natural.Kind = pushdown.Date
		return t.Physical == pq.Int32
	case *pq.TimeType:
		return t.setUnit(logical.Unit, pushdown.Time, pushdown.TimeNS)
	case *pq.TimestampType:
		if logical.IsAdjustedToUTC {
			return t.setUnit(logical.Unit, pushdown.TimestampTZ, pushdown.TimestampTZ)
		}
		return t.setUnit(logical.Unit, pushdown.Timestamp, pushdown.TimestampNS)
	case *duration:
		t.Natural.Kind, t.unit, t.unordered = pushdown.Interval, logical.unit, true
		return t.IsInteger()
	case *pq.IntType:
		return t.setInteger(logical)
	case *pq.DecimalType:
		return t.setDecimal(logical)
	case *pq.NullType:
		t.untyped = true
	default:
		t.unordered = true
	}
	return true
}

func (t *storedType) setUnit(unit pq.TimeUnit, kind, nanosecondKind pushdown.Kind) bool {
	if unit.Value == nil {
		return false
	}
	if t.unit, t.Natural.Kind = unit.Value.Duration(), kind; t.unit == time.Nanosecond {
		t.Natural.Kind = nanosecondKind
	}
	return t.IsInteger()
}

func (t *storedType) setInteger(logical *pq.IntType) bool {
	kind, ok := integerKinds[*logical]
	t.Natural.Kind, t.unsigned = kind, !logical.IsSigned
	return ok && t.IsInteger()
}

func (t *storedType) setDecimal(logical *pq.DecimalType) bool {
	t.decimal, t.scale = true, logical.Scale
	t.Natural = pushdown.Type{Kind: pushdown.Decimal, Precision: logical.Precision, Scale: logical.Scale}
	valid := logical.Precision > 0 && logical.Scale >= 0 && logical.Scale <= logical.Precision
	if logical.Precision > decimals.MaxPrecision {
		const mostDigits = 16383 // of any writer, so that a damaged footer asks for no huge power of ten
		valid = valid && logical.Scale <= mostDigits
		t.Natural, t.wide, t.unordered = pushdown.Type{Kind: pushdown.Decimal, Precision: decimals.MaxPrecision}, true, true
		return valid && t.IsBytes()
	}
	return valid && (t.IsBytes() || t.IsInteger())
}

func (t *storedType) IsInteger() bool {
	return t.Physical == pq.Int32 || t.Physical == pq.Int64
}

func (t *storedType) IsBytes() bool {
	return t.Physical == pq.ByteArray || t.Physical == pq.FixedLenByteArray
}

// readsAs reports whether the values can be given as type to. Beyond widening,
// it allows what a metastore declares for files that older writers left vague.
func (t *storedType) readsAs(to pushdown.Type) bool {
	var vague bool
	switch from := t.Natural.Kind; to.Kind {
	case pushdown.TinyInt, pushdown.SmallInt: // each value is checked
		vague = t.Physical == pq.Int32 && from.IsInteger()
	case pushdown.Float:
		vague = from.IsInteger() && vector.WidthOf(t.Natural) <= 2
	case pushdown.Timestamp, pushdown.TimestampNS:
		vague = t.instant
	case pushdown.TimestampTZ, pushdown.TimestampTZNS: // Delta writers also leave the zone out
		vague = t.instant || from == pushdown.Timestamp || from == pushdown.TimestampNS
	case pushdown.Decimal:
		vague = t.wide
	case pushdown.Varchar, pushdown.Blob:
		vague = from == pushdown.Varchar || from == pushdown.Blob
	}
	return vague || inference.Widens(t.Natural, to)
}
