package databases_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"flightgate/internal/inference"
	"flightgate/jdbc"
)

// unsized declares a decimal that each database leaves wider than DuckDB's.
var unsized = map[string]string{"postgres": "numeric", "mysql": "decimal(65,30)", "sqlite": "numeric"}

// fillPastSample makes a table t whose column v has one value in 3,000 rows, and then another in row 3001.
func (w *writable) fillPastSample(declared, usual, last string) {
	w.direct("DROP TABLE IF EXISTS t; CREATE TABLE t (id integer PRIMARY KEY, v " + declared + ");" +
		"INSERT INTO t WITH RECURSIVE r (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < 59) " +
		"SELECT a.i * 50 + b.i + 1, " + usual + " FROM r a, r b WHERE b.i < 50; INSERT INTO t VALUES (3001, " + last + ")")
}

func (w *writable) withTypes(types string) *writable {
	return w.through(w.url, jdbc.Options{Tables: map[string]jdbc.TableOptions{"t": {Types: types}}})
}

func TestUnsizedDecimalsComputeExactly(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		w.direct(strings.ReplaceAll(`CREATE TABLE t (id @, price @, share @);
			INSERT INTO t VALUES (9007199254740993, 0.10, 0.3333333333333333), (9007199254740992, 0.2, 5), (1, 19.99, NULL)`, "@", unsized[w.kind]))
		w.reads("SELECT count(*) FROM t WHERE id = 9007199254740993", "1")
		w.reads("SELECT sum(price)::VARCHAR, sum(price * price)::VARCHAR, sum(price * 3)::VARCHAR, sum(share)::VARCHAR FROM t", "20.29,399.6501,60.87,5.3333333333333333")
		w.reads("SELECT id::VARCHAR FROM t WHERE price > 0.195 AND price * price < 1", "9007199254740992")
	})
}

func TestValuePastTheSampleFailsOnce(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		type widening struct{ declared, usual, last, query, want string }
		cases := []widening{
			{unsized[w.kind], "1.5", "0.125", "SELECT v::VARCHAR FROM t WHERE id = 3001", "0.125"},
			{unsized[w.kind], "1.5", "0.125", "SELECT sum(v)::VARCHAR FROM t", "4500.125"},
			{unsized[w.kind], "1.5", "0.125", "SELECT count(*) FROM t WHERE v::DECIMAL(9,2) = 0.13", "1"},
			{unsized[w.kind], "1.5", "0.125", "SELECT count(*) FROM t a, t b WHERE a.id = b.id AND md5(b.v::VARCHAR) = md5('0.125')", "1"},
		}
		cases = append(cases, map[string][]widening{
			"postgres": {{"int[]", "NULL::int[]", "'{{1},{2}}'", "SELECT v::VARCHAR FROM t WHERE id = 3001", "[[1], [2]]"}},
			"mysql":    {{"tinyint(1)", "1", "5", "SELECT count(*) FROM t WHERE v = 1", "3000"}},
			"sqlite":   {{"", "9", "100.5", "SELECT max(v)::VARCHAR FROM t", "100.5"}, {"", "9", "'a'", "SELECT v FROM t WHERE id = 3001", "a"}},
		}[w.kind]...)
		for _, c := range cases {
			w.fillPastSample(c.declared, c.usual, c.last)
			state := t.TempDir()
			first := w.through(w.url, jdbc.Options{MaxConnections: 1, Findings: inference.NewFindings(state)})
			pgExpect(t, first.Gateway, "SELECT max(id) FROM t", "[[3001]]")
			replica := w.through(w.url, jdbc.Options{Findings: inference.NewFindings(state)})
			pgExpect(t, replica.Gateway, "SELECT max(id) FROM t", "[[3001]]") // so that it holds a description
			first.fails(c.query, `column "v"`, "run the query again")
			replica.reads(c.query, c.want)
			first.reads(c.query, c.want)
			w.through(w.url, jdbc.Options{Findings: inference.NewFindings(state)}).reads(c.query, c.want)
		}
	})
}

