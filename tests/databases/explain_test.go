package databases_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

const explainedTable = `CREATE TABLE big (k BIGINT, s TEXT);
	INSERT INTO big WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 3000) SELECT i, 'k' || (i % 2) FROM r`

// analyzed returns a query's operators as an indented tree with their rows, and its other measurements.
func analyzed(t *testing.T, g *conformance.Gateway, query string) (tree string, others map[string]int64) {
	others, depths := map[string]int64{}, map[int64]int{0: -1}
	var lines []string
	var number int64
	for _, row := range g.Rows(t, "EXPLAIN ANALYZE "+query, nil) {
		name, metric := fmt.Sprint(row[0]), fmt.Sprint(row[1])
		value, err := strconv.ParseInt(fmt.Sprint(row[2]), 10, 64)
		harness.Must(t, err)
		switch {
		case metric == "operator":
			number = value
		case metric == "parent":
			depths[number] = depths[value] + 1
		case metric == "rows_out" && number > 0:
			lines = append(lines, fmt.Sprint(strings.Repeat(" ", depths[number]), strings.TrimPrefix(name, fmt.Sprint("#", number, " ")), ": ", value))
		default:
			others[name+" "+metric] = value
		}
	}
	return strings.Join(lines, "\n"), others
}

func TestAnalyzeMeasuresEachOperator(t *testing.T) {
	g, _ := sqliteServe(t, explainedTable, "", jdbc.Options{})
	name, _ := strings.CutPrefix(g.Explain(t, "FROM big")[0], "scan ")
	for query, want := range map[string]string{
		"SELECT k FROM big WHERE k <= 7": "big: 7",
		"SELECT s, median(k) AS middle FROM big WHERE md5(s) <> '' AND k <= 10 GROUP BY s ORDER BY middle LIMIT 1": `
ORDER BY middle LIMIT 1: 1
 AGGREGATE median(k) AS middle GROUP BY s: 2
  WHERE md5(s) <> '': 10
   big: 10`,
		"SELECT md5(b.s) AS h FROM big b JOIN range(2998, 3002) r(i) ON b.k = r.i": `
SELECT md5(b.s) AS h: 3
 INNER JOIN ON b.k = r.i: 3
  big: 3
  run first for join keys: 4
   range: 4`,
	} {
		tree, others := analyzed(t, g, query)
		if tree = strings.ReplaceAll(tree, name, "big"); tree != strings.TrimSpace(want) {
			t.Errorf("%s\ngot:\n%s\nwant:%s", query, tree, want)
		}
		for _, metric := range []string{"planning microseconds", "execution microseconds", "execution rows_out", "execution peak_bytes", name + " microseconds"} {
			if others[metric] <= 0 {
				t.Errorf("%s: %s is %d", query, metric, others[metric])
			}
		}
	}
}

func TestExplainShowsJoinKeysInRemoteSQL(t *testing.T) {
	g, _ := sqliteServe(t, explainedTable, "", jdbc.Options{})
	harness.WantText(t, g.Explain(t, "FROM big WHERE k > (SELECT max(i) FROM range(5) r(i))").Get("remote SQL"), "> <join key>")
	const query = "SELECT b.s FROM big b JOIN range(5, 8) r(i) ON b.k = r.i"
	planned := g.Explain(t, query).Get("remote SQL")
	harness.WantText(t, planned, "IN (<join keys>)")
	sent := "remote SQL: " + strings.ReplaceAll(planned, "<join keys>", "5, 6, 7")
	if rows := g.Rows(t, "EXPLAIN ANALYZE "+query, nil); !slices.ContainsFunc(rows, func(row []any) bool { return fmt.Sprint(row[1]) == sent }) {
		t.Errorf("no row has %s:\n%v", sent, rows)
	}
}

func TestExplainNamesAPushedJoinsColumns(t *testing.T) {
	g, _ := sqliteServe(t, explainedTable, "", jdbc.Options{})
	const query = `SELECT x.s, md5(sum(x.k)::VARCHAR) AS h, rank() OVER (PARTITION BY x.s ORDER BY max(y.s) DESC) AS place
		FROM big x JOIN big y USING (k) WHERE y.k < 9 GROUP BY 1 ORDER BY h`
	plan := fmt.Sprint(g.Rows(t, "EXPLAIN "+query, conformance.Settings{"pushdown": "always"}))
	harness.WantText(t, plan, "[  pushed work: WHERE y.k < 9]", "[  pushed work: INNER JOIN ON x.k = y.k]", "sum(x.k)", "GROUP BY x.s]",
		"rank() OVER (PARTITION BY x.s ORDER BY max(y.s) DESC)", "md5(CAST(sum(x.k) AS VARCHAR)) AS h")
}
