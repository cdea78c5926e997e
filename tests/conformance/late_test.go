package conformance_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"flightgate/tests/conformance"
)

var noPushdown = conformance.Settings{"pushdown": "off"}

// A log of small row groups, whose payload is most of its bytes. No column is sorted but id.
const requests = `CREATE TABLE t AS SELECT i AS id, repeat(md5(i::VARCHAR), 4) AS payload, [i, NULL] AS items,
	CASE WHEN i % 9 > 0 THEN (hash(i) % 1000003)::INTEGER END AS size,
	CASE WHEN i % 5000 = 1 THEN 'NaN'::DOUBLE WHEN i % 7 > 0 THEN (hash(i, 1) % 50) / 4 END AS took,
	{name: CASE WHEN i % 11 > 0 THEN ['n', 'N'][1 + i % 2] || hash(i, 2) % 999 END} AS who,
	CASE WHEN i % 10000 = 5 THEN 'bad' ELSE (i % 300)::VARCHAR END AS code FROM range(100000) r(i)`

// metric returns one of the scan's, under EXPLAIN ANALYZE.
func metric(t *testing.T, g *conformance.Gateway, query, name string, settings conformance.Settings) (total int) {
	t.Helper()
	for _, row := range g.Rows(t, "EXPLAIN ANALYZE "+query, settings) {
		if len(row) >= 3 && fmt.Sprint(row[1]) == name {
			if _, err := fmt.Sscan(fmt.Sprint(row[2]), &total); err != nil {
				t.Fatal(err)
			}
		}
	}
	return total
}

func TestColumnsAreReadLate(t *testing.T) {
	m := new(meter)
	g := m.serve(t, requests, conformance.Table{Name: "t"}, func(t testing.TB, file []byte) []byte {
		return arrowGroups(t, file, []int64{40000, 20000, 40000}, plainPages...)
	})
	before := m.total()
	g.Rows(t, "SELECT count(*) FROM t", noPushdown)
	whole := m.total() - before
	for query, line := range map[string]string{
		"FROM t ORDER BY size DESC LIMIT 5":                               "top-N",
		"FROM t ORDER BY size NULLS FIRST, id DESC LIMIT 5 OFFSET 2":      "top-N",
		"FROM t ORDER BY took DESC, id LIMIT 25":                          "top-N",
		"FROM t WHERE size > 9 ORDER BY who.name DESC, took, id LIMIT 10": "top-N",
		"FROM t WHERE size % 9000 = 7":                                    "screen",
		"FROM t WHERE lower(who.name) = 'n7' AND took < 2":                "screen",
		"FROM t WHERE list_contains(items, 77777)":                        "screen",
		"FROM t WHERE who.name LIKE '%N9_9%' AND took < 2":                "pushed filters",
	} {
		if plan := g.Explain(t, query); plan.Get(line) == "" {
			t.Errorf("%s has no line %q:\n%v", query, line, plan)
		}
		if read, _ := m.during(t, g, query); read > whole/2 {
			t.Errorf("%s read %d of %d bytes", query, read, whole)
		}
		if rows := metric(t, g, query, "rows_from_source", nil); rows > 100 {
			t.Errorf("%s took %d rows from the source", query, rows)
		}
		if rows := metric(t, g, query, "rows_from_source", noPushdown); rows != 100000 {
			t.Errorf("without pushdown, %s took %d rows from the source", query, rows)
		}
		g.CheckOnce(t, query)
	}
	t.Run("ties", func(t *testing.T) {
		const query = "SELECT id FROM t ORDER BY took LIMIT 30"
		first := fmt.Sprint(g.Rows(t, query, nil))
		for range 5 {
			if again := fmt.Sprint(g.Rows(t, query, nil)); again != first {
				t.Fatalf("got %s, then %s", first, again)
			}
		}
		g.CheckAll(t, query, "SELECT id FROM t ORDER BY who.name COLLATE NOCASE, id LIMIT 9", "SELECT id FROM t ORDER BY took, -id LIMIT 9")
	})
	t.Run("a screen that passes much", func(t *testing.T) {
		const digest = "SELECT count(*), bit_xor(hash(payload, id)) FROM t WHERE "
		if rows := metric(t, g, digest+"size % 2 = 0", "rows_screened_out", nil); rows == 0 || rows > 20000 {
			t.Errorf("it dropped %d rows, so it never began or never gave up", rows)
		}
		g.CheckAll(t, digest+"size % 2 = 0", digest+"abs(id) > 9000")
	})
	t.Run("a screen that fails", func(t *testing.T) {
		g.Check(t, conformance.Case{SQL: "SELECT max(payload) FROM t WHERE code::INTEGER = 301", Fails: true})
		g.CheckAll(t, "SELECT max(payload) FROM t WHERE code <> 'bad' AND code::INTEGER = 7")
	})
}

