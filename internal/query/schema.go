package query

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/pushdown"
)

const flightSQLKey = "ARROW:FLIGHT:SQL:"

// TableSchema is the schema that SELECT * from a table gives.
func TableSchema(entry catalog.Entry, settings Settings) *arrow.Schema {
	return resultSchema(entry.Table.Schema().Fields(), settings)
}

// resultSchema is how columns of DuckDB's types go out to a client. Duplicate
// names get a suffix, since many clients look columns up by name.
func resultSchema(columns []arrow.Field, settings Settings) *arrow.Schema {
	own, taken := map[string]bool{}, map[string]bool{}
	for _, column := range columns {
		own[pushdown.FoldName(column.Name)] = true
	}
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = withColumnMetadata(resultField(column, settings), column, settings)
		name := column.Name
		for n := 1; taken[pushdown.FoldName(name)] || name != column.Name && own[pushdown.FoldName(name)]; n++ {
			name = fmt.Sprint(column.Name, "_", n)
		}
		fields[i].Name, taken[pushdown.FoldName(name)] = name, true
	}
	return arrow.NewSchema(fields, nil)
}

// resultField applies the client's settings to a type, at any depth.
func resultField(column arrow.Field, settings Settings) arrow.Field {
	field := arrow.Field{Name: column.Name, Type: column.Type, Nullable: true}
	child := func(name string, of arrow.Field) arrow.Field {
		of.Name = name
		return resultField(of, settings)
	}
	switch dataType := column.Type.(type) {
	case *arrow.MapType:
		key := child("key", dataType.KeyField())
		key.Nullable = false
		field.Type = arrow.MapOfFields(key, child("value", dataType.ItemField()))
	case *arrow.ListType:
		field.Type = arrow.ListOfField(child("item", dataType.ElemField()))
	case *arrow.FixedSizeListType:
		field.Type = arrow.FixedSizeListOfField(dataType.Len(), child("item", dataType.ElemField()))
	case *arrow.StructType:
		members := dataType.Fields()
		for i, member := range members {
			members[i] = resultField(member, settings)
		}
		field.Type = arrow.StructOf(members...)
	case *arrow.TimestampType:
		if dataType.TimeZone != "" {
			field.Type = &arrow.TimestampType{Unit: dataType.Unit, TimeZone: cmp.Or(settings.TimeZone, "UTC")}
		}
	case *arrow.Decimal128Type:
		if pushdown.TypeOf(column).Kind == pushdown.HugeInt && !settings.HugeintAsDecimal {
			field.Type = arrow.PrimitiveTypes.Int64
		}
	}
	return field
}

// withColumnMetadata adds what JDBC takes a column's type and size from.
func withColumnMetadata(field, column arrow.Field, settings Settings) arrow.Field {
	if pushdown.TypeOf(column).Kind == pushdown.HugeInt && !settings.HugeintAsDecimal {
		column = field
	}
	keys, values := []string{flightSQLKey + "TYPE_NAME"}, []string{pushdown.TypeName(column)}
	if decimal, ok := field.Type.(*arrow.Decimal128Type); ok {
		keys = append(keys, flightSQLKey+"PRECISION", flightSQLKey+"SCALE")
		values = append(values, strconv.Itoa(int(decimal.Precision)), strconv.Itoa(int(decimal.Scale)))
	}
	field.Metadata = arrow.NewMetadata(keys, values)
	return field
}
