package databases_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"flightgate/internal/auth"
	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// shop has 20,000 sales, of 100 buyers in 4 lands.
func (w *writable) shop() {
	analyze := map[string]string{"mysql": "ANALYZE TABLE sale, buyer, d"}[w.kind]
	if analyze == "" {
		analyze = "ANALYZE"
	}
	w.direct(`CREATE TABLE d (n bigint); INSERT INTO d VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
		CREATE TABLE buyer (id bigint PRIMARY KEY, land bigint, name varchar(20)); CREATE TABLE sale (id bigint PRIMARY KEY, buyer bigint, kind bigint, qty bigint);
		INSERT INTO buyer SELECT a.n * 10 + b.n, b.n % 4, 'x' FROM d a, d b;
		INSERT INTO sale SELECT a.id * 200 + b.id * 2 + c.n, b.id, c.n, a.land FROM buyer a, buyer b, d c WHERE c.n < 2;
		CREATE INDEX by_buyer ON sale (buyer); CREATE INDEX by_kind ON sale (kind); ` + analyze)
}

// ran returns the statements, but for EXPLAIN, that the server logs while work is done, and that hold all the texts.
func (w *writable) ran(work func(), texts ...string) (statements []string) {
	mark := w.server.Mark()
	work()
	for line := range strings.Lines(w.server.LogSince(mark)) {
		if !strings.Contains(line, "EXPLAIN") && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) {
			statements = append(statements, line)
		}
	}
	return statements
}

const report = "SELECT land, count(*), sum(qty) FROM sale JOIN buyer ON buyer = buyer.id WHERE buyer.id < 6 GROUP BY land ORDER BY land"

func TestJoinsArePushedByCost(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		w.shop()
		for mode, isPushed := range map[string]bool{"on": true, "always": true, "scans": false} {
			read := func() {
				if got, err := w.read(report, conformance.Settings{"pushdown": mode}); err != nil || got != w.stored(report) {
					t.Errorf("with pushdown %s: got %s and %v, want the database's own rows", mode, got, err)
				}
			}
			if plan := w.ExplainIn(t, report, mode); plan.IsOneTree() != isPushed {
				t.Errorf("with pushdown %s, the plan is:\n%v", mode, plan)
			} else if w.server == nil {
				read()
			} else if joins := w.ran(read, "sale", "buyer", "GROUP BY 1", " AS t_"); len(joins) > 0 != isPushed {
				t.Errorf("with pushdown %s, the database ran %q", mode, joins)
			}
		}
		for query, why := range map[string]string{
			"SELECT a.id, b.id FROM sale a JOIN sale b USING (buyer)":               "multiplies rows",
			"SELECT max(a.id - b.qty) FROM sale a JOIN sale b USING (kind)":         "multiplies rows",
			"SELECT count(*) FROM sale JOIN buyer ON md5(name) = md5(qty::VARCHAR)": "md5(",
		} {
			harness.WantText(t, w.Explain(t, query).String(), why)
		}
	})
}

func TestTicketOfATreeIsCheckedAgainstEachTable(t *testing.T) {
	w := newWritable(t, "sqlite")
	w.shop()
	client := w.Client().WithHeader("flightgate-pushdown", "always")
	info, err := client.Execute(client.Ctx, report)
	harness.Must(t, err)
	w.direct("ALTER TABLE sale DROP COLUMN qty; ALTER TABLE sale ADD COLUMN qty text")
	for range 2 { // the first by the description that is kept, and the second by a new one
		_, err = client.Visit(info, nil)
		harness.WantText(t, fmt.Sprint(err), "run the query again")
	}
}

func TestTableUnderAPolicyStaysOutOfTrees(t *testing.T) {
	w := newWritable(t, "sqlite")
	w.shop()
	on := func(table string) []string { return []string{conformance.CatalogName, "main", table} }
	source := sqliteOpen(t, w.path, jdbc.Options{})
	g := conformance.Serve(t, w.native, source, func(o *harness.Options) {
		o.Policy = &auth.Policy{Members: map[string]auth.Member{"": {Roles: []string{"r"}}}, Roles: map[string][]auth.Grant{"r": {
			{Privilege: auth.Read, On: on("sale")},
			{Privilege: auth.Read, On: on("buyer"), Where: "land = 1", Mask: map[string]string{"name": "'hidden'"}},
		}}}
	})
	query := "SELECT name, count(*) FROM sale JOIN buyer ON buyer = buyer.id GROUP BY name"
	if got := fmt.Sprint(g.Rows(t, query, conformance.Settings{"pushdown": "always"})); got != "[[hidden 6000]]" {
		t.Errorf("got %s", got)
	}
	harness.WantText(t, g.ExplainIn(t, query, "always").String(), "policy")
}

