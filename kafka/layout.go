package kafka

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// part is the part of a record that a column holds.
type part int

const (
	keyPart part = iota
	valuePart
	partitionPart
	offsetPart
	timestampPart
	headersPart
	jsonPart
)

const (
	partitionName = "partition"
	offsetName    = "offset"
	timestampName = "timestamp"
)

var (
	blobType      = pushdown.Type{Kind: pushdown.Blob}
	textType      = pushdown.Type{Kind: pushdown.Varchar}
	partitionType = pushdown.Type{Kind: pushdown.Integer}
	offsetType    = pushdown.Type{Kind: pushdown.BigInt}
	timestampType = pushdown.Type{Kind: pushdown.TimestampTZ}
	headerType    = arrow.StructOf(textType.Field("key"), blobType.Field("value"))

	keyColumn    = column{field: blobType.Field("key"), part: keyPart}
	placeColumns = []column{
		{field: partitionType.Field(partitionName), part: partitionPart},
		{field: offsetType.Field(offsetName), part: offsetPart},
		{field: timestampType.Field(timestampName), part: timestampPart},
		{field: arrow.Field{Name: "headers", Type: arrow.ListOf(headerType), Nullable: true}, part: headersPart},
	}
	rawLayout = &layout{columns: append([]column{keyColumn, {field: blobType.Field("value"), part: valuePart}}, placeColumns...)}
)

type column struct {
	field arrow.Field
	part  part
	path  []string // the members that lead to it in a JSON value
}

// layout is a topic's columns.
type layout struct {
	columns, hidden []column
	values          *textvalue.Schema // nil unless they are JSON
}

// jsonLayout puts a value's fields in its place. One whose name is taken is renamed,
// so that what a record holds never changes the meaning of a filter on its place.
func jsonLayout(values *textvalue.Schema) *layout {
	l := &layout{columns: []column{keyColumn}, hidden: []column{{field: blobType.Field("_value"), part: valuePart}}, values: values}
	taken := map[string]bool{"": true}
	for _, each := range slices.Concat(l.columns, l.hidden, placeColumns) {
		taken[each.field.Name] = true
	}
	for _, field := range values.Fields() {
		path := []string{field.Name}
		for taken[pushdown.FoldName(field.Name)] {
			field.Name = "value_" + field.Name
		}
		taken[pushdown.FoldName(field.Name)] = true
		l.columns = append(l.columns, column{field, jsonPart, path})
	}
	l.columns = append(l.columns, placeColumns...)
	return l
}

// find returns the column, or the field within one, that a path of the schema names.
func (l *layout) find(path pushdown.Path) column {
	all := slices.Concat(l.columns, l.hidden)
	found := all[slices.IndexFunc(all, func(c column) bool { return c.field.Name == path[0] })]
	found.field, _ = path.Find([]arrow.Field{found.field})
	found.field.Name, found.path = path.String(), slices.Concat(found.path, path[1:])
	return found
}

func schemaOf(columns []column) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, each := range columns {
		fields[i] = each.field
	}
	return arrow.NewSchema(fields, nil)
}
