package sqltree

import (
	"context"
	"slices"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// From an OR of ANDs, DuckDB's optimizer derives a filter for each column. That takes
// quadratic time, and at 5,000 terms more stack than there is. It leaves alone an OR
// within coalesce(…, NULL), which has the same value.

// GuardDisjunctions puts each long OR of ANDs within such a call.
func (t *Tree) GuardDisjunctions(ctx context.Context, binder engine.Binder) (err error) {
	var places []*Node
	for place := range Places(t.Root, nil) {
		if needsGuard(*place) {
			places = append(places, place)
		}
	}
	if places == nil {
		return nil
	}
	if err := t.KeepNames(ctx, binder, needsGuard); err != nil {
		return err
	}
	for _, place := range places {
		or := (*place).(*Conjunction)
		t.Replace(place, &Operator{Operation: Coalesce, Operands: []Node{or, &Constant{Kind: Null}}})
		or.Alias = ""
	}
	t.SQL, err = Print(ctx, binder, t.Root)
	t.Edited = false
	return err
}

func isLongOr(n Node) bool {
	or, ok := n.(*Conjunction)
	return ok && or.Op() == pushdown.Or && len(or.Operands) >= pushdown.LongList
}

// needsGuard spares an OR that may hold a join's condition, which the optimizer must find.
func needsGuard(n Node) bool {
	if !isLongOr(n) {
		return false
	}
	terms := n.(*Conjunction).Operands
	joins := func(c *Comparison) bool {
		return c.Op() == pushdown.Equal && Has[*Column](c.Left, nil) && Has[*Column](c.Right, nil)
	}
	return slices.ContainsFunc(terms, Is[*Conjunction]) && slices.ContainsFunc(terms, func(term Node) bool { return !Has(term, joins) })
}

// Unguarded returns the OR that a node of regular SQL guards, or else nil.
func Unguarded(n *Operator) Node {
	if n.Operation == Coalesce && len(n.Operands) == 2 && isLongOr(n.Operands[0]) && ConstantOf(Uncast(n.Operands[1])).Kind == Null {
		return n.Operands[0]
	}
	return nil
}
