package databases_test

import (
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

const pgSample = `CREATE TABLE t (id int, n int8, s text, c char(10), d numeric(10,2), f float8, dt date, ts timestamp, tz timestamptz);
INSERT INTO t VALUES
	(1, 47, 'a', 'BUILDING', 3.14, 1.7, '2020-01-01', '2020-01-01 10:20:30.9', '2026-05-22 14:00:00+00'),
	(2, 48, 'B', 'building', NULL, 1.7e308, 'infinity', 'infinity', '2026-05-22 16:00:00+00'),
	(3, NULL, 'a\', 'B', -2.5, 1.7e308, '-infinity', '1969-12-31 23:59:59.5', 'infinity'),
	(4, -7, 'a_b', '', 100, -1, '0044-03-15 {BC}', '0001-06-01 {BC}', '2025-11-02 08:30:00+00'),
	(5, 0, 'axb', NULL, 0, 0, '2021-01-03', '2021-01-03', '2025-11-02 09:30:00+00'),
	(6, 9, 'é@1%😀', 'B', NULL, NULL, '2024-12-30', NULL, '2026-03-08 10:30:00+00'),
	(7, 9, NULL, 'B', 1, 2, NULL, '2024-02-29 23:59:59', '0044-03-15 {BC}');
CREATE TABLE huge AS SELECT 9000000000000000000 AS n FROM generate_series(1, 2)`

// pgPushed maps queries to what the server must log for them. Nothing of their
// filters or aggregates may be left to the gateway.
var pgPushed = map[string]string{
	"SELECT id FROM t WHERE s > 'B'":                                   `COLLATE "C") > 'B'`,
	"SELECT min(s), max(s), count(DISTINCT c) FROM t":                  `min(("s" COLLATE "C"))`,
	"SELECT id FROM t WHERE c = 'BUILDING'":                            `"c" = 'BUILDING'`,
	"SELECT id FROM t WHERE c = 'BUILDING  '":                          `"c" = 'BUILDING  '`,
	"SELECT id FROM t WHERE n IN (9, 47, NULL) OR s IS NULL":           `IN (9, 47, NULL`,
	"SELECT id FROM t WHERE n BETWEEN -7 AND 9":                        `>= (-7)`,
	`SELECT id FROM t WHERE s LIKE 'a\%'`:                              `E'a\\`,
	"SELECT id FROM t WHERE starts_with(s, 'a_')":                      `'a_`,
	`SELECT id FROM t WHERE s LIKE '_\' OR s NOT LIKE '%_b'`:           `ESCAPE ''`,
	"SELECT id FROM t WHERE s LIKE '%b' AND contains(s, '_')":          `LIKE E'%\\_%'`,
	"SELECT id FROM t WHERE contains(s, '@1%') OR ends_with(s, c)":     `strpos(`,
	"SELECT id FROM t WHERE length(s) = 5 AND strlen(s || c) = 10":     `octet_length(`,
	"SELECT substr(s, 2, 2), left(c, 1), count(*) FROM t GROUP BY ALL": `substr(`,
	"SELECT DISTINCT replace(s, 'a', 'B'), trim(c, 'B') FROM t":        `btrim(`,
	"SELECT id FROM t WHERE id / 2 = 0.5":                              ` / `,
	"SELECT id, count(*) FROM t WHERE id / n > 1e300 GROUP BY id":      `'Infinity'`,
	"SELECT n % 4, n // 2, -n, abs(n) FROM t GROUP BY ALL":             ` % 4`,
	"SELECT id FROM t WHERE id * 2 + n > 50":                           ` * 2`,
	"SELECT id FROM t WHERE coalesce(n, id) = 3":                       `coalesce(`,
	"SELECT sum(CASE WHEN s = 'a' THEN d ELSE 1 END) FROM t":           `CASE WHEN ("s" = 'a')`,
	"SELECT avg(n) FROM t WHERE id < 3":                                `sum("n")`,
	"SELECT count(d), sum(d), avg(d), min(d), max(d) FROM t":           `sum("d")`,
	"SELECT sum(d * (1 - d)), count(d) FROM t WHERE id <> 2":           `sum(("d" * (1.00 - "d")))`,
	"SELECT id FROM t GROUP BY id HAVING count(d) = 0":                 `measure0 = 0`,
	"SELECT id, sum(d) FROM t GROUP BY id ORDER BY 2 DESC LIMIT 1":     `LIMIT 1`,
	"SELECT id FROM t WHERE d > 3":                                     `"d" > 3.00`,
	"SELECT sum(f) FROM t":                                             `sum("f"`,
	"SELECT n FROM t ORDER BY n DESC LIMIT 2 OFFSET 1":                 `DESC NULLS LAST LIMIT 2 OFFSET 1`,
	"SELECT id FROM t WHERE dt > '2021-01-01' OR dt < '0001-01-01'":    `'2021-01-01'::date`,
	"SELECT id FROM t WHERE tz >= TIMESTAMPTZ '2026-05-23'":            `+00'::timestamptz`,
	"SELECT DISTINCT tz::DATE, ts::DATE FROM t":                        `AT TIME ZONE`,
	"FROM t USING SAMPLE 100% (system)":                                `TABLESAMPLE SYSTEM (100)`,
}

func pgSampleGateway(t *testing.T) (*services.Database, *conformance.Gateway) {
	db := services.Postgres(t)
	db.Exec(strings.ReplaceAll(pgSample, "{BC}", "BC"))
	return db, pgServe(t, db.URL, jdbc.Options{}, strings.ReplaceAll(pgSample, "{BC}", "(BC)"))
}

func pgCheckPushed(t *testing.T, db *services.Database, g *conformance.Gateway, query, zone, logged string) {
	t.Helper()
	mark := db.Mark()
	g.Check(t, conformance.Case{SQL: query, Settings: conformance.Settings{"timezone": zone}})
	if plan := g.Explain(t, query); !strings.Contains(db.LogSince(mark), logged) || plan.Get("remaining filters") != "" {
		t.Errorf("%s\nin %s: the server did not log %s, or work remains:\n%v", query, zone, logged, plan)
	}
}

func TestPostgresPushdown(t *testing.T) {
	db, g := pgSampleGateway(t)
	for query, logged := range pgPushed {
		pgCheckPushed(t, db, g, query, "Asia/Tokyo", logged)
	}
	g.CheckAll(t, "SELECT id FROM t WHERE id < 2 AND CAST(f AS FLOAT) > 1", "SELECT id FROM t WHERE TRY_CAST(f AS INTEGER) = 2",
		"SELECT id FROM t WHERE (id = 1 AND ascii(s) = 1) OR id = 2", "SELECT id FROM t WHERE NOT (id = 1 AND ascii(s) = 1)",
		"SELECT id FROM t WHERE f * 2 > 3", "SELECT id FROM t WHERE s < 'a' || chr(0)", "SELECT id FROM t WHERE upper(s) = 'A'")
	g.Check(t, conformance.Case{SQL: "SELECT sum(n) FROM huge", Settings: conformance.Settings{"hugeint": "decimal"}})
	g.CheckRefused(t, "SELECT sum(n) FROM huge", "hugeint")
	g.Check(t, conformance.Case{SQL: "SELECT count(*) FROM huge WHERE n + n > n", Fails: true})
}

func TestPostgresDatesAsGroupKeys(t *testing.T) {
	db, g := pgSampleGateway(t)
	keys := func(call, units string) string {
		list := "SELECT id"
		for unit := range strings.FieldsSeq(units) {
			list += ", " + strings.Replace(call, "UNIT", unit, 1) + " AS k_" + unit
		}
		return list + ", count(*) FROM t GROUP BY ALL"
	}
	for _, c := range [][2]string{{"dt", "UTC"}, {"ts", "UTC"}, {"tz", "UTC"}, {"tz", "America/Los_Angeles"}, {"tz", "Asia/Kolkata"}} {
		const units = "year quarter month week day hour minute second"
		pgCheckPushed(t, db, g, keys("date_trunc('UNIT', "+c[0]+")", units), c[1], "date_trunc('second'")
		pgCheckPushed(t, db, g, keys("extract(UNIT FROM "+c[0]+")", units+" dow isodow doy"), c[1], "date_part('isodow'")
	}
	// PostgreSQL reads this name as a fixed offset.
	g.Check(t, conformance.Case{SQL: "SELECT DISTINCT hour(tz) FROM t", Settings: conformance.Settings{"timezone": "CET"}})
}

func TestPostgresUsesIndexesAndStatistics(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(pgBlindCollation + `; CREATE EXTENSION citext; CREATE TABLE t AS SELECT i AS id, 'k' || i AS s, ('k' || i)::varchar(9) AS v,
		('k' || i)::char(9) AS c, ('k' || i)::citext AS ci, ('k' || i) COLLATE blind AS b, md5(i::text)::uuid AS u, i::numeric(9,2) AS d,
		i % 4 AS kind FROM generate_series(1, 20000) i`)
	filters := map[string]string{
		"id": "= 1::BIGINT", "s": "= 'k1'", "v": "IN ('k1', 'K2')", "c": "= 'k1'", "ci": "IN ('K1', 'x')", "b": "IN ('k1', 'K2')",
		"u": "= 'c4ca4238-a0b9-2382-0dcc-509a6f75849b'", "d": "< 2",
	}
	for column := range filters {
		db.Exec("CREATE INDEX ON t (" + column + ")")
	}
	db.Exec("ANALYZE t")
	g := pgServe(t, db.URL, jdbc.Options{}, "")
	for column, filter := range filters {
		query := "SELECT id FROM t WHERE " + column + " " + filter
		pgExpect(t, g, query, "[[1]]")
		var plan string
		harness.Must(t, db.DB.QueryRow("EXPLAIN (FORMAT JSON) "+g.Explain(t, query).Get("remote SQL")).Scan(&plan))
		if !strings.Contains(plan, "Index Cond") {
			t.Errorf("%s uses no index:\n%s", query, plan)
		}
	}
	for query, want := range map[string]string{"FROM t": "20000 rows", "FROM t WHERE kind = 1": "5000 rows"} {
		if got := g.Explain(t, query).Get("estimate"); !strings.HasPrefix(got, want) {
			t.Errorf("%s: the estimate is %s, want %s", query, got, want)
		}
	}
}

func TestPostgresNamesAndValuesStayText(t *testing.T) {
	db := services.Postgres(t)
	for i, text := range []string{`a"; DROP TABLE t; --`, `\'); SELECT 1; --`, "$1 @1 @2 %s", "名前\n/*"} {
		name, value := conformance.Quote(text), conformance.Literal(text)
		setup := "CREATE SCHEMA " + name + "; CREATE TABLE " + name + "." + name + " (" + name + " text, " + conformance.Quote(text+"n") +
			" numeric(5,1)); INSERT INTO " + name + "." + name + " VALUES (" + value + ", 1), ('other', 2)"
		pgSession(t, db.URL+"?standard_conforming_strings=on")(setup)
		if i == 0 {
			db.Exec("ALTER DATABASE " + db.Name + " SET standard_conforming_strings = off")
		}
		from := " FROM " + name + "." + name + " WHERE "
		pgServe(t, db.URL, jdbc.Options{}, setup).CheckAll(t, "SELECT *"+from+name+" = "+value,
			"SELECT "+name+", sum("+conformance.Quote(text+"n")+")"+from+"contains("+name+", "+value+") GROUP BY 1")
	}
}
