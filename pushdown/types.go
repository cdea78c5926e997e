package pushdown

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Kind is the name of a scalar DuckDB type.
type Kind string

// The scalar types. Other stands for nested types and for expressions whose
// type is not known.
const (
	Other       Kind = ""
	Boolean     Kind = "BOOLEAN"
	TinyInt     Kind = "TINYINT"
	SmallInt    Kind = "SMALLINT"
	Integer     Kind = "INTEGER"
	BigInt      Kind = "BIGINT"
	HugeInt     Kind = "HUGEINT"
	UTinyInt    Kind = "UTINYINT"
	USmallInt   Kind = "USMALLINT"
	UInteger    Kind = "UINTEGER"
	UBigInt     Kind = "UBIGINT"
	Float       Kind = "FLOAT"
	Double      Kind = "DOUBLE"
	Decimal     Kind = "DECIMAL"
	Varchar     Kind = "VARCHAR"
	Blob        Kind = "BLOB"
	UUID        Kind = "UUID"
	JSON        Kind = "JSON"
	Date        Kind = "DATE"
	Time        Kind = "TIME"
	TimeNS      Kind = "TIME_NS"
	TimestampS  Kind = "TIMESTAMP_S"
	TimestampMS Kind = "TIMESTAMP_MS"
	Timestamp   Kind = "TIMESTAMP"
	TimestampNS Kind = "TIMESTAMP_NS"
	TimestampTZ Kind = "TIMESTAMPTZ"
	Interval    Kind = "INTERVAL"
)

// Type is a scalar type. Precision and Scale apply to Decimal alone.
type Type struct {
	Kind      Kind  `json:"k,omitempty"`
	Precision int32 `json:"p,omitempty"`
	Scale     int32 `json:"s,omitempty"`
}

// kindKey is the field metadata that tells apart kinds with one Arrow type.
const kindKey = "flightgate.kind"

var plainKinds = map[Kind]arrow.DataType{
	Boolean:     arrow.FixedWidthTypes.Boolean,
	TinyInt:     arrow.PrimitiveTypes.Int8,
	SmallInt:    arrow.PrimitiveTypes.Int16,
	Integer:     arrow.PrimitiveTypes.Int32,
	BigInt:      arrow.PrimitiveTypes.Int64,
	UTinyInt:    arrow.PrimitiveTypes.Uint8,
	USmallInt:   arrow.PrimitiveTypes.Uint16,
	UInteger:    arrow.PrimitiveTypes.Uint32,
	UBigInt:     arrow.PrimitiveTypes.Uint64,
	Float:       arrow.PrimitiveTypes.Float32,
	Double:      arrow.PrimitiveTypes.Float64,
	Varchar:     arrow.BinaryTypes.String,
	Blob:        arrow.BinaryTypes.Binary,
	Date:        arrow.FixedWidthTypes.Date32,
	Time:        arrow.FixedWidthTypes.Time64us,
	TimeNS:      arrow.FixedWidthTypes.Time64ns,
	TimestampS:  &arrow.TimestampType{Unit: arrow.Second},
	TimestampMS: &arrow.TimestampType{Unit: arrow.Millisecond},
	Timestamp:   &arrow.TimestampType{Unit: arrow.Microsecond},
	TimestampNS: &arrow.TimestampType{Unit: arrow.Nanosecond},
	TimestampTZ: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	Interval:    arrow.FixedWidthTypes.MonthDayNanoInterval,
}

var markedKinds = map[Kind]arrow.DataType{
	UUID:    arrow.BinaryTypes.String, // lower case, with hyphens
	JSON:    arrow.BinaryTypes.String,
	HugeInt: &arrow.Decimal128Type{Precision: 38},
}

var kindByFingerprint = func() map[string]Kind {
	kinds := make(map[string]Kind, len(plainKinds))
	for kind, dataType := range plainKinds {
		kinds[dataType.Fingerprint()] = kind
	}
	return kinds
}()

// Field returns the nullable Arrow field that carries t. A source's columns
// are such fields, and lists, structs and maps of them; no other Arrow type is
// allowed. Infinite dates and timestamps are, as in DuckDB, the largest value
// and its negation.
func (t Type) Field(name string) arrow.Field {
	field := arrow.Field{Name: name, Type: plainKinds[t.Kind], Nullable: true}
	if t.Kind == Decimal {
		field.Type = &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	} else if dataType, ok := markedKinds[t.Kind]; ok {
		field.Type = dataType
		field.Metadata = arrow.NewMetadata([]string{kindKey}, []string{string(t.Kind)})
	}
	return field
}

// TypeOf is the inverse of [Type.Field]. Any other field has kind Other.
func TypeOf(field arrow.Field) Type {
	if kind, ok := field.Metadata.GetValue(kindKey); ok && markedKinds[Kind(kind)] != nil {
		return Type{Kind: Kind(kind)}
	}
	switch dataType := field.Type.(type) {
	case *arrow.Decimal128Type:
		return Type{Decimal, dataType.Precision, dataType.Scale}
	case arrow.NestedType, nil:
		return Type{}
	}
	return Type{Kind: kindByFingerprint[field.Type.Fingerprint()]}
}

// String returns the type as DuckDB spells it.
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	}
	return string(t.Kind)
}

// TypeName spells, as DuckDB does, the type that field carries, nested or not.
func TypeName(field arrow.Field) string {
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		return "MAP(" + TypeName(nested.KeyField()) + ", " + TypeName(nested.ItemField()) + ")"
	case *arrow.ListType:
		return TypeName(nested.ElemField()) + "[]"
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("%s[%d]", TypeName(nested.ElemField()), nested.Len())
	case *arrow.StructType:
		members := make([]string, nested.NumFields())
		for i, member := range nested.Fields() {
			members[i] = QuoteName(member.Name) + " " + TypeName(member)
		}
		return "STRUCT(" + strings.Join(members, ", ") + ")"
	case *arrow.TimestampType:
		if nested.Unit == arrow.Nanosecond && nested.TimeZone != "" {
			return "TIMESTAMPTZ_NS" // only ever a query's result
		}
	}
	return TypeOf(field).String()
}

// IsInteger reports whether k is a signed or unsigned integer.
func (k Kind) IsInteger() bool {
	switch k {
	case TinyInt, SmallInt, Integer, BigInt, HugeInt, UTinyInt, USmallInt, UInteger, UBigInt:
		return true
	}
	return false
}

// IsFloat reports whether k is Float or Double.
func (k Kind) IsFloat() bool { return k == Float || k == Double }

// IsBytes reports whether values of k are held, and ordered, as bytes.
func (k Kind) IsBytes() bool { return k == Varchar || k == Blob || k == UUID || k == JSON }
