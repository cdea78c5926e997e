package sqlite

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

type syntax struct{}

func (syntax) Computed(sql string, t pushdown.Type) sqlgen.Term {
	term := sqlgen.Plain(sql, t)
	if t.Kind == pushdown.Varchar {
		term.Ordered += " COLLATE BINARY"
	}
	return term
}

func (syntax) Output(sql string, t pushdown.Type) (string, bool) {
	if t.Kind == pushdown.Opaque {
		return textOf(sql), true
	}
	return sql, true
}

func (syntax) Traits() sqlgen.Traits { return sqlgen.Traits{Nulls: sqlgen.NullsLow} }

func (syntax) Same(a, b sqlgen.Term) string { return "(" + a.Ordered + " IS " + b.Ordered + ")" }

// Only fails by way of a bad path, as SQLite would take the first row and has no function to raise an error.
func (syntax) Only(value, from string) string {
	return "(SELECT CASE WHEN count(*) > 1 THEN json_extract(count(*), '" + severalRows + "') ELSE max(" + value + ") END " + from + ")"
}

const severalRows = "more than one row returned by a subquery used as an expression"

func (s syntax) Measure(m pushdown.Measure, arg sqlgen.Term, over string) (sqlgen.Term, bool) {
	var sql string
	switch kind := arg.Type.Kind; {
	case m.Func == pushdown.Count && !m.Distinct:
		sql = "count(" + arg.SQL + ")" + over
	case arg.Ordered == "":
	case m.Func != pushdown.Sum:
		sql = sqlgen.Call(m, arg.Ordered) + over
	case m.Distinct, isWide(arg.Type):
	case kind == pushdown.Double:
		// SQLite turns NaN into NULL. As text it sorts above every number, as it should.
		sql = fmt.Sprintf("WHEN count(%[1]s)%[2]s > 0 THEN coalesce(sum(%[1]s)%[2]s, 'NaN') END)", arg.SQL, over)
		if arg.Column == nil { // which may be such a sum
			sql = fmt.Sprintf("WHEN max(typeof(%s) = 'text')%s THEN 'NaN' %s", arg.SQL, over, sql)
		}
		sql = "(CASE " + sql
	case (kind.IsInteger() || kind == pushdown.Decimal) && isWide(m.Type) && m.Type.Scale == arg.Type.Scale:
		// SQLite's sum fails beyond 64 bits, so add the halves apart.
		sql = fmt.Sprintf("(CASE WHEN count(%[1]s)%[5]s > 0 THEN printf('%[2]s', sum(%[1]s >> 32)%[5]s + (%[3]s >> 32) + %[4]d, %[3]s & 0xFFFFFFFF) END)",
			arg.SQL, wideFormat, "sum("+arg.SQL+" & 0xFFFFFFFF)"+over, int64(wideBias), over)
	}
	return sqlgen.Plain(sql, m.Type), sql != ""
}

// Narrow lets an index serve a column whose Term is not its stored value.
func (s syntax) Narrow(e pushdown.Expr, args []sqlgen.Term) (string, bool) {
	if sql := narrowText(e, args); sql != "" {
		return sql, true
	}
	if !e.IsSimple() || len(args) < 2 || args[0].Column == nil || slices.ContainsFunc(args[1:], func(t sqlgen.Term) bool { return t.Constant == nil }) {
		return "", false
	}
	r, kind := args[0].Column.(reading), args[0].Type.Kind
	if r.indexed == "" || !r.converted || kind == pushdown.Boolean || kind == pushdown.Varchar {
		return "", false
	}
	byValue := func(a, b sqlgen.Term) int { return a.Constant.Compare(*b.Constant) }
	least, most := *slices.MinFunc(args[1:], byValue).Constant, *slices.MaxFunc(args[1:], byValue).Constant
	lower, upper := r.indexed+" >= "+beyond(least, -1), r.indexed+" <= "+beyond(most, 1)
	switch isCalendar := sqlgen.IsCalendar(kind); {
	case e.Op == pushdown.Less || e.Op == pushdown.LessEqual:
		return upper, true // numbers sort before all text
	case (e.Op == pushdown.Greater || e.Op == pushdown.GreaterEqual) && isCalendar:
		return lower + " OR " + countsBetween(r.indexed, least.Time(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)), true
	case e.Op == pushdown.Greater || e.Op == pushdown.GreaterEqual:
		return lower, true
	case isCalendar:
		upper += " OR " + countsBetween(r.indexed, least.Time(), most.Time())
	}
	return lower + " AND " + upper, e.Op == pushdown.Equal || e.Op == pushdown.In
}

