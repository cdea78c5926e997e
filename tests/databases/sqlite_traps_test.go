package databases_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// sqliteServe serves a file made by script, beside native tables made by another.
func sqliteServe(t *testing.T, script, nativeScript string, options jdbc.Options) (*conformance.Gateway, string) {
	path, native := filepath.Join(t.TempDir(), "data.db"), conformance.NewNative(t)
	sqliteExec(t, path, script)
	if nativeScript != "" {
		native.Exec(t, nativeScript)
	}
	return conformance.Serve(t, native, sqliteOpen(t, path, options)), path
}

const sqliteTrapRows = `INSERT INTO t VALUES
	(1, 9000000000000000000, 'a', 0.1, 1.7, '2024-01-01T01:00:00', '2024-01-01', '2026-05-22 14:00:00Z', 'k-1'),
	(2, 9000000000000000000, 'A', 0.2, 0.1, '2024-01-01 13:00:00.1234560', '2024-02-29 00:00:00', '2026-05-23T01:00:00+09:00', '7x'),
	(3, -47, 'a\', 19.99, 1e300, '2024-01-02', '1969-12-31', NULL, NULL),
	(4, 48, 'a_b', 3, -2, '2023-12-31 23:59:59.999999', NULL, '2026-05-22 10:00:00-05:00', 'K-1'),
	(5, NULL, 'axb', NULL, NULL, NULL, NULL, NULL, NULL),
	(6, 0, 'it''s', -0.07, 0, '2024-01-01 01:00:00', '2024-01-01', NULL, NULL);`

func TestSQLitePushdown(t *testing.T) {
	const columns = "(id %s, n BIGINT, s TEXT %s, price DECIMAL(9,2), f DOUBLE, ts TIMESTAMP, d DATE, tz TIMESTAMPTZ, uid %s);"
	script := "PRAGMA journal_mode = WAL; CREATE TABLE t " + fmt.Sprintf(columns, "INTEGER PRIMARY KEY", "COLLATE NOCASE", "UUID") + sqliteTrapRows
	for _, column := range strings.Fields("n s price ts d uid") {
		script += fmt.Sprintf("CREATE INDEX by_%[1]s ON t (%[1]s);", column)
	}
	const view = "CREATE VIEW v AS SELECT id, s, f FROM t WHERE id > 1"
	g, path := sqliteServe(t, script+view, "CREATE TABLE t "+fmt.Sprintf(columns, "BIGINT", "", "TEXT")+sqliteTrapRows+view, jdbc.Options{})
	for query, remote := range map[string]string{
		"FROM t WHERE s > 'B'": "COLLATE BINARY >", "FROM t WHERE s <> 'a'": "<>", "FROM t WHERE s LIKE 'A%'": "WHERE",
		`FROM t WHERE s LIKE 'a\%'`: "WHERE", "FROM t WHERE starts_with(s, 'a_')": "WHERE", "FROM t WHERE s LIKE '%_b%' OR id = 1": "",
		"FROM t WHERE contains(s, 'A')": "instr", "FROM t WHERE s IN ('it''s', 'a' || chr(0), 'x'' OR 1 --')": "IN (",
		"FROM t WHERE id / 2 = 0.5": " / ", "FROM t WHERE id / 0 > 1": "", "FROM t WHERE n % 5 = -2": " % ",
		"FROM t WHERE id > 2 AND n + n > id": "abs(", "FROM t WHERE f::BIGINT = 2 AND id = 1": "", "FROM t WHERE f IN (0.1, 1e300)": "pow(",
		"FROM t WHERE (id = 1 AND md5(s) = 'x') OR id = 2": " OR ", "FROM t WHERE NOT (id = 1 AND md5(s) = 'x')": "",
		"FROM t WHERE ts < '2024-01-01 12:00:00'": "datetime(", "FROM t WHERE ts = '2024-01-01 13:00:00.123456'": "datetime(",
		"FROM t WHERE tz >= '2026-05-22 15:00:00+00'": "datetime(", "FROM t WHERE uid IN ('7', '7x', 'k-1')": "IN (",
		"FROM t WHERE CASE WHEN n > 0 THEN s ELSE 'A' END = 'A'": "CASE", "FROM t WHERE d < '10000-01-01'": "",
		"SELECT count(DISTINCT s), min(s), max(ts), sum(price), avg(price), sum(n), avg(id) FROM t": "count(DISTINCT",
		"SELECT date_trunc('month', ts), year(d), count(*) FROM t GROUP BY ALL":                     "GROUP BY",
		"SELECT s, sum(n) FROM t GROUP BY s HAVING sum(n) > -47 ORDER BY 2, 1 LIMIT 3":              "LIMIT 3",
		"FROM t ORDER BY n, id LIMIT 2 OFFSET 1":                                                    "OFFSET 1",
		"FROM V WHERE f < 1 ORDER BY s DESC LIMIT 2":                                                "LIMIT 2",
	} {
		g.Check(t, conformance.Case{SQL: query, Settings: conformance.Settings{"hugeint": "decimal"}})
		if sql := g.Explain(t, query).Get("remote SQL"); !strings.Contains(sql, remote) {
			t.Errorf("%s\nwant %q in %s", query, remote, sql)
		}
	}
	for _, query := range []string{"SELECT sum(n) FROM t", "FROM t WHERE n + n > id", "FROM t WHERE id // n = 1"} {
		g.Check(t, conformance.Case{SQL: query, Fails: true})
	}
	for _, filter := range []string{"id = 3", "n IN (48, 0)", "s = 'A'", "price = 19.99", "ts = '2024-01-01 01:00:00'", "d = '2024-02-29'", "uid = 'k-1'"} {
		g.CheckAll(t, "FROM t WHERE "+filter)
		sql := g.Explain(t, "FROM t WHERE "+filter).Get("remote SQL")
		if plan := sqlitePython(t, path, "print(db.execute('EXPLAIN QUERY PLAN ' + sys.stdin.read()).fetchall())", sql); !strings.Contains(plan, "SEARCH") {
			t.Errorf("%s\nuses no index: %s", sql, plan)
		}
	}
}

