package postgres

import (
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (*database) Loss(column *dialect.Column) (loss dialect.Loss) {
	a := column.Data.(attribute)
	if a.OID == pgtype.NumericOID && a.scalarType().Kind == pushdown.Double {
		loss.ExactType = "numeric" + strings.Repeat("[]", a.Dimensions)
	}
	if a.Dimensions == 0 {
		loss.Value = a.lostValue(column.Select)
		return loss
	}
	// A list has no lower bounds.
	loss.Value = "array_dims(" + column.Select + `) !~ '^(\[1:[0-9]+\])+$'`
	if element := a.lostValue("element"); element != "" {
		loss.Value += " OR EXISTS (SELECT FROM (SELECT unnest(" + column.Select + ") AS element) AS elements WHERE " + element + ")"
	}
	return loss
}

// lostValue tests a column's value, or one of its elements, by the type beneath any
// domain. Numbers that differ only in zeros after the point count as the same.
func (a attribute) lostValue(value string) string {
	switch {
	case a.scalarType().Kind == pushdown.Decimal:
		return value + " = 'NaN'"
	case a.OID == pgtype.NumericOID:
		return numericToDouble(value) + "::text::numeric <> " + value
	case a.OID == pgtype.BPCharOID && a.Modifier < 0: // with no length to pad it to again
		return "octet_length(" + value + ") <> octet_length(" + value + "::text)"
	}
	return ""
}
