package logical

import (
	"testing"

	"flightgate/internal/engine/enginetest"
	"flightgate/internal/query/sqltree"
)

// obstacles has what keeps each query from running on parts of t.
var obstacles = map[string]string{
	"SELECT unnest(a), b + 1 FROM (FROM t WHERE c) u(a, b)":     "",
	"FROM t TABLESAMPLE 5% LEFT JOIN d ON t.a = d.a":            "",
	"FROM d RIGHT JOIN t USING (a) USING SAMPLE 5% (bernoulli)": "",
	"FROM t WHERE a IN (SELECT max(a) FROM d)":                  "",
	"WITH x AS (FROM t), y AS (SELECT sum(a) FROM d) FROM x, y": "",
	"UNPIVOT t ON a, b":                                                "",
	"FROM t, (DESCRIBE t)":                                             "",
	"FROM t ASOF JOIN d ON t.a > d.a":                                  "",
	"FROM d ASOF JOIN t ON t.a > d.a":                                  "an ASOF join that searches the stream",
	"FROM d LEFT JOIN t USING (a)":                                     "a LEFT join with the stream on its right",
	"FROM t POSITIONAL JOIN d":                                         "a POSITIONAL join",
	"WITH x AS (FROM t) FROM x a, x b":                                 "a second reading, as in a self-join,",
	"FROM d WHERE a IN (SELECT a FROM t)":                              "a subquery in an expression",
	"FROM d JOIN e ON EXISTS (FROM t)":                                 "a subquery in an expression",
	"FROM range((SELECT a FROM t))":                                    "a subquery in an expression",
	"FROM t UNION ALL FROM d ORDER BY (SELECT 1)":                      "UNION",
	"FROM t TABLESAMPLE 5 ROWS":                                        "a reservoir sample",
	"SELECT a FROM t GROUP BY ALL":                                     "GROUP BY",
	"SELECT 1 FROM t HAVING true":                                      "GROUP BY",
	"SELECT 1 FROM t ORDER BY count(*)":                                "the aggregate count",
	"SELECT geomean(a) FROM t":                                         "the aggregate geomean",
	"FROM t QUALIFY row_number() OVER () = 1":                          "a window function",
	"SELECT DISTINCT ON (a) b FROM t":                                  "DISTINCT",
	"FROM (FROM t ORDER BY a)":                                         "ORDER BY",
	"FROM t OFFSET 1":                                                  "LIMIT or OFFSET",
	"PIVOT t ON a IN (1) USING sum(b)":                                 "PIVOT",
	"SUMMARIZE t":                                                      "SUMMARIZE",
	"WITH RECURSIVE r AS (FROM t UNION ALL FROM r WHERE a < 3) FROM r": "a recursive query",
}

func TestTraceAndSyntax(t *testing.T) {
	e := enginetest.New(t)
	binder := e.Binder("")
	for sql, want := range obstacles {
		tree, err := sqltree.Parse(t.Context(), binder, sql)
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		before, _ := sqltree.Print(t.Context(), binder, tree.Root)
		plan := Lift(tree.Root, e.IsAggregate)
		if flow := Trace(plan, func(read *Read) bool { return read.Table.Last == "t" }); flow.Obstacle != want || !flow.Reads {
			t.Errorf("%s: got %+v, want %q", sql, flow, want)
		}
		if flow := Trace(plan, func(*Read) bool { return false }); flow.Obstacle != "" || flow.Reads {
			t.Errorf("%s, with no input: %+v", sql, flow)
		}
		if after, err := sqltree.Print(t.Context(), binder, plan.Syntax()); after != before || err != nil {
			t.Errorf("%s came back as %s, %v", before, after, err)
		}
	}
}
