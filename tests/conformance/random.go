package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flightgate/tests/harness"
)

const (
	// sampleRows fills three of the smallest row groups that DuckDB writes.
	sampleRows    = 4400
	sampleQueries = 80
)

// RunRandom checks a sample of generated queries over random tables. [Run]
// includes it; call it again for each other way a source can store rows. The
// test's name is part of the seed.
func RunRandom(t *testing.T, f Fixture) {
	r := round{f.randomColumns(), sampleRows, seedOf(t.Name(), setting(t, "SEED"))}
	queries := sampleQueries
	if f.Claims.WholeRows { // each query parses every file again
		r.rows, queries = 600, sampleQueries/2
	}
	f.serveRandom(t, r).checkSample(t, r, queries)
}

// RunScreened checks generated filters over a table so large that workers decode it, and so
// test the filters that only DuckDB can evaluate before they read the other columns.
func RunScreened(t *testing.T, f Fixture) {
	const rows = 40_000
	r, native, queries := round{f.randomColumns(), rows, seedOf(t.Name(), setting(t, "SEED"))}, NewNative(t), 40
	if soaking() {
		queries = 2000
	}
	native.Exec(t, randomTable("flat", r.columns, rows, r.seed))
	g := f.serve(t, native, Table{Name: "flat"})
	for shape := range queries {
		draw := func(purpose string) *rand.Rand {
			return rand.New(rand.NewPCG(uint64(r.seed), uint64(seedOf(shape, purpose))))
		}
		generate := &generator{round: r, shape: draw("shape"), constants: draw("constants"), patterns: draw("patterns")}
		s := generate.tableScope("")
		query := fmt.Sprintf("SELECT id, ref, txt, rec, ints, %s FROM flat WHERE hash(%s) %% 23 = 1 AND %s",
			generate.column(s).name, pick(generate, "id", "id // 3000", "ref"), generate.predicate(s, shape%2))
		if _, err := native.Rows(query); err == nil {
			g.CheckOnce(t, query)
		}
	}
}

// round is one set of random tables.
type round struct {
	columns    []column
	rows, seed int
}

func seedOf(parts ...any) int { return int(crc32.ChecksumIEEE(fmt.Appendln(nil, parts...))) }

// setting returns a number from the environment, or zero.
func setting(t *testing.T, name string) int {
	number, err := strconv.Atoi(cmp.Or(os.Getenv("FLIGHTGATE_"+name), "0"))
	harness.Must(t, err)
	return number
}

func soaking() bool { return os.Getenv("FLIGHTGATE_SOAK") == "1" }

func (f Fixture) serveRandom(t *testing.T, r round) *Gateway {
	native := NewNative(t)
	native.Exec(t, createRandomTables(r.columns, r.rows, r.seed))
	g := f.serve(t, native, randomTables...)
	for _, table := range randomTables {
		g.CheckOnce(t, "FROM "+table.Name)
	}
	return g
}

func (g *Gateway) checkSample(t *testing.T, r round, queries int) {
	var count tally
	for shape := 0; count.compared+count.skipped < queries; shape++ {
		for _, fault := range g.checkShape(r, shape, 3, &count) {
			t.Error(fault)
		}
	}
	count.checkUseful(t)
}

// tally counts generated queries, each text once.
type tally struct {
	compared, skipped int
	// These count some of the compared queries.
	mismatched, misjudged, inAllModes, withRows int
	seen                                        map[uint64]bool
	log                                         *log.Logger // may be nil
}

func (c *tally) record(fate, query string) {
	if c.log != nil {
		c.log.Print(fate, "\t", query)
	}
}

var textSeed = maphash.MakeSeed()

func (c *tally) isNew(query string) bool {
	if c.seen == nil {
		c.seen = map[uint64]bool{}
	}
	before := len(c.seen)
	c.seen[maphash.String(textSeed, query)] = true
	return len(c.seen) > before
}

func (c *tally) String() string {
	return fmt.Sprintf("%d compared (%d with rows, %d in all modes), %d mismatched, %d wrong in DuckDB alone, %d skipped because DuckDB fails them",
		c.compared, c.withRows, c.inAllModes, c.mismatched, c.misjudged, c.skipped)
}

// checkUseful fails a run whose queries say too little about the gateway.
func (c *tally) checkUseful(t *testing.T) {
	if c.compared+c.skipped >= sampleQueries/2 && (c.skipped > c.compared/4 || c.withRows < c.compared/3) {
		t.Errorf("too many queries fail or find nothing: %v", c)
	}
}

// checkShape checks the queries of one shape, and returns their mismatches. One
// shape in allModesEvery runs in every mode, and the others in the first.
func (g *Gateway) checkShape(r round, shape, allModesEvery int, count *tally) (faults []error) {
	modes := g.modes
	if shape%allModesEvery != 0 {
		modes = modes[:1]
	}
	for _, c := range r.cases(shape) {
		if !count.isNew(c.SQL) {
			continue
		}
		want, err := g.native.quickAnswer(c.SQL, c.Settings)
		if err != nil {
			count.skipped++
			count.record("skipped", c.SQL)
			continue
		}
		count.compared++
		count.record("compared", c.SQL)
		count.withRows += min(len(want.Rows), 1)
		if len(modes) > 1 {
			count.inAllModes++
		}
		outcomes := g.inModes(c, modes)
		if allEqual(c, want, outcomes) {
			continue
		}
		if err := g.native.judge(c, outcomes); err != nil && g.native.agreesWithoutStatistics(c, outcomes) {
			count.misjudged++
		} else if err != nil {
			count.mismatched++
			faults = append(faults, fmt.Errorf("%s\nin %s, %w", c.SQL, c.Settings["timezone"], err))
		}
	}
	return faults
}

// allEqual says that the outcomes are right without a look at ties or rounding.
func allEqual(c Case, want Result, outcomes []outcome) bool {
	exactly := expectation{Result: want, ties: anyOrder(want.Rows)}
	if strings.Contains(c.SQL, "ORDER BY") {
		exactly.ties = fixedOrder(want.Rows)
	}
	return !slices.ContainsFunc(outcomes, func(o outcome) bool { return o.err != nil || exactly.match(o.result) != nil })
}

// agreesWithoutStatistics asks DuckDB again without the optimizer that, in 2.0.0,
// underrates some joins and drops their LIMIT. Executors run without it too.
func (n *Native) agreesWithoutStatistics(c Case, outcomes []outcome) bool {
	_, disabling := n.Rows("SET disabled_optimizers = 'statistics_propagation'")
	difference := n.judge(c, outcomes)
	_, enabling := n.Rows("RESET disabled_optimizers")
	return errors.Join(disabling, difference, enabling) == nil
}
