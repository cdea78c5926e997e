package logical

import (
	"iter"
	"slices"

	"flightgate/internal/query/sqltree"
)

// Node is an operator and what it works on.
type Node struct {
	Op     Operator
	Inputs []*Node
	// Subqueries are those in Op's expressions.
	Subqueries []Subquery
}

// Subquery is the plan of a query in an expression.
type Subquery struct {
	Plan   *Node
	syntax *sqltree.Subquery
}

// Operator is one step of a plan. A rule may bring its own.
type Operator interface {
	// Expressions are all that it evaluates.
	Expressions() []sqltree.Node
	// Syntax returns it as a query or a table, given its inputs as such.
	Syntax(inputs []sqltree.Node) sqltree.Node
}

// Children gives the inputs, and then the subqueries.
func (n *Node) Children() []*Node {
	children := slices.Clip(n.Inputs)
	for _, subquery := range n.Subqueries {
		children = append(children, subquery.Plan)
	}
	return children
}

// All gives n and every node under it, parents first.
func (n *Node) All() iter.Seq[*Node] { return func(yield func(*Node) bool) { n.walk(yield) } }

func (n *Node) walk(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Children(), func(child *Node) bool { return !child.walk(yield) })
}

// Has reports whether any node from n down matches.
func (n *Node) Has(match func(*Node) bool) bool {
	return !n.walk(func(each *Node) bool { return !match(each) })
}

// Is reports whether n's operator is of type T.
func Is[T Operator](n *Node) bool {
	_, ok := n.Op.(T)
	return ok
}

// Match returns n's operator and its input if that is of type T, and else nil and
// n itself. A run of calls takes a SELECT apart, whichever clauses it has.
func Match[T Operator](n *Node) (T, *Node) {
	op, ok := n.Op.(T)
	if !ok {
		return op, n
	}
	return op, n.Inputs[0]
}

// Syntax returns the plan as a query or a table. It uses up the syntax that the
// plan was lifted from.
func (n *Node) Syntax() sqltree.Node {
	for _, subquery := range n.Subqueries {
		subquery.syntax.Query = subquery.Plan.Syntax()
	}
	inputs := make([]sqltree.Node, len(n.Inputs))
	for i, input := range n.Inputs {
		inputs[i] = input.Syntax()
	}
	return n.Op.Syntax(inputs)
}
