package protocol

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"

	"flightgate/gateway"
)

func TestQueries(t *testing.T) {
	c := serveLake(t).dial(t)
	got := c.query("/* why */ SELECT name, id FROM events WHERE id > 6 ORDER BY id DESC;")
	c.wantRows(got, "it's,8", "g,7")
	c.wantColumns(got.schema, "name VARCHAR, id BIGINT")
	c.wantQuery("SELECT count(*), sum(id) FROM lake.events", "8,36")
	c.wantQuery("SELECT o.name FROM sales.orders o JOIN events e ON o.id = e.id * 25", "order")
	c.wantQuery("SHOW TABLES", "events")
	if !c.plan("FROM events ORDER BY id").Ordered || c.plan("FROM events").Ordered {
		t.Error("only the sorted query should be marked ordered")
	}
}

func TestExplain(t *testing.T) {
	c := serveLake(t).dial(t)
	plan := c.query("EXPLAIN SELECT id FROM events WHERE part = 2")
	c.wantColumns(plan.schema, "plan VARCHAR")
	if !strings.Contains(strings.Join(plan.rows, "\n"), "events") {
		t.Errorf("the plan names no table: %q", plan.rows)
	}
	for _, head := range []string{"EXPLAIN ANALYZE", "EXPLAIN (ANALYZE)"} {
		metrics := c.query(head + " SELECT id FROM events WHERE part = 2")
		c.wantColumns(metrics.schema, "scan VARCHAR, metric VARCHAR, value BIGINT")
		if !slices.ContainsFunc(metrics.rows, func(row string) bool { return strings.HasSuffix(row, ",files_read,1") }) {
			t.Errorf("%s: got %q", head, metrics.rows)
		}
	}
}

func TestGetSchemaRunsNothing(t *testing.T) {
	s := serveLake(t)
	c := s.login(t)
	for sql, want := range map[string]string{
		"SELECT n, 'a' AS s FROM faults.endless": "n BIGINT, s VARCHAR",
		"EXPLAIN ANALYZE FROM faults.endless":    "scan VARCHAR, metric VARCHAR, value BIGINT",
		"SET pushdown = off":                     "name VARCHAR, value VARCHAR",
	} {
		described, err := c.GetExecuteSchema(c.ctx, sql)
		check(t, err)
		c.wantColumns(c.schemaIn(described.Schema), want)
	}
	c.wantQuery("SHOW pushdown", "on")
	if given := s.faults.given.Load(); given != 0 {
		t.Errorf("%d batches were read", given)
	}
}

func TestPlainSQLAsCommand(t *testing.T) {
	c := serveLake(t).dial(t)
	send := func(command string) (*flight.FlightInfo, error) {
		return c.Client.Client.GetFlightInfo(c.ctx, &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: []byte(command)})
	}
	// The second is also a valid protobuf message: field 1, of 32 bytes.
	for _, sql := range []string{"SELECT count(*) FROM events", "\n SELECT count(*) FROM lake.events"} {
		c.wantRows(c.all(send(sql)), "8")
	}
	for _, command := range []string{"", "\xff\xfe"} {
		_, err := send(command)
		c.wantError(err, codes.InvalidArgument, "neither")
	}
}

func TestUnsupportedCalls(t *testing.T) {
	c := serveLake(t).dial(t)
	_, err := c.BeginTransaction(c.ctx)
	c.wantError(err, codes.Unimplemented, "transactions")
	_, err = c.ExecuteUpdate(c.ctx, "SELECT 1")
	c.wantError(err, codes.InvalidArgument, "as a query")

	put, err := c.Client.Client.DoPut(c.ctx)
	check(t, err)
	check(t, put.Send(&flight.FlightData{}))
	_, err = put.Recv()
	c.wantError(err, codes.InvalidArgument, "descriptor")
}

func TestOneLogLineForEachQuery(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	t.Cleanup(func() { check(t, file.Close()) })
	c := serve(t, newLake(t), gateway.Options{Log: zerolog.New(file).Level(zerolog.InfoLevel), DefaultEndpoints: "auto"}).dial(t)
	c.query("FROM events\n")
	_, err = c.Execute(c.ctx, "ATTACH 'password=hunter2'")
	c.wantError(err, codes.PermissionDenied, "ATTACH")

	written, err := os.ReadFile(file.Name())
	check(t, err)
	var got result
	for line := range strings.Lines(string(written)) {
		var entry struct{ SQL, Outcome string }
		check(t, json.Unmarshal([]byte(line), &entry))
		got.rows = append(got.rows, entry.SQL+entry.Outcome)
	}
	c.wantRows(got, "FROM events\nOK", "PermissionDenied")
}

func TestHealth(t *testing.T) {
	s := serveLake(t)
	for _, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		response := httptest.NewRecorder()
		s.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/healthz", nil))
		if response.Code != want {
			t.Errorf("got %d, want %d", response.Code, want)
		}
		check(t, s.Shutdown(t.Context()))
	}
}

// BenchmarkSmallQuery shows the fixed cost of a query. SHOW needs no engine.
func BenchmarkSmallQuery(b *testing.B) {
	s := serveLake(b)
	for _, sql := range []string{"SHOW pushdown", "SELECT 1", "SELECT name FROM events WHERE id = 3"} {
		b.Run(sql, func(b *testing.B) {
			c := s.login(b)
			for b.Loop() {
				c.query(sql)
			}
		})
	}
}
