package conformance_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"flightgate/tests/conformance"
)

func serveFiles(t *testing.T, m *meter, setup string, write writer) *conformance.Gateway {
	native := conformance.NewNative(t)
	native.Exec(t, setup)
	var tables []conformance.Table
	for _, name := range native.Strings(t, "SHOW TABLES") {
		tables = append(tables, conformance.Table{Name: name})
	}
	return conformance.Serve(t, native, m.fixture(write).Store(t, native, tables))
}

// dropped returns what EXPLAIN ANALYZE counts for each run-time filter.
func dropped(t *testing.T, g *conformance.Gateway, query string, settings conformance.Settings) string {
	t.Helper()
	var counts []string
	for _, row := range g.Rows(t, "EXPLAIN ANALYZE "+query, settings) {
		if filter, ok := strings.CutPrefix(fmt.Sprint(row[1]), "rows_dropped: "); ok {
			counts = append(counts, fmt.Sprint(strings.Fields(filter)[0], " ", row[2]))
		}
	}
	return strings.Join(counts, ", ")
}

func TestSiftedJoinsKeepTheAnswer(t *testing.T) {
	g := serveFiles(t, new(meter), joinTables, asWritten)
	for _, key := range strings.Fields("k g tiny huge s day moment f r d u") {
		query := "SELECT b.id, s.* FROM big b JOIN (FROM small WHERE id < 4) s USING (" + key + ")"
		if g.CheckAll(t, query); dropped(t, g, query, nil) == "" {
			t.Errorf("%s has no run-time filter", query)
		}
	}
	for query := range strings.Lines(strings.TrimSpace(joinShapes)) {
		g.CheckOnce(t, strings.TrimSpace(query))
	}
	random := joinGenerator{rand.New(rand.NewPCG(3, 4))}
	for range 150 {
		g.CheckOnce(t, random.join(2))
	}
}

// The facts are enough for a worker to decode them.
const star = `
CREATE TABLE facts AS SELECT i AS id, (i // 400)::INTEGER AS day, nullif(i * 7 % 50, 49) AS item, 'shop ' || i % 20 AS shop,
	md5(i::VARCHAR) AS payload FROM range(40000) r(i);
CREATE TABLE days AS SELECT i AS day, i // 10 AS week FROM range(100) r(i);
CREATE TABLE items AS SELECT i AS item, i % 10 AS maker FROM range(50) r(i);
CREATE TABLE makers AS SELECT i AS maker, 'maker ' || i AS name FROM range(10) r(i);
CREATE TABLE shops AS SELECT 'shop ' || i AS shop, i AS size FROM range(20) r(i)`

func TestRunTimeFiltersDropRows(t *testing.T) {
	const facts = "SELECT count(*), min(payload) FROM facts "
	for _, write := range []writer{asWritten, withArrow} {
		g := serveFiles(t, new(meter), star, write)
		for query, want := range map[string]string{
			facts + "JOIN days USING (day) WHERE week = 3":                                                "day 36000",
			facts + "JOIN days USING (day) WHERE week::VARCHAR || 'x' = '3x'":                             "day 36000",
			facts + "JOIN shops USING (shop) WHERE size < 5":                                              "shop 30000",
			facts + "JOIN items USING (item) JOIN makers USING (maker) WHERE name = 'maker 2'":            "item 36000, maker 45",
			facts + "JOIN items USING (item) WHERE maker = (SELECT max(week) - 7 FROM days)":              "item 36000, maker 45",
			facts + "LEFT JOIN days ON facts.day = days.day AND week = 3":                                 "",
			facts + "JOIN days USING (day)":                                                               "",
			"SELECT count(*) FROM (FROM facts UNION ALL FROM facts) JOIN days USING (day) WHERE week = 3": "day 36000, day 36000",
		} {
			g.CheckOnce(t, query)
			if got := dropped(t, g, query, nil); got != want {
				t.Errorf("%s\ndropped %q, want %q", query, got, want)
			}
			if got := dropped(t, g, query, conformance.Settings{"pushdown": "off"}); got != "" {
				t.Errorf("%s\ndropped %q without pushdown", query, got)
			}
		}
		const both = facts + "JOIN days USING (day) JOIN items USING (item) WHERE week = 3 AND maker < 5"
		g.CheckOnce(t, both)
		var byDay, byItem int
		if _, err := fmt.Sscanf(dropped(t, g, both, nil), "day %d, item %d", &byDay, &byItem); err != nil || byDay+byItem != 38000 {
			t.Errorf("two filters dropped %d and %d rows, want 38000 in all: %v", byDay, byItem, err)
		}
	}
}

func TestAFilterThatDropsLittleTurnsItselfOff(t *testing.T) {
	g := serveFiles(t, new(meter), star, asWritten)
	const query = "SELECT count(*) FROM facts JOIN shops USING (shop) WHERE size > 0"
	g.CheckOnce(t, query)
	var count int
	if _, err := fmt.Sscanf(dropped(t, g, query, nil), "shop %d", &count); err != nil || count == 0 || count > 1000 {
		t.Errorf("dropped %d of the 2,000 rows that match nothing, want some of them: %v", count, err)
	}
}

func TestRunTimeFiltersSpareReading(t *testing.T) {
	m := new(meter)
	g := serveFiles(t, m, star, withArrow)
	const join = "SELECT max(payload) FROM facts JOIN days USING (day)"
	m.during(t, g, join) // which leaves the footers cached
	whole, _ := m.during(t, g, join)
	for _, query := range []string{join + " WHERE week = 3", "SELECT max(payload) FROM facts WHERE day > (SELECT max(day) - 10 FROM days)"} {
		if bytes, _ := m.during(t, g, query); bytes > whole/4 {
			t.Errorf("%s read %d of %d bytes", query, bytes, whole)
		}
	}
}
