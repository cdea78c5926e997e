package logical

import "flightgate/internal/query/sqltree"

// Read gives the rows of a table.
type Read struct {
	Plain
	Table *sqltree.TableName
}

func (r *Read) Syntax([]sqltree.Node) sqltree.Node { return r.Table }

// Plain is the base of an operator without expressions.
type Plain struct{}

func (Plain) Expressions() []sqltree.Node { return nil }

// Reference gives the rows of a common table. Definition is nil inside the
// recursive query that it refers to.
type Reference struct {
	Read
	Definition *Node
}

// With defines common tables. Its first input uses them, and they are the others.
type With struct {
	Plain
	Tables []*sqltree.CommonTable
}

func (w *With) Syntax(inputs []sqltree.Node) sqltree.Node {
	for i, table := range w.Tables {
		table.Query = inputs[1+i]
	}
	inputs[0].(sqltree.Query).Clauses().With = w.Tables
	return inputs[0]
}

// Alias names a table or a subquery in FROM, and perhaps its columns.
type Alias struct {
	Plain
	sqltree.Named
}

func (a *Alias) Syntax(inputs []sqltree.Node) sqltree.Node {
	if sqltree.Is[sqltree.Table](inputs[0]) { // which has the names already
		return inputs[0]
	}
	return &sqltree.Derived{Named: a.Named, Query: inputs[0]}
}

// Join joins its two inputs.
type Join struct{ sqltree.Join }

func (j *Join) Expressions() []sqltree.Node { return outerExpressions(&j.Join) }

func (j *Join) Syntax(inputs []sqltree.Node) sqltree.Node {
	j.Left, j.Right = inputs[0], inputs[1]
	return &j.Join
}

// Sample keeps some rows at random: those of a whole FROM, or of one table in it.
type Sample struct {
	Plain
	*sqltree.Sample
	OfTable bool
}

func (s *Sample) Syntax(inputs []sqltree.Node) sqltree.Node {
	if s.OfTable {
		inputs[0].(sqltree.Table).Reference().Sample = s.Sample
		return inputs[0]
	}
	query := selectOver(inputs[0])
	query.Sample = s.Sample
	return query
}

// selectOver returns the SELECT that an operator is a clause of. The lowest starts it.
func selectOver(input sqltree.Node) *sqltree.Select {
	if query, ok := input.(*sqltree.Select); ok {
		return query
	}
	return sqltree.SelectFrom(input)
}

// Filter keeps the rows for which all its predicates hold.
type Filter struct{ Predicates []sqltree.Node }

func (f *Filter) Expressions() []sqltree.Node { return f.Predicates }

func (f *Filter) Syntax(inputs []sqltree.Node) sqltree.Node {
	query := selectOver(inputs[0])
	query.Where = sqltree.And(f.Predicates)
	return query
}

// Group makes one row of each group. The aggregates are in the operators above.
type Group struct {
	Keys []sqltree.Node
	// Sets index Keys. There are several for ROLLUP and its kin.
	Sets     [][]int
	Grouping string
	Having   sqltree.Node
	// Aggregate is the function that groups a SELECT which has no clause to.
	Aggregate string
}

// IsPlain reports whether there is one grouping, by all the keys, and no HAVING.
func (g *Group) IsPlain() bool {
	return g.Having == nil && (len(g.Sets) == 0 || len(g.Sets) == 1 && len(g.Sets[0]) == len(g.Keys))
}

func (g *Group) Expressions() []sqltree.Node { return append(sqltree.Conjuncts(g.Having), g.Keys...) }

func (g *Group) Syntax(inputs []sqltree.Node) sqltree.Node {
	query := selectOver(inputs[0])
	query.GroupBy, query.GroupSets, query.Grouping, query.Having = g.Keys, g.Sets, g.Grouping, g.Having
	return query
}

// Window lets the operators above call window functions, and filters by them.
type Window struct{ Qualify sqltree.Node }

func (w *Window) Expressions() []sqltree.Node { return sqltree.Conjuncts(w.Qualify) }

func (w *Window) Syntax(inputs []sqltree.Node) sqltree.Node {
	query := selectOver(inputs[0])
	query.Qualify = w.Qualify
	return query
}

// Project computes a SELECT's columns.
type Project struct {
	Items []sqltree.Node
	// Select is the syntax that it was lifted from.
	Select *sqltree.Select
	// hasInnerAggregate says that one of the SELECT's subqueries calls one.
	hasInnerAggregate bool
}

func (p *Project) Expressions() []sqltree.Node { return p.Items }

func (p *Project) Syntax(inputs []sqltree.Node) sqltree.Node {
	query := selectOver(inputs[0])
	query.Base, query.Items = p.Select.Base, p.Items
	return query
}

// Distinct drops repeated rows.
type Distinct struct{ *sqltree.Distinct }

// Order sorts.
type Order struct{ *sqltree.Order }

// Limit skips rows and stops early.
type Limit struct{ *sqltree.Limit }

func (d *Distinct) Expressions() []sqltree.Node { return d.On }
func (o *Order) Expressions() []sqltree.Node    { return outerExpressions(o.Order) }
func (l *Limit) Expressions() []sqltree.Node    { return outerExpressions(l.Limit) }

func (d *Distinct) Syntax(inputs []sqltree.Node) sqltree.Node { return modified(inputs[0], d.Distinct) }
func (o *Order) Syntax(inputs []sqltree.Node) sqltree.Node    { return modified(inputs[0], o.Order) }
func (l *Limit) Syntax(inputs []sqltree.Node) sqltree.Node    { return modified(inputs[0], l.Limit) }

func modified(query, modifier sqltree.Node) sqltree.Node {
	clauses := query.(sqltree.Query).Clauses()
	clauses.Modifiers = append(clauses.Modifiers, modifier)
	return query
}

// SetOperation is the union, difference or intersection of its inputs.
type SetOperation struct {
	Plain
	sqltree.SetOperation
}

func (s *SetOperation) Syntax(inputs []sqltree.Node) sqltree.Node {
	s.Queries = inputs
	return &s.SetOperation
}

// Opaque is any other query or table, such as VALUES, a table function, a PIVOT or
// a recursive query. No rule looks into it, but its inputs are plans too.
type Opaque struct {
	Node   sqltree.Node
	inputs []*sqltree.Node
}

func (o *Opaque) Expressions() []sqltree.Node { return outerExpressions(o.Node) }

func (o *Opaque) Syntax(inputs []sqltree.Node) sqltree.Node {
	for i, place := range o.inputs {
		*place = inputs[i]
	}
	return o.Node
}

// outerExpressions returns n's own, and not those inside them or in its inputs.
func outerExpressions(n sqltree.Node) (expressions []sqltree.Node) {
	for place := range sqltree.Places(n, isGlue) {
		if sqltree.Is[sqltree.Expression](*place) {
			expressions = append(expressions, *place)
		}
	}
	return expressions
}

func isInput(n sqltree.Node) bool {
	return sqltree.Is[sqltree.Table](n) || sqltree.Is[sqltree.Query](n)
}
func isGlue(n sqltree.Node) bool { return !isInput(n) && !sqltree.Is[sqltree.Expression](n) }
