package sqlgen

import (
	"regexp"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// No server computes lower(x), x ->> 'key' or x + INTERVAL just as DuckDB does. But a test of one
// against constants needs less: an operand that agrees wherever those constants could tell.

// Extractor is a Dialect that can look into some JSON.
type Extractor interface {
	// Member spells the text at a path of keys, as DuckDB's ->> gives it. Of a fraction,
	// an integer of over 18 digits, an array or an object, only the first character need be right.
	Member(document Term, keys []string) (Term, bool)
}

// operands translates e's arguments, and may return another test with the same outcome.
func (t translator) operands(e pushdown.Expr) (pushdown.Expr, []Term) {
	if len(e.Args) == 0 || t.traits.OwnOperators || e.Args[0].Op != pushdown.Call && !isCaseless(e) || !testsConstants(e) {
		return e, t.terms(e.Args)
	}
	e = withoutShift(withoutILike(e))
	args := t.terms(e.Args)
	if args[0].SQL == "" {
		args[0] = t.folded(e)
	}
	if extractor, ok := t.dialect.(Extractor); ok && args[0].SQL == "" && isEquality(e.Op) && !slices.ContainsFunc(e.Args[1:], isRespelt) {
		if document, keys := memberOf(e.Args[0]); keys != nil {
			args[0], _ = extractor.Member(t.term(document), keys)
		}
	}
	return e, args
}

func testsConstants(e pushdown.Expr) bool {
	return !slices.ContainsFunc(e.Args[1:], func(arg pushdown.Expr) bool { return arg.Op != pushdown.Literal || arg.Value.Null })
}

// isEquality includes the tests for NULL.
func isEquality(op pushdown.Op) bool {
	return slices.Contains([]pushdown.Op{pushdown.Equal, pushdown.NotEqual, pushdown.In, pushdown.NotIn, pushdown.IsNull, pushdown.IsNotNull}, op)
}

var (
	plainKey     = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	smallInteger = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,17})$`)
	notString    = regexp.MustCompile(`^[-0-9{\[]|^(?i:nan|inf)`)
)

// isRespelt reports whether a constant may be the text of a JSON value that DuckDB prints in its own way.
func isRespelt(constant pushdown.Expr) bool {
	return notString.Match(constant.Value.Data) && !smallInteger.Match(constant.Value.Data)
}

// memberOf takes apart the extraction of a JSON value's text by plain keys. For anything else keys is nil.
func memberOf(e pushdown.Expr) (document pushdown.Expr, keys []string) {
	functions := []string{"->>", "json_extract_string", "json_extract_path_text"}
	for ; e.Op == pushdown.Call && slices.Contains(functions, e.Func); functions = []string{"->", "json_extract", "json_extract_path"} {
		path := e.Args[1]
		more := []string{string(path.Value.Data)}
		if rest, ok := strings.CutPrefix(more[0], "$."); ok {
			more = strings.Split(rest, ".")
		}
		if path.Op != pushdown.Literal || slices.ContainsFunc(more, func(key string) bool { return !plainKey.MatchString(key) }) {
			return e, nil
		}
		if e, keys = e.Args[0], append(more, keys...); e.Op == pushdown.Cast && e.Type.Kind == pushdown.JSON {
			e = e.Args[0]
		}
	}
	return e, keys
}

// mentioning returns a superset for a test that a JSON member has some text: the document
// holds that text, or an escape that may hide it. It serves any JSON that is stored as text.
func (t translator) mentioning(e pushdown.Expr) string {
	if e.Op != pushdown.Equal && e.Op != pushdown.In || !testsConstants(e) || len(e.Args) > t.traits.MaxOperands {
		return ""
	}
	document, keys := memberOf(e.Args[0])
	text := t.term(document)
	isText := text.Type.Kind == pushdown.Varchar || text.Type.Kind == pushdown.JSON || IsServerType(text.Type.Kind)
	if text.Type = varchar; keys == nil || !isText || text.SQL == "" || text.MayFail {
		return ""
	}
	sought := []pushdown.Value{pushdown.TextValue(`\`)}
	for _, constant := range e.Args[1:] {
		if sought = append(sought, constant.Value); isRespelt(constant) {
			return ""
		}
	}
	tests := make([]string, len(sought))
	for i, value := range sought {
		contains := pushdown.Expr{Op: pushdown.Call, Func: "contains", Type: boolean, Args: []pushdown.Expr{pushdown.ColumnExpr(varchar), pushdown.LiteralExpr(value)}}
		if tests[i] = t.translate(contains, []Term{text, t.literal(value)}).SQL; tests[i] == "" {
			return ""
		}
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}

// Shifter is a Dialect that can add a constant to a date or timestamp.
type Shifter interface {
	Shift(e pushdown.Expr, moment Term, by Interval) Term
}

// Interval is a constant one.
type Interval struct{ Months, Days, Microseconds int64 }

// intervalOf reads the calls as which the binder prints an interval.
func intervalOf(e pushdown.Expr) (_ Interval, ok bool) {
	if e.Op != pushdown.Call || e.Type.Kind != pushdown.Interval {
		return Interval{}, false
	} else if e.Func == "add" && len(e.Args) == 2 {
		a, isFirst := intervalOf(e.Args[0])
		b, isSecond := intervalOf(e.Args[1])
		return Interval{a.Months + b.Months, a.Days + b.Days, a.Microseconds + b.Microseconds}, isFirst && isSecond
	}
	if len(e.Args) != 1 {
		return Interval{}, false
	}
	count, sign := e.Args[0], int64(1)
	for ; count.Op == pushdown.Cast || count.Func == "-" && len(count.Args) == 1; count = count.Args[0] {
		if count.Op != pushdown.Cast {
			sign = -sign
		}
	}
	const most = 1 << 55
	n := sign * count.Value.Int()
	interval, known := map[string]Interval{"to_months": {Months: n}, "to_days": {Days: n}, "to_microseconds": {Microseconds: n}}[e.Func]
	return interval, known && count.Op == pushdown.Literal && count.Type.Kind.IsInteger() && !count.Value.Null && -most < n && n < most
}

const microsecondsPerDay = 86_400_000_000

// shiftOf finds a date or timestamp, which is e's first argument, plus or minus a constant.
func shiftOf(e pushdown.Expr) (by Interval, ok bool) {
	if e.Op != pushdown.Call || e.Func != "+" && e.Func != "-" || len(e.Args) != 2 || !IsCalendar(e.Args[0].Type.Kind) || !IsCalendar(e.Type.Kind) {
		return by, false
	}
	if days := e.Args[1]; days.Op == pushdown.Literal && days.Type.Kind == pushdown.Integer && !days.Value.Null {
		by, ok = Interval{Days: days.Value.Int()}, true
	} else {
		by, ok = intervalOf(days)
	}
	if e.Func == "-" {
		by = Interval{-by.Months, -by.Days, -by.Microseconds}
	}
	// A day's length depends on the zone.
	return by, ok && (e.Type.Kind != pushdown.TimestampTZ || e.Zone == "UTC" || by.Months == 0 && by.Days == 0)
}

// withoutShift moves a fixed length of time from a comparison's operand to its constant, so an index serves.
func withoutShift(e pushdown.Expr) pushdown.Expr {
	const mostDays = 1_000_000
	by, ok := shiftOf(e.Args[0])
	if !ok || by.Months != 0 || max(by.Days, -by.Days) > mostDays || !isRange(e.Op) && e.Op != pushdown.Equal && e.Op != pushdown.NotEqual {
		return e
	}
	moment, constant := e.Args[0].Args[0], e.Args[1].Value
	if constant.Infinite() != 0 || constant.Time().Year() < 1 || constant.Time().Year() > 9999 {
		return e
	} else if moment.Type != constant.Type {
		moment = pushdown.Expr{Op: pushdown.Cast, Type: constant.Type, Args: []pushdown.Expr{moment}, Zone: e.Args[0].Zone}
	}
	shift := by.Days
	if constant.Type.Kind != pushdown.Date {
		shift = by.Days*microsecondsPerDay + by.Microseconds
	}
	return pushdown.Predicate(e.Op, moment, pushdown.LiteralExpr(pushdown.IntValue(constant.Type, constant.Int()-shift)))
}
