package duck

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	duckdb "github.com/duckdb/duckdb-go-bindings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

var typeIDs = map[pushdown.Kind]duckdb.Type{
	pushdown.Boolean:     duckdb.TypeBoolean,
	pushdown.TinyInt:     duckdb.TypeTinyInt,
	pushdown.SmallInt:    duckdb.TypeSmallInt,
	pushdown.Integer:     duckdb.TypeInteger,
	pushdown.BigInt:      duckdb.TypeBigInt,
	pushdown.HugeInt:     duckdb.TypeHugeInt,
	pushdown.UTinyInt:    duckdb.TypeUTinyInt,
	pushdown.USmallInt:   duckdb.TypeUSmallInt,
	pushdown.UInteger:    duckdb.TypeUInteger,
	pushdown.UBigInt:     duckdb.TypeUBigInt,
	pushdown.Float:       duckdb.TypeFloat,
	pushdown.Double:      duckdb.TypeDouble,
	pushdown.Varchar:     duckdb.TypeVarchar,
	pushdown.Blob:        duckdb.TypeBlob,
	pushdown.UUID:        duckdb.TypeUUID,
	pushdown.Date:        duckdb.TypeDate,
	pushdown.Time:        duckdb.TypeTime,
	pushdown.TimeNS:      duckdb.TypeTimeNS,
	pushdown.TimestampS:  duckdb.TypeTimestampS,
	pushdown.TimestampMS: duckdb.TypeTimestampMS,
	pushdown.Timestamp:   duckdb.TypeTimestamp,
	pushdown.TimestampNS: duckdb.TypeTimestampNS,
	pushdown.TimestampTZ: duckdb.TypeTimestampTZ,
	pushdown.Interval:    duckdb.TypeInterval,

	pushdown.TimestampTZNS: duckdb.TypeTimestampTZNS,
}

var kinds = func() map[duckdb.Type]pushdown.Kind {
	inverse := make(map[duckdb.Type]pushdown.Kind, len(typeIDs))
	for kind, id := range typeIDs {
		inverse[id] = kind
	}
	return inverse
}()

// fieldOf is the one mapping from DuckDB's types to Arrow's, and destroys
// logical. Types that not every client reads (ENUM, BIT, BIGNUM, UHUGEINT,
// TIMETZ, UNION, VARIANT, GEOMETRY) become text. direct is false if a cast must
// come first.
func fieldOf(name string, logical duckdb.LogicalType) (field arrow.Field, direct bool) {
	defer duckdb.DestroyLogicalType(&logical)
	field, direct = arrow.Field{Name: name, Nullable: true}, true
	child := func(name string, logical duckdb.LogicalType) arrow.Field {
		field, ok := fieldOf(name, logical)
		direct = direct && ok
		return field
	}
	switch id := duckdb.GetTypeId(logical); id {
	case duckdb.TypeDecimal:
		width, scale := int32(duckdb.DecimalWidth(logical)), int32(duckdb.DecimalScale(logical))
		field = pushdown.Type{Kind: pushdown.Decimal, Precision: width, Scale: scale}.Field(name)
	case duckdb.TypeList:
		field.Type = arrow.ListOfField(child("item", duckdb.ListTypeChildType(logical)))
	case duckdb.TypeArray:
		size := int32(duckdb.ArrayTypeArraySize(logical))
		field.Type = arrow.FixedSizeListOfField(size, child("item", duckdb.ArrayTypeChildType(logical)))
	case duckdb.TypeMap:
		key := child("key", duckdb.MapTypeKeyType(logical))
		key.Nullable = false
		field.Type = arrow.MapOfFields(key, child("value", duckdb.MapTypeValueType(logical)))
	case duckdb.TypeStruct:
		members := make([]arrow.Field, duckdb.StructTypeChildCount(logical))
		for i := range members {
			memberName := duckdb.StructTypeChildName(logical, duckdb.IdxT(i))
			if memberName == "" {
				memberName = fmt.Sprint("element", i+1)
			}
			members[i] = child(memberName, duckdb.StructTypeChildType(logical, duckdb.IdxT(i)))
		}
		field.Type = arrow.StructOf(members...)
	case duckdb.TypeSQLNull:
		field, direct = pushdown.Type{Kind: pushdown.Integer}.Field(name), false
	default:
		kind, known := kinds[id]
		switch {
		case !known:
			kind, direct = pushdown.Varchar, false
		case kind == pushdown.Varchar && duckdb.LogicalTypeGetAlias(logical) == string(pushdown.JSON):
			kind = pushdown.JSON
		}
		field = pushdown.Type{Kind: kind}.Field(name)
	}
	return field, direct
}

// logicalTypeOf is the inverse of fieldOf, for the types that sources give.
// The caller destroys the result.
func logicalTypeOf(field arrow.Field) duckdb.LogicalType {
	var children []duckdb.LogicalType
	var names []string
	child := func(field arrow.Field) duckdb.LogicalType {
		names, children = append(names, field.Name), append(children, logicalTypeOf(field))
		return children[len(children)-1]
	}
	defer func() {
		for i := range children {
			duckdb.DestroyLogicalType(&children[i])
		}
	}()
	switch nested := field.Type.(type) {
	case *arrow.MapType:
		return duckdb.CreateMapType(child(nested.KeyField()), child(nested.ItemField()))
	case *arrow.ListType:
		return duckdb.CreateListType(child(nested.ElemField()))
	case *arrow.StructType:
		for _, member := range nested.Fields() {
			child(member)
		}
		return duckdb.CreateStructType(children, names)
	}
	switch scalar := pushdown.TypeOf(engine.Carried(field)); scalar.Kind {
	case pushdown.Other:
		panic(fmt.Sprintf("column %q has Arrow type %s, which no source may give", field.Name, field.Type))
	case pushdown.Decimal:
		return duckdb.CreateDecimalType(uint8(scalar.Precision), uint8(scalar.Scale))
	case pushdown.JSON:
		logical := duckdb.CreateLogicalType(duckdb.TypeVarchar)
		duckdb.LogicalTypeSetAlias(logical, string(pushdown.JSON))
		return logical
	default:
		return duckdb.CreateLogicalType(typeIDs[scalar.Kind])
	}
}

// resultFields describes a prepared statement's columns.
func resultFields(statement duckdb.PreparedStatement) (fields []arrow.Field, direct bool) {
	direct = true
	for i := range duckdb.PreparedStatementColumnCount(statement) {
		field, ok := fieldOf(duckdb.PreparedStatementColumnName(statement, i),
			duckdb.PreparedStatementColumnLogicalType(statement, i))
		fields, direct = append(fields, field), direct && ok
	}
	return fields, direct
}
