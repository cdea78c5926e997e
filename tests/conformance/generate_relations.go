package conformance

import (
	"fmt"
	"slices"
	"strings"
)

// relation is what may follow FROM.
type relation struct {
	sql     string
	columns scope
}

func (g *generator) largeTable() string { return pick(g, "flat", "flat", "parted") }

func (g *generator) table(name string) relation {
	alias := g.alias()
	return relation{name + " " + alias, g.tableScope(alias + ".")}
}

// large has about as many rows as a large table, or fewer. Few share an id.
func (g *generator) large() relation {
	if g.oneIn(4) {
		return g.derived(g.table(g.largeTable()), "")
	}
	return g.table(g.largeTable())
}

// small has a few dozen rows at most, so that any join with it stays cheap.
func (g *generator) small() relation {
	switch pick(g, "table", "table", "table", "derived", "range") {
	case "derived":
		return g.derived(g.table("few"), "")
	case "range":
		from, first := g.table(g.largeTable()), g.constants.IntN(g.rows)
		return g.derived(from, fmt.Sprintf(" WHERE %s BETWEEN %d AND %d", from.columns.id(), first, first+smallRows/2))
	}
	return g.table("few")
}

// derived is a subquery or a common table over one table.
func (g *generator) derived(from relation, where string) relation {
	s := from.columns
	if where == "" {
		where = g.where(s)
	}
	outputs, head, tail := scope{s[0], g.value(s), g.value(s), g.column(s)}, "SELECT ", ""
	kind := pick(g, "rows", "rows", "rows", "top", "groups", "distinct", "window", "union", "unnest")
	switch lists := s.where(func(c column) bool { return c.sqlType == "INTEGER[]" }); {
	case kind == "top":
		tail = g.orderBy(s) + ", " + s.id() + g.limit()
	case kind == "groups":
		outputs[0], outputs[2], outputs[3] = s[0].as("min("+s.id()+")"), g.exactMeasure(s), g.exactMeasure(s)
		tail = " GROUP BY 2"
	case kind == "distinct":
		head, outputs[0] = "SELECT DISTINCT ", s[0].as(s.id()+" // 4")
	case kind == "window":
		if outputs[2] = g.window(s); g.oneIn(3) {
			tail = " QUALIFY row_number() OVER (PARTITION BY " + g.value(s).name + g.orderBy(s) + ", " + s.id() + ") <= " + g.constant("1", "3")
		}
	case kind == "unnest" && len(lists) > 0:
		outputs[2] = g.like("i32", "unnest("+lists[0].name+")")
	}
	alias, items := g.alias(), make([]string, len(outputs))
	for i, c := range outputs {
		items[i], outputs[i] = fmt.Sprintf("%s AS c%d", c.name, i), c.as(fmt.Sprintf("%s.c%d", alias, i))
	}
	head += strings.Join(items, ", ") + " FROM "
	query := head + from.sql + where + tail
	if _, inner, _ := strings.Cut(from.sql, " "); kind == "union" {
		query += g.setOperator() + head + "few " + inner + g.where(s)
	}
	if g.oneIn(3) {
		g.commonTables = append(g.commonTables, alias+" AS "+pick(g, "", "", "MATERIALIZED ", "NOT MATERIALIZED ")+"("+query+")")
		return relation{alias, outputs}
	}
	return relation{"(" + query + ") " + alias, outputs}
}

func (g *generator) window(s scope) column {
	over := " OVER (PARTITION BY " + g.column(s).name
	switch c := g.column(s); pick(g, "neighbour", "frame", "ties", "rank", "rank") {
	case "neighbour":
		return c.as(pick(g, "lag("+c.name, "lead("+c.name+", 2, "+g.own(c), "first_value("+c.name, "nth_value("+c.name+", 2") + ")" + over + " ORDER BY " + s.id() + ")")
	case "frame":
		frame := pick(g, "2 PRECEDING AND CURRENT ROW", "1 FOLLOWING AND 3 FOLLOWING", "UNBOUNDED PRECEDING AND 1 PRECEDING")
		return c.as(pick(g, "last_value(", "min(", "max(") + c.name + ")" + over + " ORDER BY " + s.id() + " ROWS BETWEEN " + frame + ")")
	case "ties":
		return g.like("i64", "sum("+s.id()+")"+pick(g, "", " FILTER ("+g.comparison(s)+")")+over+g.orderBy(s)+")")
	}
	return g.like("i16", pick(g, "rank()", "dense_rank()", "count(*)")+over+g.orderBy(s)+")")
}

