package delta

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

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
	"void": pushdown.Integer, // never stored, so always NULL
}

func (m *metadata) columns() ([]arrow.Field, error) {
	var root any
	if err := json.Unmarshal([]byte(m.SchemaString), &root); err != nil {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the Delta table's schema is damaged: %w", err)
	}
	described, _ := root.(map[string]any)
	columns, err := fieldsOf(described, 0)
	if err != nil {
		return nil, err
	}
	for _, name := range m.PartitionColumns {
		at := slices.IndexFunc(columns, func(column arrow.Field) bool { return pushdown.SameName(column.Name, name) })
		if at < 0 {
			return nil, pushdown.Errorf(pushdown.DataLoss, "the Delta table's schema lacks its partition column %q", name)
		}
		if pushdown.TypeOf(columns[at]).Kind == pushdown.Blob { // writers disagree on how to spell the bytes
			return nil, pushdown.Errorf(pushdown.Unimplemented, "the Delta table is partitioned by the binary column %q, which is not supported", name)
		}
	}
	return columns, nil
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
		dataType, err := typeOf(name, member["type"], depth+1)
		if err != nil {
			return nil, err
		}
		fields[i] = arrow.Field{Name: name, Type: dataType, Nullable: true}
	}
	return fields, nil
}

func typeOf(column string, described any, depth int) (arrow.DataType, error) {
	if depth > maxNesting {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "the Delta column %q is nested more than %d deep", column, maxNesting)
	}
	nested, _ := described.(map[string]any)
	switch nested["type"] {
	case "struct":
		fields, err := fieldsOf(nested, depth)
		return arrow.StructOf(fields...), err
	case "array":
		element, err := typeOf(column, nested["elementType"], depth+1)
		if err != nil {
			return nil, err
		}
		return arrow.ListOf(element), nil
	case "map":
		key, err := typeOf(column, nested["keyType"], depth+1)
		if err != nil {
			return nil, err
		}
		value, err := typeOf(column, nested["valueType"], depth+1)
		if err != nil {
			return nil, err
		}
		return arrow.MapOf(key, value), nil
	}
	name, _ := described.(string)
	return scalarType(column, name)
}

func scalarType(column, name string) (arrow.DataType, error) {
	if kind, ok := scalars[name]; ok {
		return pushdown.Type{Kind: kind}.Field("").Type, nil
	}
	var decimal arrow.Decimal128Type
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &decimal.Precision, &decimal.Scale); err == nil &&
		decimal.Precision >= max(1, decimal.Scale) && decimal.Precision <= 38 && decimal.Scale >= 0 {
		return &decimal, nil
	}
	return nil, pushdown.Errorf(pushdown.Unimplemented, "the Delta column %q has the type %q, which is not supported", column, name)
}
