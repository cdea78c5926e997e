package databases_test

import (
	"fmt"
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

const mysqlTraps = `CREATE TABLE t AS SELECT i::INTEGER AS id,
	['a', 'A', 'a ', 'á', 'B', 'a\', 'a\b', 'a_b', 'axb', 'a!b', 'a%', '', 'it''s', '😀', '😁x', NULL, 'a' || chr(9)][1 + i % 17] AS s,
	[-2147483648, -7, 0, 1, 2, 47, 2147483647, NULL][1 + i % 8]::INTEGER AS n,
	[47, 48, 9000000000000000000][1 + i % 3]::BIGINT AS big, (i % 200)::UTINYINT AS u,
	((i % 50) / 4 - 3)::DECIMAL(15,2) AS price, ((i % 10) / 100)::DECIMAL(15,2) AS discount, (i % 9 / 4 + 0.45)::DOUBLE AS f,
	[DATE '0001-01-01', DATE '0099-08-09', DATE '2020-12-31', DATE '2021-01-03', DATE '2024-02-29', DATE '9999-12-31', NULL][1 + i % 7] AS d,
	TIMESTAMP '2023-12-25 00:00:00.75' + to_seconds(i * 40111) AS ts, TIMESTAMPTZ '2026-05-22 00:00:00+00' + to_hours(i) AS tz
	FROM range(340) r(i)`

// mysqlPushed pairs a query with what the server's log must then hold.
var mysqlPushed = [][2]string{
	{"SELECT n FROM t", "SELECT `n` FROM"},
	{"SELECT id FROM t WHERE n > 1 AND id BETWEEN 5 AND 90", "`id` <= 90"},
	{"SELECT id FROM t WHERE n IN (1, 47) OR n IS NULL", "IS NULL"},
	{"SELECT id FROM t WHERE s = 'a'", "AS BINARY) = 'a'"},
	{"SELECT id FROM t WHERE s <> 'a'", "AS BINARY) <> 'a'"},
	{"SELECT id FROM t WHERE s > 'B'", "AS BINARY) > 'B'"},
	{"SELECT id FROM t WHERE s IN ('A', '😀', '')", " IN ("},
	{"SELECT id FROM t WHERE s NOT IN ('A', 'b')", "NOT IN ("},
	{`SELECT id FROM t WHERE s = 'a\b'`, "X'615C62'"},
	{"SELECT id FROM t WHERE s LIKE 'a%'", ">= 'a'"},
	{`SELECT id FROM t WHERE s LIKE 'a\%'`, "X'615C'"},
	{`SELECT id FROM t WHERE s LIKE '_\_'`, " LIKE "},
	{"SELECT id FROM t WHERE s LIKE '_!_'", " LIKE "},
	{"SELECT id FROM t WHERE s NOT LIKE '_'", " LIKE "},
	{"SELECT id FROM t WHERE starts_with(s, 'a_')", "'a_'"},
	{"SELECT id FROM t WHERE s LIKE '%b'", "RIGHT("},
	{"SELECT id FROM t WHERE s LIKE '%A%'", "INSTR("},
	{"SELECT id FROM t WHERE length(s) = 2 AND strlen(s) > 2", "CHAR_LENGTH("},
	{"SELECT id FROM t WHERE s || 'b' = 'ab'", "CONCAT("},
	{"SELECT substr(s, 2, 1), count(*) FROM t GROUP BY 1", "SUBSTRING("},
	{"SELECT id FROM t WHERE right(s, 1) = ' '", "RIGHT("},
	{"SELECT id FROM t WHERE n % 2 = -1", " MOD 2"},
	{"SELECT id FROM t WHERE n // 2 = -3", " DIV 2"},
	{"SELECT id FROM t WHERE n / 2 = 0.5", " / 2e+00"},
	{"SELECT id FROM t WHERE u - id < 0", " - `id`"},
	{"SELECT sum(n + id // 1000), min(n * (id % 2)) FROM t", " * "},
	{"SELECT min(big * -1), max(big::DECIMAL(20,0) * 100), max(price::DECIMAL(3,2)) FROM t", "MAX("},
	{"SELECT sum(price * (1 - discount) * (1 + discount)) FROM t", "SUM("},
	{"SELECT sum(CASE WHEN s = 'a' THEN n ELSE 0 END) FROM t", "CASE WHEN"},
	{"SELECT CASE WHEN n > 0 THEN 'a' ELSE 'A' END, coalesce(s, 'a '), count(*) FROM t GROUP BY ALL", "GROUP BY"},
	{"SELECT count(DISTINCT s), min(s), max(s) FROM t", "COUNT(DISTINCT"},
	{"SELECT DISTINCT s FROM t", "GROUP BY"},
	{"SELECT avg(big), avg(price), avg(f), sum(DISTINCT n) FROM t WHERE big < 50", "SUM(DISTINCT"},
	{"SELECT s, count(*) FROM t GROUP BY s HAVING sum(id) > 3400 ORDER BY s DESC LIMIT 3", "> 3400"},
	{"SELECT n FROM t ORDER BY n LIMIT 1", "LIMIT 1"},
	{"SELECT n FROM t ORDER BY n DESC LIMIT 1", "DESC LIMIT 1"},
	{"SELECT n FROM t ORDER BY n DESC NULLS FIRST LIMIT 1", "DESC LIMIT 1"},
	{"SELECT s FROM t ORDER BY s LIMIT 100 OFFSET 30", "LIMIT 100 OFFSET 30"},
	{"SELECT id FROM t WHERE ts::DATE = DATE '2024-01-01' OR d < ts", "WHERE"},
	{"SELECT extract(hour FROM tz), date_trunc('day', tz), count(*) FROM t GROUP BY ALL", "GROUP BY"},
}

func TestMySQLPushdown(t *testing.T) {
	// Each of these defaults would change some answer.
	db := services.PrivateMariaDB(t)
	native := conformance.NewNative(t)
	native.Exec(t, mysqlTraps)
	mysqlCopy(t, native, db, "t", "VARCHAR(20)")
	db.Exec(`CREATE INDEX i ON t (s); SET GLOBAL time_zone = '+09:00', GLOBAL sql_select_limit = 3, GLOBAL max_sort_length = 64,
		GLOBAL sql_mode = 'ORACLE,NO_BACKSLASH_ESCAPES,EMPTY_STRING_IS_NULL,PAD_CHAR_TO_FULL_LENGTH,ONLY_FULL_GROUP_BY',
		GLOBAL init_connect = 'SET NAMES latin1', GLOBAL in_predicate_conversion_threshold = 2`)
	g := conformance.Serve(t, native, mysqlOpen(t, db.URL, jdbc.Options{}))

	pushed := mysqlPushed
	for _, field := range strings.Fields("year quarter month week day hour minute second") {
		pushed = append(pushed, [2]string{fmt.Sprintf(
			"SELECT date_trunc('%s', d), date_trunc('%[1]s', ts), extract(%[1]s FROM d), extract(%[1]s FROM ts), count(*) FROM t GROUP BY ALL", field), "GROUP BY"})
	}
	pushed = append(pushed, [2]string{"SELECT dayofweek(d), isodow(d), dayofyear(d), count(*) FROM t GROUP BY ALL", "GROUP BY"})
	for _, c := range pushed {
		g.CheckAll(t, c[0])
		mark := db.Mark()
		g.Rows(t, c[0], nil)
		if log := db.LogSince(mark); !strings.Contains(log, c[1]) {
			t.Errorf("%s\nthe log lacks %q:\n%s\n%v", c[0], c[1], log, g.Explain(t, c[0]))
		}
	}
	g.CheckAll(t,
		"SELECT id FROM t WHERE n / 0 > 1", "SELECT id FROM t WHERE f::INTEGER = 2", "SELECT id FROM t WHERE upper(s) = 'Á'",
		"SELECT id FROM t WHERE (n = 1 AND md5(s) = 'x') OR n = 2", "SELECT id FROM t WHERE NOT (n = 1 AND md5(s) = 'x')",
		"SELECT id FROM t WHERE d < 'infinity' AND f < 'nan'", "SELECT id FROM t WHERE n < 100 AND n > -100 AND n * n > id",
		"SELECT max((price + 0.74)::DECIMAL(3,2)) FROM t")
	g.Check(t, conformance.Case{SQL: "SELECT sum(big) FROM t", Settings: conformance.Settings{"hugeint": "decimal"}})
	g.Check(t, conformance.Case{
		SQL:      "SELECT tz::DATE, count(*) FROM t WHERE tz >= DATE '2026-05-23' GROUP BY 1",
		Settings: conformance.Settings{"timezone": "Asia/Tokyo"},
	})
	for _, overflow := range []string{"n + id", "n - id", "big * big", "big::DECIMAL(20,0) * 99999999999999999999::DECIMAL(20,0)", "(price + 1)::DECIMAL(3,2)"} {
		g.Check(t, conformance.Case{SQL: "SELECT max(" + overflow + ") FROM t", Fails: true})
	}
	mark := db.Mark()
	if rows := g.Rows(t, "SELECT id FROM t USING SAMPLE 50% (system)", nil); len(rows) < 110 || len(rows) > 230 ||
		!strings.Contains(db.LogSince(mark), "RAND(") {
		t.Errorf("a sample of half has %d rows:\n%s", len(rows), db.LogSince(mark))
	}
}

func TestMySQLLongTextDiffersAtItsEnd(t *testing.T) {
	for text, length := range map[string]int{"TEXT": 65534, "MEDIUMTEXT": 70000, "VARCHAR(2001)": 2000} {
		db, native := services.MariaDB(t), conformance.NewNative(t)
		native.Exec(t, fmt.Sprintf("CREATE TABLE t AS SELECT i::INTEGER AS id, repeat('x', %d) || (i * 7 %% 5) AS s FROM range(10) r(i)", length))
		mysqlCopy(t, native, db, "t", text)
		conformance.Serve(t, native, mysqlOpen(t, db.URL, jdbc.Options{})).CheckAll(t,
			"SELECT id FROM t ORDER BY s DESC, id LIMIT 3", "SELECT id FROM t ORDER BY coalesce(s, ''), id LIMIT 3",
			"SELECT s, count(DISTINCT id) FROM t GROUP BY s", "SELECT count(DISTINCT s), min(s), max(s) FROM t",
			"SELECT id, max(s) AS m FROM t GROUP BY id ORDER BY m, id LIMIT 3")
	}
}

func TestMySQLUsesIndexesAndStatistics(t *testing.T) {
	db := services.MariaDB(t)
	db.Exec(`CREATE TABLE t (s VARCHAR(20), old VARCHAR(20) CHARSET latin1, u UUID, d DATE, other INT, KEY (s), KEY (old), KEY (u), KEY (d));
		INSERT INTO t SELECT concat('k', seq), concat('é', seq), uuid(), '2000-01-01' + INTERVAL seq DAY, seq FROM seq_1_to_5000; ANALYZE TABLE t`)
	g := mysqlServe(t, db.URL, jdbc.Options{}, "")
	for filter, index := range map[string]string{
		"s = 'k7'": "s", "s IN ('k7', 'k900')": "s", "old = 'é7'": "old", "d < '2000-01-09'": "d",
		"u = '123e4567-e89b-42d3-a456-426614174000'": "u",
	} {
		var plan string
		remote := g.Explain(t, "FROM t WHERE "+filter).Get("remote SQL")
		harness.Must(t, db.DB.QueryRow("EXPLAIN FORMAT=JSON "+remote).Scan(&plan))
		if !strings.Contains(plan, `"key": "`+index+`"`) || strings.Contains(plan, `"access_type": "index"`) {
			t.Errorf("%s does not seek in its index:\n%s", remote, plan)
		}
	}
	if rows := g.Rows(t, "FROM t WHERE old = '😀'", nil); len(rows) > 0 {
		t.Errorf("latin1 holds %v", rows)
	}
	var rows int
	if _, err := fmt.Sscan(g.Explain(t, "FROM t").Get("estimate"), &rows); err != nil || rows < 2500 || rows > 10000 {
		t.Errorf("5000 rows are estimated at %d: %v", rows, err)
	}
}

func TestMySQLNamesAndValuesStayText(t *testing.T) {
	db, native := services.MariaDB(t), conformance.NewNative(t)
	const odd = "a`b'c\"d\\ ?; -- /*! é%s"
	name := conformance.Quote(odd)
	values := []string{`'\'' OR 1=1 -- '`, `'''); DROP TABLE t; --'`, `'\'`, `'?'`, `'*/'`, "'a' || chr(0) || chr(10)", `'"'`}
	native.Exec(t, fmt.Sprintf("CREATE TABLE %s AS FROM (VALUES (%s)) v(%[1]s)", name, strings.Join(values, "), (")))
	mysqlCopy(t, native, db, odd, "VARCHAR(40)")
	g := conformance.Serve(t, native, mysqlOpen(t, db.URL, jdbc.Options{}))
	for _, value := range values {
		g.CheckAll(t, fmt.Sprintf("SELECT %s, count(*) FROM %[1]s WHERE %[1]s = %s GROUP BY 1 ORDER BY 1 LIMIT 5", name, value))
	}
	g.CheckRefused(t, `FROM "😀' OR ''='"`, "😀")
}

func TestMySQLSchemas(t *testing.T) {
	db, other := services.MariaDB(t), services.MariaDB(t)
	db.Exec("CREATE TABLE Mixed (x INT); INSERT INTO Mixed VALUES (1); CREATE VIEW v AS SELECT x + 1 AS y FROM Mixed")
	db.Exec("CREATE TABLE gone (x INT); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone")
	db.Exec("CREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM Mixed; RETURN 1; END; CREATE VIEW writing AS SELECT wipe() AS n")
	other.Exec("CREATE TABLE t (z INT); INSERT INTO t VALUES (3)")
	g := mysqlServe(t, db.URL, jdbc.Options{}, "")
	mysqlExpect(t, g, "FROM mixed, v, "+other.Name+".t", "[[1 2 3]]")
	mysqlExpect(t, g, "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('mysql', '"+other.Name+"')", "[[t]]")
	g.CheckRefused(t, "FROM mysql.global_priv", "global_priv")
	g.CheckRefused(t, "FROM broken", "view")
	g.CheckRefused(t, "FROM writing", "")
	mysqlExpect(t, g, "FROM Mixed", "[[1]]")
}

func mysqlExpect(t *testing.T, g *conformance.Gateway, query, want string) {
	t.Helper()
	if got := fmt.Sprint(g.Rows(t, query, nil)); got != want {
		t.Errorf("%s gave %s, want %s", query, got, want)
	}
}
