package planner

import (
	"context"
	"errors"

	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// rules move the work that sits directly on each table into a [stage]. They work
// from the tables upward: a stage takes in the operator above it for as long as it
// can, and what it cannot take stays in the plan.
type rules struct {
	ctx   context.Context
	query *bind.Query
	// inlined counts the nodes of the expressions that were copied into others.
	inlined int
	// whyKept says of a table why the work above it is not pushed as a tree.
	whyKept map[*logical.Read]string
}

// regularPlan lifts a query's regular SQL.
func regularPlan(ctx context.Context, q *bind.Query) (*logical.Node, error) {
	regular, err := q.Regular(ctx)
	if err != nil {
		return nil, err
	}
	if sqltree.Has(regular.Root, func(name *sqltree.TableName) bool {
		return name.Common == nil && (q.Table(name) == nil || len(name.Name) == 1)
	}) {
		return nil, errors.New("the regular SQL names an unknown table")
	}
	if err := mendDistinctOrder(ctx, q, regular.Root); err != nil {
		return nil, err
	}
	sqltree.Unshield(regular.Root)
	root := lift(q, regular.Root)
	return root, refuseTextOrder(q, root, pushdown.Enum)
}

// pushDown applies the rules to a regular plan, and prints what is left.
func pushDown(ctx context.Context, q *bind.Query, root *logical.Node) (*Plan, error) {
	p := &Plan{Query: q, divisible: runsOnParts(root)}
	r := &rules{ctx: ctx, query: q}
	r.compose(root)
	hasJoin, stars := root.Has(logical.Is[*logical.Join]), starsOf(q)
	r.push(root)
	p.divisible = p.divisible && !repeatsWork(root) || givesTreeRows(root)

	pruneColumns(root)
	for n := range root.All() {
		if s, ok := n.Op.(*stage); ok {
			p.Scans = append(p.Scans, s.finish(len(p.Scans), hasJoin, stars))
		}
		for _, expression := range n.Op.Expressions() {
			for cast := range sqltree.Within[*sqltree.Cast](expression) {
				exactFloat(cast)
				unwidenConstant(cast)
			}
		}
	}
	if err := refuseTextOrder(q, root, pushdown.Opaque); err != nil {
		return nil, err
	}
	if s, ok := root.Op.(*stage); ok {
		p.remainder, p.OneStage, p.Outputs = []string{s.table.SQL}, true, s.outputs
		p.direct, p.directIfFinal = s.direct(q.Columns)
		return p, nil
	}
	return p, p.printRemainder(ctx, root)
}

// push applies the rules to n, which is a table or the top of a query.
func (r *rules) push(n *logical.Node) {
	r.pushBelow(n)
	switch op := n.Op.(type) {
	case *logical.Read:
		s := newStage(r.query.Table(op.Table))
		n.Op, s.whyKept = s, r.whyKept[op]
	case *logical.Alias:
		if s, ok := n.Inputs[0].Op.(*stage); ok {
			s.rename(op)
			*n = *n.Inputs[0]
		}
	case *logical.Sample:
		if s, ok := n.Inputs[0].Op.(*stage); ok && !op.OfTable && s.takeSample(op.Sample) {
			*n = *n.Inputs[0]
		}
	case *logical.Filter:
		if s, ok := n.Inputs[0].Op.(*stage); ok {
			if op.Predicates = r.over(s).filter(op.Predicates); len(op.Predicates) == 0 {
				*n = *n.Inputs[0]
			}
		}
	default:
		r.pushSelect(n)
	}
}

// pushBelow applies the rules beneath n. A SELECT's columns and modifiers move
// together or not at all, so they are left to the topmost of them.
func (r *rules) pushBelow(n *logical.Node) {
	isModifier := logical.Is[*logical.Limit](n) || logical.Is[*logical.Order](n) || logical.Is[*logical.Distinct](n)
	for i, child := range n.Children() {
		if isModifier && i == 0 {
			r.pushBelow(child)
		} else {
			r.push(child)
		}
	}
}
