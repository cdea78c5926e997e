package sqlgen

import (
	"cmp"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// Predicate is a filter in a place where NULL and false both drop the row. Only
// there is a superset safe. The zero value is declined.
type Predicate struct {
	SQL     string
	Fit     pushdown.Fit
	mayFail bool
}

func (t translator) predicate(e pushdown.Expr) Predicate {
	if t.joining != nil {
		if joining := t.joining(e); joining.Fit != pushdown.Declined {
			return joining
		}
	}
	if t.traits.OwnOperators {
		term := t.term(e)
		term.Type.Kind = pushdown.Boolean // which a call on a nested value does not say
		return predicateOf(term)
	}
	switch e.Op {
	case pushdown.And, pushdown.Or:
		return t.junction(e)
	case pushdown.Column, pushdown.Literal, pushdown.Not:
		return predicateOf(t.term(e))
	case pushdown.NotDistinct:
		if other := e.Args[1]; other.Op == pushdown.Literal && !other.Value.Null {
			e.Op = pushdown.Equal
		}
	}
	e, args := t.operands(e)
	exact := predicateOf(t.apply(e, args))
	if anyMayFail(args) {
		return exact
	}
	switch wide := t.superset(e, args); {
	case wide == "" || wide == exact.SQL || len(wide) > t.traits.MaxBytes:
		return exact
	case exact.Fit == pushdown.Declined:
		return Predicate{SQL: wide, Fit: pushdown.Superset}
	default:
		exact.SQL = "(" + wide + " AND " + exact.SQL + ")"
		return exact
	}
}

func predicateOf(term Term) Predicate {
	if term.SQL == "" || term.Type.Kind != pushdown.Boolean {
		return Predicate{}
	}
	return Predicate{term.SQL, pushdown.Exact, term.MayFail}
}

// junction may leave out an operand of AND, which keeps more rows, but never
// one of OR.
func (t translator) junction(e pushdown.Expr) Predicate {
	var operands []string
	fit := pushdown.Exact
	for _, arg := range e.Args {
		switch operand := t.predicate(arg); {
		case operand.Fit != pushdown.Declined && !operand.mayFail:
			operands, fit = append(operands, operand.SQL), min(fit, operand.Fit)
		case e.Op == pushdown.Or:
			return Predicate{}
		default:
			fit = pushdown.Superset
		}
	}
	sql := "(" + strings.Join(operands, " "+string(e.Op)+" ") + ")"
	if len(operands) == 0 || len(sql) > 2*t.traits.MaxBytes {
		return Predicate{}
	}
	return Predicate{SQL: sql, Fit: fit}
}

// superset returns a wider test that an index can serve, or "".
func (t translator) superset(e pushdown.Expr, args []Term) string {
	if len(args) > 1 && args[0].Loose != "" && againstConstants(args) &&
		(e.Op == pushdown.Equal || e.Op == pushdown.In || isRange(e.Op) && args[0].LooseRange) {
		return comparison(e.Op, args, func(arg Term) string { return cmp.Or(arg.Loose, arg.SQL) })
	}
	if narrower, ok := t.dialect.(Narrower); ok {
		if sql, ok := narrower.Narrow(e, args); ok {
			return "(" + sql + ")"
		}
	}
	if len(args) > 1 && args[0].SQL == "" {
		return t.mentioning(e)
	}
	return ""
}

func isRange(op pushdown.Op) bool {
	return op == pushdown.Less || op == pushdown.LessEqual || op == pushdown.Greater || op == pushdown.GreaterEqual
}

// conjunction is one WHERE clause.
type conjunction struct {
	conditions []string
	// hasResidual says that the gateway drops further rows.
	hasResidual bool
}

func (c conjunction) String() string { return strings.Join(c.conditions, " AND ") }

func (c conjunction) and(conditions ...string) conjunction {
	c.conditions = slices.DeleteFunc(slices.Concat(c.conditions, conditions), func(sql string) bool { return sql == "" })
	return c
}

// with adds filters, and returns what it took of each.
//
// A filter that may fail must see only rows that all the others accept, so that the
// server fails only where DuckDB must. It is put in a CASE behind the others, and is
// declined if any of them is left to the gateway.
func (c conjunction) with(t translator, filters []pushdown.Expr) (conjunction, []Predicate) {
	taken, risky := make([]Predicate, len(filters)), 0
	count, size := len(c.conditions), len(c.String())
	for i, filter := range filters {
		if count < t.traits.MaxOperands && size < t.traits.MaxBytes && t.isWithinLimits(filter, 0) {
			taken[i] = t.predicate(filter)
		}
		if taken[i].Fit != pushdown.Declined {
			count, size = count+1, size+len(taken[i].SQL)
		}
		if taken[i].mayFail {
			risky++
		}
		c.hasResidual = c.hasResidual || taken[i].Fit != pushdown.Exact || risky > t.traits.MaxDepth
	}
	guarded := ""
	for i, predicate := range slices.Backward(taken) {
		if c.hasResidual && (predicate.mayFail || t.traits.SameEngine && !filters[i].IsSimple()) {
			taken[i] = Predicate{}
		} else if predicate.mayFail {
			guarded = onlyIf(predicate.SQL, guarded)
		}
	}
	for _, predicate := range taken {
		if !predicate.mayFail {
			c = c.and(predicate.SQL)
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
