package conformance_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"flightgate/tests/conformance"
)

const joinTables = `
CREATE MACRO keyed(numbers) AS TABLE SELECT
	row_number() OVER () AS id, n::INTEGER AS k, (n % 5)::BIGINT AS g, try_cast(n AS TINYINT) AS tiny,
	try_cast(n AS UBIGINT) AS huge, CASE WHEN n % 2 = 0 THEN 'k' ELSE 'K' END || n // 2 AS s,
	DATE '2024-01-01' + n::INTEGER AS day, TIMESTAMPTZ '2024-01-01 00:00:00+00' + to_hours(n) AS moment,
	CASE n WHEN 3 THEN 'nan'::DOUBLE WHEN 7 THEN '-0.0'::DOUBLE WHEN 8 THEN 0 ELSE n / 10 END AS f,
	(n / 10)::FLOAT AS r, (n / 4)::DECIMAL(9, 2) AS d, n % 2 = 0 AS even, md5(n::VARCHAR)::UUID AS u,
	[n, NULL] AS list, {'n': n} AS box, to_days(abs(n)::INTEGER) AS span, json_object('n', n) AS doc
	FROM unnest(numbers) t(n);
CREATE TABLE big AS FROM keyed([nullif(i % 160 - 10, 5) FOR i IN range(400)]);
CREATE TABLE big2 AS FROM keyed([nullif(i % 50, 9) FOR i IN range(120)]);
CREATE TABLE small AS FROM keyed([3, 7, 7, NULL, -2, 140, 1000]);
CREATE TABLE small2 AS FROM keyed([7, 8, 12]);
CREATE TABLE many AS FROM keyed(range(10, 100, 3));
CREATE TABLE nothing AS FROM small LIMIT 0;
CREATE TABLE underestimated AS SELECT (i % 100000)::INTEGER AS k FROM range(410000) r(i)`

func serveJoins(t *testing.T, repeatable bool) (*conformance.Gateway, *keyedSource) {
	native := conformance.NewNative(t)
	native.Exec(t, joinTables)
	var tables []conformance.Table
	for _, name := range native.Strings(t, "SHOW TABLES") {
		tables = append(tables, conformance.Table{Name: name})
	}
	source := &keyedSource{Source: new(meter).fixture(asWritten).Store(t, native, tables), repeatable: repeatable}
	return conformance.Serve(t, native, source), source
}

