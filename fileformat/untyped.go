package fileformat

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// A writer that saw only NULLs in a column, as pandas often does, gives it no
// type. Such a column is arrow.Null while schemas merge, so that it yields to
// any other type, and INTEGER if no file gives it one.
var untypedAs = pushdown.Type{Kind: pushdown.Integer}

// markUntyped relies on the footer counting no bytes for an untyped column.
func markUntyped(read *footer) *arrow.Schema {
	return arrow.NewSchema(mapLeaves(read.Schema().Fields(), nil, func(field arrow.Field, path pushdown.Path) arrow.DataType {
		if pushdown.TypeOf(field) != untypedAs {
			return field.Type
		}
		for group := range read.groups {
			if read.ColumnBytes(group, path) > 0 {
				return field.Type
			}
		}
		return arrow.Null
	}), nil)
}

func settleUntyped(fields []arrow.Field) []arrow.Field {
	return mapLeaves(fields, nil, func(field arrow.Field, _ pushdown.Path) arrow.DataType {
		if field.Type.ID() == arrow.NULL {
			return untypedAs.Field("").Type
		}
		return field.Type
	})
}

// mapLeaves retypes every field that is not a struct, within structs too.
func mapLeaves(fields []arrow.Field, above pushdown.Path, retype func(arrow.Field, pushdown.Path) arrow.DataType) []arrow.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		path := append(slices.Clip(above), field.Name)
		if nested, ok := field.Type.(*arrow.StructType); ok {
			fields[i].Type = arrow.StructOf(mapLeaves(nested.Fields(), path, retype)...)
		} else {
			fields[i].Type = retype(field, path)
		}
	}
	return fields
}
