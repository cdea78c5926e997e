package mysql

import (
	"cmp"
	"fmt"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (*server) Loss(column *dialect.Column) dialect.Loss {
	d := column.Data.(declaration)
	name, lost, exactType := quoteName(d.name), "", ""
	switch _, isCalendar := calendarKinds[d.base]; {
	case d.base == "tinyint" && pushdown.TypeOf(column.Field).Kind == pushdown.Boolean:
		lost = name + " NOT IN (0, 1)"
	case isCalendar: // on the bare column, IS NULL may also find a zero date
		lost = fmt.Sprintf("CAST(%s AS CHAR) IS NOT NULL AND %s IS NULL", name, column.Term.SQL)
	case column.Wide:
		exactType = fmt.Sprintf("DECIMAL(%d, %d)", d.precision, d.scale)
		lost = fmt.Sprintf("CAST(%[1]s + 0e0 AS %s) <> %[1]s", name, exactType)
	case d.base == "json": // which may hold decimals, dates and bytes, though its text cannot
		lost = fmt.Sprintf("CAST(CAST(%[1]s AS CHAR) AS JSON) <> %[1]s", name)
	case d.charset != "" && d.charset != "binary" && d.charset != "utf8mb4":
		lost = fmt.Sprintf("CAST(CONVERT(CONVERT(%[1]s USING utf8mb4) USING %s) AS BINARY) <> CAST(%[1]s AS BINARY)", name, quoteName(d.charset))
	}
	if unnamed := d.unnamedLabel(name); unnamed != "" {
		lost = unnamed + " OR " + cmp.Or(lost, "FALSE")
	}
	return dialect.Loss{Value: lost, ExactType: exactType}
}

// unnamedLabel holds where a value's text does not say what is stored: an ENUM's
// error value, which is shown as empty, or a SET with an empty label.
func (d declaration) unnamedLabel(name string) string {
	switch d.base {
	case "enum":
		return name + " + 0 = 0"
	case "set":
		return fmt.Sprintf("BIT_COUNT(CAST(%[1]s AS UNSIGNED)) <> CHAR_LENGTH(%[1]s) - CHAR_LENGTH(REPLACE(%[1]s, ',', '')) + (CHAR_LENGTH(%[1]s) > 0)", name)
	}
	return ""
}