func TestJoinKeysReachTheLargeScan(t *testing.T) {
	const listed, ids = "big, k IN (-2, 3, 7, 140, 1000)", "SELECT b.id, s.id FROM "
	cases := [][2]string{
		{ids + "big b JOIN small s USING (k)", listed},
		{ids + "small s, big b WHERE s.k = b.k", listed},
		{ids + "small s LEFT JOIN big b ON s.k = b.k", listed},
		{ids + "big b RIGHT JOIN small s ON s.k = b.k", listed},
		{"SELECT id FROM big SEMI JOIN small USING (k)", listed},
		{"SELECT id FROM small SEMI JOIN big USING (k)", listed},
		{"SELECT id FROM small ANTI JOIN big USING (k)", listed},
		{"SELECT id FROM big WHERE k IN (SELECT k FROM small)", listed},
		{"SELECT id FROM small WHERE k IN (SELECT k FROM big)", listed},
		{"SELECT id FROM big b WHERE EXISTS (FROM small s WHERE s.k = b.k)", listed},
		{"SELECT id FROM small s WHERE NOT EXISTS (FROM big b WHERE s.k = b.k)", "big, k IS NOT NULL, k IN (-2, 3, 7, 140, 1000)"},
		{"FROM big b JOIN small s USING (k)", listed},
		{"WITH s AS (FROM small) " + ids + "big b JOIN s USING (k)", listed},
		{ids + "(SELECT id + 1 AS id, k FROM big) b JOIN small s USING (k)", listed},
		{ids + "big b JOIN (SELECT k, max(id) id FROM small GROUP BY k) s USING (k)", listed},
		{ids + "big b JOIN (SELECT k, rank() OVER (ORDER BY k) id FROM small) s USING (k)", listed},
		{ids + "big b JOIN small s ON b.k = s.k WHERE s.id < 3", "big, k IN (3, 7)"},
		{ids + "big b JOIN (FROM small ORDER BY k LIMIT 2) s USING (k)", "big, k IN (-2, 3)"},
		{ids + "big b JOIN (FROM big ORDER BY id LIMIT 2) s USING (k)", "big; big, k IN (-10, -9)"},
		{ids + "big b JOIN many s USING (k)", "big, k >= 10, k <= 97"},
		{ids + "big b JOIN small s ON b.tiny = s.k", "big, tiny IN (-2, 3, 7)"},
		{ids + "big b JOIN small s ON b.huge = s.k", "big, huge IN (3, 7, 140, 1000)"},
		{ids + "big b JOIN small s ON b.k = s.tiny", "big, k IN (-2, 3, 7)"},
		{ids + "big b JOIN small2 s USING (s)", "big, s IN ('K3', 'k4', 'k6')"},
		{ids + "big b JOIN small2 s USING (k, g)", "big, k IN (7, 8, 12), g IN (2, 3)"},
		{ids + "big b JOIN small2 s USING (k) JOIN big2 c ON c.id = b.id", "big, k IN (7, 8, 12); big2, id IN (18, 19, 23, 178, 179, 183, 338, 339, 343)"},
		{"SELECT id FROM big JOIN (VALUES (4), (NULL), (2)) v(k) USING (k)", "big, k IN (2, 4)"},
		{"SELECT id FROM big JOIN range(3) v(k) USING (k)", "big, k IN (0, 1, 2)"},
		{"SELECT id FROM big WHERE k IN (SELECT unnest([4, 2]))", "big, k IN (2, 4)"},
		{"SELECT k FROM (SELECT k FROM big UNION ALL SELECT k FROM big2) JOIN small2 USING (k)", "big, k IN (7, 8, 12); big2, k IN (7, 8, 12)"},
		{ids + "(SELECT DISTINCT id, k FROM big) b JOIN small s USING (k)", listed},
		{ids + "big b JOIN small2 s ON b.k IS NOT DISTINCT FROM s.k", "big, k IN (7, 8, 12)"},
		{"WITH s AS MATERIALIZED (FROM small) SELECT big.id, (SELECT count(*) FROM s) FROM big JOIN s USING (k)", listed},
		// A scalar subquery's value is pushed as a constant.
		{"SELECT id FROM big WHERE k > (SELECT max(k) FROM small2)", "big, k > 12"},
		{"SELECT id FROM big WHERE (SELECT k FROM small2 WHERE id = 2) >= k", "big, k <= 8"},
		{"SELECT id FROM big WHERE k = (SELECT min(a.k) FROM small a JOIN small2 USING (k))", "big, k IN (7)"},
		{"SELECT id FROM big WHERE k BETWEEN (SELECT min(k) FROM small2) AND (SELECT max(k) FROM small2)", "big, k <= 12, k >= 7"},
		{"SELECT id FROM big WHERE moment > (SELECT max(moment) FROM small2) - INTERVAL 2 HOUR", "big, moment > '2024-01-01 10:00:00+00'"},
		{"SELECT id FROM big WHERE k > (SELECT max(k) FROM nothing)", ""},
		// With no keys the large table is not read at all.
		{ids + "big b JOIN nothing s USING (k)", ""},
		{ids + "(FROM small WHERE k IS NULL) s LEFT JOIN big b USING (k)", ""},
		// These need the rows that match nothing.
		{ids + "big b LEFT JOIN small s USING (k)", "big"},
		{ids + "big b FULL JOIN small s USING (k)", "big"},
		{"SELECT id FROM big ANTI JOIN small USING (k)", "big"},
		{"SELECT id, k IN (SELECT k FROM big) FROM small", "big"},
		{ids + "big b JOIN small s ON b.k IS NOT DISTINCT FROM s.k", "big"},
		{ids + "(FROM big ORDER BY id LIMIT 15) b JOIN small s USING (k)", "big"},
		{"SELECT count(*), sum(id) FROM big JOIN underestimated USING (k)", "big"},
	}
	for _, repeatable := range []bool{false, true} {
		g, source := serveJoins(t, repeatable)
		for _, c := range cases {
			g.CheckAll(t, c[0])
			if got := source.during(t, g, c[0]); got != c[1] {
				t.Errorf("%s\nread %q, want %q\n%s", c[0], got, c[1], g.Explain(t, c[0]))
			}
		}
	}
}

