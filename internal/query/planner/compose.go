package planner

import (
	"cmp"
	"fmt"
	"slices"

	"flightgate/catalog"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// mostWeighed bounds the times that one query asks its sources' planners.
const mostWeighed = 12

// composer makes one stage of each largest part of a plan that a source takes as a tree. It
// tries from the top down: each SELECT, then each join in its FROM.
type composer struct {
	*builder
	root *logical.Node
	// refused has why a relation is not worth pushing, whatever is selected from it.
	refused        map[int]string
	weighed, trees int
}

func (r *rules) compose(root *logical.Node) {
	composes := func(table *bind.Table) bool {
		_, ok := table.Unguarded.(pushdown.Composer)
		return ok
	}
	if r.query.Settings.Trees == plan.Never || !slices.ContainsFunc(r.query.Tables, composes) || !spansRows(root) {
		return
	}
	// Expressions that are tried and left must not count against those that the stages take.
	c := &composer{builder: newBuilder(*r), root: root, refused: map[int]string{}}
	r.whyKept = map[*logical.Read]string{}
	c.whyKept = r.whyKept
	c.visit(root, "")
	dropUnread(root)
}

// spansRows spares the plans that a stage takes whole, which most small queries are.
func spansRows(root *logical.Node) bool {
	groupings := 0
	return root.Has(func(n *logical.Node) bool {
		if logical.Is[*logical.Group](n) || logical.Is[*logical.Distinct](n) || logical.Is[*logical.Limit](n) {
			groupings++
		}
		return len(n.Inputs) > 1 || groupings > 1 || logical.Is[*logical.Window](n) || slices.ContainsFunc(n.Op.Expressions(), func(e sqltree.Node) bool {
			return sqltree.Has(e, func(call *sqltree.Call) bool { return call.Filter != nil })
		}) || isDistinctOn(n)
	})
}

func isDistinctOn(n *logical.Node) bool {
	distinct, below := logical.Match[*logical.Distinct](n)
	project, _ := logical.Match[*logical.Project](below)
	return distinct != nil && project != nil && len(distinct.On) < len(project.Items)
}

// visit is told why the work above n is kept, if any was tried.
func (c *composer) visit(n *logical.Node, whyKept string) {
	var whyNot string
	switch op := n.Op.(type) {
	case *logical.Read:
		c.whyKept[op] = whyKept
	case *logical.Join:
		whyNot = c.tryJoin(n)
		for c.from(n).failure != nil && c.regroup(n) {
			whyNot = ""
		}
	case *logical.Limit, *logical.Order, *logical.Distinct, *logical.Project, *logical.SetOperation:
		whyNot = c.tryQuery(n)
	}
	if s, ok := n.Op.(*stage); ok {
		s.whyKept = whyKept
	}
	for logical.Is[*logical.Limit](n) || logical.Is[*logical.Order](n) || logical.Is[*logical.Distinct](n) {
		n = n.Inputs[0] // whose columns go with them or not at all
	}
	children := n.Children()
	if logical.Is[*logical.With](n) {
		children = slices.Clone(children)
		slices.Reverse(children[1:]) // so that each comes after all its readers
	}
	for i, child := range children {
		// A common table is tried by itself only if it has not gone into a tree.
		if i == 0 || !logical.Is[*logical.With](n) || readers(c.root, map[*logical.Node]int{})[child] > 0 {
			c.visit(child, cmp.Or(whyNot, whyKept))
		}
	}
}

// tryQuery leaves the query's columns and its order to the stage and the plan above it, so
// that only what combines rows has to be exact in the source.
func (c *composer) tryQuery(n *logical.Node) (whyNot string) {
	q := c.query(n)
	if q.failure != nil || q.isOrdered {
		return q.failure.why()
	}
	exprs := slices.Clone(q.columns)
	for _, key := range q.order {
		exprs = append(exprs, key.Expr)
	}
	for i := range exprs {
		exprs[i], _ = exprs[i].Rewritten(func(e pushdown.Expr) (pushdown.Expr, bool) {
			if e.Func != pushdown.Mean {
				return e, false
			}
			return average(e), true
		})
	}
	var limit *pushdown.Limit
	if q.limit != nil {
		limit = &pushdown.Limit{Rows: q.limit.Rows, Offset: q.limit.Offset, Order: slices.Clone(q.order)}
		for i := range limit.Order {
			limit.Order[i].Expr = exprs[len(q.columns)+i]
		}
	}
	s, whyNot := c.stageOf(n, q.relation, exprs, limit)
	if s == nil {
		return whyNot
	}
	column := func(i int) *sqltree.Column { return &sqltree.Column{Names: []string{s.table.Alias, s.names[i]}} }
	_, below := logical.Match[*logical.Limit](n)
	order, below := logical.Match[*logical.Order](below)
	_, selected := logical.Match[*logical.Distinct](below)
	project := &logical.Project{Items: make([]sqltree.Node, len(q.columns)), Select: sqltree.SelectFrom(nil)}
	for i := range project.Items {
		item := column(i)
		if own, ok := selected.Op.(*logical.Project); ok {
			item.Alias = own.Items[i].(sqltree.Expression).Info().Alias
		}
		project.Items[i] = item
	}
	for i, place := range q.orderPlaces {
		*uncollated(&order.Keys[place].Value) = column(len(q.columns) + i)
	}
	if order != nil { // without its constants
		order.Keys = pick(order.Keys, q.orderPlaces)
	}
	*below = logical.Node{Op: project, Inputs: []*logical.Node{{Op: s}}}
	return ""
}

func pick[T any](all []T, places []int) (picked []T) {
	for _, place := range places {
		picked = append(picked, all[place])
	}
	return picked
}

// tryJoin gives the columns that the rest of the plan names, and has it name the stage's instead.
func (c *composer) tryJoin(n *logical.Node) (whyNot string) {
	from := c.from(n)
	if _, hasMarker := from.scope[markerName]; from.failure != nil || hasMarker {
		return from.failure.why()
	}
	var uses []*sqltree.Column
	var exprs []pushdown.Expr
	var names [][2]string
	inside := slices.Collect(n.All())
	for other := range c.root.All() {
		if slices.Contains(inside, other) {
			continue
		}
		for _, expression := range other.Op.Expressions() {
			if sqltree.Has[*sqltree.Star](expression, nil) {
				return ""
			}
			for column := range sqltree.Within[*sqltree.Column](expression) {
				e, ok := from.scope[scopeName(column.Names[:min(2, len(column.Names))])]
				if !ok {
					continue
				} else if uses = append(uses, column); !slices.Contains(names, [2]string(column.Names)) {
					names, exprs = append(names, [2]string(column.Names)), append(exprs, e)
				}
			}
		}
	}
	s, whyNot := c.stageOf(n, from.relation, exprs, nil)
	if s == nil {
		return whyNot
	}
	for _, column := range uses {
		if at := slices.Index(names, [2]string(column.Names)); at >= 0 { // unless it is met twice
			column.Names = append([]string{s.table.Alias, s.names[at]}, column.Names[2:]...)
		}
	}
	*n = logical.Node{Op: s}
	delete(c.froms, n)
	return ""
}

// stageOf returns the stage that gives some expressions over a relation, in place of n. The
// limit is what will be asked of it. Without a reason, a nil stage is for what no tree would gain.
func (c *composer) stageOf(n *logical.Node, of relation, exprs []pushdown.Expr, limit *pushdown.Limit) (_ *stage, whyNot string) {
	core := of.at
	for c.relations[core].Step == pushdown.Project {
		core = c.relations[core].Inputs[0]
	}
	if whyNot := c.refused[core]; whyNot != "" {
		return nil, whyNot
	}
	tree, tables := c.extract(of.at, pushdown.Expr{Args: exprs}.Columns())
	if len(tables) == 0 || !isBeyondStage(tree) {
		return nil, ""
	} else if sharesCommon(c.root, n) {
		return nil, "other work reads its common table too"
	}
	composed, entries, aliases := &plan.Composed{Tree: tree}, []catalog.Entry(nil), ""
	for _, table := range tables {
		composed.Tables, entries = append(composed.Tables, plan.RefOf(table.Entry)), append(entries, table.Entry)
		if table.Alias != "" {
			aliases += "+" + table.Alias
		}
	}
	entry, whyNot := plan.Compose(tree, entries)
	if whyNot != "" {
		return nil, whyNot
	}
	if c.refused[core] = c.weigh(entry.Table, exprs, limit); c.refused[core] != "" {
		return nil, c.refused[core]
	}
	s := newStage(&bind.Table{Entry: entry, Columns: entry.Table.Schema().Fields()})
	c.trees++
	s.composed, s.isTable, s.table.Alias = composed, true, fmt.Sprint("tree", c.trees)
	s.alias, s.outputs, s.names = aliases[min(1, len(aliases)):], exprs, make([]string, len(exprs))
	for i := range exprs {
		s.names[i] = fmt.Sprint("c", i)
	}
	return s, ""
}

func (c *composer) weigh(table pushdown.Table, exprs []pushdown.Expr, limit *pushdown.Limit) (whyNot string) {
	if c.rules.query.Settings.Trees == plan.Always {
		return ""
	} else if c.weighed++; c.weighed > mostWeighed {
		return "the query has too many parts to weigh"
	}
	scan, _ := pushdown.Offer(table.Scan(), pushdown.Work{Limit: limit, Columns: append([]pushdown.Path{}, pushdown.Expr{Args: exprs}.Columns()...)})
	if weigher, ok := scan.(pushdown.Weigher); ok {
		return weigher.Weigh(c.ctx, c.rules.query.Settings.Trees == plan.InPlace)
	}
	return ""
}

// isBeyondStage reports whether a tree has more than the work that one table's scan is offered.
func isBeyondStage(tree pushdown.Tree) bool {
	isReduced, isLimited := false, false
	for _, r := range tree {
		switch r.Step {
		case pushdown.Read, pushdown.Project, pushdown.Filter:
		case pushdown.Top:
			isLimited = true
		case pushdown.Group:
			if isReduced || isLimited || slices.ContainsFunc(r.Totals, isFiltered) {
				return true
			}
			isReduced = true
		default:
			return true
		}
	}
	return false
}

// readers counts the references from n down to each common table, and those within the tables that they lead to.
func readers(n *logical.Node, counts map[*logical.Node]int) map[*logical.Node]int {
	children := n.Children()
	if logical.Is[*logical.With](n) {
		children = children[:1]
	}
	if reference, ok := n.Op.(*logical.Reference); ok && reference.Definition != nil {
		if counts[reference.Definition]++; counts[reference.Definition] == 1 {
			children = append(children, reference.Definition)
		}
	}
	for _, child := range children {
		readers(child, counts)
	}
	return counts
}

// sharesCommon reports whether a common table is read both from within n and from elsewhere.
func sharesCommon(root, n *logical.Node) bool {
	all := readers(root, map[*logical.Node]int{})
	for definition, count := range readers(n, map[*logical.Node]int{}) {
		if count != all[definition] {
			return true
		}
	}
	return false
}

// dropUnread removes the common tables that have gone into trees.
func dropUnread(root *logical.Node) {
	counts := readers(root, map[*logical.Node]int{})
	for _, n := range slices.Backward(slices.Collect(root.All())) {
		with, ok := n.Op.(*logical.With)
		if !ok {
			continue
		}
		var places []int
		for i, definition := range n.Inputs[1:] {
			if counts[definition] > 0 {
				places = append(places, i)
			}
		}
		with.Tables, n.Inputs = pick(with.Tables, places), append(n.Inputs[:1:1], pick(n.Inputs[1:], places)...)
		if len(places) == 0 {
			*n = *n.Inputs[0]
		}
	}
}

// givesTreeRows reports whether all that a plan does is read a tree's rows, so that its splits can be endpoints.
func givesTreeRows(root *logical.Node) bool {
	s, ok := root.Op.(*stage)
	return ok && s.composed != nil && s.onlyFilters()
}
