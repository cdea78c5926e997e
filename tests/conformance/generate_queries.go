package conformance

import (
	"strings"
)

// plainQuery is of the kind whose conditions the gateway peels off.
func (g *generator) plainQuery() string {
	from := relation{g.largeTable(), g.tableScope("")}
	if g.oneIn(4) {
		from = g.table(from.sql)
	}
	where := g.several(" AND ", func() string {
		if g.oneIn(10) {
			return pick(g, g.comparison(from.columns), g.constant("1", "1", "1.0", "0")+" = 1")
		}
		return g.plainComparison(g.column(from.columns))
	})
	return g.selectFrom(from, " WHERE "+where)
}

func (g *generator) query() string {
	var query string
	switch pick(g, "table", "table", "table", "table", "join", "join", "join", "subquery", "subquery", "derived", "set") {
	case "table":
		from := relation{g.largeTable(), g.tableScope("")}
		query = g.selectFrom(from, " WHERE "+g.predicate(from.columns, pick(g, 0, 1, 1, 2)))
		if g.oneIn(8) {
			query = g.selectFrom(from, "")
		}
	case "join":
		from := g.join()
		query = g.selectFrom(from, g.where(from.columns))
	case "subquery":
		from := g.large()
		test := g.subquery(from.columns)
		if g.oneIn(6) {
			query = "SELECT " + from.columns.id() + ", " + test + " AS found FROM " + from.sql + g.where(from.columns)
		} else {
			query = g.selectFrom(from, " WHERE "+test+pick(g, "", "", pick(g, " AND ", " OR ")+g.comparison(from.columns)))
		}
	case "derived":
		from := g.derived(g.table(g.largeTable()), "")
		query = g.selectFrom(from, g.where(from.columns))
		if len(g.commonTables) > 0 && g.oneIn(2) { // a common table that is read twice
			query = "SELECT a.c1, b.c2 FROM " + from.sql + " a JOIN " + from.sql + " b USING (c0) WHERE a.c0 < " + g.bare(from.columns[0])
		}
	case "set":
		left, right := g.large(), pick(g, g.small, g.large)()
		a, b := g.pair(left.columns, right.columns)
		query = "SELECT " + a.name + " FROM " + left.sql + g.where(left.columns) + g.setOperator() +
			"SELECT " + b.name + " FROM " + right.sql + g.where(right.columns) + pick(g, "", "", " ORDER BY 1"+g.limit())
	}
	if len(g.commonTables) > 0 {
		return "WITH " + strings.Join(g.commonTables, ", ") + " " + query
	}
	return query
}

func (g *generator) where(s scope) string {
	if g.oneIn(3) {
		return ""
	}
	return " WHERE " + g.predicate(s, pick(g, 0, 0, 1))
}

func (g *generator) orderBy(s scope) string {
	return " ORDER BY " + g.several(", ", func() string {
		return g.value(s).name + pick(g, "", " DESC") + pick(g, "", " NULLS FIRST", " NULLS LAST")
	})
}

func (g *generator) limit() string {
	return " LIMIT " + g.constant("1", "7", "7", "40", "300") + pick(g, "", "", "", " OFFSET 3", " OFFSET 70")
}

// selectFrom is an outermost query, which alone may leave ties to chance.
func (g *generator) selectFrom(from relation, where string) string {
	s, body := from.columns, " FROM "+from.sql+where
	switch pick(g, "rows", "rows", "rows", "rows", "total", "total", "total", "groups", "groups", "top", "top", "other") {
	case "total":
		return "SELECT " + g.several(", ", func() string { return g.measure(s) }) + pick(g, "", ", sum("+s.id()+")") + body
	case "groups":
		keys := pick(g, g.value(s).name, g.value(s).name, s[len(s)-2].name, s[len(s)-2].name+", "+s[len(s)-1].name)
		return "SELECT " + keys + ", " + g.several(", ", func() string { return g.measure(s) }) + body +
			" GROUP BY " + pick(g, keys, keys, keys, keys, "ALL", "ROLLUP ("+keys+")") + pick(g, "", "", " HAVING count(*) > "+g.constant("1", "20", "100"))
	case "top":
		return "SELECT " + g.outputs(s) + body + g.orderBy(s) + pick(g, "", ", "+s.id(), ", "+s.id()) + g.limit()
	case "other":
		return pick(g, "SELECT DISTINCT "+g.value(s).name+body, "SELECT "+g.outputs(s)+body+g.limit(),
			"SELECT *"+body+" ORDER BY "+s.id()+" LIMIT 3")
	}
	return "SELECT " + g.outputs(s) + body
}

func (g *generator) outputs(s scope) string {
	return s.id() + ", " + g.several(", ", func() string {
		c := g.value(s)
		if g.oneIn(15) {
			return pick(g, "["+c.name+", NULL]", "{v: "+c.name+"}", "MAP {'k': "+c.name+"}") + " AS built"
		}
		// An alias may hide a column of the same name.
		return c.name + pick(g, "", "", "", "", "", " AS v", ` AS "a b"`, " AS i32")
	})
}
