package mysql

import (
	"fmt"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// parts are the functions, and the fields of date_part, that give an integer.
var parts = map[string]string{
	"year": "YEAR(%s)", "quarter": "QUARTER(%s)", "month": "MONTH(%s)", "week": "WEEK(%s, 3)",
	"day": "DAYOFMONTH(%s)", "dayofmonth": "DAYOFMONTH(%s)",
	"doy": "DAYOFYEAR(%s)", "dayofyear": "DAYOFYEAR(%s)",
	"dow": "DAYOFWEEK(%s) - 1", "dayofweek": "DAYOFWEEK(%s) - 1", "isodow": "WEEKDAY(%s) + 1",
	"hour": "HOUR(%s)", "minute": "MINUTE(%s)", "second": "SECOND(%s)",
}

var truncations = map[string]string{
	"year":    "DATE_FORMAT(%s, '%%Y-01-01')",
	"quarter": "CONCAT(DATE_FORMAT(%[1]s, '%%Y-'), QUARTER(%[1]s) * 3 - 2, '-01')",
	"month":   "DATE_FORMAT(%s, '%%Y-%%m-01')",
	"week":    "DATE(%[1]s) - INTERVAL WEEKDAY(%[1]s) DAY",
	"day":     "DATE(%s)",
	"hour":    "DATE_FORMAT(%s, '%%Y-%%m-%%d %%H:00:00')",
	"minute":  "DATE_FORMAT(%s, '%%Y-%%m-%%d %%H:%%i:00')",
	"second":  "DATE_FORMAT(%s, '%%Y-%%m-%%d %%H:%%i:%%s')",
}

// inSessionZone reports whether work on these types needs no zone but UTC. A server's tables of zones
// may be missing or old.
func inSessionZone(zone string, a, b pushdown.Type) bool {
	return zone == "UTC" || a.Kind != pushdown.TimestampTZ && b.Kind != pushdown.TimestampTZ
}

func asCalendar(sql string, t pushdown.Type) sqlgen.Term {
	if t.Kind == pushdown.Date {
		return sqlgen.Plain("CAST("+sql+" AS DATE)", t)
	}
	return sqlgen.Plain("CAST("+sql+" AS DATETIME(6))", t)
}

func calendarCast(arg sqlgen.Term, to pushdown.Type, zone string) (sqlgen.Term, bool) {
	term := asCalendar(arg.SQL, to)
	if to.Kind != pushdown.Date {
		term.Loose, term.LooseRange = arg.Loose, arg.LooseRange
	}
	return term, inSessionZone(zone, arg.Type, to)
}

func calendarCall(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	value := args[len(args)-1]
	if !inSessionZone(e.Zone, value.Type, e.Type) || len(value.SQL) > longestGuard {
		return sqlgen.Term{}, false
	}
	switch field, truncates := sqlgen.CalendarUnit(e, args); {
	case sqlgen.IsDateDifference(e):
		return sqlgen.Plain("DATEDIFF("+args[0].SQL+", "+value.SQL+")", e.Type), true
	case !truncates && parts[field] != "" && e.Type.Kind == pushdown.BigInt:
		return sqlgen.Plain("CAST("+fmt.Sprintf(parts[field], value.SQL)+" AS SIGNED)", e.Type), true
	case truncates && truncations[field] != "" && sqlgen.IsCalendar(e.Type.Kind):
		return asCalendar(fmt.Sprintf(truncations[field], value.SQL), e.Type), true
	}
	return sqlgen.Term{}, false
}
