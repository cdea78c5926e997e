package sqlgen

import (
	"slices"
	"strings"

	"flightgate/pushdown"
)

// joining spells the conditions for which a plain translation would hide a join or an
// index from the server. It declines the others.
func (c *composer) joining(b block, t translator, e pushdown.Expr) Predicate {
	if holds := b.marker(e); holds != "" {
		return Predicate{SQL: holds, Fit: pushdown.Exact}
	}
	if e.Op != pushdown.Equal && e.Op != pushdown.NotDistinct || len(e.Args[0].Columns()) == 0 || len(e.Args[1].Columns()) == 0 {
		return Predicate{}
	}
	args := t.terms(e.Args)
	exact := Predicate{Standard(pushdown.Expr{Op: pushdown.Equal}, args), pushdown.Exact, anyMayFail(args)}
	switch x, y := args[0].Key, args[1].Key; {
	case exact.SQL == "":
		return Predicate{}
	case e.Op == pushdown.NotDistinct:
		exact.SQL = c.dialect.Same(args[0], args[1])
	case x.SQL == "" || y.SQL == "" || x.Family != y.Family:
	case x.IsExact && y.IsExact:
		exact.SQL = "(" + x.SQL + " = " + y.SQL + ")"
	default:
		exact.SQL = "(" + x.SQL + " = " + y.SQL + " AND " + exact.SQL + ")"
	}
	return exact
}

// marker returns the easier form of a test that a marker is true, or "".
func (b block) marker(e pushdown.Expr) string {
	if e.Op != pushdown.Equal && e.Op != pushdown.NotEqual || e.Args[0].Op != pushdown.Column || !b.has(e.Args[0]) {
		return ""
	}
	given, truth := b.columns[e.Args[0].Path[0]], e.Args[1]
	switch {
	case given.holds == "" || truth.Op != pushdown.Literal || truth.Value.Null:
		return ""
	case (truth.Value.Int() != 0) == (e.Op == pushdown.Equal):
		return given.holds
	}
	return "(NOT " + given.SQL + ")"
}

// beside returns the columns of both blocks, and the rows of neither.
func beside(left, right block) (both block) {
	for _, side := range []block{left, right} {
		for _, name := range side.names {
			both.add(name, side.columns[name])
		}
	}
	return both
}

func (c *composer) join(r pushdown.Relation, left, right block) block {
	conditions := slices.Clone(r.Conditions)
	if r.Test != nil {
		conditions = append(conditions, *r.Test)
	}
	leftNames, rightNames := left.names, right.names
	left, right = c.qualified(c.withKeys(left, conditions)), c.qualified(c.withKeys(right, conditions))
	if r.Step == pushdown.LeftJoin || r.Step == pushdown.FullJoin {
		right = c.paddable(right)
	} else if r.Step == pushdown.InnerJoin && right.hasOuterJoin {
		right = c.wrapped(right) // so that only the first item of a FROM is a join
	}
	// DuckDB may number the rows of a FROM for a subquery before any WHERE applies, and so
	// multiply its tables out. There, a subquery gets a SELECT of its own over one table.
	standsApart := c.dialect.Traits().SameEngine && r.Step != pushdown.InnerJoin && r.Step != pushdown.LeftJoin && r.Step != pushdown.FullJoin
	if r.Step == pushdown.FullJoin || standsApart && len(left.from) > 1 {
		left = c.paddable(left)
	}
	both := beside(left, right)
	var on []string
	var fallible []pushdown.Expr
	for _, e := range conditions {
		if predicate := c.condition(both, e); !predicate.mayFail {
			on = append(on, predicate.SQL)
		} else if fallible = append(fallible, e); r.Step != pushdown.InnerJoin {
			decline("%.80s may fail on rows that the join leaves out", e.String())
		}
	}
	result := block{from: left.from, where: left.where, hasOuterJoin: left.hasOuterJoin}
	for _, name := range leftNames {
		result.add(name, left.columns[name])
	}
	switch r.Step {
	case pushdown.InnerJoin:
		both.from, both.where = slices.Concat(left.from, right.from), left.where.and(right.where.conditions...).and(on...)
		both.hasOuterJoin = left.hasOuterJoin
		return c.filter(both, fallible).keeping(slices.Concat(leftNames, rightNames))
	case pushdown.LeftJoin, pushdown.FullJoin:
		if r.Step == pushdown.FullJoin {
			c.checkFull(conditions, left, right)
		}
		keyword := map[pushdown.Step]string{pushdown.LeftJoin: " LEFT JOIN ", pushdown.FullJoin: " FULL JOIN "}[r.Step]
		both.from, both.where = []string{oneItem(left.from) + keyword + right.from[0] + " ON " + allOf(on)}, left.where
		both.hasOuterJoin = true
		return both.keeping(slices.Concat(leftNames, rightNames))
	case pushdown.SemiJoin:
		result.where = result.where.and(exists(right, on...))
	case pushdown.AntiJoin:
		result.where = result.where.and("(NOT " + exists(right, on...) + ")")
	case pushdown.MarkJoin:
		marker := column{holds: exists(right, on...)}
		sql := marker.holds
		if r.Test != nil {
			sql = c.anyOf(conditions[len(on)-1], left, right, on[:len(on)-1])
		}
		marker.Term = c.dialect.Computed(sql, boolean)
		result.add(r.Marker, marker)
	case pushdown.SingleJoin:
		right.where = right.where.and(on...)
		for _, name := range rightNames {
			only := c.derived(right.columns[name], func(sql string) string { return c.dialect.Only(sql, right.source()) })
			only.MayFail = len(on) > 0 && !c.dialect.Traits().SameEngine // or else the rows make no difference
			result.add(name, only)
		}
	default:
		decline("the source knows no %s", r.Step)
	}
	if standsApart {
		return c.paddable(result)
	}
	return result
}