func TestSQLiteWrongStorageClass(t *testing.T) {
	g, path := sqliteServe(t, `PRAGMA journal_mode = WAL;
		CREATE TABLE odd (x INTEGER); INSERT INTO odd VALUES (1);
		CREATE TABLE keyed (x INTEGER UNIQUE); INSERT INTO keyed VALUES (1), ('abc');
		CREATE TABLE days (x DATE); INSERT INTO days VALUES ('2024-01-01'), ('2023-02-29');
		CREATE TABLE loose (x); INSERT INTO loose VALUES (1), (2.5), ('c'), (x'FF')`,
		`CREATE TABLE loose AS FROM (VALUES ('1'), ('2.5'), ('c'), ('\xFF')) v(x); CREATE TABLE odd AS SELECT 1::BIGINT AS x`, jdbc.Options{})
	g.CheckAll(t, "FROM loose", "FROM odd WHERE x < 5")
	sqliteExec(t, path, "INSERT INTO odd VALUES ('abc')")
	for _, table := range []string{"odd", "keyed"} {
		for _, query := range []string{"FROM @", "FROM @ WHERE x > 5", "FROM @ WHERE x < 5", "FROM @ WHERE x = 1", "SELECT sum(x) FROM @", "FROM @ ORDER BY x LIMIT 1"} {
			g.CheckRefused(t, strings.Replace(query, "@", table, 1), table+`: column "x" holds a text value`)
		}
	}
	g.CheckRefused(t, "FROM days WHERE x = '2024-01-01'", `days: column "x" holds a text value`)
}

func TestSQLiteUTF16SortsAsUTF8(t *testing.T) {
	const table = "CREATE TABLE t (s TEXT); INSERT INTO t VALUES ('b'), ('Ā'), ('a')"
	g, _ := sqliteServe(t, "PRAGMA encoding = 'UTF-16le';"+table, table, jdbc.Options{})
	g.CheckAll(t, "FROM t WHERE s > 'a'", "SELECT max(s) FROM t", "FROM t WHERE s = 'Ā'")
}

