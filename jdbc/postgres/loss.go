package postgres

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (*database) Loss(column *dialect.Column) dialect.Loss {
	if column.Field.Type.ID() != arrow.LIST {
		return dialect.Loss{Value: lostValue(column, column.Select)}
	}
	// A list has no lower bounds.
	lost := "array_dims(" + column.Select + `) !~ '^(\[1:[0-9]+\])+$'`
	if element := lostValue(column, "element"); element != "" {
		lost += " OR EXISTS (SELECT FROM (SELECT unnest(" + column.Select + ") AS element) AS elements WHERE " + element + ")"
	}
	return dialect.Loss{Value: lost}
}

// lostValue tests a column's value, or one of its elements. Numbers that differ
// only in zeros after the point count as the same.
func lostValue(column *dialect.Column, value string) string {
	switch kind := elementType(column.Field).Kind; {
	case kind == pushdown.Decimal:
		return value + " = 'NaN'"
	case column.Wide:
		return numericToDouble(value) + "::text::numeric <> " + value
	case kind == pushdown.Double && column.Field.Type.ID() == arrow.LIST && !strings.HasPrefix(column.RemoteType, "double precision"):
		return numericToDouble(value+"::text::numeric") + "::text::numeric <> " + value + "::text::numeric"
	case strings.TrimRight(column.RemoteType, "[]") == "bpchar": // with no length to pad it to again
		return "octet_length(" + value + ") <> octet_length(" + value + "::text)"
	}
	return ""
}