// keeping drops the columns that a join added for itself.
func (b block) keeping(names []string) block {
	result := b.withoutColumns()
	for _, name := range names {
		result.add(name, b.columns[name])
	}
	return result
}

// derived returns the column for a function that gives one of another's values.
func (c *composer) derived(given column, spell func(sql string) string) column {
	sql := carried(c.dialect, given)
	if sql == "" {
		return column{Term: Term{Type: given.Type}}
	}
	of := Term{Type: given.Type, Unsortable: given.Unsortable, Magnitude: given.Magnitude}
	return item{value: spell(sql), isOrdered: given.Ordered != "", of: of}.column(c.dialect, "")
}

// withKeys computes first, behind a fence, the operands of one side that may fail. As in
// DuckDB, they then meet all rows of that side and no others. It changes the conditions to suit.
func (c *composer) withKeys(side block, conditions []pushdown.Expr) block {
	keyed := side.extensible()
	for i, e := range conditions {
		if e.Op == pushdown.And || e.Op == pushdown.Or || e.Op == pushdown.Case || e.Op == pushdown.Call {
			continue // which may not evaluate them all
		}
		for k, operand := range e.Operands() {
			if term := c.translator(side).term; side.covers(operand) && term(operand).MayFail {
				name := c.alias("key") + "\x00"
				keyed.add(name, column{Term: term(operand)})
				conditions[i].Args = slices.Clone(conditions[i].Args)
				conditions[i].Args[k] = pushdown.ColumnExpr(operand.Type, name)
			}
		}
	}
	if len(keyed.names) == len(side.names) {
		return side
	}
	return c.fenced(keyed)
}

// paddable returns the side of an outer join that may be NULL, so that all its terms then are.
func (c *composer) paddable(side block) block {
	if side.mayFail() {
		return c.fenced(side)
	}
	return c.wrapped(side)
}

// checkFull asks for an equality between the sides, without which PostgreSQL has no plan.
func (c *composer) checkFull(conditions []pushdown.Expr, left, right block) {
	isKey := func(e pushdown.Expr) bool {
		return (e.Op == pushdown.Equal || e.Op == pushdown.NotDistinct) &&
			(left.covers(e.Args[0]) && right.covers(e.Args[1]) || left.covers(e.Args[1]) && right.covers(e.Args[0]))
	}
	if c.dialect.Traits().NoFullJoin {
		decline("the source has no FULL JOIN")
	} else if !slices.ContainsFunc(conditions, isKey) {
		decline("a FULL JOIN needs an equality")
	}
}

// anyOf spells the OR of a test over a row's partners.
func (c *composer) anyOf(test pushdown.Expr, left, right block, on []string) string {
	both := beside(left, right)
	right.where = right.where.and(on...)
	for i := 0; i < 2 && test.Op == pushdown.Equal; i++ {
		if sought, listed := test.Args[i], test.Args[1-i]; left.covers(sought) && right.covers(listed) {
			if a, b := c.value(both, sought).Ordered, c.value(both, listed).Ordered; a != "" && b != "" {
				return "(" + a + " IN (SELECT " + b + " " + right.source() + "))"
			}
		}
	}
	sql := c.value(both, test).SQL
	return "(CASE WHEN " + exists(right, sql) + " THEN 1 = 1 WHEN NOT " + exists(right, "("+sql+" IS NULL)") + " THEN 1 = 0 END)"
}

func exists(b block, conditions ...string) string {
	b.where = b.where.and(conditions...)
	return "(EXISTS (SELECT 1 " + b.source() + "))"
}

// oneItem joins without a comma, which binds less tightly than JOIN, and without CROSS, which fixes SQLite's order.
func oneItem(from []string) string {
	sql := from[0]
	for _, item := range from[1:] {
		sql += " JOIN " + item + " ON 1 = 1"
	}
	return sql
}

func allOf(conditions []string) string {
	if len(conditions) == 0 {
		return "1 = 1"
	}
	return strings.Join(conditions, " AND ")
}