func TestWritesWithinOneDatabaseRunThere(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		tables := `CREATE TABLE kept (id bigint PRIMARY KEY, n bigint, s varchar(9)); CREATE TABLE news (id bigint, n bigint, s varchar(9));
			INSERT INTO kept VALUES (1, 1, 'a'), (2, 2, 'A'), (3, NULL, NULL), (4, 4, 'd'); INSERT INTO news VALUES (1, 10, 'a'), (3, 30, 'x'), (5, 50, 'y'), (6, 50, 'y')`
		w.direct(tables)
		w.native.Exec(t, tables)
		for _, c := range []struct {
			statement string
			rows      int64
		}{
			{"UPDATE kept SET n = kept.n + news.n, s = 'new' FROM news WHERE kept.s = news.s", 1},
			{"UPDATE kept SET n = (SELECT max(n) FROM news WHERE news.s = kept.s) WHERE id = 2", 1},
			{"UPDATE kept SET n = 50 WHERE id NOT IN (SELECT id FROM news)", 2},
			{"INSERT INTO kept SELECT news.id + 10, kept.n, news.s FROM news LEFT JOIN kept USING (id)", 4},
			{"INSERT INTO kept (id, n) SELECT n + 100, count(*) FROM news GROUP BY n", 3},
			{"DELETE FROM kept USING news WHERE kept.s = news.s AND news.n = 50", 2},
			{"DELETE FROM kept WHERE id > 100 AND NOT EXISTS (SELECT 1 FROM news WHERE news.id = kept.n)", 1},
			{`MERGE INTO kept USING news ON kept.id = news.id WHEN MATCHED AND kept.n IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET s = news.s
				WHEN NOT MATCHED AND news.id > 5 THEN DO NOTHING WHEN NOT MATCHED THEN INSERT VALUES (news.id, 0, news.s)
				WHEN NOT MATCHED BY SOURCE AND kept.id > 100 THEN UPDATE SET n = -1`, 5},
		} {
			write := func() { w.write(c.statement, c.rows) }
			if w.kind != "postgres" {
				write()
			} else if copies := w.ran(write, "INSERT INTO", "SELECT", `FROM "public"."news"`); len(copies) == 0 {
				t.Errorf("%s: its rows left the database", c.statement)
			}
			w.native.Exec(t, c.statement)
			w.holds("SELECT * FROM kept ORDER BY id", w.native.Strings(t,
				"SELECT string_agg(concat_ws(',', id, coalesce(n::VARCHAR, 'NULL'), coalesce(s, 'NULL')), ';' ORDER BY id) FROM kept")[0])
		}
		before := w.stored("SELECT * FROM kept ORDER BY id")
		w.refuses("MERGE INTO kept USING news ON kept.n = news.n WHEN MATCHED THEN DELETE", codes.InvalidArgument, "twice")
		w.refuses("INSERT INTO kept SELECT news.* FROM news JOIN kept USING (id)", codes.InvalidArgument, "")
		w.holds("SELECT * FROM kept ORDER BY id", before)
	})
}

