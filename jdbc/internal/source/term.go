package source

import (
	"cmp"
	"slices"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Larger expressions stay in the gateway, since databases limit the length and
// depth of a statement.
const (
	maxSQLBytes = 1 << 20
	maxOperands = 200
	maxDepth    = 24
)

// writer spells expressions over a table's columns, or over a grouping's.
type writer struct {
	syntax  dialect.Syntax
	columns map[string]dialect.Term
}

// translate returns e's exact value, NULLs included, or the zero Term.
func (w writer) translate(e pushdown.Expr) dialect.Term {
	if !isModest(e, maxDepth) {
		return dialect.Term{}
	}
	return w.term(e)
}

func isModest(e pushdown.Expr, depth int) bool {
	if depth == 0 || len(e.Args) > maxOperands && e.Op != pushdown.In && e.Op != pushdown.NotIn {
		return false
	}
	return !slices.ContainsFunc(e.Args, func(arg pushdown.Expr) bool { return !isModest(arg, depth-1) })
}

func (w writer) term(e pushdown.Expr) dialect.Term {
	switch e.Op {
	case pushdown.Column:
		if term := w.columns[e.Path[0]]; len(e.Path) == 1 && term.Type == e.Type {
			return term
		}
		return dialect.Term{}
	case pushdown.Literal:
		return w.literal(e.Value)
	}
	return w.apply(e, w.terms(e.Args))
}

func (w writer) terms(exprs []pushdown.Expr) []dialect.Term {
	terms := make([]dialect.Term, len(exprs))
	for i, e := range exprs {
		terms[i] = w.term(e)
	}
	return terms
}

func (w writer) literal(v pushdown.Value) dialect.Term {
	if v.Type.Kind == pushdown.Other {
		return dialect.Term{}
	}
	sql, ok := w.syntax.Literal(v)
	if !ok {
		return dialect.Term{}
	}
	return dialect.Term{Type: v.Type, SQL: sql, Ordered: sql, Constant: &v}
}

// apply spells e's operation on arguments that are already translated.
func (w writer) apply(e pushdown.Expr, args []dialect.Term) (result dialect.Term) {
	switch {
	case e.Type.Kind == pushdown.Other:
	case e.Op == pushdown.Cast, e.Op == pushdown.TryCast, e.Op == pushdown.Prefix, e.Op == pushdown.Call && e.Func != "coalesce":
		if _, ok := spellings(args, plainForm); ok {
			if term, ok := w.syntax.Translate(e, args); ok {
				result = term
			}
		}
		if e.Type.Kind == pushdown.Boolean && result.SQL != "" && result.Ordered == "" {
			result.Ordered = w.syntax.Computed(result.SQL, e.Type).Ordered
		}
	default:
		if sql := standard(e, args); sql != "" {
			result = w.syntax.Computed(sql, e.Type)
			result.Unsortable = e.Type.Kind.IsBytes() && slices.ContainsFunc(args, func(t dialect.Term) bool { return t.Unsortable })
		}
	}
	if result.SQL == "" || len(result.SQL) > maxSQLBytes {
		return dialect.Term{}
	}
	result.Type, result.MayFail = e.Type, result.MayFail || anyMayFail(args)
	result.Column, result.Constant = nil, nil
	return result
}

// standard spells the operations that every database has, or returns "".
func standard(e pushdown.Expr, args []dialect.Term) string {
	switch e.Op {
	case pushdown.Equal, pushdown.NotEqual, pushdown.In, pushdown.NotIn:
		if againstConstants(args) {
			return comparison(e.Op, args, func(t dialect.Term) string { return cmp.Or(t.Equal, t.Ordered) })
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
		// A database may evaluate the operands in any order.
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

func comparison(op pushdown.Op, args []dialect.Term, form func(dialect.Term) string) string {
	sql, ok := spellings(args, form)
	// Two literals would compare in the connection's collation.
	if !ok || len(args) < 2 || !allOfType(args, args[0].Type) || args[0].Constant != nil && againstConstants(args) {
		return ""
	}
	if op == pushdown.In || op == pushdown.NotIn {
		return "(" + sql[0] + " " + string(op) + " (" + strings.Join(sql[1:], ", ") + "))"
	}
	return "(" + sql[0] + " " + string(op) + " " + sql[1] + ")"
}

// distinctness avoids IS DISTINCT FROM, which MySQL lacks.
func distinctness(op pushdown.Op, args []dialect.Term) string {
	equal := standard(pushdown.Expr{Op: pushdown.Equal}, args)
	if equal == "" {
		return ""
	}
	same := "coalesce(" + equal + ", " + args[0].SQL + " IS NULL AND " + args[1].SQL + " IS NULL)"
	if op == pushdown.Distinct {
		return "(NOT " + same + ")"
	}
	return same
}

func choice(t pushdown.Type, args []dialect.Term) string {
	sql := "(CASE"
	for ; len(args) > 1; args = args[2:] {
		if args[0].Type.Kind != pushdown.Boolean || args[1].Type != t {
			return ""
		}
		sql += " WHEN " + args[0].SQL + " THEN " + args[1].SQL
	}
	if args[0].Type != t {
		return ""
	}
	return sql + " ELSE " + args[0].SQL + " END)"
}

func plainForm(t dialect.Term) string   { return t.SQL }
func orderedForm(t dialect.Term) string { return t.Ordered }

// spellings returns one form of each term, if all have it.
func spellings(terms []dialect.Term, form func(dialect.Term) string) ([]string, bool) {
	sql := make([]string, len(terms))
	for i, term := range terms {
		if sql[i] = form(term); sql[i] == "" {
			return nil, false
		}
	}
	return sql, true
}

func againstConstants(args []dialect.Term) bool {
	return !slices.ContainsFunc(args[1:], func(t dialect.Term) bool { return t.Constant == nil })
}

func allOfType(terms []dialect.Term, t pushdown.Type) bool {
	return !slices.ContainsFunc(terms, func(term dialect.Term) bool { return term.Type != t })
}

func anyMayFail(terms []dialect.Term) bool {
	return slices.ContainsFunc(terms, func(t dialect.Term) bool { return t.MayFail })
}
