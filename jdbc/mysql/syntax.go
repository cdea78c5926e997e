package mysql

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// syntax spells only what MySQL 8 and MariaDB both accept.
type syntax struct{}

func asText(sql string) string   { return "CONVERT(" + sql + " USING utf8mb4)" }
func asBinary(sql string) string { return "CAST(" + sql + " AS BINARY)" }

func isExactNumber(kind pushdown.Kind) bool { return kind.IsInteger() || kind == pushdown.Decimal }

// Computed takes text in UTF-8, under any collation or none.
func (syntax) Computed(sql string, t pushdown.Type) dialect.Term {
	switch kind := t.Kind; {
	case kind == pushdown.Varchar || kind == pushdown.UUID:
		// A collation named _bin would still ignore trailing spaces.
		return dialect.Term{Type: t, SQL: asText(sql), Ordered: asBinary(sql)}
	case kind == pushdown.Blob:
		return dialect.Term{Type: t, SQL: sql, Ordered: asBinary(sql)}
	case kind.IsFloat():
		// The sum has one zero, and no fixed decimals to round to.
		return dialect.Plain("("+sql+" + 0e0)", t)
	case kind == pushdown.Boolean || isExactNumber(kind) || isCalendar(kind):
		return dialect.Plain(sql, t)
	}
	return dialect.Term{Type: t, SQL: sql}
}

func (s syntax) Translate(e pushdown.Expr, args []dialect.Term) (dialect.Term, bool) {
	for _, arg := range args {
		if arg.Constant != nil && arg.Constant.Null {
			return dialect.Term{}, false
		}
	}
	switch {
	case len(args) == 0:
		return dialect.Term{}, false
	case e.Op == pushdown.Cast || e.Op == pushdown.TryCast:
		return cast(e, args[0])
	case isCalendar(args[len(args)-1].Type.Kind):
		return calendarCall(e, args)
	case args[0].Type.Kind == pushdown.Varchar:
		return textCall(e, args)
	}
	return arithmetic(e, args)
}

func (s syntax) Measure(m pushdown.Measure, arg dialect.Term) (dialect.Term, bool) {
	kind, operand := arg.Type.Kind, arg.Ordered
	switch {
	case m.Func == pushdown.Count && !m.Distinct:
		operand = arg.SQL
	case operand == "", m.Distinct && arg.Unsortable:
		return dialect.Term{}, false
	case m.Func == pushdown.Sum && !isExactNumber(kind) && !kind.IsFloat() && kind != pushdown.Boolean:
		return dialect.Term{}, false
	}
	if m.Distinct {
		operand = "DISTINCT " + operand
	}
	term := s.Computed(strings.ToUpper(string(m.Func))+"("+operand+")", m.Type)
	if m.Type.Kind.IsBytes() && arg.Unsortable {
		term.Ordered = ""
	}
	return term, true
}

func (s syntax) Select(sql string, t pushdown.Type) (string, bool) {
	return sql, s.Computed(sql, t).Ordered != ""
}

// SortKey places NULLs by hand where the server, which holds them least, would differ.
func (syntax) SortKey(term dialect.Term, descending, nullsFirst bool) string {
	direction := ""
	if descending {
		direction = " DESC"
	}
	if descending != nullsFirst || term.Column != nil && term.Column.NotNull {
		return term.Ordered + direction
	}
	return term.SQL + " IS NULL" + direction + ", " + term.Ordered + direction
}

// Sample draws each row on its own, as the server cannot sample blocks.
func (syntax) Sample(_ *dialect.Table, sample pushdown.Sample) (clause, condition string, ok bool) {
	// RAND begins alike for seeds that are close.
	seed := rand.NewPCG(uint64(sample.Seed), 0).Uint64() >> 33
	return "", fmt.Sprintf("(RAND(%d) < %e)", seed, sample.Percent/100), true
}