func TestValueThatNoTypeHoldsNamesItsColumn(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		for _, c := range map[string][]struct{ declared, usual, odd, types, want string }{
			"postgres": {
				{"numeric(9,2)", "1", "'NaN'", "DOUBLE", "nan"},
				{"numeric", "1", "'-Infinity'", "VARCHAR", "-Infinity"},
				{"numeric", "0.5", "1e38", "DOUBLE", "1e+38"},
				{"int[]", "'{1}'", "'{{1},{2}}'", "VARCHAR", "{{1},{2}}"},
				{"int[]", "'{1}'", "'[5:6]={7,8}'", "VARCHAR", "[5:6]={7,8}"},
				{"timestamp", "'2020-01-01'", "'294276-01-01'", "VARCHAR", "294276-01-01 00:00:00"},
			},
			"mysql": {
				{"date", "'2020-01-01'", "'1990-05-00'", "VARCHAR", "1990-05-00"},
				{"datetime", "'2020-01-01'", "'0000-00-00 10:00:00'", "VARCHAR", "0000-00-00 10:00:00"},
				{"date", "'2020-01-01'", "'2018-02-30'", "VARCHAR", "2018-02-30"},
				{"decimal(65,0)", "1", "1" + strings.Repeat("0", 40), "DOUBLE", "1e+40"},
			},
			"sqlite": {
				{"decimal(10,2)", "1", "2.999", "DECIMAL(10,3)", "2.999"},
				{"date", "'2020-01-01'", "'2024-01-02 10:30:00'", "TIMESTAMP", "2024-01-02 10:30:00"},
				{"datetime", "'2020-01-01'", "'2024-01-02 10:30:00.123456789'", "TIMESTAMP_NS", "2024-01-02 10:30:00.123456789"},
				{"integer", "1", "'abc'", "VARCHAR", "abc"},
				{"boolean", "1", "2", "BIGINT", "2"},
			},
		}[w.kind] {
			w.direct(map[string]string{"mysql": "SET sql_mode = 'ALLOW_INVALID_DATES';"}[w.kind] +
				"DROP TABLE IF EXISTS t; CREATE TABLE t (id int, v " + c.declared + "); INSERT INTO t VALUES (1, " + c.usual + "), (2, " + c.odd + ")")
			fresh := w.withTypes("")
			for _, query := range []string{"SELECT v FROM t", "SELECT v, count(*) FROM t GROUP BY v"} {
				fresh.fails(query, `column "v"`, "option types")
			}
			if w.kind == "mysql" && c.types == "VARCHAR" {
				fresh.fails("SELECT count(*) FROM t WHERE dayofweek(v) IS NULL", `column "v"`, "option types")
			}
			pgExpect(w.t, fresh.Gateway, "SELECT max(id) FROM t", "[[2]]")
			w.withTypes("V "+c.types).reads("SELECT v::VARCHAR FROM t WHERE id = 2", c.want)
		}
	})
}

func TestOptionTypes(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id " + unsized[w.kind] + ", n int, price decimal(9,2), day text); INSERT INTO t VALUES (9, 9, 0.1, '2024-01-02'), (100, 100, 2, NULL)")
		typed := w.withTypes("id BIGINT, n VARCHAR, price DOUBLE, day DATE")
		typed.reads("SELECT typeof(COLUMNS(*)) FROM t LIMIT 1", "BIGINT,VARCHAR,DOUBLE,DATE")
		typed.reads("SELECT max(id), max(n), sum(price)::VARCHAR, (max(day) + 1)::VARCHAR FROM t", "100,9,2.1,2024-01-03")
		typed.reads("SELECT n FROM t WHERE id > 9 AND n < '2'", "100")
		if sql := typed.Explain(w.t, "FROM t WHERE id = 9").Get("remote SQL"); !strings.Contains(sql, "WHERE") {
			w.t.Errorf("a lookup reads the whole table: %s", sql)
		}
		typed.write("INSERT INTO t VALUES (7, '7', 0.25, '2020-02-02')", 1)
		w.holds("SELECT n, price, day FROM t WHERE id = 7", "7,0.25,2020-02-02")
		for _, types := range []string{"price INTEGER", "price DECIMAL(9,1)", "price DATE"} {
			w.withTypes(types).fails("SELECT price FROM t", `column "price"`, "option types")
		}
		w.withTypes("cost DOUBLE").fails("SELECT n FROM t", `"cost"`, `"price"`)
		w.withTypes("n INTEGER[]").fails("SELECT n FROM t", `"n"`, "cannot be read as INTEGER[]")
	})
}