func TestPostgresExpressionsUseTheirIndexes(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TABLE people AS SELECT i AS id, 'User' || i || '@x.org' AS email, jsonb_build_object('coupon', 'c' || i, 'n', i) AS meta,
			ARRAY[i, i + 1] AS tags, DATE '2000-01-01' + i AS day FROM generate_series(1, 5000) i;
		INSERT INTO people (id, email) VALUES (-1, 'KIM@x.org'), (-2, U&'\212A\0130m@x.org'), (-3, U&'k\0131m@x.org');
		CREATE INDEX by_email ON people (lower(email)); CREATE INDEX by_coupon ON people ((meta ->> 'coupon'));
		CREATE INDEX by_tags ON people USING gin (tags); CREATE INDEX by_day ON people (day); ANALYZE people`)
	for _, c := range [][3]string{
		{"lower(email) = 'kim@x.org'", "by_email", "-2;-1"},
		{"(meta ->> 'coupon') IN ('c7', 'C8')", "by_coupon", "7"},
		{"list_contains(tags, 9)", "by_tags", "8;9"},
		{"day + 3 = DATE '2000-01-09'", "by_day", "5"},
	} {
		query := "SELECT id FROM people WHERE " + c[0] + " ORDER BY id"
		w.reads(query, c[2])
		harness.WantText(t, w.stored("EXPLAIN "+w.Explain(t, query).Get("remote SQL")), c[1])
	}
}

func TestPostgresJoinsTextsOfDifferentTypesAndCollations(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TABLE a (s text); CREATE TABLE b (s varchar(20) COLLATE "C"); INSERT INTO a VALUES ('x'), ('X'), (NULL); INSERT INTO b VALUES ('x'), (NULL)`)
	const query = "SELECT count(*) FROM a JOIN b ON a.s IS NOT DISTINCT FROM b.s"
	if got, err := w.read(query, conformance.Settings{"pushdown": "always"}); got != "2" || !w.ExplainIn(t, query, "always").IsOneTree() {
		t.Errorf("got %s and %v, want 2 from one statement", got, err)
	}
}

func TestExpressionsKeepDuckDBsAnswer(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		rows := `INSERT INTO e VALUES (1, 'KIM', '{"c": "X", "a": {"b": 5}}', '2024-01-31'), (2, 'Kİm', '{"c": "x", "a": {"b": 5.50}}', '2024-02-29'),
			(3, 'kım', '{"c": null, "a": ["X"]}', NULL), (4, 'ÉTÉ ſ', '{"c": true, "a": {"b": "5"}}', '1969-12-31'), (5, NULL, '"X"', '2024-03-01'), (6, 'kim ', NULL, NULL)`
		json := map[string]string{"postgres": "jsonb", "mysql": "json", "sqlite": "text"}[w.kind]
		w.direct("CREATE TABLE e (id bigint, s varchar(9), j " + json + ", day date); " + rows)
		w.native.Exec(t, "CREATE TABLE e (id bigint, s varchar, j json, day date); "+rows)
		for _, filter := range []string{
			"lower(s) = 'kim'", "upper(s) IN ('KIM', 'ÉTÉ S')", "lower(s) <> 'été ſ'", "lower(s) = 'KIM'", "s ILIKE 'ki_'", "s ILIKE '%té%'",
			"starts_with(upper(s), 'KI')", "(j ->> 'c') = 'X'", "(j ->> 'c') = 'true'", "(j ->> '$.a.b') = '5'", "(j -> 'a' ->> 'b') IN ('5', 'y')",
			"day + 29 = DATE '2024-02-29'", "day - INTERVAL 1 DAY >= TIMESTAMP '2024-02-28 00:00:01'", "day - DATE '2024-01-01' > 30",
		} {
			query := "SELECT id FROM e WHERE " + filter
			if w.CheckAll(t, query); w.Explain(t, query).Get("pushed filters") == "" {
				t.Errorf("%s is not pushed", filter)
			}
		}
		w.CheckAll(t, "SELECT id FROM e WHERE (j ->> '$.a.b') = '5.5'", "SELECT id FROM e WHERE (j ->> 'c') <> 'X'", "SELECT id FROM e WHERE s NOT ILIKE 'k%'",
			"SELECT id FROM e WHERE day + INTERVAL 1 MONTH = DATE '2024-02-29'", "SELECT id FROM e WHERE (j ->> 'c') IS NULL")
	})
}