func TestJoinKeysOfEveryType(t *testing.T) {
	g, source := serveJoins(t, false)
	for _, key := range strings.Fields("k g tiny huge s day moment f r d even") {
		query := "SELECT b.id, s.* FROM big b JOIN small s USING (" + key + ")"
		g.CheckAll(t, query)
		if got := source.during(t, g, query); !strings.Contains(got, " IN (") {
			t.Errorf("%s\nread %q, want a list of keys", query, got)
		}
	}
	for _, on := range []string{
		"b.u = s.u", "b.list = s.list", "b.box = s.box", "b.box.n = s.k", "b.span = s.span", "b.doc = s.doc",
		"b.f = s.r", "b.r = s.f", "b.d = s.k", "b.k = s.d", "b.f = s.d", "b.day = s.moment", "b.d = s.d::DECIMAL(9, 1)",
		"b.d::INTEGER = s.k", "b.k = s.d::INTEGER", "b.f::FLOAT = s.r", "b.even::INTEGER = s.g", "b.k::BOOLEAN = s.even",
		"b.k::VARCHAR = s.k::VARCHAR", "try_cast(b.k AS TINYINT) = s.tiny", "b.k + 1 = s.k", "b.k = s.k OR b.id = s.id",
		"b.s COLLATE NOCASE = s.s", "b.s = s.s COLLATE NOCASE", "b.k::HUGEINT = s.huge",
	} {
		g.CheckAll(t, "SELECT b.id, s.id FROM big b JOIN small s ON "+on)
	}
}

func TestJoinKeysKeepTheAnswer(t *testing.T) {
	g, _ := serveJoins(t, false)
	for query := range strings.Lines(strings.TrimSpace(joinShapes)) {
		g.CheckAll(t, strings.TrimSpace(query))
	}
	g.Check(t, conformance.Case{SQL: "SELECT b.id FROM big b JOIN (SELECT s::INTEGER k FROM small) USING (k)", Fails: true})
	g.Check(t, conformance.Case{SQL: "SELECT id FROM big JOIN (SELECT (i || 'x')::INTEGER k FROM range(2) r(i)) USING (k)", Fails: true})
}

