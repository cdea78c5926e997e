package sqlite

import (
	"fmt"
	"math"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (s syntax) Translate(e pushdown.Expr, args []dialect.Term) (dialect.Term, bool) {
	var sql string
	var mayFail bool
	switch {
	case len(args) == 0 || len(args) > 2:
	case e.Op == pushdown.Cast || e.Op == pushdown.TryCast:
		sql = cast(args[0], e.Type)
	case isCalendar(args[len(args)-1].Type.Kind):
		sql = calendarCall(e, args)
	case len(args) == 1 || args[0].Type != args[1].Type:
	case args[0].Type.Kind == pushdown.Varchar:
		sql = textTest(e, args[0], args[1])
	case args[0].Type == e.Type:
		sql, mayFail = arithmetic(e.Func, args[0], args[1])
	}
	term := s.Computed(sql, e.Type)
	term.MayFail = mayFail
	return term, sql != ""
}

// cast spells only conversions that cannot fail.
func cast(arg dialect.Term, to pushdown.Type) string {
	switch from := arg.Type; {
	case isWide(from):
	case to.Kind == pushdown.BigInt && (from.Kind == pushdown.Integer || from.Kind == pushdown.Boolean):
		return arg.SQL
	case to.Kind == pushdown.Double && from.Kind.IsInteger():
		return "CAST(" + arg.SQL + " AS REAL)"
	case to.Kind == pushdown.Date && from.Kind == pushdown.Timestamp:
		return "substr(" + arg.SQL + ", 1, 10)"
	case to.Kind == pushdown.Timestamp && from.Kind == pushdown.Date:
		return "(" + arg.SQL + " || ' 00:00:00.000000')"
	case to.Kind == pushdown.Decimal && from.Kind == pushdown.Decimal && !isWide(to) &&
		to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale:
		return fmt.Sprintf("(%s * %d)", arg.SQL, powerOfTen(to.Scale-from.Scale))
	}
	return ""
}

func arithmetic(operator string, left, right dialect.Term) (sql string, mayFail bool) {
	constant := right.Constant != nil && !right.Constant.Null
	switch kind := left.Type.Kind; {
	case kind == pushdown.Double:
		// Only a finite divisor other than zero never gives NaN.
		if operator == "/" && constant && right.Constant.Float() != 0 && !math.IsInf(right.Constant.Float(), 0) {
			return "(" + left.SQL + " / " + right.SQL + ")", false
		}
	case kind != pushdown.BigInt:
	case operator == "%" || operator == "//":
		if constant && right.Constant.Int() > 0 {
			return "(" + left.SQL + " " + operator[:1] + " " + right.SQL + ")", false
		}
	case (operator == "+" || operator == "-" || operator == "*") && len(left.SQL)+len(right.SQL) < 2000:
		// On overflow SQLite carries on in floats. Only abs raises the error.
		return fmt.Sprintf("(CASE typeof(%[1]s) WHEN 'real' THEN abs(-9223372036854775807 - 1) ELSE %[1]s END)",
			left.SQL+" "+operator+" "+right.SQL), true
	}
	return "", false
}

// textTest avoids LIKE, which ignores case, and GLOB, which stops at a NUL.
func textTest(e pushdown.Expr, text, part dialect.Term) string {
	switch {
	case e.Op == pushdown.Prefix || e.Func == "prefix" || e.Func == "starts_with":
		return "(instr(" + text.SQL + ", " + part.SQL + ") = 1)"
	case e.Func == "contains":
		return "(instr(" + text.SQL + ", " + part.SQL + ") > 0)"
	}
	return ""
}

// calendarParts locates each part within a timestamp's text.
var calendarParts = map[string]struct{ start, end int }{
	"year": {0, 4}, "month": {5, 7}, "day": {8, 10}, "hour": {11, 13}, "minute": {14, 16}, "second": {17, 19},
}

const firstInstant = "0001-01-01 00:00:00.000000"

func calendarCall(e pushdown.Expr, args []dialect.Term) string {
	name, moment := e.Func, args[len(args)-1]
	truncates := name == "date_trunc" || name == "datetrunc"
	if len(args) == 2 {
		if args[0].Constant == nil || !truncates && name != "date_part" && name != "datepart" {
			return ""
		}
		name = strings.ToLower(string(args[0].Constant.Data))
	}
	part, ok := calendarParts[name]
	switch kind := moment.Type.Kind; {
	case !ok, kind == pushdown.TimestampTZ && e.Zone != "UTC", kind == pushdown.Date && part.end > 10:
	case !truncates && e.Type.Kind == pushdown.BigInt:
		return fmt.Sprintf("CAST(substr(%s, %d, %d) AS INTEGER)", moment.SQL, part.start+1, part.end-part.start)
	case truncates && isCalendar(e.Type.Kind) && e.Type.Kind != pushdown.Date:
		return fmt.Sprintf("(substr(%s, 1, %d) || '%s')", moment.SQL, part.end, firstInstant[part.end:])
	}
	return ""
}