func TestLargePushedJoinIsSplitOnOneSnapshot(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TABLE sale AS SELECT i::int8 AS id, i % 10 AS buyer, repeat('x', 40) AS pad FROM generate_series(1, 130000) i;
		CREATE TABLE buyer AS SELECT i AS id, 1::int8 AS n FROM generate_series(0, 8) i; ANALYZE`)
	client := w.through(w.server.URL, jdbc.Options{}).Gateway
	info, err := client.Client().Execute(metadata.AppendToOutgoingContext(t.Context(), "flightgate-pushdown", "always", "flightgate-endpoints", "auto"),
		"SELECT n FROM sale JOIN buyer ON buyer = buyer.id")
	harness.Must(t, err)
	w.direct("UPDATE buyer SET n = 2; DELETE FROM sale WHERE id < 1000")
	if joins := w.ran(func() { pgExpectSum(t, client, info.Endpoint, 117000) }, "ctid", `"buyer") AS`); len(info.Endpoint) < 2 || len(joins) < 2 {
		t.Errorf("%d endpoints, and the database ran %q", len(info.Endpoint), joins)
	}
}

func TestTablesOfOneDatabaseAreJoinedThereAroundAnother(t *testing.T) {
	w := newWritable(t, "sqlite")
	w.shop()
	query := "SELECT count(*), sum(qty) FROM sale JOIN range(1, 5) r(i) ON qty = i JOIN buyer ON buyer = buyer.id AND land < i WHERE buyer.id < 6"
	w.reads(query, w.stored("SELECT count(*), sum(qty) FROM sale JOIN buyer ON buyer = buyer.id WHERE land < qty AND buyer.id < 6"))
	harness.WantText(t, w.Explain(t, query).String(), "scan lake.main.sale+buyer")
}

// The mean of equal decimals is that decimal only if it is rounded once, and DuckDB's is not always.
func TestAverageOfDecimalsIsRoundedAsInDuckDB(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		table := `CREATE TABLE e (id bigint, k bigint, p decimal(9, 2));
			INSERT INTO e VALUES (1, 1, 0.10), (2, 1, 0.10), (3, 1, 0.10), (4, 2, 0.70), (5, 2, 0.70), (6, 2, 0.70), (7, 3, -1.10), (8, 3, 0.10), (9, 3, 0.70)`
		w.direct(table)
		w.native.Exec(t, table)
		w.CheckAll(t,
			"SELECT id FROM e WHERE p = (SELECT avg(p) FROM e other WHERE other.k = e.k)",
			"SELECT id FROM e WHERE p = (SELECT avg(p) FROM e WHERE k = 1)",
			"SELECT id FROM e QUALIFY p = avg(p) OVER (PARTITION BY k)",
			"SELECT k FROM e GROUP BY k HAVING avg(p) = min(p)",
			"SELECT k, sum(p) FROM e GROUP BY k HAVING avg(p) = min(p)",
			"SELECT k, count(a.p) FROM e a JOIN e b USING (id, k) GROUP BY k HAVING avg(a.p) = min(a.p)",
			"SELECT count(*) FROM e WHERE k = 1 HAVING avg(p) FILTER (id > 0) = min(p)",
			"SELECT count(*) FROM e HAVING avg(DISTINCT p) = -0.1")
	})
}

func TestPostgresIsSentNothingOfTheWrongType(t *testing.T) {
	w := newWritable(t, "postgres")
	table := "CREATE TABLE e (id bigint); INSERT INTO e VALUES (1), (2)"
	w.direct(table)
	w.native.Exec(t, table)
	w.CheckAll(t, "SELECT id, lag('x') OVER (ORDER BY id) FROM e", "SELECT id FROM e WHERE (id::JSON ->> 'a') = 'x'")
}

func TestPostgresDoesNotRoundAColumnThatWasRetyped(t *testing.T) {
	w := newWritable(t, "postgres")
	client := w.Client().WithHeader("flightgate-pushdown", "always")
	for i, query := range []string{"SELECT v FROM @ UNION SELECT v FROM @", "SELECT max(v) FROM @"} {
		named := strings.NewReplacer("@", fmt.Sprint("e", i)).Replace
		w.direct(named("CREATE TABLE @ AS SELECT 1 AS v"))
		info, err := client.Execute(client.Ctx, named(query))
		harness.Must(t, err)
		w.direct(named("ALTER TABLE @ ALTER v TYPE float8 USING 1.4"))
		_, err = client.Visit(info, nil)
		harness.WantText(t, fmt.Sprint(err), "run the query again")
	}
}

func TestMergeRunsNoStatementForAClauseWithoutRows(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TABLE kept AS SELECT 1 AS id, 1 AS n; CREATE TABLE news AS SELECT 1 AS id, 10 AS n; CREATE TABLE log (n int);
		CREATE RULE logged AS ON UPDATE TO kept DO ALSO INSERT INTO log VALUES (new.n)`)
	w.write("MERGE INTO kept USING news USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT", 1)
	w.holds("SELECT kept.n, log.n FROM kept, log", "10,10")
}
