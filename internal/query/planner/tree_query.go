package planner

import (
	"slices"

	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// selection is a query whose columns, order and limit are still to be applied to its relation.
type selection struct {
	relation
	columns []pushdown.Expr
	order   []pushdown.SortKey
	// orderPlaces has each key's among the query's own, of which constants are left out.
	orderPlaces []int
	limit       *pushdown.Limit // without the order
}

func (b *builder) query(n *logical.Node) (result selection) {
	if known, ok := b.queries[n]; ok {
		return known
	}
	defer func() { b.queries[n] = result }()
	defer catch(&result.relation)
	if logical.Is[*logical.With](n) { // whose tables are built where they are read
		return b.query(n.Inputs[0])
	}
	limit, below := logical.Match[*logical.Limit](n)
	order, below := logical.Match[*logical.Order](below)
	distinct, below := logical.Match[*logical.Distinct](below)
	switch op := below.Op.(type) {
	case *logical.SetOperation:
		if order != nil || distinct != nil {
			fail("")
		}
		result = b.setOperation(op, below.Inputs)
	case *logical.Project:
		result = b.selected(op, below.Inputs[0], distinct, order)
	default:
		fail("it reads more than tables")
	}
	if limit != nil {
		next := stage{}
		if !b.translator(nil, nil).limit(&next, limit, nil) || result.isOrdered {
			fail("its limit is not sent to a source")
		}
		result.limit = next.work.Limit
	}
	return result
}

// closed is a query with its limit applied, and a column for each of its own.
func (b *builder) closed(n *logical.Node) selection {
	q := b.query(n)
	if q.check(); q.limit != nil {
		limit := *q.limit
		limit.Order = q.order
		q.relation = b.add(pushdown.Relation{Step: pushdown.Top, Limit: &limit}, q.relation)
	}
	rows, columns := b.project(q.relation, q.columns, b.output)
	rows.isOrdered = rows.isOrdered || len(q.order) > 0
	return selection{relation: rows, columns: columns}
}

func (b *builder) selected(project *logical.Project, n *logical.Node, distinct *logical.Distinct, order *logical.Order) (result selection) {
	if only, ok := b.onlyRow(project, n); ok && distinct == nil && order == nil {
		return only
	}
	window, n := logical.Match[*logical.Window](n)
	group, n := logical.Match[*logical.Group](n)
	from := b.from(n)
	from.check()
	nodes := slices.Clone(project.Items)
	if order != nil {
		for _, key := range order.Keys {
			nodes = append(nodes, *uncollated(&key.Value))
		}
	}
	if distinct != nil {
		nodes = append(nodes, distinct.On...)
	}
	var exprs []pushdown.Expr
	switch {
	case group != nil && (window != nil || !group.IsPlain()), window != nil && window.Qualify != nil:
		fail("no source is sent grouping sets")
	case group != nil:
		result.relation, exprs = b.grouped(from, group.Keys, nodes)
	default:
		result.relation, exprs = b.windowed(from, nodes)
	}
	result.columns, exprs = exprs[:len(project.Items)], exprs[len(project.Items):]
	if order != nil {
		for i, key := range order.Keys {
			if len(exprs[i].Columns()) > 0 {
				result.order, result.orderPlaces = append(result.order, sortKeyOf(key, exprs[i])), append(result.orderPlaces, i)
			}
		}
		if exprs, result.isOrdered = exprs[len(order.Keys):], false; len(result.order) == 0 {
			fail("")
		}
	}
	if distinct != nil {
		result = b.distinct(result, exprs)
	}
	return result
}

func sortKeyOf(key *sqltree.SortKey, e pushdown.Expr) pushdown.SortKey {
	return pushdown.SortKey{Expr: e, Descending: key.Direction == sqltree.Descending, NullsFirst: key.Nulls == sqltree.NullsFirst}
}

// onlyRow finds what the binder makes of an uncorrelated scalar subquery: its first row, and an error if it has more.
func (b *builder) onlyRow(project *logical.Project, n *logical.Node) (selection, bool) {
	alias, n := logical.Match[*logical.Alias](n)
	inner, n := logical.Match[*logical.Project](n)
	group, n := logical.Match[*logical.Group](n)
	if alias == nil || inner == nil || group == nil || len(group.Keys) > 0 || len(inner.Items) != 2 || len(project.Items) != 1 {
		return selection{}, false
	}
	check, isCase := project.Items[0].(*sqltree.Case)
	first, isCall := sqltree.Uncast(inner.Items[0]).(*sqltree.Call)
	if !isCase || !isCall || first.Name() != "first" || !first.IsPlain() || !check.IsRowCheck() || !sqltree.Is[*sqltree.Column](check.Else) {
		return selection{}, false
	}
	from := b.from(n)
	from.check()
	rows, columns := b.project(from.relation, []pushdown.Expr{must(b.translator(from.scope, nil).expr, first.Values()[0])}, b.output)
	return selection{relation: b.add(pushdown.Relation{Step: pushdown.SingleJoin}, b.oneRow(), rows), columns: columns}, true
}

// distinct keeps one row for each value of some expressions or, without any, of the columns.
func (b *builder) distinct(q selection, on []pushdown.Expr) selection {
	if len(on) == 0 {
		on = q.columns
	}
	if q.isOrdered {
		fail("DISTINCT follows an ORDER BY")
	}
	keys, all := distinctOf(on...), slices.Clone(q.columns)
	for _, key := range q.order {
		all = append(all, key.Expr)
	}
	if slices.ContainsFunc(all, func(e pushdown.Expr) bool { return keys.find(e) < 0 }) {
		var number pushdown.Expr
		q.relation, number = b.numbered(q.relation, on, q.order)
		q.relation = b.filter(q.relation, equals(number, 1))
		return q
	}
	q.relation, on = b.group(q.relation, on, nil)
	for i := range all {
		all[i] = on[keys.find(all[i])]
	}
	for i := range q.order {
		q.order[i].Expr = all[len(q.columns)+i]
	}
	q.columns = all[:len(q.columns)]
	return q
}

func equals(e pushdown.Expr, n int64) pushdown.Expr {
	return pushdown.Predicate(pushdown.Equal, e, pushdown.LiteralExpr(pushdown.IntValue(e.Type, n)))
}

// setOperation is a union of all rows, then a grouping. Only some servers have INTERSECT and EXCEPT,
// and this needs no join by columns that may be NULL. With ALL, the copies of a row are numbered apart.
func (b *builder) setOperation(op *logical.SetOperation, inputs []*logical.Node) selection {
	isUnion := op.Name == sqltree.Union
	if !isUnion && (len(inputs) != 2 || op.Name != "INTERSECT" && op.Name != "EXCEPT") {
		fail("no source is sent %s", op.Name)
	}
	var arms []relation
	var united []pushdown.Output
	width, isOrdered := 0, false
	for side, input := range inputs {
		q := b.closed(input)
		if width, isOrdered = len(q.columns), isOrdered || q.isOrdered; !isUnion && op.All {
			var number pushdown.Expr
			q.relation, number = b.numbered(q.relation, q.columns, nil)
			q.columns = append(q.columns, number)
		}
		if !isUnion {
			q.columns = append(q.columns, pushdown.LiteralExpr(pushdown.IntValue(bigIntType, int64(side))))
		}
		arm := pushdown.Relation{Step: pushdown.Project}
		for i, e := range q.columns {
			if side == 0 {
				united = append(united, b.renamed(e))
			} else if e.Type != united[i].Expr.Type {
				fail("the columns of its queries differ in type")
			}
			arm.Outputs = append(arm.Outputs, pushdown.Output{Name: united[i].Name, Expr: e})
		}
		arms = append(arms, b.add(arm, q.relation))
	}
	rows, columns := b.add(pushdown.Relation{Step: pushdown.Union}, arms...), make([]pushdown.Expr, len(united))
	rows.filled, rows.unique, rows.isOrdered = nil, nil, isOrdered
	for i := range united {
		columns[i] = columnOf(united[i])
	}
	switch last := len(columns) - 1; {
	case !isUnion:
		side := columns[last]
		least, most := b.total(pushdown.Min, &side, bigIntType), b.total(pushdown.Max, &side, bigIntType)
		rows, columns = b.group(rows, columns[:last], []pushdown.Total{least, most})
		if op.Name == "EXCEPT" {
			rows = b.filter(rows, equals(columnOfTotal(most), 0))
		} else {
			rows = b.filter(rows, equals(columnOfTotal(least), 0), equals(columnOfTotal(most), 1))
		}
	case !op.All:
		rows, columns = b.group(rows, columns, nil)
	}
	return selection{relation: rows, columns: columns[:width]}
}
