package protocol

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/parquet-go"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type event struct {
	ID   int64  `parquet:"id"`
	Name string `parquet:"name"`
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	harness.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

func parquetOf(t testing.TB, rows ...event) string {
	t.Helper()
	var file strings.Builder
	harness.Must(t, parquet.Write(&file, rows))
	return file.String()
}

// newLake writes "events", with four partitions of two rows, and "sales.orders".
func newLake(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for path, rows := range map[string][]event{
		"events/part=1/a.parquet":   {{1, "a"}, {2, "b"}},
		"events/part=2/a.parquet":   {{3, "c"}, {4, "d"}},
		"events/part=3/a.parquet":   {{5, "e"}, {6, "f"}},
		"events/part=4/a.parquet":   {{7, "g"}, {8, "it's"}},
		"sales.db/orders/a.parquet": {{100, "order"}},
	} {
		writeFile(t, filepath.Join(dir, path), parquetOf(t, rows...))
	}
	return dir
}

type server struct {
	*harness.Server
	faults *faultSource
}

// serve mounts dir as "lake" and a faultSource as "faults", with checked memory.
func serve(t testing.TB, dir string, options harness.Options) *server {
	t.Helper()
	lake, err := fileformat.Open(dir, fileformat.Options{Refresh: time.Hour})
	harness.Must(t, err)
	faults := &faultSource{}
	options.Mounts = []catalog.Mount{{Name: "lake", Source: lake}, {Name: "faults", Source: faults}}
	options.Memory = memory.NewCheckedAllocator(memory.NewGoAllocator())
	return &server{harness.Serve(t, options), faults}
}

func serveLake(t testing.TB) *server { return serve(t, newLake(t), harness.Options{}) }

// login connects a client that keeps cookies, and has one.
func (s *server) login(t testing.TB) harness.Client {
	c := s.DialSession(t)
	_, err := c.GetCatalogs(c.Ctx)
	harness.Must(t, err)
	return c
}

func schemaIn(t testing.TB, serialized []byte) *arrow.Schema {
	t.Helper()
	schema, err := flight.DeserializeSchema(serialized, memory.DefaultAllocator)
	harness.Must(t, err)
	return schema
}

func wantColumns(t testing.TB, schema *arrow.Schema, want string) {
	t.Helper()
	var columns []string
	for _, field := range schema.Fields() {
		columns = append(columns, field.Name+" "+pushdown.TypeOf(field).String())
	}
	if got := strings.Join(columns, ", "); got != want {
		t.Errorf("got columns %q, want %q", got, want)
	}
}

// failsAlone checks that a statement fails, and that the server goes on serving.
func failsAlone(c harness.Client, sql string, code codes.Code, text string) {
	c.T.Helper()
	c.WantFailure(sql, code, text)
	c.Want("SELECT 1", "1")
}
