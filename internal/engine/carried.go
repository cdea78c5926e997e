package engine

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Arrow has no type that DuckDB takes for an ENUM or a VARIANT. They enter and leave an
// executor as text and bytes, and SQL converts them.

// Carried returns the type in which a column enters or leaves an executor.
func Carried(column arrow.Field) arrow.Field {
	if pushdown.TypeOf(column).Kind == pushdown.Variant {
		return pushdown.Type{Kind: pushdown.Blob}.Field(column.Name)
	}
	return pushdown.AsResult(column)
}

// Typed returns the SQL of a scan, with its columns in their own types.
func Typed(scan string, columns *arrow.Schema) string {
	var replaced []string
	for i, column := range columns.Fields() {
		if pushdown.TypeOf(column).Kind == pushdown.Variant {
			replaced = append(replaced, fmt.Sprintf("variant_bytes_to_variant(c%d) AS c%[1]d", i))
		} else if pushdown.HoldsKind(column, pushdown.Enum) {
			replaced = append(replaced, fmt.Sprintf("CAST(c%d AS %s) AS c%[1]d", i, pushdown.TypeName(column)))
		}
	}
	if replaced == nil {
		return scan
	}
	return "(SELECT * REPLACE (" + strings.Join(replaced, ", ") + ") FROM " + scan + ")"
}

// CastOut is SQL for a value as a column's type, in the form that carries it.
func CastOut(value string, to arrow.Field) string {
	cast := "CAST(" + value + " AS " + pushdown.TypeName(to) + ")"
	switch {
	case pushdown.TypeOf(to).Kind == pushdown.Variant:
		parts := "CAST(variant_to_parquet_variant(" + cast + ") AS STRUCT(metadata BLOB, value BLOB))"
		return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN (%s).metadata || (%[2]s).value END", value, parts)
	case pushdown.HoldsKind(to, pushdown.Enum):
		return "CAST(" + cast + " AS " + pushdown.TypeName(Carried(to)) + ")"
	}
	return cast
}