func TestSQLiteFollowsAReplacedFile(t *testing.T) {
	g, path := sqliteServe(t, "CREATE TABLE t (x DECIMAL(9,0)); INSERT INTO t VALUES (1)", "CREATE TABLE t AS SELECT 2.25::DECIMAL(9,2) AS x", jdbc.Options{})
	g.Rows(t, "FROM t", nil)
	sqliteExec(t, path+".new", "CREATE TABLE t (x DECIMAL(9,2)); INSERT INTO t VALUES (2.25)")
	harness.Must(t, os.Rename(path+".new", path))
	if _, _, err := g.Query(conformance.Case{SQL: "FROM t"}); err != nil && !strings.Contains(err.Error(), "run the query again") {
		t.Error(err)
	}
	g.CheckAll(t, "FROM t")
}

func TestSQLitePartitionColumn(t *testing.T) {
	const table = `CREATE TABLE t (k BIGINT, d DATE, s TEXT);
		INSERT INTO t VALUES (-5, '2020-01-01', 'a'), (0, '2024-01-03', 'a'), (25, NULL, 'b'), (NULL, '2024-01-09', 'b'), (999, '2030-01-01', NULL)`
	for _, options := range []jdbc.TableOptions{
		{PartitionColumn: "k", LowerBound: "0", UpperBound: "100", Partitions: 4}, {PartitionColumn: "K", Partitions: 4},
		{PartitionColumn: "d", LowerBound: "2024-01-01", UpperBound: "2024-01-13", Partitions: 4},
	} {
		g, _ := sqliteServe(t, table, table, jdbc.Options{MaxConnections: 1, Tables: map[string]jdbc.TableOptions{"t": options}})
		g.CheckAll(t, "FROM t", "FROM t WHERE k = 0 OR s = 'b'", "SELECT s, count(*), avg(k) FROM t GROUP BY s",
			"SELECT count(DISTINCT s) FROM t", "FROM t a JOIN t b USING (s)")
		if plan := g.Explain(t, "FROM t"); plan.Get("endpoints") != "1" || !strings.HasPrefix(plan.Get("remote statements"), "4,") {
			t.Errorf("%+v: want 4 statements in one endpoint:\n%v", options, plan)
		}
	}
	for text, options := range map[string]jdbc.TableOptions{
		"not one of its columns": {PartitionColumn: "z"}, "choose an integer": {PartitionColumn: "s"},
		"is above": {PartitionColumn: "k", LowerBound: "2", UpperBound: "1"}, "lower_bound": {PartitionColumn: "d", LowerBound: "7"},
	} {
		g, _ := sqliteServe(t, table, "", jdbc.Options{Tables: map[string]jdbc.TableOptions{"t": options}})
		g.CheckRefused(t, "FROM t", text)
	}
}

func TestSQLiteTakesJoinKeys(t *testing.T) {
	const tables = `CREATE TABLE big (k BIGINT, s TEXT); CREATE TABLE few (s TEXT); INSERT INTO few VALUES ('k7'), ('K8'), (NULL);
		INSERT INTO big WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 3000) SELECT i, 'k' || i FROM r`
	g, _ := sqliteServe(t, tables, tables, jdbc.Options{})
	g.CheckAll(t, "FROM big JOIN few USING (s)")
	var read int
	for _, row := range g.Rows(t, "EXPLAIN ANALYZE FROM big JOIN few USING (s)", conformance.Settings{"pushdown": "scans"}) {
		if fmt.Sprint(row[1]) == "rows_from_source" && strings.Contains(fmt.Sprint(row[0]), "big") {
			_, err := fmt.Sscan(fmt.Sprint(row[2]), &read)
			harness.Must(t, err)
		}
	}
	if read != 1 {
		t.Errorf("read %d rows of the large table, want 1", read)
	}
}
