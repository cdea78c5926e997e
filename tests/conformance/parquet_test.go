package conformance_test

import (
	"strings"
	"sync"
	"testing"

	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// meter counts what sources read from storage.
type meter struct {
	mu    sync.Mutex
	bytes int64
	paths []string
}

func (m *meter) open(t testing.TB, dir string) pushdown.Source {
	t.Helper()
	source, err := fileformat.Open(dir, fileformat.Options{OnRead: func(path string, bytes int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.bytes, m.paths = m.bytes+int64(bytes), append(m.paths, path)
	}})
	harness.Must(t, err)
	return source
}

func (m *meter) total() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bytes
}

// during returns the bytes that a query read, and the path of each access.
func (m *meter) during(t *testing.T, g *conformance.Gateway, query string) (int64, []string) {
	t.Helper()
	m.mu.Lock()
	m.bytes, m.paths = 0, nil
	m.mu.Unlock()
	g.Rows(t, query, conformance.Settings{"endpoints": "auto"})
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bytes, m.paths
}

func (m *meter) fixture(write writer) conformance.Fixture {
	const exact, partial = pushdown.Exact, pushdown.Superset
	return conformance.Fixture{
		Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
			dir := t.TempDir()
			for _, table := range tables {
				writeTable(t, native, dir, table, write)
			}
			return m.open(t, dir)
		},
		Cost: m.total,
		Claims: conformance.Claims{
			Equality: exact, Range: exact, In: exact, IsNull: exact,
			TextEquality: exact, TextRange: exact, TextPrefix: exact,
			Count: partial, MinMax: partial, Limit: true, TopN: true, Columns: true,
		},
	}
}

func (m *meter) serve(t *testing.T, setup string, table conformance.Table, write writer) *conformance.Gateway {
	native := conformance.NewNative(t)
	native.Exec(t, setup)
	g := conformance.Serve(t, native, m.fixture(write).Store(t, native, []conformance.Table{table}))
	g.Rows(t, "DESCRIBE "+table.Name, nil)
	return g
}

func TestParquet(t *testing.T) { conformance.Run(t, new(meter).fixture(asWritten)) }

func TestParquetUnderPolicies(t *testing.T) { conformance.RunGuarded(t, new(meter).fixture(asWritten)) }

func TestParquetFromArrow(t *testing.T) { conformance.RunRandom(t, new(meter).fixture(withArrow)) }

func TestParquetFromParquetGo(t *testing.T) {
	conformance.RunRandom(t, new(meter).fixture(withParquetGo))
}

const days = `CREATE TABLE t AS SELECT i AS id, md5(i::VARCHAR) AS payload,
	DATE '2023-12-30' + (i // 5000)::INTEGER AS day FROM range(20000) r(i)`

var byDay = conformance.Table{Name: "t", PartitionBy: []string{"day"}}

func TestPrunedPartitionsAreNotOpened(t *testing.T) {
	for filter, kept := range map[string]string{
		"day = '2024-01-01'":                       "day=2024-01-01",
		"day > DATE '2023-12-31' AND id % 100 = 0": "day=2024",
		"year(day) = 2024":                         "day=2024",
		"day IN ('2024-01-02', '2030-01-01')":      "day=2024-01-02",
	} {
		// A new source each time, so that no cached footer hides an open.
		t.Run(filter, func(t *testing.T) {
			m, query := new(meter), "SELECT id FROM t WHERE "+filter
			g := m.serve(t, days, byDay, asWritten)
			_, paths := m.during(t, g, query)
			if len(paths) == 0 {
				t.Error("no read was counted")
			}
			for _, path := range paths {
				if !strings.Contains(path, kept) {
					t.Fatalf("opened %s", path)
				}
			}
			g.CheckAll(t, query)
		})
	}
}

func TestEndpointsFollowPartitions(t *testing.T) {
	g := new(meter).serve(t, days, byDay, asWritten)
	for query, want := range map[string]int{
		"SELECT id FROM t": 4, "SELECT id + 1 FROM t WHERE year(day) = 2024": 2, "FROM t WHERE day IS NULL": 1,
	} {
		_, got, err := g.Query(conformance.Case{SQL: query, Settings: conformance.Settings{"endpoints": "auto"}})
		if err != nil || got != want {
			t.Errorf("%s: %d endpoints, want %d; error: %v", query, got, want, err)
		}
	}
}

func TestFooterAggregatesReadNoPages(t *testing.T) {
	m := new(meter)
	g := m.serve(t, days, byDay, asWritten)
	for _, query := range []string{
		"SELECT count(*), count(id), min(id), max(id) FROM t",
		"SELECT day, count(*), max(id) FROM t WHERE day > '2023-12-30' GROUP BY day",
	} {
		g.CheckAll(t, query) // leaves the footers cached
		if bytes, _ := m.during(t, g, query); bytes > 0 {
			t.Errorf("%s read %d bytes", query, bytes)
		}
	}
}

// Each table can be pruned by one means alone.
func TestIndexesSaveReads(t *testing.T) {
	const rows = 40000
	oneGroup := func(t testing.TB, file []byte) []byte { return arrowGroups(t, file, []int64{rows}, plainPages...) }
	for name, c := range map[string]struct {
		key, filter string
		write       writer
	}{
		"page index":          {"i", "k = 20000", oneGroup},
		"bloom filter":        {"md5((-i)::VARCHAR)", "k = md5('-20000')", withArrow},
		"filter column first": {"CASE WHEN i = 20000 THEN 5 ELSE i % 2 * 10 END", "k BETWEEN 4 AND 6", asWritten},
	} {
		t.Run(name, func(t *testing.T) {
			m := new(meter)
			g := m.serve(t, "CREATE TABLE t AS SELECT "+c.key+" AS k, md5(i::VARCHAR) AS payload FROM range(40000) r(i)",
				conformance.Table{Name: "t"}, c.write)
			whole, _ := m.during(t, g, "FROM t")
			if bytes, _ := m.during(t, g, "FROM t WHERE "+c.filter); bytes > whole/4 {
				t.Errorf("read %d of %d bytes", bytes, whole)
			}
			g.CheckAll(t, "FROM t WHERE "+c.filter)
		})
	}
}

func TestJoinsOpenOnlyMatchingPartitions(t *testing.T) {
	native, m := conformance.NewNative(t), new(meter)
	native.Exec(t, days)
	native.Exec(t, "CREATE TABLE calendar AS SELECT DISTINCT day, dayname(day) AS weekday FROM t")
	g := conformance.Serve(t, native, m.fixture(asWritten).Store(t, native, []conformance.Table{byDay, {Name: "calendar"}}))
	g.Rows(t, "DESCRIBE t", nil)
	const query = "SELECT id FROM t JOIN calendar USING (day) WHERE weekday IN ('Saturday', 'Tuesday')"
	_, paths := m.during(t, g, query)
	for _, day := range []string{"2023-12-30", "2023-12-31", "2024-01-01", "2024-01-02"} {
		opened := strings.Contains(strings.Join(paths, " "), day)
		if want := day == "2023-12-30" || day == "2024-01-02"; opened != want {
			t.Errorf("partition %s opened: %v", day, opened)
		}
	}
	g.CheckAll(t, query)
}
