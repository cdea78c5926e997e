package source

import (
	"cmp"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// condition is a filter in a place where NULL and false both drop the row. Only
// there is a Superset safe.
type condition struct {
	sql     string
	fit     pushdown.Fit
	mayFail bool
}

func (w writer) filter(e pushdown.Expr) condition {
	if !isModest(e, maxDepth) {
		return condition{}
	}
	return w.condition(e)
}

func (w writer) condition(e pushdown.Expr) condition {
	switch e.Op {
	case pushdown.And, pushdown.Or:
		return w.junction(e)
	case pushdown.Column, pushdown.Literal, pushdown.Not:
		return conditionOf(w.term(e))
	case pushdown.NotDistinct:
		if other := e.Args[1]; other.Op == pushdown.Literal && !other.Value.Null {
			e.Op = pushdown.Equal
		}
	}
	args := w.terms(e.Args)
	exact := conditionOf(w.apply(e, args))
	if anyMayFail(args) {
		return exact
	}
	switch wide := w.superset(e, args); {
	case wide == "" || wide == exact.sql || len(wide) > maxSQLBytes:
		return exact
	case exact.fit == pushdown.Declined:
		return condition{sql: wide, fit: pushdown.Superset}
	default:
		exact.sql = "(" + wide + " AND " + exact.sql + ")"
		return exact
	}
}

func conditionOf(term dialect.Term) condition {
	if term.SQL == "" || term.Type.Kind != pushdown.Boolean {
		return condition{}
	}
	return condition{term.SQL, pushdown.Exact, term.MayFail}
}

// junction may leave out an operand of AND, which keeps more rows, but never
// one of OR.
func (w writer) junction(e pushdown.Expr) condition {
	var operands []string
	fit := pushdown.Exact
	for _, arg := range e.Args {
		switch operand := w.condition(arg); {
		case operand.fit != pushdown.Declined && !operand.mayFail:
			operands, fit = append(operands, operand.sql), min(fit, operand.fit)
		case e.Op == pushdown.Or:
			return condition{}
		default:
			fit = pushdown.Superset
		}
	}
	sql := "(" + strings.Join(operands, " "+string(e.Op)+" ") + ")"
	if len(operands) == 0 || len(sql) > 2*maxSQLBytes {
		return condition{}
	}
	return condition{sql: sql, fit: fit}
}

// superset returns a wider test that an index can serve, or "".
func (w writer) superset(e pushdown.Expr, args []dialect.Term) string {
	if len(args) > 1 && args[0].Loose != "" && againstConstants(args) &&
		(isEquality(e.Op) || isRange(e.Op) && args[0].LooseRange) {
		return comparison(e.Op, args, func(t dialect.Term) string { return cmp.Or(t.Loose, t.SQL) })
	}
	if narrower, ok := w.syntax.(dialect.Narrower); ok {
		if sql, ok := narrower.Narrow(e, args); ok {
			return "(" + sql + ")"
		}
	}
	return ""
}

func isEquality(op pushdown.Op) bool { return op == pushdown.Equal || op == pushdown.In }

func isRange(op pushdown.Op) bool {
	return op == pushdown.Less || op == pushdown.LessEqual || op == pushdown.Greater || op == pushdown.GreaterEqual
}

// clause is the conditions of one WHERE.
type clause struct {
	conditions []string
	// partial says that the gateway drops further rows.
	partial bool
}

func (c clause) String() string { return strings.Join(c.conditions, " AND ") }

func (c clause) and(sql string) clause {
	if sql != "" {
		c.conditions = append(slices.Clip(c.conditions), sql)
	}
	return c
}

// with adds filters. One that may fail sees only rows that all the others
// accept, or is declined, so the database fails only where DuckDB must.
func (c clause) with(w writer, filters []pushdown.Expr) (clause, []condition) {
	taken, risky := make([]condition, len(filters)), []int{}
	for i, filter := range filters {
		if len(c.conditions)+len(risky) < maxOperands && len(c.String()) < maxSQLBytes {
			taken[i] = w.filter(filter)
		}
		if taken[i].mayFail {
			risky = append(risky, i)
			continue
		}
		c.partial = c.partial || taken[i].fit != pushdown.Exact
		c = c.and(taken[i].sql)
	}
	c.partial = c.partial || len(risky) > maxDepth
	guarded := ""
	for _, i := range slices.Backward(risky) {
		if c.partial {
			taken[i] = condition{}
		} else {
			guarded = onlyIf(taken[i].sql, guarded)
		}
	}
	if guarded != "" {
		c = c.and(onlyIf(c.String(), guarded))
	}
	return c, taken
}

// onlyIf is AND with a fixed order of evaluation. Either side may be empty.
func onlyIf(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return "(CASE WHEN " + first + " THEN " + second + " END)"
}
