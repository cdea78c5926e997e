package planner

import (
	"maps"
	"slices"

	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// source is a FROM, perhaps with its WHERE.
type source struct {
	relation
	scope scope
}

func (b *builder) from(n *logical.Node) (result source) {
	if known, ok := b.froms[n]; ok {
		return known
	}
	defer func() { b.froms[n] = result }()
	defer catch(&result.relation)
	switch op := n.Op.(type) {
	case *logical.Filter:
		from := b.from(n.Inputs[0])
		from.check()
		return source{b.filter(from.relation, b.conditions(from.relation, b.translator(from.scope, nil), op.Predicates)...), from.scope}
	case *logical.Alias:
		return b.aliased(op, n.Inputs[0])
	case *logical.Join:
		return b.join(op, b.from(n.Inputs[0]), b.from(n.Inputs[1]))
	case *logical.Opaque:
		if sqltree.Is[*sqltree.NoTable](op.Node) {
			return source{relation: b.oneRow()}
		}
	case *stage:
		fail("")
	case *logical.Sample:
		fail("it draws a sample")
	}
	fail("it reads more than tables")
	return result
}

func (b *builder) oneRow() relation {
	result := b.add(pushdown.Relation{Step: pushdown.OneRow})
	result.unique = [][]string{{}}
	return result
}

func (b *builder) aliased(alias *logical.Alias, n *logical.Node) source {
	var rows relation
	var columns []pushdown.Expr
	named := scope{}
	switch op := n.Op.(type) {
	case *logical.Read:
		rows, columns = b.read(op)
		named[[2]string{alias.Alias, rowID}] = pushdown.LiteralExpr(pushdown.IntValue(bigIntType, 0))
	case *logical.Reference:
		if op.Definition == nil {
			fail("it is recursive")
		}
		common, ok := b.commons[op.Definition]
		if !ok {
			common = b.closed(op.Definition)
			b.commons[op.Definition] = common
		}
		rows, columns = b.project(common.relation, common.columns, b.renamed)
	default:
		query := b.closed(n)
		rows, columns = query.relation, query.columns
	}
	for i, name := range alias.Columns[:min(len(alias.Columns), len(columns))] {
		named[[2]string{alias.Alias, name}] = columns[i]
	}
	return source{rows, named}
}

func (b *builder) read(op *logical.Read) (relation, []pushdown.Expr) {
	table := b.rules.query.Table(op.Table)
	if _, ok := table.Unguarded.(pushdown.Composer); table.Restriction != nil {
		fail("a table is under a policy")
	} else if !ok {
		fail("")
	}
	step := pushdown.Relation{Step: pushdown.Read, Table: len(b.tables), Conditions: newStage(table).work.Filters}
	columns := make([]pushdown.Expr, len(table.Columns))
	for i, field := range table.Columns {
		output := pushdown.Output{Name: b.name(hintOf(field.Name)), Expr: pushdown.ColumnExpr(pushdown.TypeOf(field), field.Name)}
		step.Outputs, columns[i] = append(step.Outputs, output), columnOf(output)
	}
	b.tables = append(b.tables, table)
	result := b.add(step)
	result.catalog = table.Catalog
	return result, columns
}

var joinSteps = map[sqltree.JoinType]pushdown.Step{
	sqltree.Inner: pushdown.InnerJoin, sqltree.Left: pushdown.LeftJoin, sqltree.Right: pushdown.LeftJoin, sqltree.Full: pushdown.FullJoin,
	sqltree.Semi: pushdown.SemiJoin, sqltree.Anti: pushdown.AntiJoin, sqltree.Mark: pushdown.MarkJoin, sqltree.Single: pushdown.SingleJoin,
}

func (b *builder) join(op *logical.Join, left, right source) source {
	left.check()
	right.check()
	step := pushdown.Relation{Step: joinSteps[op.Type]}
	switch {
	case op.Manner != sqltree.Regular && op.Manner != sqltree.Cross:
		fail("no source is sent a join that is %s", op.Manner)
	case step.Step == "" || len(op.Using) > 0 || op.Alias != "":
		fail("no source is sent this kind of join")
	case op.Type == sqltree.Right:
		left, right = right, left
	}
	both, filled := scope{}, relation{filled: slices.Concat(left.filled, right.filled)}
	maps.Copy(both, right.scope)
	maps.Copy(both, left.scope)
	t, predicates := b.translator(both, nil), sqltree.Conjuncts(op.On)
	if step.Step == pushdown.MarkJoin {
		step.Marker = b.name("is_found")
		step.Test, predicates = markTest(filled, t, predicates)
	}
	step.Conditions = b.conditions(filled, t, predicates)
	if step.AtMostOne = right.isUniqueBy(step.Conditions); step.AtMostOne && step.Step == pushdown.SingleJoin {
		step.Step = pushdown.LeftJoin
	}
	result := source{b.add(step, left.relation, right.relation), both}
	if result.isOrdered = false; !step.AtMostOne && (step.Step == pushdown.InnerJoin || step.Step == pushdown.LeftJoin) {
		result.unique = nil
	}
	switch step.Step {
	case pushdown.InnerJoin:
		result.filled = slices.Concat(filled.filled, required(step.Conditions))
	case pushdown.FullJoin:
		result.filled, result.unique = nil, nil
	case pushdown.SemiJoin:
		result.filled, result.scope = slices.Concat(left.filled, required(step.Conditions)), left.scope
	case pushdown.AntiJoin:
		result.scope = left.scope
	case pushdown.MarkJoin:
		result.scope = scope{}
		maps.Copy(result.scope, left.scope)
		result.scope[markerName] = pushdown.ColumnExpr(booleanType, step.Marker)
	}
	return result
}

// markTest takes out the one comparison of a mark join that may be NULL.
func markTest(over relation, t translator, predicates []sqltree.Node) (test *pushdown.Expr, others []sqltree.Node) {
	for _, predicate := range predicates {
		e := must(t.predicate, predicate)
		isComparison := sqltree.Is[*sqltree.Comparison](predicate)
		switch {
		case e.Op == pushdown.NotDistinct, e.Op == pushdown.Distinct, isComparison && over.isFilled(e.Args[0]) && over.isFilled(e.Args[1]):
			others = append(others, predicate)
		case test != nil || !isComparison:
			fail("it compares several columns that may be NULL with a subquery's")
		default:
			test = &e
		}
	}
	return test, others
}

// isUniqueBy reports whether conditions fix all the columns of one of the unique sets.
func (s source) isUniqueBy(conditions []pushdown.Expr) bool {
	own := map[string]bool{}
	for _, e := range s.scope {
		if e.Op == pushdown.Column {
			own[e.Path[0]] = true
		}
	}
	isOwn := func(path pushdown.Path) bool { return own[path[0]] }
	var fixed []string
	for _, e := range conditions {
		for i := 0; i < 2 && (e.Op == pushdown.Equal || e.Op == pushdown.NotDistinct); i++ {
			if e.Args[i].Op == pushdown.Column && !slices.ContainsFunc(e.Args[1-i].Columns(), isOwn) {
				fixed = append(fixed, e.Args[i].Path[0])
			}
		}
	}
	return slices.ContainsFunc(s.unique, func(set []string) bool {
		return !slices.ContainsFunc(set, func(name string) bool { return !slices.Contains(fixed, name) })
	})
}
