package sqlgen

import (
	"cmp"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// translator spells expressions over the columns of one FROM clause.
type translator struct {
	dialect Dialect
	traits  Traits
	column  func(pushdown.Expr) Term
	// overGroups says that the columns are a grouped subquery's. Its text is in
	// Ordered form, which may be bytes, so no function may take it.
	overGroups bool
	// joining, if set, is asked first about each predicate.
	joining func(pushdown.Expr) Predicate
}

func newTranslator(dialect Dialect, column func(pushdown.Expr) Term) translator {
	traits := dialect.Traits()
	traits.MaxBytes = cmp.Or(traits.MaxBytes, 1<<20)
	traits.MaxOperands = cmp.Or(traits.MaxOperands, 200)
	traits.MaxDepth = cmp.Or(traits.MaxDepth, 24)
	return translator{dialect: dialect, traits: traits, column: column}
}

// isWithinLimits reports whether e, at the given depth, is small enough to send.
func (t translator) isWithinLimits(e pushdown.Expr, depth int) bool {
	if depth == t.traits.MaxDepth || len(e.Args) > t.traits.MaxOperands && e.Op != pushdown.In && e.Op != pushdown.NotIn {
		return false
	}
	return !slices.ContainsFunc(e.Args, func(arg pushdown.Expr) bool { return !t.isWithinLimits(arg, depth+1) })
}

func (t translator) term(e pushdown.Expr) Term {
	switch e.Op {
	case pushdown.Column:
		return t.column(e)
	case pushdown.Literal:
		return t.literal(e.Value)
	}
	return t.apply(t.operands(e))
}

func (t translator) terms(exprs []pushdown.Expr) []Term {
	terms := make([]Term, len(exprs))
	for i, e := range exprs {
		terms[i] = t.term(e)
	}
	return terms
}

func (t translator) literal(v pushdown.Value) Term {
	if v.Type.Kind == pushdown.Other {
		return Term{}
	}
	sql, ok := t.dialect.Literal(v)
	if !ok {
		return Term{}
	}
	return Term{Type: v.Type, SQL: sql, Ordered: sql, Constant: &v}
}

// apply spells e's operation on arguments that are already translated.
func (t translator) apply(e pushdown.Expr, args []Term) (result Term) {
	isCall := e.Op == pushdown.Cast || e.Op == pushdown.TryCast || e.Op == pushdown.Prefix || e.Op == pushdown.Call && e.Func != "coalesce"
	switch {
	case e.Op == pushdown.Call && e.Func == pushdown.Mean:
		result = t.mean(e, args)
	case t.traits.OwnOperators:
		result = t.translate(e, args)
	case e.Type.Kind == pushdown.Other, IsServerType(e.Type.Kind):
	case !isCall:
		if sql := Standard(e, args); sql != "" {
			result = t.dialect.Computed(sql, e.Type)
			result.Unsortable = e.Type.Kind.IsBytes() && slices.ContainsFunc(args, func(arg Term) bool { return arg.Unsortable })
		}
	case t.overGroups && slices.ContainsFunc(args, func(arg Term) bool { return IsText(arg.Type.Kind) && arg.Constant == nil }):
	default:
		if result = t.translate(e, args); e.Type.Kind == pushdown.Boolean && result.Ordered == "" {
			result.Ordered = t.dialect.Computed(result.SQL, e.Type).Ordered
		}
	}
	if result.SQL == "" || len(result.SQL) > t.traits.MaxBytes {
		return Term{}
	}
	result.Type, result.MayFail = e.Type, result.MayFail || anyMayFail(args)
	result.Column, result.NotNull, result.Constant = nil, false, nil
	return result
}

// mean declines a sum of floats, whose quotient may be too small for a server.
func (t translator) mean(e pushdown.Expr, args []Term) Term {
	var sql [2]string
	unit := ""
	if len(args) > 2 && args[0].SQL != "" {
		args, unit = []Term{t.unscaled(args[0]), args[1]}, " * "+args[2].SQL
	}
	for i, arg := range args[:2] {
		sql[i] = t.apply(pushdown.Expr{Op: pushdown.Cast, Type: e.Type, Args: e.Args[i : i+1]}, []Term{arg}).SQL
		if sql[i] == "" || arg.Type.Kind.IsFloat() {
			return Term{}
		}
	}
	term := t.dialect.Computed("("+sql[0]+" / nullif("+sql[1]+unit+", 0))", e.Type)
	term.Magnitude = 2 * ExactMagnitude
	return term
}

// unscaled gives a decimal's digits as a whole number. DuckDB's own product could overflow.
func (t translator) unscaled(decimal Term) Term {
	whole := pushdown.Type{Kind: pushdown.Decimal, Precision: decimal.Type.Precision}
	if t.traits.SameEngine {
		return Plain("CAST(replace(CAST("+decimal.SQL+" AS VARCHAR), '.', '') AS "+whole.String()+")", whole)
	}
	return Plain("("+decimal.SQL+" * 1"+strings.Repeat("0", int(decimal.Type.Scale))+")", whole)
}

func (t translator) translate(e pushdown.Expr, args []Term) Term {
	if shifter, ok := t.dialect.(Shifter); ok {
		if by, ok := shiftOf(e); ok && args[0].SQL != "" {
			return shifter.Shift(e, args[0], by)
		}
	}
	if _, ok := spellings(args, plainForm); ok {
		if term, ok := t.dialect.Translate(e, args); ok {
			return term
		}
	}
	return Term{}
}

// Standard spells the operators that every server has, or returns "".
func Standard(e pushdown.Expr, args []Term) string {
	switch e.Op {
	case pushdown.Equal, pushdown.NotEqual, pushdown.In, pushdown.NotIn:
		if againstConstants(args) {
			return comparison(e.Op, args, Term.Equality)
		}
		return comparison(e.Op, args, orderedForm)
	case pushdown.Less, pushdown.LessEqual, pushdown.Greater, pushdown.GreaterEqual:
		return comparison(e.Op, args, orderedForm)
	}
	sql, ok := spellings(args, plainForm)
	if !ok {
		return ""
	}
	switch e.Op {
	case pushdown.And, pushdown.Or:
		// A server may evaluate the operands in any order.
		if !anyMayFail(args) {
			return "(" + strings.Join(sql, " "+string(e.Op)+" ") + ")"
		}
	case pushdown.Not:
		return "(NOT " + sql[0] + ")"
	case pushdown.IsNull, pushdown.IsNotNull:
		return "(" + sql[0] + " " + string(e.Op) + ")"
	case pushdown.Distinct, pushdown.NotDistinct:
		return distinctness(e.Op, args)
	case pushdown.Case:
		return choice(e.Type, args)
	case pushdown.Call:
		if len(args) > 1 && allOfType(args, e.Type) {
			return "coalesce(" + strings.Join(sql, ", ") + ")"
		}
	}
	return ""
}

func comparison(op pushdown.Op, args []Term, form func(Term) string) string {
	sql, ok := spellings(args, form)
	// Two literals would compare in the connection's collation.
	if !ok || len(args) < 2 || !allOfType(args, args[0].Type) || args[0].Constant != nil && againstConstants(args) {
		return ""
	}
	// Two enums with the same labels are one type here, and two to the server.
	if args[0].Type.Kind == pushdown.Enum && !againstConstants(args) {
		return ""
	}
	if op == pushdown.In || op == pushdown.NotIn {
		return "(" + sql[0] + " " + string(op) + " (" + strings.Join(sql[1:], ", ") + "))"
	}
	return "(" + sql[0] + " " + string(op) + " " + sql[1] + ")"
}

// distinctness avoids IS DISTINCT FROM, which MySQL lacks.
func distinctness(op pushdown.Op, args []Term) string {
	equal := Standard(pushdown.Expr{Op: pushdown.Equal}, args)
	if equal == "" {
		return ""
	}
	same := "coalesce(" + equal + ", " + args[0].SQL + " IS NULL AND " + args[1].SQL + " IS NULL)"
	if op == pushdown.Distinct {
		return "(NOT " + same + ")"
	}
	return same
}

func choice(t pushdown.Type, args []Term) string {
	parts := []string{"(CASE"}
	for ; len(args) > 1; args = args[2:] {
		if args[0].Type.Kind != pushdown.Boolean || args[1].Type != t {
			return ""
		}
		parts = append(parts, "WHEN", args[0].SQL, "THEN", args[1].SQL)
	}
	if args[0].Type != t {
		return ""
	}
	return strings.Join(append(parts, "ELSE", args[0].SQL, "END)"), " ")
}

func plainForm(t Term) string   { return t.SQL }
func orderedForm(t Term) string { return t.Ordered }

// spellings returns one form of each term, if all have it.
func spellings(terms []Term, form func(Term) string) ([]string, bool) {
	sql := make([]string, len(terms))
	for i, term := range terms {
		if sql[i] = form(term); sql[i] == "" {
			return nil, false
		}
	}
	return sql, true
}

func againstConstants(args []Term) bool {
	return !slices.ContainsFunc(args[1:], func(t Term) bool { return t.Constant == nil })
}

func allOfType(terms []Term, t pushdown.Type) bool {
	return !slices.ContainsFunc(terms, func(term Term) bool { return term.Type != t })
}

func anyMayFail(terms []Term) bool {
	return slices.ContainsFunc(terms, func(t Term) bool { return t.MayFail })
}
