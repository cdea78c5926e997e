package sqlite

import (
	"fmt"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Loss counts a value of another storage class as lost. A read fails on it, but
// a DELETE would convert it. Spelling matters, since SQLite compares dates as text.
func (database) Loss(column *dialect.Column) dialect.Loss {
	// These hold for the values that survive, with @ for the column.
	var value, spelling string
	var exactType string
	switch t := typeOf(column.RemoteType); t.Kind {
	case pushdown.Other:
		value = "typeof(@) = 'text'"
		if column.RemoteType != "" && !strings.EqualFold(column.RemoteType, "ANY") { // its affinity makes numbers of text again
			value += " OR typeof(@) = 'integer' OR typeof(@) = 'real' AND CAST(CAST(@ AS TEXT) AS REAL) = @"
		}
	case pushdown.Double:
		if value = "CAST(@ AS REAL) = @"; isDecimal(column.RemoteType) { // in which whole numbers are integers
			exactType = "NUMERIC"
		}
	case pushdown.Decimal:
		if isWide(t) {
			value = fmt.Sprintf("typeof(@) = 'integer' OR round(@, %d) = @", t.Scale)
		} else {
			value = fmt.Sprintf("typeof(@) = 'integer' OR round(@ * %[1]d) / %[1]d = @", powerOfTen(t.Scale))
		}
	case pushdown.Date:
		value, spelling = "strftime('%Y-%m-%d %H:%M:%f', @) = substr(@, 1, 10) || ' 00:00:00.000'", "length(@) = 10"
	case pushdown.Timestamp, pushdown.TimestampTZ:
		value = "typeof(@) = 'text' AND datetime(@) IS NOT NULL AND (@ NOT GLOB '*." + strings.Repeat("[0-9]", microDigits+1) +
			"*' OR ltrim(substr(@, 27), '0') NOT GLOB '[1-9]*')"
		if spelling = "@ = replace(" + (declaration{}).value("@", t) + ", '.000000', '')"; t.Kind == pushdown.TimestampTZ {
			spelling += " || '+00:00'"
		}
	}
	unless := func(test string) string {
		if test == "" {
			return ""
		}
		return strings.ReplaceAll("(@ IS NOT NULL AND ("+test+") IS NOT 1)", "@", quoteName(column.Field.Name))
	}
	return dialect.Loss{Value: unless(value), Spelling: unless(spelling), ExactType: exactType}
}
