package result

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Types are a client's choices of how values reach it. The zero value has UTC, and
// integer sums as int64.
type Types struct {
	TimeZone         string
	HugeintAsDecimal bool
	// PlainTimestamps sends zoned timestamps as TimeZone's wall clock.
	PlainTimestamps bool
	// WidenUnsigned sends unsigned integers as the next larger signed type.
	WidenUnsigned bool
}

// TableSchema is the schema that SELECT * gives from the table of this full name.
func TableSchema(table pushdown.Table, name []string, settings Types) *arrow.Schema {
	columns := table.Schema().Fields()
	for i, column := range columns {
		columns[i] = WithOrigin(pushdown.AsResult(column), name)
	}
	return Schema(columns, settings)
}

// Schema is how columns of DuckDB's types go out to a client. Duplicate
// names get a suffix, since many clients look columns up by name.
func Schema(columns []arrow.Field, settings Types) *arrow.Schema {
	names, fields := make([]string, len(columns)), make([]arrow.Field, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	for i, name := range pushdown.DistinctNames(names) {
		column := columns[i]
		fields[i] = resultField(column, settings)
		fields[i].Metadata = columnMetadata(asSent(column, fields[i], settings), len(columns) <= MaxDetailedColumns)
		fields[i].Name = name
	}
	return arrow.NewSchema(fields, nil)
}

// asSent gives a column the type that a setting turns it into.
func asSent(column, sent arrow.Field, settings Types) arrow.Field {
	switch kind := pushdown.TypeOf(column).Kind; {
	case kind == pushdown.HugeInt && !settings.HugeintAsDecimal:
		return sent
	case kind.IsInteger(), kind.IsZoned() && settings.PlainTimestamps:
		column.Type = sent.Type
	case kind == pushdown.Other && (settings.PlainTimestamps || settings.WidenUnsigned):
		return sent
	}
	return column
}

// resultField applies the client's settings to a type, at any depth.
func resultField(column arrow.Field, settings Types) arrow.Field {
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

// ParameterSchema advertises types that every client can bind. Clients cast a
// value to the type, so numbers get the widest: JDBC would wrap a long into an
// INTEGER, and database/sql would refuse it. JDBC writes milliseconds whatever
// the unit.
func ParameterSchema(parameters []arrow.Field, settings Types) *arrow.Schema {
	fields := make([]arrow.Field, len(parameters))
	for i, parameter := range parameters {
		fields[i] = resultField(parameter, Types{PlainTimestamps: settings.PlainTimestamps})
		switch id := fields[i].Type.ID(); {
		case id == arrow.TIMESTAMP:
			fields[i].Type = &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: fields[i].Type.(*arrow.TimestampType).TimeZone}
		case id == arrow.TIME64:
			fields[i].Type = arrow.FixedWidthTypes.Time32ms
		case id == arrow.FLOAT32:
			fields[i].Type = arrow.PrimitiveTypes.Float64
		case arrow.IsInteger(id) && (id != arrow.UINT64 || settings.WidenUnsigned):
			fields[i].Type = arrow.PrimitiveTypes.Int64
		}
	}
	return arrow.NewSchema(fields, nil)
}
