package pushdown

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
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

	TimestampTZNS Kind = "TIMESTAMPTZ_NS"
	// Variant is carried as Parquet's bytes of metadata and then of the value. Only a
	// whole column can be one.
	Variant Kind = "VARIANT"
	Enum    Kind = "ENUM"   // see [EnumOf]
	Opaque  Kind = "OPAQUE" // see [OpaqueOf]
)

// Type is a scalar type. Precision and Scale apply to Decimal alone.
type Type struct {
	Kind      Kind  `json:"k,omitempty"`
	Precision int32 `json:"p,omitempty"`
	Scale     int32 `json:"s,omitempty"`
	// Detail is what [EnumOf] or [OpaqueOf] was given. It keeps types comparable.
	Detail string `json:"d,omitempty"`
}

// EnumOf returns a type whose values are carried as these labels, and ordered as they are.
func EnumOf(labels ...string) Type {
	if len(labels) == 0 {
		return Type{Kind: Varchar}
	}
	return Type{Kind: Enum, Detail: strings.Join(labels, "\x00")}
}

// Labels undoes [EnumOf].
func (t Type) Labels() []string { return strings.Split(t.Detail, "\x00") }

// OpaqueOf returns a source's own type, which is carried as text that does not order
// as its values do. Functions see that text, but a query is refused unless the source
// takes all its comparisons. If equal values have equal text, the type is canonical, and
// the gateway may still group and join by it.
func OpaqueOf(name string, canonical bool) Type {
	if canonical {
		return Type{Kind: Opaque, Detail: "=" + name}
	}
	return Type{Kind: Opaque, Detail: "~" + name}
}

// OpaqueJSON is [OpaqueOf] for JSON that its source compares by value.
func OpaqueJSON(name string) Type { return Type{Kind: Opaque, Detail: "{" + name} }

// OpaqueLabels is [OpaqueOf] for values that compare as their text does, but sort otherwise.
func OpaqueLabels(name string) Type { return Type{Kind: Opaque, Detail: ":" + name} }

// OpaqueCategories is [OpaqueOf] for values that are equal to just their own text.
func OpaqueCategories(name string) Type { return Type{Kind: Opaque, Detail: "<" + name} }

// EqualsAsText reports whether t is from [OpaqueCategories] or [OpaqueLabels].
func (t Type) EqualsAsText() bool {
	return t.ComparesAsText() || t.Kind == Opaque && t.Detail[0] == '<'
}

// ComparesAsText reports whether t is from [OpaqueLabels].
func (t Type) ComparesAsText() bool { return t.Kind == Opaque && t.Detail[0] == ':' }

// textKind is what DuckDB and clients take an opaque type for.
func (t Type) textKind() Kind {
	if strings.HasPrefix(t.Detail, "{") && t.Kind == Opaque {
		return JSON
	}
	return Varchar
}

// SourceType undoes [OpaqueOf].
func (t Type) SourceType() (name string, canonical bool) {
	return t.Detail[1:], t.Detail[0] == '=' || t.EqualsAsText()
}

// The keys of field metadata that tell apart types with one Arrow type.
const (
	kindKey   = "flightgate.kind"
	detailKey = "flightgate.detail"
)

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

	TimestampTZNS: &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"},
}

var markedKinds = map[Kind]arrow.DataType{
	UUID:    arrow.BinaryTypes.String, // lower case, with hyphens
	JSON:    arrow.BinaryTypes.String,
	HugeInt: &arrow.Decimal128Type{Precision: 38},
	Variant: arrow.BinaryTypes.Binary,
	Enum:    arrow.BinaryTypes.String,
	Opaque:  arrow.BinaryTypes.String,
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
		field.Metadata = arrow.NewMetadata([]string{kindKey, detailKey}, []string{string(t.Kind), t.Detail})
	}
	return field
}

// TypeOf is the inverse of [Type.Field]. Any other field has kind Other.
func TypeOf(field arrow.Field) Type {
	if kind, ok := field.Metadata.GetValue(kindKey); ok && markedKinds[Kind(kind)] != nil {
		detail, _ := field.Metadata.GetValue(detailKey)
		return Type{Kind: Kind(kind), Detail: detail}
	}
	switch dataType := field.Type.(type) {
	case *arrow.Decimal128Type:
		return Type{Kind: Decimal, Precision: dataType.Precision, Scale: dataType.Scale}
	case arrow.NestedType, nil:
		return Type{}
	}
	return Type{Kind: kindByFingerprint[field.Type.Fingerprint()]}
}

// String returns the type as DuckDB spells it.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case Enum:
		return "ENUM(" + strings.ReplaceAll("'"+strings.ReplaceAll(t.Detail, "'", "''")+"'", "\x00", "', '") + ")"
	case Opaque:
		return string(t.textKind())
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

// IsZoned reports whether values of k are instants.
func (k Kind) IsZoned() bool { return k == TimestampTZ || k == TimestampTZNS }

// IsOrdered reports whether [Value.Compare] serves values of k.
func (k Kind) IsOrdered() bool {
	return k != Other && k != Interval && k != Variant && k != Enum && k != Opaque
}

// SameType reports whether two fields carry one type of DuckDB's.
func SameType(a, b arrow.Field) bool { return TypeName(a) == TypeName(b) }

// Range returns the least and greatest values of an integer of up to 64 bits.
func (k Kind) Range() (least, most decimal128.Num, ok bool) {
	if !k.IsInteger() || k == HugeInt {
		return least, most, false
	}
	unused := 64 - plainKinds[k].(arrow.FixedWidthDataType).BitWidth()
	if arrow.IsUnsignedInteger(plainKinds[k].ID()) {
		return least, decimal128.FromU64(uint64(math.MaxUint64) >> unused), true
	}
	return decimal128.FromI64(int64(math.MinInt64) >> unused), decimal128.FromI64(int64(math.MaxInt64) >> unused), true
}

// Holds reports whether an integer or decimal type has room for an unscaled value.
func (t Type) Holds(n decimal128.Num) bool {
	if t.Kind == Decimal {
		return n.FitsInPrecision(t.Precision)
	}
	least, most, bounded := t.Kind.Range()
	return !bounded || n.GreaterEqual(least) && n.LessEqual(most)
}
