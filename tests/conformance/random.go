package conformance

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// RunRandom checks generated filters, aggregates and top-N over random tables.
// [Run] includes it; call it again for each other way a source can store rows.
// The test's name is part of the seed.
func RunRandom(t *testing.T, f Fixture) {
	base, err := strconv.Atoi(cmp.Or(os.Getenv("FLIGHTGATE_SEED"), "0"))
	Must(t, err)
	rounds, queries := 1, 120
	if soaking() {
		rounds, queries = 10, 600
	}
	for round := range rounds {
		seed := int(crc32.ChecksumIEEE(fmt.Append(nil, t.Name(), base, round)))
		t.Run(fmt.Sprintf("seed%d.%d", base, round), func(t *testing.T) {
			native, columns := NewNative(t), f.randomColumns()
			native.Exec(t, randomTable("flat", columns, seed))
			native.Exec(t, randomTable("parted", columns, seed+1))
			g := f.serve(t, native, Table{Name: "flat"}, Table{"parted", []string{"p", "q"}})
			g.CheckAll(t, "FROM flat", "FROM parted")
			generate := rapid.Custom(func(t *rapid.T) string { return generator{t, columns}.query() })
			for i := range queries {
				g.Check(t, Case{SQL: generate.Example(seed + i), Settings: Settings{"hugeint": "decimal"}})
			}
		})
	}
}

func soaking() bool { return os.Getenv("FLIGHTGATE_SOAK") == "1" }

// generator draws queries that DuckDB answers without error.
type generator struct {
	t       *rapid.T
	columns []column
}

// pick draws evenly, where rapid would favour the first options.
func pick[T any](g generator, options ...T) T {
	draw := rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(g.t, "choice")
	return options[int(crc32.ChecksumIEEE(draw)>>1)%len(options)]
}

func (g generator) several(separator string, item func() string) string {
	items := make([]string, pick(g, 1, 2, 3))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

func (g generator) column() column { return pick(g, g.columns...) }

func (g generator) query() string {
	from := " FROM " + pick(g, "flat", "parted")
	partitions := generator{g.t, g.columns[len(g.columns)-2:]}
	where := pick(g, "", " WHERE "+g.predicate(1), " WHERE "+partitions.predicate(1))
	switch pick(g, "filter", "filter", "filter", "aggregate", "aggregate", "top", "limit") {
	case "filter":
		return "SELECT id, " + g.column().name + from + " WHERE " + g.predicate(pick(g, 0, 1, 2))
	case "aggregate":
		measures := g.several(", ", g.measure)
		if keys := pick(g, "", "", "p", "p, q", g.column().name); keys != "" {
			return "SELECT " + keys + ", " + measures + from + where + " GROUP BY " + keys +
				pick(g, "", "", " HAVING count(*) > 100")
		}
		return "SELECT " + measures + from + where
	case "top":
		where += " ORDER BY " + g.several(", ", func() string {
			return g.column().name + pick(g, "", " DESC") + pick(g, "", " NULLS FIRST", " NULLS LAST")
		})
	}
	return "SELECT id, " + g.column().name + from + where + " LIMIT " + pick(g, "1", "7", "300") + pick(g, "", "", " OFFSET 70")
}

func (g generator) measure() string {
	c := g.column()
	calls := []string{"count(*)", "count(@)", "min(@)", "max(@)", "min(@)", "max(@)", "count(DISTINCT @)"}
	if c.summable {
		calls = append(calls, "sum(@)")
	}
	// An average of extremes that cancel has no digits to compare.
	if c.summable && !slices.Contains([]string{"i64", "d18", "d30"}, c.name) {
		calls = append(calls, "avg(@)")
	}
	return strings.ReplaceAll(pick(g, calls...), "@", c.name)
}

func (g generator) predicate(depth int) string {
	if depth == 0 {
		return g.comparison()
	}
	terms := g.several(pick(g, " AND ", " OR "), func() string { return g.predicate(depth - 1) })
	return pick(g, "", "", "", "NOT ") + "(" + terms + ")"
}

func (g generator) comparison() string {
	c := g.column()
	own := func() string { return "(" + pick(g, c.values...) + ")::" + c.sqlType }
	not := pick(g, "", "", "NOT ")
	switch pick(g, "compare", "compare", "compare", "near", "near", "in", "between", "null", "other") {
	case "compare":
		return c.name + pick(g, " = ", " = ", " <> ", " < ", " <= ", " > ", " >= ", " IS DISTINCT FROM ", " IS NOT DISTINCT FROM ") + own()
	case "near":
		return pick(g, c.near...) + pick(g, " = ", " <> ", " < ", " <= ", " > ", " >= ") + c.name
	case "in":
		return c.name + " " + not + "IN (" + g.several(", ", own) + pick(g, "", "", "", ", NULL") + ")"
	case "between":
		return c.name + " " + not + "BETWEEN " + own() + " AND " + own()
	case "null":
		return c.name + " IS " + not + "NULL"
	}
	return not + pick(g, "txt LIKE 'a%'", `txt LIKE 'a\%'`, "txt LIKE 'a_b'", "txt LIKE 'longlong%'", "txt ILIKE 'a%'",
		"starts_with(txt, 'a_')", "starts_with(txt, '天')", "q LIKE 'x%'", "p % 2 = 0", "length(q) > p",
		"coalesce(p, 2) = 2", "i16 < i32", "flag", "id < 100", "id BETWEEN 2040 AND 2060", "id % 97 = 0")
}