// countsBetween holds for at least the Unix seconds and the Julian days from one instant to another.
func countsBetween(column string, first, last time.Time) string {
	const julianEpoch = 2440587
	return fmt.Sprintf("%[1]s BETWEEN %d AND %d OR %[1]s BETWEEN %[4]d AND %d", column, first.Unix(), last.Unix()+1,
		julianEpoch+first.Unix()/86400-1, julianEpoch+last.Unix()/86400+2)
}

// beyond returns a stored value below (-1) or above (1) any that reads as v.
func beyond(v pushdown.Value, side int) string {
	if sqlgen.IsCalendar(v.Type.Kind) {
		// An offset moves a timestamp by less than a day.
		day := v.Time().AddDate(0, 0, side)
		if day.Year() > 9999 {
			day = v.Time()
		}
		return "'" + day.Format(time.DateOnly) + map[int]string{1: "~"}[side] + "'"
	}
	f, _ := strconv.ParseFloat(v.Text(), 64)
	return sqlgen.Signed(exactFloat(f + float64(side)*min(math.Abs(f), math.MaxFloat64)*1e-14))
}

func (s syntax) Translate(e pushdown.Expr, args []sqlgen.Term) (sqlgen.Term, bool) {
	var sql string
	var mayFail bool
	switch {
	case len(args) == 0 || len(args) > 2:
	case e.Op == pushdown.Cast || e.Op == pushdown.TryCast:
		sql = cast(args[0], e.Type)
	case sqlgen.IsCalendar(args[len(args)-1].Type.Kind):
		sql = calendarCall(e, args)
	case len(args) == 1 || args[0].Type != args[1].Type:
	case args[0].Type.Kind == pushdown.Varchar:
		sql = textTest(e, args[0], args[1])
	case args[0].Type == e.Type:
		sql, mayFail = arithmetic(e.Func, args[0], args[1])
	}
	term := s.Computed(sql, e.Type)
	if term.MayFail = mayFail; e.Op == pushdown.Cast && e.Type.Kind == pushdown.Double {
		term.Magnitude = sqlgen.ExactMagnitude
	}
	return term, sql != ""
}

// cast spells only conversions that cannot fail.
func cast(arg sqlgen.Term, to pushdown.Type) string {
	switch from := arg.Type; {
	case from.Kind == pushdown.HugeInt && to.Kind == pushdown.Double:
		return fmt.Sprintf("((CAST(substr(%[1]s, 1, 19) AS INTEGER) - %d) * 4294967296.0 + CAST(substr(%[1]s, 21) AS INTEGER))", arg.SQL, int64(wideBias))
	case isWide(from):
	case from.Kind == pushdown.Decimal && from.Precision <= floatDigits && to.Kind == pushdown.Double:
		return fmt.Sprintf("(%s / %d.0)", arg.SQL, powerOfTen(from.Scale))
	case from.Kind == pushdown.Opaque && to.Kind == pushdown.Varchar:
		return arg.SQL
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

func arithmetic(operator string, left, right sqlgen.Term) (sql string, mayFail bool) {
	divisor, constant := right.Value()
	switch kind := left.Type.Kind; {
	case kind == pushdown.Double:
		// Only a finite divisor other than zero never gives NaN.
		if operator == "/" && constant && divisor.Float() != 0 && !math.IsInf(divisor.Float(), 0) {
			if left.Column == nil && left.Magnitude == 0 { // a sum may be NaN, which is text
				return fmt.Sprintf("(CASE typeof(%[1]s) WHEN 'text' THEN 'NaN' ELSE %[1]s / %s END)", left.SQL, right.SQL), false
			}
			return "(" + left.SQL + " / " + right.SQL + ")", false
		}
	case kind != pushdown.BigInt:
	case operator == "%" || operator == "//":
		if constant && divisor.Int() > 0 {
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
func textTest(e pushdown.Expr, text, part sqlgen.Term) string {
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

func calendarCall(e pushdown.Expr, args []sqlgen.Term) string {
	if sqlgen.IsDateDifference(e) {
		return "((unixepoch(" + args[0].SQL + ") - unixepoch(" + args[1].SQL + ")) / 86400)"
	}
	name, truncates := sqlgen.CalendarUnit(e, args)
	moment := args[len(args)-1]
	part, ok := calendarParts[name]
	switch kind := moment.Type.Kind; {
	case !ok, kind == pushdown.TimestampTZ && e.Zone != "UTC", kind == pushdown.Date && part.end > 10:
	case !truncates && e.Type.Kind == pushdown.BigInt:
		return fmt.Sprintf("CAST(substr(%s, %d, %d) AS INTEGER)", moment.SQL, part.start+1, part.end-part.start)
	case truncates && sqlgen.IsCalendar(e.Type.Kind) && e.Type.Kind != pushdown.Date:
		return fmt.Sprintf("(substr(%s, 1, %d) || '%s')", moment.SQL, part.end, firstInstant[part.end:])
	}
	return ""
}
