package protocol

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"

	"flightgate/tests/harness"
)

func TestQueries(t *testing.T) {
	c := serveLake(t).Dial(t)
	got := c.Query("/* why */ SELECT name, id FROM events WHERE id > 6 ORDER BY id DESC;")
	got.Want(t, "it's,8", "g,7")
	wantColumns(t, got.Schema, "name VARCHAR, id BIGINT")
	c.Want("SELECT count(*), sum(id) FROM lake.events", "8,36")
	c.Want("SELECT o.name FROM sales.orders o JOIN events e ON o.id = e.id * 25", "order")
	c.Want("SHOW TABLES", "events")
	if !c.Plan("FROM events ORDER BY id").Ordered || c.Plan("FROM events").Ordered {
		t.Error("only the sorted query should be marked ordered")
	}
}

func TestExplain(t *testing.T) {
	c := serveLake(t).Dial(t)
	plan := c.Query("EXPLAIN SELECT id FROM events WHERE part = 2")
	wantColumns(t, plan.Schema, "plan VARCHAR")
	if !strings.Contains(strings.Join(plan.Rows(), "\n"), "events") {
		t.Errorf("the plan names no table: %q", plan.Rows())
	}
	for _, head := range []string{"EXPLAIN ANALYZE", "EXPLAIN (ANALYZE)"} {
		metrics := c.Query(head + " SELECT id FROM events WHERE part = 2")
		wantColumns(t, metrics.Schema, "scan VARCHAR, metric VARCHAR, value BIGINT")
		if !slices.ContainsFunc(metrics.Rows(), func(row string) bool { return strings.HasSuffix(row, ",files_read,1") }) {
			t.Errorf("%s: got %q", head, metrics.Rows())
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
		described, err := c.GetExecuteSchema(c.Ctx, sql)
		harness.Must(t, err)
		wantColumns(t, schemaIn(t, described.Schema), want)
	}
	c.Want("SHOW pushdown", "on")
	if given := s.faults.given.Load(); given != 0 {
		t.Errorf("%d batches were read", given)
	}
}

func TestPlainSQLAsCommand(t *testing.T) {
	c := serveLake(t).Dial(t)
	send := func(command string) (*flight.FlightInfo, error) {
		return c.Flight().GetFlightInfo(c.Ctx, &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: []byte(command)})
	}
	// The second is also a valid protobuf message: field 1, of 32 bytes.
	for _, sql := range []string{"SELECT count(*) FROM events", "\n SELECT count(*) FROM lake.events"} {
		c.All(send(sql)).Want(t, "8")
	}
	for _, command := range []string{"", "\xff\xfe"} {
		_, err := send(command)
		harness.WantStatus(t, err, codes.InvalidArgument, "neither")
	}
}

func TestUnsupportedCalls(t *testing.T) {
	c := serveLake(t).Dial(t)
	_, err := c.ExecuteUpdate(c.Ctx, "SELECT 1")
	harness.WantStatus(t, err, codes.InvalidArgument, "as a query")

	put, err := c.Flight().DoPut(c.Ctx)
	harness.Must(t, err)
	harness.Must(t, put.Send(&flight.FlightData{}))
	_, err = put.Recv()
	harness.WantStatus(t, err, codes.InvalidArgument, "descriptor")
}

func TestOneLogLineForEachQuery(t *testing.T) {
	var log harness.Log
	c := serve(t, newLake(t), harness.Options{Log: zerolog.New(&log).Level(zerolog.InfoLevel), DefaultEndpoints: "auto"}).Dial(t)
	c.Query("FROM events\n")
	_, err := c.Execute(c.Ctx, "ATTACH 'password=hunter2'")
	harness.WantStatus(t, err, codes.PermissionDenied, "ATTACH")

	var got []string
	for line := range strings.Lines(log.String()) {
		var entry struct{ SQL, Outcome string }
		harness.Must(t, json.Unmarshal([]byte(line), &entry))
		got = append(got, entry.SQL+entry.Outcome)
	}
	if want := []string{"FROM events\nOK", "PermissionDenied"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHealth(t *testing.T) {
	s := serveLake(t)
	for _, want := range []int{http.StatusOK, http.StatusServiceUnavailable} {
		response := httptest.NewRecorder()
		s.Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/healthz", nil))
		if response.Code != want {
			t.Errorf("got %d, want %d", response.Code, want)
		}
		harness.Must(t, s.Shutdown(t.Context()))
	}
}

// BenchmarkSmallQuery shows the fixed cost of a query. SHOW needs no engine.
func BenchmarkSmallQuery(b *testing.B) {
	s := serveLake(b)
	for _, sql := range []string{"SHOW pushdown", "SELECT 1", "SELECT name FROM events WHERE id = 3"} {
		b.Run(sql, func(b *testing.B) {
			c := s.login(b)
			for b.Loop() {
				c.Query(sql)
			}
		})
	}
}