// DuckDB may compute on every entry of a dictionary, of which the scan has dropped some.
func TestDroppedEntriesOfADictionaryFailNothing(t *testing.T) {
	g := new(meter).serve(t, `CREATE TABLE t AS SELECT ['1', '2', 'bad', NULL][1 + i % 4] AS s FROM range(50000) r(i)`, conformance.Table{Name: "t"}, asWritten)
	for _, value := range []string{"s::INTEGER", "strptime(s, '%d')", "from_base64(s || 'AAA')", "unbin(replace(s, '2', '0'))", "json(s)", "date_part(replace(replace(s, '1', 'day'), '2', 'year'), DATE '2024-02-03')"} {
		g.CheckOnce(t, "SELECT count(DISTINCT "+value+") FROM t WHERE s <> 'bad'")
	}
}

func TestScreensOnRandomFilters(t *testing.T) {
	conformance.RunScreened(t, new(meter).fixture(asWritten))
}

// Every short text over a small alphabet meets random patterns, in dictionaries and out of them.
func TestPatternsMatchAsInDuckDB(t *testing.T) {
	const texts = `CREATE TABLE t AS WITH letters AS (SELECT unnest(['', 'a', 'b', 'é', '😀', '%', '_', '\', chr(10)]) AS c)
		SELECT a.c || b.c || c.c || d.c AS s FROM letters a, letters b, letters c, letters d UNION ALL SELECT NULL`
	random := rand.New(rand.NewPCG(1, 0))
	for _, write := range []writer{withArrow, func(t testing.TB, file []byte) []byte { return arrowGroups(t, file, nil, plainPages...) }} {
		g := new(meter).serve(t, texts, conformance.Table{Name: "t"}, write)
		for range 12 {
			var counts []string
			for range 10 {
				pattern := ""
				for range random.IntN(6) {
					pattern += []string{"%", "%", "%", "_", "_", "a", "a", "ab", "é", "😀", `\%`, `\_`, `\\`, `\a`}[random.IntN(14)]
				}
				test := []string{"s LIKE '?'", "s NOT LIKE '?'", `s LIKE '?' ESCAPE '\'`, "s NOT LIKE '?b' ESCAPE 'a'", "contains(s, '?')", "NOT ends_with(s, '?')"}[random.IntN(6)]
				counts = append(counts, fmt.Sprintf("SELECT %d, count(*), sum(hash(s) %% 1000003) FROM t WHERE %s", len(counts), strings.ReplaceAll(test, "?", pattern)))
			}
			g.CheckOnce(t, strings.Join(counts, " UNION ALL "))
		}
		for _, test := range []string{"s LIKE '%a_b%'", "s NOT LIKE '%a'", "contains(s, 'ab')", `s LIKE '%\%_' ESCAPE '\'`} {
			if plan := g.Explain(t, "FROM t WHERE "+test); plan.Get("pushed filters") == "" || plan.Get("remaining filters") != "" {
				t.Errorf("%s was not pushed:\n%v", test, plan)
			}
		}
		g.Check(t, conformance.Case{SQL: `FROM t WHERE s LIKE 'a\' ESCAPE '\'`, Fails: true})
	}
}

func TestASearchRefusesInvalidText(t *testing.T) {
	g := new(meter).serve(t, "CREATE TABLE t AS SELECT 'text ' || i || CASE WHEN i = 77 THEN '####' ELSE '' END AS s FROM range(99) r(i)", conformance.Table{Name: "t"},
		func(t testing.TB, file []byte) []byte {
			return bytes.ReplaceAll(arrowGroups(t, file, nil, plainPages...), []byte("####"), []byte("#\xff\xc3#"))
		})
	for _, query := range []string{"FROM t WHERE s LIKE '%t 5%'", "FROM t WHERE s LIKE '%_5'", "FROM t ORDER BY s LIMIT 3"} {
		g.CheckRefused(t, query, "not valid UTF-8")
	}
}
