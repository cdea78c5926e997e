package mysql

import (
	"fmt"
	"strings"

	"flightgate/jdbc/internal/dialect"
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

func asCalendar(sql string, t pushdown.Type) dialect.Term {
	if t.Kind == pushdown.Date {
		return dialect.Plain("CAST("+sql+" AS DATE)", t)
	}
	return dialect.Plain("CAST("+sql+" AS DATETIME(6))", t)
}

func calendarCast(arg dialect.Term, to pushdown.Type, zone string) (dialect.Term, bool) {
	term := asCalendar(arg.SQL, to)
	if to.Kind != pushdown.Date {
		term.Loose, term.LooseRange = arg.Loose, arg.LooseRange
	}
	return term, inSessionZone(zone, arg.Type, to)
}

func calendarCall(e pushdown.Expr, args []dialect.Term) (dialect.Term, bool) {
	value := args[len(args)-1]
	if !inSessionZone(e.Zone, value.Type, e.Type) || len(value.SQL) > longestGuard {
		return dialect.Term{}, false
	}
	function, field := "date_part", e.Func
	if len(args) == 2 && args[0].Constant != nil {
		function, field = e.Func, strings.ToLower(string(args[0].Constant.Data))
	} else if len(args) != 1 {
		return dialect.Term{}, false
	}
	switch {
	case (function == "date_part" || function == "datepart") && parts[field] != "" && e.Type.Kind == pushdown.BigInt:
		return dialect.Plain("CAST("+fmt.Sprintf(parts[field], value.SQL)+" AS SIGNED)", e.Type), true
	case (function == "date_trunc" || function == "datetrunc") && truncations[field] != "" && isCalendar(e.Type.Kind):
		return asCalendar(fmt.Sprintf(truncations[field], value.SQL), e.Type), true
	}
	return dialect.Term{}, false
}