func (g *generator) setOperator() string {
	return pick(g, " UNION ALL ", " UNION ALL ", " UNION ", " INTERSECT ", " EXCEPT ", " EXCEPT ALL ", " INTERSECT ALL ")
}

// join is of a large and a small relation on any key, or of two large ones on
// an id. A third may follow.
func (g *generator) join() relation {
	var joined relation
	if left := g.large(); g.oneIn(4) {
		joined = g.joinByID(left)
	} else {
		right := g.small()
		if g.oneIn(3) {
			left, right = right, left
		}
		on := g.match(left.columns, right.columns)
		if g.oneIn(4) {
			on += " AND " + g.match(left.columns, right.columns)
		}
		joined = g.joinOn(left, right, on)
	}
	if g.oneIn(6) {
		return g.joinByID(joined)
	}
	return joined
}

func (g *generator) joinByID(left relation) relation {
	right := pick(g, g.large, g.large, g.small)()
	key := pick(g, left.columns.where(func(c column) bool { return c.name == left.columns.id() || strings.HasSuffix(c.name, ".ref") })...)
	return g.joinOn(left, right, key.name+" = "+right.columns.id())
}

func (g *generator) match(left, right scope) string {
	a, b := g.pair(left, right)
	if g.oneIn(6) {
		a, b = left[0], right[0]
	}
	if g.oneIn(8) {
		return a.name + pick(g, " IS NOT DISTINCT FROM ", " IS NOT DISTINCT FROM ", " < ") + b.name
	}
	return a.name + " = " + b.name
}

func (g *generator) joinOn(left, right relation, on string) relation {
	both := slices.Concat(left.columns, right.columns)
	if g.oneIn(4) {
		on += " AND " + g.comparison(both)
	}
	kind := pick(g, "INNER", "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
	if kind == "SEMI" || kind == "ANTI" {
		both = left.columns
	}
	return relation{left.sql + " " + kind + " JOIN " + right.sql + " ON " + on, both}
}

// subquery is a condition on the outer scope that reads another relation.
func (g *generator) subquery(outer scope) string {
	inner := pick(g, g.small, g.small, g.small, g.large)()
	a, b := g.pair(outer, inner.columns)
	from, not := " FROM "+inner.sql, pick(g, "", "", "NOT ")
	correlated := func() string {
		return " WHERE " + g.match(outer, inner.columns) + pick(g, "", " AND "+g.comparison(inner.columns))
	}
	switch pick(g, "in", "in", "in", "exists", "exists", "scalar", "correlated", "any", "extreme", "correlated in") {
	case "extreme":
		return a.name + g.operator() + "(SELECT " + pick(g, "min(", "max(") + b.name + ")" + from + correlated() + ")"
	case "correlated in":
		return a.name + " " + not + "IN (SELECT " + b.name + from + correlated() + ")"
	case "exists":
		return not + "EXISTS (SELECT 1" + from + correlated() + ")"
	case "scalar":
		return a.name + g.operator() + "(SELECT " + pick(g, "min(", "max(") + b.name + ")" + from + g.where(inner.columns) + ")"
	case "correlated":
		return "(SELECT count(*)" + from + correlated() + ")" + g.operator() + g.constant("0", "1", "3")
	case "any":
		return a.name + g.operator() + pick(g, "ANY", "ALL") + " (SELECT " + b.name + from + g.where(inner.columns) + ")"
	}
	return a.name + " " + not + "IN (SELECT " + b.name + from + g.where(inner.columns) + ")"
}