func TestWriteStoresMoreThanAColumnIsReadAs(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		for _, c := range append(map[string][]struct{ declared, usual, given, stored string }{
			"postgres": {{"numeric[]", "'{1}'", "[[0.125]]", "'{{0.125}}'"}, {"money", "1", "10.25", "'10.25'"}},
			"mysql":    {{"tinyint(1)", "1", "5", "5"}},
			"sqlite":   {{"", "1", "2.5", "2.5"}, {"", "1", "'007'", "'007'"}, {"", "'a'", "7", "7"}},
		}[w.kind], []struct{ declared, usual, given, stored string }{
			{unsized[w.kind], "1", "0.125", "0.125"}, {unsized[w.kind], "1", "'0.125'", "0.125"}, {unsized[w.kind], "1", "0.125::DOUBLE", "0.125"},
		}...) {
			w.direct("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, v " + c.declared + "); INSERT INTO t VALUES (1, " + c.usual + ")")
			w.write("INSERT INTO t VALUES (2, "+c.given+")", 1)
			w.holds("SELECT id FROM t WHERE v = "+c.stored, "2")
		}
	})
}

func TestPostgresOwnTypesSurviveARewrite(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(postgresTypes + `; CREATE TABLE t (a int, "A" level, l item, ps pair[], m money, e citext, q numeric);
		INSERT INTO t VALUES (1, 'high', '(10.25,"(""a \\\\"""" b"",1)","{x,NULL}")', '{"(,)",NULL}', 9.5, 'Ann', 1::numeric / 3), (2, 'low', NULL, NULL, NULL, NULL, NULL)`)
	const all = "SELECT t::text FROM t ORDER BY a"
	before := w.stored(all)
	w.write("INSERT OVERWRITE t FROM t", 2)
	w.holds(all, before)
	w.reads("SELECT a, A_1, l.inner_pair.n, l.price::VARCHAR FROM t WHERE A_1 >= 'low' ORDER BY A_1", "2,low,NULL,NULL;1,high,1,10.25")
	w.write("INSERT INTO t (a, A_1, l) VALUES (3, 'medium', {price: 0.00125, inner_pair: NULL, tags: []})", 1)
	w.holds(`SELECT "A", l FROM t WHERE a = 3`, "medium,(0.00125,,{})")
	w.direct("CREATE TABLE hosts AS SELECT '{10.0.0.1,10.0.0.1/8}'::inet[] AS h")
	w.reads("SELECT h[1], h[2] FROM hosts", "10.0.0.1,10.0.0.1/8")
	w.write("CREATE OR REPLACE TABLE t AS SELECT A_1, e, q FROM t", 3)
	w.holds(`SELECT pg_typeof("A")::text, pg_typeof(e)::text, pg_typeof(q)::text FROM t LIMIT 1`, "level,citext,numeric")
}

func TestPostgresEnumsAndDecimalsUseTheirIndexes(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(postgresTypes + `; CREATE TABLE t AS SELECT i::numeric AS id, CASE i WHEN 1 THEN 'high' ELSE 'low' END::level AS l, ('U' || i)::citext AS e
		FROM generate_series(1, 20000) i; CREATE INDEX ON t (id); CREATE INDEX ON t (l); CREATE INDEX ON t (e); ANALYZE t`)
	for _, filter := range []string{"id = 1", "id < 2", "l = 'high'", "l >= 'medium'", "l IN ('medium', 'high')", "e = 'u1'"} {
		query := "SELECT id::VARCHAR FROM t WHERE " + filter
		if got, err := w.read(query, nil); got != "1" {
			t.Errorf("%s: got %s and %v", query, got, err)
		}
		sql := w.Explain(t, query).Get("remote SQL")
		if plan := w.stored("EXPLAIN " + sql); !strings.Contains(plan, "Index") {
			t.Errorf("%s\nuses no index: %s", sql, plan)
		}
	}
}

func TestViewsAreTypedByTheirValues(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct("CREATE TABLE t (k int, x int); INSERT INTO t VALUES (1, 9), (2, 100); CREATE VIEW v AS SELECT k, sum(x * 1.0) AS total, sum(x) AS n FROM t GROUP BY k")
		w.reads("SELECT max(n), max(total) = 100 FROM v", "100,true")
		if w.kind == "postgres" {
			w.direct("CREATE VIEW grid AS SELECT '{{1,2},{3,4}}'::int[][] AS g; CREATE TABLE copied AS SELECT * FROM grid")
			w.reads("SELECT a.g[2][1], b.g[1][2] FROM grid a, copied b", "3,2")
		}
	}, "postgres", "sqlite")
}

