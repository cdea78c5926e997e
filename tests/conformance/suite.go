package conformance

import (
	"embed"
	"fmt"
	"strings"
	"testing"

	"flightgate/pushdown"
	"flightgate/tests/harness"
)

// Table is a native table for a fixture to store.
type Table struct {
	Name string
	// PartitionBy names trailing columns with few values, by which a source
	// that has partitions should cut the table.
	PartitionBy []string
	// Indexed names columns without whose indexes a database may take hours over a join.
	Indexed []string
}

// Trait is a kind of value that not every source can store.
type Trait string

// The traits.
const (
	NonFinite Trait = "non-finite" // NaN and infinite floats, dates and timestamps
	Unsigned  Trait = "unsigned"
	Nested    Trait = "nested" // lists, structs and maps
	Maps      Trait = "maps"
	Blobs     Trait = "blobs"
	NULInText Trait = "nul"
	Exotic    Trait = "exotic" // UUID, JSON, TIME, INTERVAL and other units of time
	// EarlyInstants are TIMESTAMPTZ values up to the start of 1970.
	EarlyInstants Trait = "early"
)

// Fixture is how a source joins the suite.
type Fixture struct {
	// Store copies tables from native, and returns a source whose default
	// schema has them with the same names, columns and types.
	Store func(t testing.TB, native *Native, tables []Table) pushdown.Source
	// Cost is a running total of the work done for the fixture's sources,
	// counted outside them: bytes read from storage or from a server.
	Cost func() int64
	// Lacks keeps these kinds of values out of the tables.
	Lacks  []Trait
	Claims Claims
	// SlowScans runs TPC-H and TPC-DS in the default mode alone, except in a soak.
	SlowScans bool
}

// Run runs the whole suite on a source.
func Run(t *testing.T, f Fixture) {
	t.Run("claims", f.checkClaims)
	t.Run("shapes", f.checkShapes)
	if f.Claims.Trees {
		t.Run("trees", func(t *testing.T) { RunTrees(t, f) })
	}
	t.Run("random", func(t *testing.T) { RunRandom(t, f) })
	t.Run("tpch", func(t *testing.T) { f.checkBenchmark(t, "dbgen", "tpch_queries", 22) })
	t.Run("tpcds", func(t *testing.T) { f.checkBenchmark(t, "dsdgen", "tpcds_queries", 99) })
}

func (f Fixture) serve(t *testing.T, native *Native, tables ...Table) *Gateway {
	t.Helper()
	g := Serve(t, native, f.Store(t, native, tables))
	if f.Claims.Trees {
		g.modes = treeModes
	}
	return g
}

func (f Fixture) checkBenchmark(t *testing.T, generator, list string, count int) {
	native := NewNative(t)
	native.generate(t, generator, 0.01)
	var tables []Table
	for _, name := range native.Strings(t, "SHOW TABLES") {
		table := Table{Name: name}
		if soaking() { // which forces the joins on the source
			table.Indexed = native.joinKeys(t, name)
		}
		tables = append(tables, table)
	}
	g := f.serve(t, native, tables...)
	if f.SlowScans && !soaking() {
		g.modes = modes[:1]
	}
	queries := native.Strings(t, "SELECT query FROM "+list+"() ORDER BY query_nr")
	if len(queries) != count {
		t.Fatalf("%s has %d queries, want %d", list, len(queries), count)
	}
	for i, query := range queries {
		t.Run(fmt.Sprintf("q%02d", i+1), func(t *testing.T) {
			g.CheckAll(t, query)
			if plan := g.Explain(t, query); plan.usesFallback() {
				t.Errorf("binder: %s", plan.Get("binder"))
			} else if name := plan.bindersName(); name != "" {
				t.Errorf("EXPLAIN shows %s, which is no name of the query's:\n%v", name, plan)
			}
		})
	}
}

//go:embed cases
var caseFiles embed.FS

// readCases reads a file with a query on each line. One that starts with "!"
// must fail, and "--" starts a comment.
func readCases(t *testing.T, name string) []Case {
	text, err := caseFiles.ReadFile("cases/" + name + ".sql")
	harness.Must(t, err)
	var cases []Case
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			query, fails := strings.CutPrefix(line, "! ")
			cases = append(cases, Case{SQL: query, Fails: fails})
		}
	}
	return cases
}

func (g *Gateway) checkFile(t *testing.T, name string) {
	t.Run(name, func(t *testing.T) {
		for _, c := range readCases(t, name) {
			g.Check(t, c)
		}
	})
}

func (f Fixture) checkShapes(t *testing.T) {
	native := NewNative(t)
	setup, err := caseFiles.ReadFile("cases/tables.sql")
	harness.Must(t, err)
	native.Exec(t, string(setup))
	tables := []Table{{Name: "sales", PartitionBy: []string{"yr", "region"}}, {Name: "items"}, {Name: "nothing"}, {Name: "odd names"}}
	files := []string{"select", "constants", "errors"}
	for _, trait := range []Trait{Nested, Exotic} {
		if f.holds(trait) {
			tables, files = append(tables, Table{Name: string(trait)}), append(files, string(trait))
		}
	}
	g := f.serve(t, native, tables...)
	for _, name := range files {
		g.checkFile(t, name)
	}
	t.Run("binder", g.checkBinder)
	t.Run("lists", g.checkLists)
	t.Run("parameters", g.checkParameters)
	t.Run("settings", g.checkSettings)
	t.Run("samples", g.checkSamples)
}
