package query

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/pushdown"
)

// TableSchema is the schema that SELECT * from a table gives.
func TableSchema(entry catalog.Entry, settings Settings) *arrow.Schema {
	columns := entry.Table.Schema().Fields()
	for i, column := range columns {
		columns[i] = withOrigin(column, entry.FullName())
	}
	return resultSchema(columns, settings)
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
		fields[i] = resultField(column, settings)
		fields[i].Metadata = columnMetadata(asSent(column, fields[i], settings), len(columns) <= maxDetailedColumns)
		name := column.Name
		for n := 1; taken[pushdown.FoldName(name)] || name != column.Name && own[pushdown.FoldName(name)]; n++ {
			name = fmt.Sprint(column.Name, "_", n)
		}
		fields[i].Name, taken[pushdown.FoldName(name)] = name, true
	}
	return arrow.NewSchema(fields, nil)
}

// asSent gives a column the type that a setting turns it into.
func asSent(column, sent arrow.Field, settings Settings) arrow.Field {
	switch kind := pushdown.TypeOf(column).Kind; {
	case kind == pushdown.HugeInt && !settings.HugeintAsDecimal:
		return sent
	case kind.IsInteger(), kind == pushdown.TimestampTZ && settings.PlainTimestamps:
		column.Type = sent.Type
	case kind == pushdown.Other && (settings.PlainTimestamps || settings.WidenUnsigned):
		return sent
	}
	return column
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
		if settings.PlainTimestamps {
			field.Type = &arrow.TimestampType{Unit: dataType.Unit}
		} else if dataType.TimeZone != "" {
			field.Type = &arrow.TimestampType{Unit: dataType.Unit, TimeZone: cmp.Or(settings.TimeZone, "UTC")}
		}
	case *arrow.Decimal128Type:
		if pushdown.TypeOf(column).Kind == pushdown.HugeInt && !settings.HugeintAsDecimal {
			field.Type = arrow.PrimitiveTypes.Int64
		}
	default:
		if signed := signedTypes[dataType.ID()]; signed != nil && settings.WidenUnsigned {
			field.Type = signed
		}
	}
	return field
}
