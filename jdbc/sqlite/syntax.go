package sqlite

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

type syntax struct{}

func (syntax) Computed(sql string, t pushdown.Type) dialect.Term {
	term := dialect.Plain(sql, t)
	if t.Kind == pushdown.Varchar {
		term.Ordered += " COLLATE BINARY"
	}
	return term
}

func (syntax) Select(sql string, _ pushdown.Type) (string, bool) { return sql, true }

func (syntax) SortKey(term dialect.Term, descending, nullsFirst bool) string {
	sql := term.Ordered
	if descending {
		sql += " DESC"
	}
	switch {
	case descending != nullsFirst, term.Column != nil && term.Column.NotNull: // SQLite's NULL is least
		return sql
	case nullsFirst:
		return sql + " NULLS FIRST"
	}
	return sql + " NULLS LAST"
}

func (s syntax) Measure(m pushdown.Measure, arg dialect.Term) (dialect.Term, bool) {
	var sql string
	switch kind := arg.Type.Kind; {
	case m.Func == pushdown.Count && !m.Distinct:
		sql = "count(" + arg.SQL + ")"
	case arg.Ordered == "":
	case m.Func == pushdown.Count:
		sql = "count(DISTINCT " + arg.Ordered + ")"
	case m.Func != pushdown.Sum:
		sql = string(m.Func) + "(" + arg.Ordered + ")"
	case m.Distinct, isWide(arg.Type):
	case kind == pushdown.Double:
		// SQLite turns NaN into NULL. As text it sorts above every number, as it should.
		sql = fmt.Sprintf("(CASE WHEN count(%[1]s) > 0 THEN coalesce(sum(%[1]s), 'NaN') END)", arg.SQL)
	case (kind.IsInteger() || kind == pushdown.Decimal) && isWide(m.Type) && m.Type.Scale == arg.Type.Scale:
		// SQLite's sum fails beyond 64 bits, so add the halves apart.
		sql = fmt.Sprintf("(CASE WHEN count(%[1]s) > 0 THEN printf('%[2]s', sum(%[1]s >> 32) + (%[3]s >> 32) + %[4]d, %[3]s & 0xFFFFFFFF) END)",
			arg.SQL, wideFormat, "sum("+arg.SQL+" & 0xFFFFFFFF)", int64(wideBias))
	}
	return dialect.Plain(sql, m.Type), sql != ""
}

// Narrow lets an index serve a column whose Term is not its stored value.
func (s syntax) Narrow(e pushdown.Expr, args []dialect.Term) (string, bool) {
	if !e.IsSimple() || len(args) < 2 || args[0].Column == nil || slices.ContainsFunc(args[1:], func(t dialect.Term) bool { return t.Constant == nil }) {
		return "", false
	}
	traits := args[0].Column.Data.(columnTraits)
	if traits.indexed == "" || !traits.converted || isWide(args[0].Type) {
		return "", false
	}
	isList := e.Op == pushdown.Equal || e.Op == pushdown.In
	if args[0].Type.Kind == pushdown.Varchar {
		sql, ok := amongTexts(traits.indexed, args[1:])
		return sql, ok && isList
	}
	byValue := func(a, b dialect.Term) int { return a.Constant.Compare(*b.Constant) }
	lower := traits.indexed + " >= " + beyond(*slices.MinFunc(args[1:], byValue).Constant, -1)
	upper := traits.indexed + " <= " + beyond(*slices.MaxFunc(args[1:], byValue).Constant, 1)
	switch e.Op {
	case pushdown.Less, pushdown.LessEqual:
		return upper, true
	case pushdown.Greater, pushdown.GreaterEqual:
		return lower, true
	}
	return lower + " AND " + upper, isList
}

// amongTexts tests an untyped column, unless a number or blob could read as one of the texts.
func amongTexts(column string, constants []dialect.Term) (string, bool) {
	texts := make([]string, len(constants))
	for i, constant := range constants {
		text := string(constant.Constant.Data)
		if _, err := strconv.ParseFloat(text, 64); err == nil || strings.HasPrefix(text, `\x`) || strings.HasSuffix(text, "e+999") {
			return "", false
		}
		texts[i] = constant.SQL
	}
	return column + " IN (" + strings.Join(texts, ", ") + ")", true
}

// beyond returns a stored value below (-1) or above (1) any that reads as v.
func beyond(v pushdown.Value, side int) string {
	if isCalendar(v.Type.Kind) {
		// An offset moves a timestamp by less than a day.
		day := v.Time().AddDate(0, 0, side)
		if day.Year() > 9999 {
			day = v.Time()
		}
		return "'" + day.Format(time.DateOnly) + map[int]string{1: "~"}[side] + "'"
	}
	f, margin := v.Float(), 0.0
	if v.Type.Kind == pushdown.Decimal {
		margin = math.Pow10(-int(v.Type.Scale))
		f = float64(v.Int()) * margin
	}
	margin += min(math.Abs(f), math.MaxFloat64) * 1e-14
	return signed(exactFloat(f + float64(side)*margin))
}
