package federation_test

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/pushdown"
	"flightgate/remote"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

func TestGatewayBehindGateway(t *testing.T) { conformance.Run(t, behindGateway()) }

func TestSoak(t *testing.T) { conformance.Soak(t, "gateway", behindGateway()) }

func behindGateway() conformance.Fixture {
	const exact = pushdown.Exact
	var sent atomic.Int64
	return conformance.Fixture{
		Store: func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
			up := reserve(t)
			up.Sent = &sent
			return open(t, up.start(lake(t, native, tables...)).URL(), remote.Options{})
		},
		Cost: sent.Load, SlowScans: true,
		Claims: conformance.Claims{
			Equality: exact, Range: exact, In: exact, IsNull: exact, TextEquality: exact, TextRange: exact, TextPrefix: exact,
			Count: exact, MinMax: exact, Sum: exact, GroupBy: exact, Limit: true, TopN: true, Columns: true, Trees: true,
		},
	}
}

// inFrontOf serves remote sources, and closes them when the test ends.
func inFrontOf(t *testing.T, native *conformance.Native, mounts ...catalog.Mount) *conformance.Gateway {
	return conformance.Serve(t, native, nil, func(options *harness.Options) { options.Mounts = mounts })
}

const orders = `CREATE TABLE orders AS SELECT i AS id, i % 5000 AS person, md5(i::VARCHAR) AS note, (i % 8)::INTEGER AS shard FROM range(80000) r(i)`

var sharded = conformance.Table{Name: "orders", PartitionBy: []string{"shard"}}

func TestGatewayInFrontOfTwo(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, orders+`; CREATE TABLE people AS SELECT i AS id, 'p' || i AS name FROM range(50) r(i);
		CREATE SCHEMA east; CREATE VIEW east.orders AS FROM main.orders;
		CREATE SCHEMA west; CREATE VIEW west.people AS FROM main.people`)
	east := reserve(t).start(lake(t, native, sharded))
	west := reserve(t).start(lake(t, native, conformance.Table{Name: "people"}))
	g := inFrontOf(t, native, mount(t, "east", east.URL()), mount(t, "west", west.URL()))

	before := east.Sent.Load()
	_, endpoints, err := g.Query(conformance.Case{SQL: "FROM east.orders", Settings: conformance.Settings{"endpoints": "auto"}})
	whole := east.Sent.Load() - before
	if err != nil || endpoints != 8 {
		t.Fatalf("%d endpoints for the upstream's 8: %v", endpoints, err)
	}
	for query, pushed := range map[string]string{
		"SELECT name, note FROM east.orders o JOIN west.people p ON o.person = p.id WHERE name < 'p2'": "t.person IN (",
		"SELECT id FROM east.orders WHERE id % 9000 = 1 UNION ALL SELECT id FROM west.people":          "%(t.id, ",
		"SELECT shard, avg(id) FROM east.orders GROUP BY shard HAVING sum(id) > 400000000":             "GROUP BY t.shard) AS t WHERE",
		"SELECT count(DISTINCT person) FROM east.orders":                                               "count(DISTINCT t.person)",
		"SELECT note FROM east.orders ORDER BY id DESC LIMIT 3 OFFSET 2":                               "DESC NULLS LAST LIMIT",
	} {
		g.CheckAll(t, query)
		east.logged()
		before := east.Sent.Load()
		g.Rows(t, query, nil)
		harness.WantText(t, east.logged(), pushed)
		if spent := east.Sent.Load() - before; spent > whole/50 {
			t.Errorf("%s took %d bytes, and the whole table %d", query, spent, whole)
		}
	}

	west.logged()
	harness.WantText(t, g.Explain(t, "SELECT name FROM west.people WHERE id = 7").Get("remote SQL"), `SELECT t."name" FROM "lake"."main"."people"`, "WHERE")
	if log := west.logged(); strings.Contains(log, `"sql":"SELECT`) {
		t.Errorf("EXPLAIN ran the query upstream: %s", log)
	}
}

func TestNames(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, "CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 2 AS n")
	twoSchemas := func(name string) catalog.Mount {
		dir := t.TempDir()
		store(t, native, dir, conformance.Table{Name: "a"})
		store(t, native, filepath.Join(dir, "sales.db", "b"), conformance.Table{Name: "b"})
		return folder(t, name, dir)
	}
	up := reserve(t).start(twoSchemas("lake"), twoSchemas("archive"))
	g := inFrontOf(t, native, mount(t, "up", up.URL()), mount(t, "one", up.URL()+"/archive"))
	wantRows(t, g, `SELECT string_agg(concat_ws('.', table_catalog, table_schema, table_name), ' ' ORDER BY table_catalog, table_schema)
		= 'one.main.a one.sales.b up.archive.a up.archive_sales.b up.main.a up.sales.b'
		FROM information_schema.tables WHERE table_schema <> 'information_schema'`, "[[true]]")
	wantRows(t, g, "SELECT count(*) FROM a, up.lake.A x, up.archive_sales.b y, one.sales.b z", "[[1]]")
	harness.WantStatus(t, failure(g, "FROM up.nothing"), codes.NotFound, "nothing")
}

func TestUpstreamViews(t *testing.T) {
	native := conformance.NewNative(t)
	const view = `CREATE VIEW v AS SELECT (['b', 'a'][i + 1])::ENUM('b', 'a') AS e, (i + 1)::HUGEINT << 100 AS h,
		[{u: md5(i::VARCHAR)::UUID, "j, k": '1'::JSON}] AS l, [i, i]::BIGINT[2] AS pair FROM range(2) r(i)`
	up := reserve(t).start(folder(t, "lake", t.TempDir()))
	direct := inFrontOf(t, native, mount(t, "up", up.URL()))
	_, err := clientOf(t, up).ExecuteUpdate(t.Context(), view)
	harness.Must(t, err)
	wantRows(t, direct, `SELECT DISTINCT typeof(h) = 'HUGEINT' AND typeof(l) = 'STRUCT(u UUID, "j, k" JSON)[]' AND typeof(pair) = 'BIGINT[]' FROM v`, "[[true]]")
	wantRows(t, direct, "SELECT min(e) = 'a' AND sum(h) = 3::HUGEINT << 100 FROM v", "[[true]]")
}

func TestCycles(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, "CREATE TABLE a AS SELECT 1 AS n")
	a := conformance.Table{Name: "a"}
	self, left, right := reserve(t), reserve(t), reserve(t)
	self.start(mount(t, "me", self.URL()))
	left.start(lake(t, native, a), mount(t, "other", right.URL()), mount(t, "theirs", right.URL()+"/lake"))
	right.start(lake(t, native, a), mount(t, "other", left.URL()))
	for range 2 {
		_, err := clientOf(t, self).Execute(t.Context(), "FROM a")
		harness.WantStatus(t, err, codes.FailedPrecondition, "source me", "cycle")
		_, err = clientOf(t, left).Execute(t.Context(), "FROM other.a")
		harness.WantStatus(t, err, codes.FailedPrecondition, "source other", "cycle")
	}
	_, err := clientOf(t, left).Execute(t.Context(), "FROM theirs.a")
	harness.Must(t, err)
}
