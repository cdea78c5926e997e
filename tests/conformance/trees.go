package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// treeModes are for a source that takes trees. They have it sent all, none, and those that pay.
var treeModes = []Settings{
	{"pushdown": "always", "endpoints": "auto"},
	{"pushdown": "scans", "endpoints": "auto"},
	{"pushdown": "on", "endpoints": "1"},
	{"pushdown": "off", "endpoints": "1"},
}

// treeTables have keys that a database may take for equal, and NULLs on both sides of each join.
const treeTables = `
CREATE TABLE a AS SELECT id::BIGINT AS id, k::BIGINT AS k, s, d::DECIMAL(9,2) AS d, f::DOUBLE AS f, day::DATE AS day FROM (VALUES
	(1, 1, 'a', 1.50, 0.5, '2024-01-31'), (2, 1, 'A', -0.01, 2, '2024-01-31'), (3, 2, 'a ', 7, NULL, '2024-02-29'), (4, NULL, 'é', NULL, -1, NULL),
	(5, 3, NULL, 9999999.99, 0.25, '1969-12-31'), (6, 7, 'B', 0.10, 8, '2024-03-01'), (7, 7, 'B', 0.10, 8, '2024-03-01'), (8, NULL, NULL, 3, 1, NULL),
	(9, 9223372036854775807, '', 2, 4, '2000-01-01')) t(id, k, s, d, f, day);
CREATE TABLE b AS SELECT id::BIGINT AS id, k::BIGINT AS k, s, day::DATE AS day FROM (VALUES
	(1, 1, 'a', '2024-01-31'), (2, 2, 'e', '2024-02-29'), (3, NULL, 'b', NULL), (4, 7, NULL, '2024-03-01'), (5, 7, 'B', '2024-03-02'),
	(6, 4, 'B', '1969-12-31')) t(id, k, s, day)`

// RunTrees checks that a source takes each shape of query whole, and gives DuckDB's answer.
func RunTrees(t *testing.T, f Fixture) {
	native := NewNative(t)
	native.Exec(t, treeTables)
	native.generate(t, "dbgen", 0.001)
	var tables []Table
	for _, name := range native.Strings(t, "SHOW TABLES") {
		tables = append(tables, Table{Name: name, Indexed: native.joinKeys(t, name)})
	}
	g := f.serve(t, native, tables...)
	g.modes = treeModes[:1]
	for _, c := range readCases(t, "trees") {
		c.Settings = Settings{"hugeint": "decimal"}
		g.Check(t, c)
		isLacked := slices.ContainsFunc(f.Claims.TreesLack, func(text string) bool { return strings.Contains(c.SQL, text) })
		if plan := g.ExplainIn(t, c.SQL, "always"); plan.IsOneTree() == isLacked {
			t.Errorf("%s\nis claimed to be pushed whole: %v, but the plan is:\n%v", c.SQL, !isLacked, plan)
		}
	}
	for i, query := range native.Strings(t, "SELECT query FROM tpch_queries() ORDER BY query_nr") {
		t.Run(fmt.Sprintf("q%02d", i+1), func(t *testing.T) {
			g.CheckAll(t, query)
			if plan := g.ExplainIn(t, query, "always"); f.Claims.TreesLack == nil && !plan.IsOneTree() {
				t.Errorf("it is not pushed whole:\n%v", plan)
			}
		})
	}
}

// joinKeys names the columns by which TPC-H and TPC-DS join a table.
func (n *Native) joinKeys(t testing.TB, table string) []string {
	return n.Strings(t, "SELECT column_name FROM (DESCRIBE "+table+") WHERE regexp_matches(column_name, '(key|_sk|_number)$')")
}

// ExplainIn returns a query's plan under a value of the setting pushdown.
func (g *Gateway) ExplainIn(t testing.TB, query, pushdown string) Plan {
	t.Helper()
	return firstColumn(g.Rows(t, "EXPLAIN "+query, Settings{"endpoints": "auto", "pushdown": pushdown}))
}

// IsOneTree reports whether one statement does all the work that combines rows.
func (p Plan) IsOneTree() bool {
	scans := slices.DeleteFunc(slices.Clone(p), func(line string) bool { return !strings.HasPrefix(line, "scan ") })
	isLeft := func(keyword string) bool { return strings.Contains(p.Get("remainder"), keyword) }
	return len(scans) == 1 && !slices.ContainsFunc([]string{"JOIN", "GROUP BY", "DISTINCT", "WHERE", "WINDOW", "AGGREGATE", "QUALIFY"}, isLeft)
}
