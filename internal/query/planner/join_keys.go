package planner

import (
	"context"
	"slices"

	"flightgate/internal/engine"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// smallSide is a join's input whose keys could narrow other scans. Which sides are
// worth running first is decided once sizes are known.
type smallSide struct {
	plan.SmallSide
	node  *logical.Node
	table *sqltree.RawTable // which stands for it in the remainder
}

// narrowable says, for each kind of join, whether it drops the unmatched rows of
// its left and of its right input.
var narrowable = map[sqltree.JoinType][2]bool{
	sqltree.Inner: {true, true}, sqltree.Semi: {true, true},
	sqltree.Left: {false, true}, sqltree.Anti: {false, true}, sqltree.Right: {true, false},
}

// findSmallSides notes every equality through which one table could narrow another.
func findSmallSides(ctx context.Context, binder engine.Binder, root *logical.Node) (sides []*smallSide, err error) {
	for n := range root.All() {
		join, ok := n.Op.(*logical.Join)
		if !ok || join.Manner != sqltree.Regular {
			continue
		}
		for _, predicate := range sqltree.Conjuncts(join.On) {
			for narrowed, drops := range narrowable[join.Type] {
				if !drops {
					continue
				}
				from, key := joinKey(n.Inputs[narrowed], n.Inputs[1-narrowed], predicate)
				if key.Most == 0 {
					continue
				}
				at := slices.IndexFunc(sides, func(side *smallSide) bool { return side.node == from })
				if at < 0 {
					at, sides = len(sides), append(sides, &smallSide{node: from})
				}
				sides[at].Keys = append(sides[at].Keys, key)
			}
		}
	}
	for _, side := range sides {
		if s, ok := side.node.Op.(*stage); ok {
			side.Scan, side.table = s.index, &s.table
			continue
		}
		side.Scan, side.table = plan.NoScan, &sqltree.RawTable{Named: side.node.Op.(*logical.Alias).Aliases()}
		if side.table.SQL, err = sqltree.Print(ctx, binder, sqltree.SelectFrom(side.node.Syntax())); err != nil {
			return nil, err
		}
		*side.node = logical.Node{Op: &logical.Opaque{Node: side.table}}
	}
	return sides, nil
}

// joinKey reads a predicate as a way to narrow one input of a join from the other.
// The key's Most is zero if it is none.
func joinKey(narrowed, other *logical.Node, predicate sqltree.Node) (from *logical.Node, key plan.JoinKey) {
	equality, ok := predicate.(*sqltree.Comparison)
	if !ok || equality.Op() != pushdown.Equal && equality.Op() != pushdown.NotDistinct {
		return nil, key
	}
	for _, columns := range [][2]sqltree.Node{{equality.Left, equality.Right}, {equality.Right, equality.Left}} {
		target, source := originOf(narrowed, columns[0]), originOf(other, columns[1])
		if source.table == nil || !target.filterable {
			continue
		}
		s := target.table.Op.(*stage)
		column := s.outputs[target.column]
		if !s.onlyFilters() || equality.Op() == pushdown.NotDistinct && (target.padded || !s.dropsNulls(column)) {
			continue
		}
		key = plan.JoinKey{Column: source.column, Scan: s.index, Target: column}
		if wanting, ok := s.scan.Source.(pushdown.KeyFilterer); ok && column.Op == pushdown.Column {
			key.Most = wanting.WantsKeys(column)
		}
		return source.table, key
	}
	return nil, key
}

// dropsNulls finds the filter that the binder adds when it makes a join of EXISTS.
func (s *stage) dropsNulls(column pushdown.Expr) bool {
	return slices.ContainsFunc(s.work.Filters, func(filter pushdown.Expr) bool {
		return filter.Op == pushdown.IsNotNull && filter.Args[0].Op == pushdown.Column && slices.Equal(filter.Args[0].Path, column.Path)
	})
}

// origin is the table, and its column, that a join's key comes from unchanged: a
// stage, or constants such as VALUES and range(). The zero value is for no such table.
type origin struct {
	table  *logical.Node
	column int
	// filterable says that the table is a stage, and that dropping its rows with some
	// key changes no row of the join's input with another key.
	filterable bool
	// padded says that an outer join may put NULL in the column's place.
	padded bool
}

// originOf follows an expression down from a table of a FROM.
func originOf(n *logical.Node, expression sqltree.Node) origin {
	if cast, ok := expression.(*sqltree.Cast); ok { // which keeps the value only between integers
		found := originOf(n, cast.Value)
		if to, ok := cast.To.Scalar(); !ok || !to.Kind.IsInteger() || cast.Try || found.table == nil {
			return origin{}
		}
		if s, ok := found.table.Op.(*stage); ok && !s.outputs[found.column].Type.Kind.IsInteger() {
			return origin{} // constants have their types checked when they run
		}
		return found
	}
	column, ok := expression.(*sqltree.Column)
	if !ok || len(column.Names) != 2 {
		return origin{}
	}
	switch op := n.Op.(type) {
	case *stage:
		if at := op.find(column.Names); at >= 0 {
			return origin{table: n, column: at, filterable: true}
		}
	case *logical.Join:
		found := originOf(n.Inputs[0], column)
		if found.table == nil {
			found = originOf(n.Inputs[1], column)
			found.filterable = found.filterable && op.Type != sqltree.Mark
		}
		found.filterable = found.filterable && (op.Manner == sqltree.Regular || op.Manner == sqltree.Cross)
		found.padded = found.padded || op.Type != sqltree.Inner && op.Type != sqltree.Semi && op.Type != sqltree.Anti
		return found
	case *logical.Alias:
		at := slices.Index(op.Columns, column.Names[1])
		if op.Alias != column.Names[0] || at < 0 {
			return origin{}
		}
		if !n.Has(func(n *logical.Node) bool { return logical.Is[*stage](n) || logical.Is[*logical.Reference](n) }) {
			return origin{table: n, column: at}
		}
		return originInQuery(n.Inputs[0], at)
	}
	return origin{}
}

// originInQuery follows one of a subquery's columns down to its FROM.
func originInQuery(n *logical.Node, at int) origin {
	var item sqltree.Node
	keepsKeysApart := true // the rows with one key depend only on the input's rows with that key
	for ; ; n = n.Inputs[0] {
		switch op := n.Op.(type) {
		case *logical.With, *logical.Filter:
		case *logical.Limit, *logical.Order, *logical.Distinct, *logical.Window, *logical.Sample:
			keepsKeysApart = false
		case *logical.Group:
			keepsKeysApart = keepsKeysApart && len(op.Sets) <= 1
		case *logical.Project:
			if at >= len(op.Items) || slices.ContainsFunc(op.Items, func(item sqltree.Node) bool { return sqltree.Has[*sqltree.Star](item, nil) }) {
				return origin{}
			}
			item = op.Items[at]
		default:
			found := originOf(n, item)
			found.filterable = found.filterable && keepsKeysApart
			return found
		}
	}
}
