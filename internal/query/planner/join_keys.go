package planner

import (
	"slices"

	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// narrowable says, for each kind of join, whether it drops the unmatched rows of
// its left and of its right input.
var narrowable = map[sqltree.JoinType][2]bool{
	sqltree.Inner: {true, true}, sqltree.Semi: {true, true},
	sqltree.Left: {false, true}, sqltree.Anti: {false, true}, sqltree.Right: {true, false},
}

// condition is one of a join's comparisons, as seen from an input that it narrows.
type condition struct {
	own, other sqltree.Node
	op         pushdown.Op
}

// conditionsOn returns the comparisons that an input's rows must pass to count. It
// gives each both ways round, as only their names tell whose columns are whose.
func conditionsOn(join *logical.Join, input int) (all []condition) {
	if join.Manner != sqltree.Regular || !narrowable[join.Type][input] {
		return nil
	}
	for _, predicate := range sqltree.Conjuncts(join.On) {
		switch p := predicate.(type) {
		case *sqltree.Comparison:
			if op := p.Op(); op != "" && op != pushdown.NotEqual && op != pushdown.Distinct {
				all = append(all, condition{p.Left, p.Right, op}, condition{p.Right, p.Left, p.Mirrored()})
			}
		case *sqltree.Between:
			all = append(all, condition{p.Value, p.Lower, pushdown.GreaterEqual}, condition{p.Value, p.Upper, pushdown.LessEqual})
		}
	}
	return all
}

func (c condition) isEquality() bool { return c.op == pushdown.Equal || c.op == pushdown.NotDistinct }

// origin is a table, and its column, that a join's key comes from unchanged: a stage,
// a subquery of one row, or constants such as VALUES and range().
type origin struct {
	table  *logical.Node
	column int
	// padded says that the key may also be NULL where the column is not, as after an outer join.
	padded bool
}

// trail follows a key down the plan, through subqueries and along equalities.
//
// For targets, it finds the stages that need only their rows with some keys, if the
// plan above needs only those. Otherwise it finds tables that each have all the key's values.
// Both hold whatever rows the tables have, so any table may be narrowed before it narrows another.
type trail struct {
	forTargets bool
	found      []origin
	seen       map[footstep]bool
}

type footstep struct {
	node   *logical.Node
	column [2]string
}

// passage is what the key has met on its way down.
type passage struct{ cast, padded bool }

func follow(n *logical.Node, key sqltree.Node, forTargets bool) []origin {
	t := trail{forTargets: forTargets, seen: map[footstep]bool{}}
	t.inTable(n, key, passage{})
	return t.found
}

// plainColumn looks through casts to integers, which keep the value only of another integer.
func plainColumn(e sqltree.Node) (names [2]string, cast, ok bool) {
	switch e := e.(type) {
	case *sqltree.Cast:
		to, isScalar := e.To.Scalar()
		names, _, ok = plainColumn(e.Value)
		return names, true, ok && isScalar && to.Kind.IsInteger() && !e.Try
	case *sqltree.Column:
		return names, false, copy(names[:], e.Names) == 2 && len(e.Names) == 2
	}
	return names, false, false
}

// gives reports whether a table of a FROM has an alias.
func gives(n *logical.Node, alias string) bool {
	switch op := n.Op.(type) {
	case *stage:
		return op.table.Alias == alias
	case *logical.Alias:
		return op.Alias == alias
	case *logical.Join:
		return gives(n.Inputs[0], alias) || gives(n.Inputs[1], alias)
	}
	return false
}

func (t *trail) inTable(n *logical.Node, key sqltree.Node, way passage) {
	column, cast, ok := plainColumn(key)
	if !ok || t.seen[footstep{n, column}] || !gives(n, column[0]) {
		return
	}
	t.seen[footstep{n, column}], way.cast = true, way.cast || cast
	switch op := n.Op.(type) {
	case *stage:
		t.inStage(n, op.find(column[:]), way)
	case *logical.Join:
		t.inJoin(n, column, key, way)
	case *logical.Alias:
		switch at := slices.Index(op.Columns, column[1]); {
		case at < 0:
		case !t.forTargets && standsAlone(n):
			t.found = append(t.found, origin{n, at, way.padded}) // whose types are checked when it runs
		default:
			t.inQuery(n.Inputs[0], at, way)
		}
	}
}

func (t *trail) inStage(n *logical.Node, at int, way passage) {
	s := n.Op.(*stage)
	if at >= 0 && at < len(s.outputs) && (!way.cast || s.outputs[at].Type.Kind.IsInteger()) && (!t.forTargets || s.onlyFilters()) {
		t.found = append(t.found, origin{n, at, way.padded})
	}
}

func (t *trail) inJoin(n *logical.Node, column [2]string, key sqltree.Node, way passage) {
	join, input := n.Op.(*logical.Join), 0
	if !gives(n.Inputs[0], column[0]) {
		input = 1
	}
	if t.forTargets && (join.Manner != sqltree.Regular && join.Manner != sqltree.Cross || join.Type == sqltree.Mark && input == 1) {
		return
	}
	isWhole := join.Type == sqltree.Inner || join.Type == sqltree.Semi ||
		input == 0 && (join.Type == sqltree.Left || join.Type == sqltree.Anti || join.Type == sqltree.Mark)
	way.padded = way.padded || !isWhole || join.Manner == sqltree.Positional
	t.inTable(n.Inputs[input], key, way)

	narrowed := input
	if t.forTargets {
		narrowed = 1 - input
	}
	for _, c := range conditionsOn(join, narrowed) {
		if own, cast, ok := plainColumn(c.own); ok && own == column && c.isEquality() {
			t.inTable(n.Inputs[1-input], c.other, passage{way.cast || cast, way.padded})
		}
	}
}

// inQuery follows one of a subquery's columns down to its FROM.
func (t *trail) inQuery(n *logical.Node, at int, way passage) {
	var item sqltree.Node
	var distinctOn []sqltree.Node
	for ; ; n = n.Inputs[0] {
		keepsKeysApart := true // the rows with one key depend only on the input's rows with that key
		switch op := n.Op.(type) {
		case *logical.With, *logical.Filter:
		case *logical.Limit, *logical.Order, *logical.Window, *logical.Sample:
			keepsKeysApart = false
		case *logical.Distinct:
			distinctOn = op.On
		case *logical.Group:
			keepsKeysApart, way.padded = len(op.Sets) <= 1, way.padded || len(op.Sets) > 1
		case *logical.Project:
			if at >= len(op.Items) || slices.ContainsFunc(op.Items, func(item sqltree.Node) bool { return sqltree.Has[*sqltree.Star](item, nil) }) {
				return
			}
			item = op.Items[at]
			keepsKeysApart = len(distinctOn) == 0 || slices.ContainsFunc(distinctOn, func(key sqltree.Node) bool { return isSameColumn(key, item) })
		default:
			if item != nil {
				t.inTable(n, item, way)
			} else if len(distinctOn) == 0 || !t.forTargets {
				t.inWhole(n, at, way)
			}
			return
		}
		if t.forTargets && !keepsKeysApart {
			return
		}
	}
}

func isSameColumn(a, b sqltree.Node) bool {
	first, isCast, ok := plainColumn(a)
	second, _, alsoOK := plainColumn(b)
	return ok && alsoOK && !isCast && first == second
}

// inWhole follows a column of a query that is no SELECT of its own.
func (t *trail) inWhole(n *logical.Node, at int, way passage) {
	switch op := n.Op.(type) {
	case *stage:
		t.inStage(n, at, way)
	case *logical.Reference: // which others may read too, so it is no target
		if !t.forTargets && op.Definition != nil {
			t.inQuery(op.Definition, at, way)
		}
	case *logical.SetOperation:
		if t.forTargets && op.Name == sqltree.Union && op.All {
			for _, input := range n.Inputs {
				t.inQuery(input, at, way)
			}
		}
	}
}

// standsAlone reports whether a subquery in FROM is worth running by itself, and can.
func standsAlone(n *logical.Node) bool {
	defined := map[*logical.Node]bool{}
	for each := range n.All() {
		if reference, ok := each.Op.(*logical.Reference); ok && !defined[reference.Definition] {
			return false
		} else if logical.Is[*logical.With](each) {
			for _, definition := range each.Inputs[1:] {
				defined[definition] = true
			}
		}
	}
	return hasOneRow(n) || !n.Has(logical.Is[*stage])
}

// hasOneRow finds a scalar subquery. A mistake only costs time.
func hasOneRow(n *logical.Node) bool {
	switch op := n.Op.(type) {
	case *stage:
		return op.work.Aggregate != nil && len(op.work.Aggregate.Keys) == 0 || op.work.Limit != nil && op.work.Limit.Rows == 1
	case *logical.Group:
		return len(op.Keys) == 0
	case *logical.Alias, *logical.With, *logical.Project, *logical.Filter, *logical.Order, *logical.Limit:
		return hasOneRow(n.Inputs[0])
	}
	return false
}

// dropsNulls finds the filter that the binder adds when it makes a join of EXISTS.
func (s *stage) dropsNulls(column pushdown.Expr) bool {
	return slices.ContainsFunc(s.work.Filters, func(filter pushdown.Expr) bool {
		return filter.Op == pushdown.IsNotNull && filter.Args[0].Op == pushdown.Column && slices.Equal(filter.Args[0].Path, column.Path)
	})
}
