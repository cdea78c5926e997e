package conformance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

func TestMain(m *testing.M) { services.Main(m) }

// remote is a bucket that sources reach through a proxy, which counts.
type remote struct {
	*services.Bucket
	proxy   *services.S3Proxy
	sources int
}

func newRemote(t testing.TB) *remote {
	bucket := services.S3(t)
	return &remote{Bucket: bucket, proxy: bucket.Proxy()}
}

func (r *remote) fixture(write writer) conformance.Fixture {
	f := new(meter).fixture(write)
	f.Cost = r.proxy.Bytes.Load
	f.Store = func(t testing.TB, native *conformance.Native, tables []conformance.Table) pushdown.Source {
		r.sources++
		dir, prefix := t.TempDir(), fmt.Sprint("lake", r.sources)
		for _, table := range tables {
			writeTable(t, native, dir, table, write)
		}
		r.Upload(prefix, dir)
		source, err := fileformat.Open("s3://"+r.Name+"/"+prefix, fileformat.Options{S3: fileformat.S3Options{
			Endpoint: r.proxy.Endpoint, Region: r.Region, AccessKeyID: r.AccessKey, SecretAccessKey: r.SecretKey,
		}})
		harness.Must(t, err)
		return source
	}
	return f
}

func (r *remote) serve(t *testing.T, setup string, table conformance.Table, write writer) *conformance.Gateway {
	native := conformance.NewNative(t)
	native.Exec(t, setup)
	return conformance.Serve(t, native, r.fixture(write).Store(t, native, []conformance.Table{table}))
}

func TestS3Claims(t *testing.T) { conformance.RunClaims(t, newRemote(t).fixture(asWritten)) }

func TestS3Random(t *testing.T) { conformance.RunRandom(t, newRemote(t).fixture(withArrow)) }

func TestS3FetchesOnlyWhatIsNeeded(t *testing.T) {
	const rows = 60000
	r := newRemote(t)
	g := r.serve(t, fmt.Sprintf("CREATE TABLE t AS SELECT i AS k, md5(i::VARCHAR) AS payload FROM range(%d) r(i)", rows),
		conformance.Table{Name: "t"}, func(t testing.TB, file []byte) []byte {
			return arrowGroups(t, file, []int64{rows / 2, rows / 2}, plainPages...)
		})
	if g.Rows(t, "DESCRIBE t", nil); r.proxy.Gets.Load() != 1 {
		t.Errorf("the footer took %d requests", r.proxy.Gets.Load())
	}
	analyze := func(query string) (gets, bytes int64) {
		gets, bytes = -r.proxy.Gets.Load(), -r.proxy.Bytes.Load()
		metrics := fmt.Sprint(g.Rows(t, "EXPLAIN ANALYZE "+query, nil))
		gets, bytes = gets+r.proxy.Gets.Load(), bytes+r.proxy.Bytes.Load()
		if !strings.Contains(metrics, fmt.Sprintf("requests %d]", gets)) || !strings.Contains(metrics, fmt.Sprintf("bytes_read %d]", bytes)) {
			t.Errorf("the proxy saw %d requests for %d bytes, but the gateway %s", gets, bytes, metrics)
		}
		return gets, bytes
	}
	wholeGets, whole := analyze("FROM t")
	gets, bytes := analyze("FROM t WHERE k = 12345")
	if bytes == 0 || bytes > whole/10 || gets > 6 || wholeGets > 6 {
		t.Errorf("one row took %d requests for %d bytes, and all rows %d for %d", gets, bytes, wholeGets, whole)
	}
	g.CheckAll(t, "FROM t WHERE k = 12345")
}

func TestS3Faults(t *testing.T) {
	r := newRemote(t)
	g := r.serve(t, days, byDay, asWritten)
	for _, fault := range []services.Fault{services.Busy, services.Cut} {
		first := r.proxy.Gets.Load()
		r.proxy.Spoil(func(get int64) services.Fault {
			if get <= first+4 {
				return fault
			}
			return services.NoFault
		})
		g.CheckAll(t, "FROM t")
		r.proxy.Spoil(func(int64) services.Fault { return fault })
		if _, _, err := g.Query(conformance.Case{SQL: "FROM t"}); status.Code(err) != codes.Unavailable {
			t.Errorf("with every request spoiled: %v", err)
		}
	}
}

func TestS3ObjectChangesAfterPlanning(t *testing.T) {
	const key = "lake1/t.parquet"
	other := filepath.Join(t.TempDir(), "other.parquet")
	writeFile(t, conformance.NewNative(t), "SELECT 2 AS x", other, asWritten)
	content, err := os.ReadFile(other)
	harness.Must(t, err)
	for how, change := range map[string]func(*remote){
		"changed":     func(r *remote) { r.Put(map[string]string{key: string(content)}) },
		"was removed": func(r *remote) { r.Delete(key) },
	} {
		r := newRemote(t)
		g := r.serve(t, "CREATE TABLE t AS SELECT 1 AS x", conformance.Table{Name: "t"}, asWritten)
		info, err := g.Client().Execute(t.Context(), "FROM t")
		harness.Must(t, err)
		change(r)
		rows, err := g.Client().DoGet(t.Context(), info.Endpoint[0].Ticket)
		if err == nil {
			if rows.Next() {
				t.Errorf("a file that %s gave rows", how)
			}
			err = rows.Err()
			rows.Release()
		}
		if status.Code(err) != codes.FailedPrecondition || !strings.Contains(err.Error(), `"t.parquet" `) || !strings.Contains(err.Error(), how) {
			t.Errorf("a file that %s: %v", how, err)
		}
	}
}
