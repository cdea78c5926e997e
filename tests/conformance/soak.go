package conformance

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"flightgate/tests/harness"
)

// shares gives each source its percentage of a soak. Slow ones get less.
var shares = map[string]int{
	"parquet-duckdb": 20, "parquet-pqarrow": 22, "parquet-parquet-go": 20, "delta": 4, "s3": 3, "csv": 1, "json": 1,
	"sqlite": 10, "postgres": 8, "mysql": 6, "gateway": 3, "kafka": 2,
}

const (
	shapesPerRound = 500
	allModesEvery  = 50
)

// soakRows are the sizes of the tables in successive rounds. Most are small,
// which makes a query cheap.
var soakRows = []int{600, 300, 300, 600, 300, sampleRows, 300}

// soak is one source's part of `make soak`.
type soak struct {
	source   string
	fixtures []Fixture
	seed     int
	queries  int       // zero for no limit
	deadline time.Time // likewise
	count    tally
}

// Soak checks generated queries on a source for its share of what `make soak`
// asks for, and does nothing in other runs. The fixtures take turns. A mismatch
// fails the test, but does not end it.
func Soak(t *testing.T, source string, fixtures ...Fixture) {
	t.Run(source, func(t *testing.T) {
		s := newSoak(t, source, fixtures)
		fmt.Printf("soak %s: seed %d\n", source, s.seed)
		if os.Getenv("FLIGHTGATE_SHAPE") != "" {
			shape := setting(t, "SHAPE")
			s.runRound(t, shape, shape+1)
		} else {
			for first := 0; !s.isDone() && s.runRound(t, first, first+shapesPerRound); {
				first += shapesPerRound
			}
		}
		s.count.checkUseful(t)
	})
}

func newSoak(t *testing.T, source string, fixtures []Fixture) *soak {
	queries, period := setting(t, "QUERIES"), os.Getenv("FLIGHTGATE_FOR")
	if queries == 0 && period == "" {
		t.Skip("only in make soak")
	}
	share, total := shares[source], 100
	if chosen := strings.FieldsFunc(os.Getenv("FLIGHTGATE_SOURCE"), func(c rune) bool { return c == ',' }); len(chosen) > 0 {
		total = 0
		for _, name := range chosen {
			if total += shares[name]; shares[name] == 0 {
				t.Fatalf("there is no source %q; the sources and their shares are %v", name, shares)
			}
		}
		if !slices.Contains(chosen, source) {
			t.Skip("not chosen")
		}
	}
	if share == 0 {
		t.Fatalf("give %s a share of the soak", source)
	}
	s := &soak{source: source, fixtures: fixtures, seed: setting(t, "SEED"), queries: (queries*share + total - 1) / total}
	if path := os.Getenv("FLIGHTGATE_LOG"); path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		harness.Must(t, err)
		t.Cleanup(func() { harness.Must(t, file.Close()) })
		s.count.log = log.New(file, source+"\t", 0)
	}
	if period == "" { // a period is shared out one source at a time
		t.Parallel()
	} else {
		duration, err := time.ParseDuration(period)
		harness.Must(t, err)
		s.deadline = time.Now().Add(duration / time.Duration(total) * time.Duration(share))
	}
	return s
}

func (s *soak) isDone() bool {
	return s.queries > 0 && s.count.compared >= s.queries || !s.deadline.IsZero() && time.Now().After(s.deadline)
}

// runRound checks some shapes of one round, and says whether its tables could be served.
func (s *soak) runRound(t *testing.T, first, end int) (served bool) {
	number := first / shapesPerRound
	t.Run(fmt.Sprint("round", number), func(t *testing.T) {
		f := s.fixtures[number%len(s.fixtures)]
		r := round{f.randomColumns(), soakRows[number%len(soakRows)], seedOf(s.source, s.seed, number)}
		g := f.serveRandom(t, r)
		served = true
		for shape := first; shape < end && (shape == first || !s.isDone()); shape++ {
			for _, fault := range g.checkShape(r, shape, allModesEvery, &s.count) {
				t.Errorf("make soak SOURCE=%s SEED=%d SHAPE=%d\n%v", s.source, s.seed, shape, fault)
			}
		}
	})
	fmt.Printf("soak %s: %v\n", s.source, &s.count)
	return served
}