const joinShapes = `
SELECT b.id, v.span::VARCHAR FROM big b JOIN (VALUES (7, INTERVAL 3000000 HOUR)) v(k, span) USING (k)
SELECT id FROM big WHERE k NOT IN (SELECT k FROM small)
SELECT id FROM big WHERE k NOT IN (SELECT k FROM small2)
SELECT id FROM small WHERE k NOT IN (SELECT k FROM big)
SELECT id FROM small WHERE k NOT IN (SELECT k FROM big WHERE k > 4)
SELECT id FROM small WHERE k NOT IN (SELECT k FROM big WHERE k = 50)
SELECT id, k IN (SELECT k FROM small), k IN (SELECT k FROM nothing) FROM big
SELECT id FROM big WHERE k IN (SELECT k FROM small) OR g = 1
SELECT id FROM big b WHERE NOT EXISTS (FROM small s WHERE s.k = b.k)
SELECT id, (SELECT count(*) FROM big b WHERE b.k = s.k) FROM small s
SELECT id, (SELECT max(s.id) FROM small s WHERE b.k = s.k) FROM big b
SELECT id, (SELECT b.g FROM big b WHERE b.id = s.k) FROM small s
SELECT id, (SELECT count(*) FROM big b JOIN (VALUES (s.k), (1)) v(k) USING (k)) FROM small s
SELECT id FROM small s WHERE g > ALL (SELECT g FROM big b WHERE b.k = s.k)
SELECT b.id, x FROM big b, LATERAL (SELECT b.g AS x) v WHERE v.x = b.k
SELECT b.id, x FROM big b JOIN LATERAL (SELECT unnest(b.list) AS x) v ON v.x = b.k
SELECT b.id, x FROM big b JOIN range(b.g) v(x) ON v.x = b.k
SELECT s.id, b.id FROM small s, LATERAL (SELECT s.k + 1 AS x) v JOIN big b ON b.k = v.x
SELECT s.id, b.id FROM small s, unnest(s.list) v(x), big b WHERE b.k = v.x
SELECT s.id, b.id FROM small s, LATERAL (FROM big WHERE big.k = s.k ORDER BY id LIMIT 1) b
SELECT count(*), sum(id) FROM big JOIN range(500000) v(k) USING (k)
SELECT id FROM big JOIN range(0) v(k) USING (k)
SELECT id, v.* FROM big JOIN (VALUES (1.5), (2.0)) v(x) ON k = x
SELECT id, v.* FROM big JOIN (VALUES (1.5), (2.4)) v(x) ON k = x::INTEGER
SELECT id, v.* FROM big JOIN (VALUES ('1'), ('02')) v(x) ON k = x::INTEGER
SELECT id, v.* FROM big JOIN (VALUES (1::HUGEINT), (18446744073709551617)) v(x) ON k = x AND x < 9 + id
SELECT id FROM big JOIN (VALUES (1::UHUGEINT), (340282366920938463463374607431768211455)) v(x) ON huge = x
SELECT id, (x // 3)::VARCHAR FROM big JOIN (VALUES (1, 170141183460469231731687303715884105727), (2, 5)) v(k, x) USING (k)
SELECT id, typeof(x), x FROM big JOIN (VALUES (1, NULL), (2, NULL)) v(k, x) USING (k)
SELECT id, x::VARCHAR FROM big JOIN (VALUES (1, 'b'::ENUM('b', 'a')), (2, 'a'::ENUM('b', 'a'))) v(k, x) USING (k) ORDER BY x, id
SELECT id, x::VARCHAR, y::VARCHAR FROM big JOIN (VALUES (1, [1, 2]::INT[2], '101'::BIT), (2, NULL, NULL)) v(k, x, y) USING (k)
SELECT id, x::VARCHAR FROM big JOIN (VALUES (1, TIMETZ '01:00:00+02'), (2, NULL)) v(k, x) USING (k)
SELECT id, x, y, z FROM big JOIN (VALUES (1, MAP {'a': 1}, TIMESTAMP_NS '2024-01-01 00:00:00.000000001', 'a'::BLOB), (2, NULL, NULL, NULL)) v(k, x, y, z) USING (k)
SELECT id, x::VARCHAR FROM big JOIN (VALUES (1, (1, 'a')), (2, (2, 'b'))) v(k, x) USING (k)
SELECT id, x::VARCHAR FROM big JOIN (VALUES (1, union_value(n := 1)), (2, NULL)) v(k, x) USING (k)
SELECT id FROM big JOIN (VALUES ('K1' COLLATE NOCASE), ('k2')) v(x) ON s = x
SELECT id, typeof(x), x::VARCHAR FROM big JOIN (VALUES (1, 1::VARIANT), (2, 'a'::VARIANT)) v(k, x) USING (k)
SELECT id, (x + x)::VARCHAR FROM big JOIN (VALUES (1, 5::BIGNUM), (2, NULL)) v(k, x) USING (k)
SELECT id, enum_code(x), x::VARCHAR FROM big JOIN (VALUES (1, 'b'::ENUM('b', 'a')), (2, 'a'::ENUM('b', 'a'))) v(k, x) USING (k)
SELECT id, (x + id)::VARCHAR, y::VARCHAR FROM big JOIN (VALUES (1, 9223372036854775807::HUGEINT, TIMESTAMP_S '2024-01-01'), (2, 0, NULL)) v(k, x, y) USING (k)
SELECT id, to_json([x]), x::VARCHAR FROM big JOIN (VALUES (1, '{"a": 1}'::JSON), (2, NULL)) v(k, x) USING (k)
SELECT id, x::VARCHAR, y::VARCHAR FROM big JOIN (VALUES (1, '2024-01-01 00:00:00.000000001+00'::TIMESTAMPTZ_NS, '01:00:00.000000001'::TIME_NS), (2, NULL, NULL)) v(k, x, y) USING (k)
SELECT id, n FROM big JOIN unnest([4, 2]) WITH ORDINALITY v(k, n) USING (k)
SELECT s.id, b.id FROM small s JOIN (FROM big WHERE k IS NOT NULL) b ON s.k IS NOT DISTINCT FROM b.k
SELECT s.id, c.id FROM big2 c LEFT JOIN (FROM big WHERE k IS NOT NULL) b USING (id) JOIN small s ON s.k IS NOT DISTINCT FROM b.k
SELECT id FROM big JOIN (SELECT ('K' || i) COLLATE NOCASE AS x FROM range(3) r(i)) v ON s = x
SELECT id FROM big WHERE s IN (SELECT s COLLATE NOCASE FROM small)
SELECT b.id FROM (SELECT id, s COLLATE NOCASE AS s FROM big) b JOIN small USING (s)
SELECT b.id FROM big b JOIN (SELECT s COLLATE NOCASE AS s FROM small) USING (s)
SELECT count(DISTINCT x), count(*) FILTER (x = s) FROM big JOIN (SELECT i + 2 AS k, (['k1', 'K1'][i + 1]) COLLATE NOCASE AS x FROM range(2) r(i)) USING (k)
SELECT id, x FROM big JOIN (SELECT i AS k, (['a', 'B'][i + 1]) COLLATE NOCASE AS x FROM range(2) r(i)) USING (k) ORDER BY x, id
SELECT n FROM (SELECT count(*) n, s COLLATE NOCASE AS s FROM big GROUP BY 2) JOIN small USING (s)
SELECT id FROM big JOIN (VALUES ('k1' || chr(0)), ('it''s'), ('k2')) v(s) USING (s)
SELECT id FROM big JOIN (VALUES (0.1::DOUBLE), (0.30000000000000004), ('-0.0'), ('nan')) v(f) USING (f)
SELECT k, n FROM (SELECT k, count(*) n FROM big GROUP BY k) JOIN small USING (k)
SELECT k, n FROM (SELECT k, median(id) n FROM big GROUP BY k HAVING count(*) > 2) JOIN small USING (k)
SELECT k, n FROM (SELECT g, max(k) k, median(id) n FROM big GROUP BY g) JOIN range(145, 148) r(k) USING (k)
SELECT k, n FROM (SELECT k, count(*) n FROM big GROUP BY ROLLUP (k)) RIGHT JOIN small USING (k)
SELECT k, n FROM (SELECT k, rank() OVER (ORDER BY id) n FROM big) JOIN small USING (k)
SELECT k, n FROM (SELECT k, count(*) OVER (PARTITION BY k) n FROM big) JOIN small USING (k)
SELECT k FROM (SELECT k FROM big QUALIFY rank() OVER (PARTITION BY g ORDER BY id) < 4) JOIN small USING (k)
SELECT k FROM (SELECT DISTINCT ON (g) k FROM big ORDER BY g, id) JOIN small USING (k)
SELECT k FROM (SELECT DISTINCT k FROM big) JOIN small USING (k)
SELECT k FROM (SELECT k FROM big ORDER BY id OFFSET 15) JOIN small USING (k)
SELECT k FROM (SELECT k FROM big ORDER BY id LIMIT 5%) JOIN small USING (k)
SELECT k FROM (SELECT k FROM big EXCEPT ALL SELECT k FROM big2) JOIN small USING (k)
SELECT k FROM big JOIN (SELECT k FROM small UNION ALL SELECT k FROM small2) USING (k)
SELECT k FROM big JOIN (SELECT 1 k UNION ALL SELECT 2) USING (k)
SELECT k FROM (SELECT k FROM big WHERE id > (SELECT avg(id) FROM big)) JOIN small USING (k)
WITH b AS MATERIALIZED (FROM big) SELECT b.id, (SELECT count(*) FROM b) FROM b JOIN small USING (k)
WITH s AS MATERIALIZED (FROM small) SELECT big.id, (SELECT count(*) FROM s) FROM big JOIN s USING (k)
WITH j AS MATERIALIZED (SELECT big.id FROM big JOIN small USING (k)) FROM j a JOIN j b ON a.id < b.id
WITH RECURSIVE walk(k) AS (SELECT 30 UNION SELECT b.k FROM big b JOIN walk w ON b.id = w.k) FROM walk
WITH RECURSIVE walk(n) AS (SELECT 1 UNION SELECT n + b.g FROM walk, big b JOIN small2 USING (k) WHERE n < 9) FROM walk
SELECT a.id, b.id FROM big a JOIN big b ON a.k = b.id WHERE a.id < 15
SELECT a.id, b.id FROM small a JOIN small b USING (k)
SELECT b.id, c.id FROM big b LEFT JOIN big2 c ON b.id = c.id JOIN small s ON s.k = c.k
SELECT b.id, c.id, s.id FROM big b FULL JOIN big2 c ON b.id = c.k RIGHT JOIN small s ON s.k = c.k
SELECT k, s.id FROM (SELECT k FROM big FULL JOIN big2 USING (k)) JOIN small s USING (k)
SELECT b.id, s.id FROM big b ASOF JOIN small2 s ON b.g = s.g AND b.k >= s.k
SELECT b.id, s.id FROM small2 a ASOF JOIN (FROM big WHERE id < 100) b ON a.k > b.k JOIN small s ON s.k = b.k
SELECT count(*) FROM small2 a POSITIONAL JOIN big b JOIN small s ON s.k = b.k WHERE a.id IS NULL
SELECT count(*), count(b.id) FROM nothing s LEFT JOIN big b USING (k)
SELECT id FROM big WHERE tiny < (SELECT max(k) FROM small)
SELECT id FROM big WHERE huge > (SELECT min(k) FROM small)
SELECT id FROM big WHERE f < (SELECT max(f) FROM small)
SELECT id FROM big WHERE f >= (SELECT max(f) FROM small)
SELECT id FROM big WHERE s > (SELECT min(s) FROM small)
SELECT id FROM big WHERE s COLLATE NOCASE > (SELECT min(s) FROM small)
SELECT id FROM big WHERE s > (SELECT min(s) COLLATE NOCASE FROM small)
SELECT id FROM big WHERE k > (SELECT avg(k) FROM small)
SELECT id FROM big WHERE d > (SELECT max(d) FROM small2) / 3
SELECT id FROM big WHERE k > (SELECT max(k) FROM small2) OR g = 1
SELECT id FROM big WHERE k IS NOT DISTINCT FROM (SELECT max(k) FROM nothing)
SELECT id FROM big WHERE k > coalesce((SELECT max(k) FROM nothing), 100)
SELECT id FROM big WHERE k > coalesce((SELECT k FROM nothing LIMIT 1), 100)
SELECT id FROM big WHERE k > (SELECT min(k) FROM big2 WHERE k > (SELECT max(k) FROM small2))
SELECT id, k > (SELECT max(k) FROM small2) FROM big
SELECT s.id, b.id FROM small s LEFT JOIN big b ON s.k = b.k AND b.id > (SELECT max(k) FROM small2)
SELECT b.id, c.id FROM big b LEFT JOIN big2 c ON b.k = c.k JOIN small s ON s.k = b.k
SELECT b.id, c.id FROM big b LEFT JOIN big2 c ON b.k = c.k JOIN small s ON s.k IS NOT DISTINCT FROM c.k
SELECT b.id FROM big b JOIN (small2 s LEFT JOIN small t USING (id)) ON b.k IS NOT DISTINCT FROM t.k
SELECT b.id FROM big b JOIN (SELECT t.k FROM small2 s LEFT JOIN (FROM small2 WHERE k = 7) t USING (k)) t ON b.k IS NOT DISTINCT FROM t.k
SELECT b.id FROM big b JOIN (SELECT k FROM small2 GROUP BY ROLLUP (k)) t ON b.k IS NOT DISTINCT FROM t.k
SELECT b.id FROM big b JOIN (SELECT k FROM big2 ANTI JOIN small USING (k)) t USING (k)
SELECT b.id FROM big b JOIN (SELECT c.k FROM big2 c LEFT JOIN small s ON c.k = s.k) t USING (k)
SELECT k FROM (SELECT k FROM big INTERSECT SELECT k FROM big2) JOIN small USING (k)
SELECT k FROM (SELECT k FROM big UNION SELECT g FROM big2) JOIN small USING (k)
SELECT k FROM (SELECT d AS k FROM big UNION ALL SELECT k FROM big2) JOIN small USING (k)
SELECT k FROM (SELECT k FROM big UNION ALL SELECT k FROM big2 ORDER BY k LIMIT 30) JOIN small USING (k)
SELECT k, id FROM (SELECT k, id FROM big UNION ALL BY NAME SELECT id, k FROM big2) JOIN (SELECT k FROM small) USING (k)
SELECT b.id, s.id FROM big b JOIN small s USING (k) JOIN small2 t USING (k) JOIN nothing n ON n.k = s.g`