func TestSampleOfACostlyViewIsBounded(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct("CREATE VIEW slow AS SELECT 1.5 AS v FROM pg_sleep(60)")
	began := time.Now()
	for range 3 {
		w.write("CREATE OR REPLACE TABLE other (id int)", 0) // which makes the source describe its tables again
		w.Rows(t, "DESCRIBE slow", nil)
	}
	if took := time.Since(began); took > 20*time.Second {
		t.Errorf("describing took %v", took)
	}
	w.holds("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()", "0")
}

func TestSQLiteEmptyTextIsNull(t *testing.T) {
	w := newWritable(t, "sqlite")
	for i, declared := range []string{"INTEGER", "REAL", "DECIMAL(9,2)", "NUMERIC", "BOOLEAN", "DATE", "DATETIME"} {
		table, value := fmt.Sprint("t", i), "1"
		if strings.HasPrefix(declared, "DATE") {
			value = "'2024-01-02'"
		}
		w.direct(fmt.Sprintf("CREATE TABLE %s (id int, v %s NOT NULL UNIQUE); INSERT INTO %[1]s VALUES (1, %[3]s), (2, '')", table, declared, value))
		w.reads("SELECT count(v), min(v) = max(v) FROM "+table, "1,true")
		w.reads("SELECT id FROM "+table+" WHERE v IS NULL", "2")
		w.reads("SELECT id FROM "+table+" WHERE v >= "+value, "1")
		w.reads("SELECT id FROM "+table+" ORDER BY v DESC LIMIT 1", "1")
		w.refuses("INSERT OVERWRITE "+table+" FROM "+table, codes.FailedPrecondition, `"v"`)
	}
	// While an index shows none, it serves a sort.
	const top = "SELECT v FROM t ORDER BY v DESC LIMIT 1"
	w.direct("CREATE TABLE t (v INTEGER UNIQUE); INSERT INTO t VALUES (1), (2)")
	if plan := w.stored("EXPLAIN QUERY PLAN " + w.Explain(t, top).Get("remote SQL")); strings.Contains(plan, "B-TREE") {
		t.Errorf("SQLite sorts the table: %s", plan)
	}
	w.direct("INSERT INTO t VALUES ('')")
	if got, err := w.read(top, nil); got != "2" && !strings.Contains(fmt.Sprint(err), "run the query again") {
		t.Errorf("got %s and %v", got, err)
	}
	w.reads(top, "2")
}

// Each of the table's ranges meets the value, in one snapshot or in a join's.
func TestSplitScanWidensItsTableOnce(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TABLE t AS SELECT i AS id, CASE WHEN i > 5000 AND i % 1000 = 0 THEN round(1::numeric / 3, i / 10000 + 2) ELSE 1 END AS v,
		repeat('x', 200) AS pad FROM generate_series(1, 60000) i; CREATE TABLE other AS SELECT id FROM t; ANALYZE`)
	for _, query := range []string{
		"SELECT count(md5(v::VARCHAR || pad)) FROM t",
		"SELECT count(md5(v::VARCHAR)) FROM (SELECT DISTINCT id, v FROM t) JOIN other USING (id)",
	} {
		fresh := w.through(w.server.URL, jdbc.Options{MaxConnections: 2})
		fresh.fails(query, `column "v"`, "run the query again")
		pgExpect(t, fresh.Gateway, query, "[[60000]]")
	}
}

func TestPostgresMoneyReadsAsAnyNumber(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct("CREATE TABLE t (v money, list money[]); INSERT INTO t VALUES (-1234.5, '{9}'), (9, NULL)")
	w.withTypes("v DECIMAL(9,1), list INTEGER[]").reads("SELECT sum(v)::VARCHAR, max(list[1]) FROM t", "-1225.5,9")
	w.withTypes("v INTEGER").fails("SELECT v FROM t", `column "v"`, "option types")
	typed := w.withTypes("v DOUBLE")
	typed.reads("SELECT v::VARCHAR FROM t WHERE v < 0", "-1234.5")
	typed.write("INSERT INTO t (v) VALUES (0.25)", 1)
	w.holds("SELECT sum(v)::numeric FROM t", "-1225.25")
}
