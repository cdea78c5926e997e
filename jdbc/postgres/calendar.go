package postgres

import (
	"slices"
	"strconv"
	"strings"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// dateParts maps DuckDB's names to PostgreSQL's.
var dateParts = map[string]string{
	"year": "year", "quarter": "quarter", "month": "month", "week": "week", "weekofyear": "week",
	"day": "day", "dayofmonth": "day", "dow": "dow", "dayofweek": "dow", "isodow": "isodow",
	"doy": "doy", "dayofyear": "doy", "hour": "hour", "minute": "minute", "second": "second",
}

var truncations = []string{"year", "quarter", "month", "week", "day", "hour", "minute", "second"}

func (d *database) knowsZone(zone string) bool {
	zones := d.zones.Load()
	return zone == "UTC" || zones != nil && (*zones)[zone]
}

// wallClock spells an operand as a date or a timestamp without a zone.
func (d *database) wallClock(operand string, kind pushdown.Kind, zone string) (string, bool) {
	if kind == pushdown.TimestampTZ {
		return "(" + operand + " AT TIME ZONE " + quoteText(zone) + ")", d.knowsZone(zone)
	}
	return operand, sqlgen.IsCalendar(kind)
}

func (d *database) dateCast(e pushdown.Expr, from pushdown.Kind) spelling {
	clock, ok := d.wallClock("@1", from, e.Zone)
	isTooLate := from == pushdown.Date // for some dates, in DuckDB too
	switch {
	case !ok:
	case e.Type.Kind == pushdown.Date:
		return safe(clock + "::date")
	case e.Type.Kind == pushdown.Timestamp:
		return spelling{template: clock + "::timestamp", mayFail: isTooLate}
	case e.Type.Kind == pushdown.TimestampTZ && e.Zone == "UTC":
		return spelling{template: "(" + clock + "::timestamp AT TIME ZONE 'UTC')", mayFail: isTooLate}
	}
	return spelling{}
}

func (d *database) dateCall(e pushdown.Expr, args []sqlgen.Term) spelling {
	if sqlgen.IsDateDifference(e) { // in which DuckDB takes infinity for the number that stands for it
		const days = "(CASE @ WHEN 'infinity' THEN 2147483647 WHEN '-infinity' THEN -2147483647 ELSE @ - '1970-01-01'::date END)::int8"
		return safe("(" + strings.ReplaceAll(days, "@", "@1") + " - " + strings.ReplaceAll(days, "@", "@2") + ")")
	}
	unit, truncates := sqlgen.CalendarUnit(e, args)
	if !truncates {
		return d.datePart(e, unit, "@"+strconv.Itoa(len(args)), args[len(args)-1].Type.Kind)
	}
	return d.truncation(e, unit, args[1].Type.Kind)
}

// datePart follows DuckDB: it is NULL for infinity, and 1 BC is the year 0, or
// with a time zone the year 1.
func (d *database) datePart(e pushdown.Expr, name, operand string, kind pushdown.Kind) spelling {
	clock, ok := d.wallClock(operand, kind, e.Zone)
	part := dateParts[name]
	if !ok || part == "" || e.Type.Kind != pushdown.BigInt {
		return spelling{}
	}
	value := "date_part('" + part + "', " + clock + ")"
	switch {
	case part == "second":
		value = "floor(" + value + ")"
	case part == "year" && kind == pushdown.TimestampTZ:
		value = "abs(" + value + ")"
	case part == "year":
		value = "(" + value + " + (" + clock + " < '0001-01-01')::int4)"
	}
	return safe("(CASE WHEN isfinite(" + operand + ") THEN " + value + "::int8 END)")
}

func (d *database) truncation(e pushdown.Expr, unit string, kind pushdown.Kind) spelling {
	call := "date_trunc('" + unit + "', "
	switch {
	case !slices.Contains(truncations, unit):
	case kind == pushdown.TimestampTZ:
		clock, ok := d.wallClock("@2", kind, e.Zone)
		if !ok || e.Type.Kind != kind {
			break
		}
		// Where a time of day occurs twice, DuckDB keeps the offset for these units
		// and takes the later instant for the others.
		if unit == "minute" || unit == "second" {
			return safe(call + "@2, " + quoteText(e.Zone) + ")")
		}
		return safe("(" + call + clock + ") AT TIME ZONE " + quoteText(e.Zone) + ")")
	case e.Type.Kind == pushdown.Timestamp || e.Type.Kind == pushdown.Date:
		return spelling{template: call + "@2::timestamp)::" + remoteTypes[e.Type.Kind], mayFail: kind == pushdown.Date}
	}
	return spelling{}
}