func TestRandomJoins(t *testing.T) {
	g, _ := serveJoins(t, false)
	random := joinGenerator{rand.New(rand.NewPCG(1, 2))}
	for range 100 {
		g.CheckOnce(t, random.join(2))
	}
}

// joinGenerator draws queries that have the columns id, k and g.
type joinGenerator struct{ *rand.Rand }

func (r joinGenerator) pick(options ...string) string { return options[r.IntN(len(options))] }

func (r joinGenerator) join(depth int) string {
	kind, other := r.pick("INNER", "INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"), "b"
	if kind == "SEMI" || kind == "ANTI" {
		other = "a"
	}
	return fmt.Sprintf("SELECT a.id, %s.k, %s.g FROM (%s) a %s JOIN (%s) b ON a.%s %s b.%s%s",
		r.pick("a", other), other, r.side(depth-1), kind, r.side(depth-1), r.pick("k", "k", "id"),
		r.pick("=", "=", "=", "IS NOT DISTINCT FROM"), r.pick("k", "k", "id"),
		r.pick("", "", " AND a.g = b.g", " AND a.id < b.id", " AND a.g > 1", " AND a.k IS NOT DISTINCT FROM b.k"))
}

func (r joinGenerator) side(depth int) string {
	input := "FROM " + r.pick("big", "big", "big2", "big2", "small", "small", "small2", "many", "nothing",
		"(VALUES (1, 7, 2), (2, NULL, 0), (3, 12, NULL)) v(id, k, g)")
	if depth > 0 && r.IntN(2) == 0 {
		input = "FROM (" + r.join(depth) + ")"
	}
	return fmt.Sprintf(r.pick(
		"SELECT id, k, g %s", "SELECT id, k, g %s", "SELECT id, k, g %s WHERE k IS NOT NULL",
		"SELECT id, k, g %s WHERE g <> 3", "SELECT DISTINCT id, k, g %s",
		"SELECT id, k, g %s ORDER BY ALL LIMIT 20", "SELECT min(id) AS id, k, count(*) AS g %s GROUP BY k",
		"SELECT id, k, rank() OVER (ORDER BY k) AS g %s", "SELECT id, coalesce(k, 7) AS k, g %s",
		"SELECT id, k, g %s UNION ALL SELECT id, k, g FROM big2", "SELECT id, k, g %s WHERE k > (SELECT min(k) FROM small2)",
		"WITH c AS MATERIALIZED (SELECT id, k, g %s) SELECT id, k, g FROM c",
	), input)
}
