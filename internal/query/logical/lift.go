package logical

import "flightgate/internal/query/sqltree"

// Lift returns the plan of a query, and leaves its syntax as it is. isAggregate
// tells which functions may combine rows; a wrong yes only adds a [Group].
func Lift(query sqltree.Query, isAggregate func(function string) bool) *Node {
	return lifter{isAggregate, map[*sqltree.CommonTable]*Node{}}.lift(query)
}

type lifter struct {
	isAggregate func(string) bool
	definitions map[*sqltree.CommonTable]*Node
}

// node also lifts the subqueries in op's expressions.
func (l lifter) node(op Operator, inputs ...*Node) *Node {
	n := &Node{Op: op, Inputs: inputs}
	for _, expression := range op.Expressions() {
		for subquery := range sqltree.Within[*sqltree.Subquery](expression) {
			n.Subqueries = append(n.Subqueries, Subquery{l.lift(subquery.Query), subquery})
		}
	}
	return n
}

func (l lifter) lift(syntax sqltree.Node) *Node {
	if query, ok := syntax.(sqltree.Query); ok {
		return l.query(query)
	}
	table := sqltree.Clone(syntax.(sqltree.Table))
	sample := table.Reference().Sample
	table.Reference().Sample = nil
	n := l.table(table)
	if named, ok := table.(sqltree.NamedTable); ok {
		n = l.node(&Alias{Named: *named.Names()}, n)
	}
	if sample != nil {
		n = l.node(&Sample{Sample: sample, OfTable: true}, n)
	}
	return n
}

func (l lifter) table(table sqltree.Table) *Node {
	switch table := table.(type) {
	case *sqltree.TableName:
		if table.Common != nil {
			return l.node(&Reference{Read{Table: table}, l.definitions[table.Common]})
		}
		return l.node(&Read{Table: table})
	case *sqltree.Derived:
		return l.lift(table.Query)
	case *sqltree.Join:
		return l.node(&Join{*table}, l.lift(table.Left), l.lift(table.Right))
	}
	return l.opaque(table)
}

func (l lifter) opaque(syntax sqltree.Node) *Node {
	op := &Opaque{Node: syntax}
	var inputs []*Node
	for place := range sqltree.Places(syntax, isGlue) {
		if isInput(*place) {
			op.inputs, inputs = append(op.inputs, place), append(inputs, l.lift(*place))
		}
	}
	return l.node(op, inputs...)
}

func (l lifter) query(query sqltree.Query) (n *Node) {
	clauses, bare := query.Clauses(), sqltree.Clone(query)
	bare.Clauses().With, bare.Clauses().Modifiers = nil, nil
	var definitions []*Node
	for _, common := range clauses.With {
		l.definitions[common] = l.lift(common.Query)
		definitions = append(definitions, l.definitions[common])
	}
	switch bare := bare.(type) {
	case *sqltree.Select:
		n = l.project(query.(*sqltree.Select))
	case *sqltree.SetOperation:
		var inputs []*Node
		for _, input := range bare.Queries {
			inputs = append(inputs, l.lift(input))
		}
		n = l.node(&SetOperation{SetOperation: *bare}, inputs...)
	default:
		n = l.opaque(bare)
	}
	for _, modifier := range clauses.Modifiers {
		switch modifier := modifier.(type) {
		case *sqltree.Distinct:
			n = l.node(&Distinct{modifier}, n)
		case *sqltree.Order:
			n = l.node(&Order{modifier}, n)
		default:
			n = l.node(&Limit{modifier.(*sqltree.Limit)}, n)
		}
	}
	if len(definitions) > 0 {
		n = l.node(&With{Tables: clauses.With}, append([]*Node{n}, definitions...)...)
	}
	return n
}

func (l lifter) project(query *sqltree.Select) *Node {
	project := &Project{Items: query.Items, Select: query}
	group := &Group{Keys: query.GroupBy, Sets: query.GroupSets, Grouping: query.Grouping, Having: query.Having}
	hasClause, hasWindow := len(group.Sets) > 0 || group.Having != nil || group.Grouping != sqltree.ExplicitGrouping, query.Qualify != nil
	isAggregate := func(call *sqltree.Call) bool { return l.isAggregate(call.Name()) }
	for expression := range sqltree.Within[sqltree.Expression](query) {
		switch expression := expression.(type) {
		case *sqltree.Call:
			if !hasClause && isAggregate(expression) {
				group.Aggregate = expression.Name()
			}
		case *sqltree.Window:
			hasWindow = true
		case *sqltree.Subquery:
			project.hasInnerAggregate = project.hasInnerAggregate || sqltree.Has(expression, isAggregate)
		}
	}
	n := l.lift(query.From)
	if query.Sample != nil {
		n = l.node(&Sample{Sample: query.Sample}, n)
	}
	if query.Where != nil {
		n = l.node(&Filter{sqltree.Conjuncts(query.Where)}, n)
	}
	if hasClause || group.Aggregate != "" {
		n = l.node(group, n)
	}
	if hasWindow {
		n = l.node(&Window{query.Qualify}, n)
	}
	return l.node(project, n)
}
