package delta

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/decimals"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const maxNesting = 64

type metadata struct {
	Format struct {
		Provider string `json:"provider"`
	} `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
}

var scalars = map[string]pushdown.Kind{
	"boolean": pushdown.Boolean, "byte": pushdown.TinyInt, "short": pushdown.SmallInt, "integer": pushdown.Integer,
	"long": pushdown.BigInt, "float": pushdown.Float, "double": pushdown.Double, "string": pushdown.Varchar,
	"binary": pushdown.Blob, "date": pushdown.Date, "timestamp": pushdown.TimestampTZ, "timestamp_ntz": pushdown.Timestamp,
	"variant": pushdown.Variant,
	"void":    pushdown.Integer, // never stored, so always NULL
}

func (m *metadata) columns(options *tableformat.Options) (columns []arrow.Field, keys []partitioning.Column, err error) {
	var root any
	if err := json.Unmarshal([]byte(m.SchemaString), &root); err != nil {
		return nil, nil, pushdown.Errorf(pushdown.DataLoss, "the Delta table's schema is damaged: %w", err)
	}
	described, _ := root.(map[string]any)
	if columns, err = fieldsOf(described, 0); err != nil {
		return nil, nil, err
	}
	columns = options.Retyped(columns)
	for _, name := range m.PartitionColumns {
		at := pushdown.FindName(columns, name)
		if at < 0 {
			return nil, nil, pushdown.Errorf(pushdown.DataLoss, "the Delta table's schema lacks its partition column %q", name)
		}
		switch as := pushdown.TypeOf(columns[at]); as.Kind {
		case pushdown.Blob: // writers disagree on how to spell the bytes
			return nil, nil, pushdown.Errorf(pushdown.Unimplemented, "the Delta table is partitioned by the binary column %q, which is not supported", name)
		case pushdown.Other:
			return nil, nil, pushdown.Errorf(pushdown.DataLoss, "the Delta table is partitioned by the nested column %q", name)
		default:
			keys = append(keys, partitioning.Column{Name: name, Type: as})
		}
	}
	return columns, keys, nil
}

func fieldsOf(described map[string]any, depth int) (fields []arrow.Field, err error) {
	members, _ := described["fields"].([]any)
	if len(members) == 0 {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the Delta table's schema has a struct without fields")
	}
	fields = make([]arrow.Field, len(members))
	for i, each := range members {
		member, _ := each.(map[string]any)
		name, _ := member["name"].(string)
		if fields[i], err = fieldOf(name, name, member["type"], depth+1); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

func fieldOf(column, name string, described any, depth int) (field arrow.Field, err error) {
	if depth > maxNesting {
		return arrow.Field{Type: arrow.Null}, pushdown.Errorf(pushdown.ResourceExhausted, "the Delta column %q is nested more than %d deep", column, maxNesting)
	}
	nested, _ := described.(map[string]any)
	part := func(name, key string) arrow.Field {
		found, failure := fieldOf(column, name, nested[key], depth+1)
		err = cmp.Or(err, failure)
		return found
	}
	switch field = (arrow.Field{Name: name, Type: arrow.Null, Nullable: true}); nested["type"] {
	case "struct":
		var members []arrow.Field
		members, err = fieldsOf(nested, depth)
		field.Type = arrow.StructOf(members...)
	case "array":
		field.Type = arrow.ListOfField(part("item", "elementType"))
	case "map":
		key := part("key", "keyType")
		key.Nullable = false
		if value := part("value", "valueType"); err == nil {
			field.Type = arrow.MapOfFields(key, value)
		}
	default:
		spelt, _ := described.(string)
		as, ok := scalarType(spelt)
		if !ok {
			return field, pushdown.Errorf(pushdown.Unimplemented, "the Delta column %q has the type %q, which is not supported", column, spelt)
		}
		field = as.Field(name)
	}
	return field, err
}

func scalarType(spelt string) (pushdown.Type, bool) {
	if kind, ok := scalars[spelt]; ok {
		return pushdown.Type{Kind: kind}, true
	}
	as := pushdown.Type{Kind: pushdown.Decimal}
	_, err := fmt.Sscanf(spelt, "decimal(%d,%d)", &as.Precision, &as.Scale)
	return as, err == nil && as.Precision >= max(1, as.Scale) && as.Precision <= decimals.MaxPrecision && as.Scale >= 0
}
