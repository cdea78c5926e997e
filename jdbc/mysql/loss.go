package mysql

import (
	"fmt"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (*server) Loss(column *dialect.Column) dialect.Loss {
	d := column.Data.(declaration)
	name, lost := quoteName(d.name), ""
	switch _, isCalendar := calendarKinds[d.base]; {
	case d.base == "tinyint" && pushdown.TypeOf(column.Field).Kind == pushdown.Boolean:
		lost = name + " NOT IN (0, 1)"
	case isCalendar: // on the bare column, IS NULL may also find a zero date
		lost = fmt.Sprintf("CAST(%s AS CHAR) IS NOT NULL AND %s IS NULL", name, column.Term.SQL)
	case column.Wide:
		lost = fmt.Sprintf("CAST(%[1]s + 0e0 AS DECIMAL(%d, %d)) <> %[1]s", name, d.precision, d.scale)
	case d.base == "json": // which may hold decimals, dates and bytes, though its text cannot
		lost = fmt.Sprintf("CAST(CAST(%[1]s AS CHAR) AS JSON) <> %[1]s", name)
	case d.charset != "" && d.charset != "binary" && d.charset != "utf8mb4":
		lost = fmt.Sprintf("CAST(CONVERT(CONVERT(%[1]s USING utf8mb4) USING %s) AS BINARY) <> CAST(%[1]s AS BINARY)", name, quoteName(d.charset))
	}
	return dialect.Loss{Value: lost}
}
