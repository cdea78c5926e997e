package federation_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/codes"

	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

func TestUpstreamDownThenRestarted(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, orders)
	up := reserve(t)
	up.Kill()
	g := inFrontOf(t, native, mount(t, "up", up.URL()))
	harness.WantStatus(t, failure(g, "FROM orders"), codes.Unavailable, "source up")
	up.start(lake(t, native, sharded))
	g.CheckAll(t, "SELECT sum(id) FROM orders")
	up.Kill()
	harness.WantStatus(t, failure(g, "FROM orders"), codes.Unavailable, "source up")
	up.start()
	g.CheckAll(t, "SELECT sum(id) FROM orders")
	harness.WantStatus(t, failure(g, "FROM orders WHERE note::INTEGER = 1"), codes.InvalidArgument, "source up", "Conversion")
}

// endless starts reading, through a gateway, far more than any buffer holds.
func endless(ctx context.Context, t *testing.T) (*server, harness.Client, *flight.Reader) {
	up := reserve(t).start(folder(t, "lake", t.TempDir()))
	_, err := clientOf(t, up).ExecuteUpdate(ctx, "CREATE VIEW endless AS FROM range(1000000000000)")
	harness.Must(t, err)
	client := clientOf(t, reserve(t).start(mount(t, "up", up.URL())))
	return up, client, client.WithContext(ctx).Begin("FROM endless")
}

func TestUpstreamKilledMidStream(t *testing.T) {
	up, _, reader := endless(t.Context(), t)
	up.Kill()
	_, err := harness.Drain(reader)
	harness.WantStatus(t, err, codes.Unavailable, "source up")
}

func TestAStalledClientHoldsUpstreamBackAndItsCancelArrives(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	up, client, _ := endless(ctx, t)
	// The clock is a second query on the same path, which the first would keep up with if nothing held it.
	const paceRows = 8 << 20
	if rows, err := harness.Drain(client.Stall(fmt.Sprint("FROM endless LIMIT ", paceRows))...); rows != paceRows {
		t.Fatalf("got %d rows: %v", rows, err)
	}
	upstream := clientOf(t, up)
	stalled := func() (state string, rows int) {
		listing := upstream.Query(`SELECT state, rows FROM system.queries WHERE sql LIKE 'SELECT t.%endless" AS t'`).Records()
		if len(listing) != 1 {
			t.Fatalf("the upstream lists %v, want the one query", listing)
		}
		rows, err := strconv.Atoi(listing[0]["rows"])
		harness.Must(t, err)
		return listing[0]["state"], rows
	}
	if state, rows := stalled(); state != "running" || rows == 0 || rows > paceRows/4 {
		t.Fatalf("for a client that reads nothing, the upstream's query is %s and has sent %d rows", state, rows)
	}
	cancel()
	harness.Eventually(t, "the upstream's query ends", func() bool { state, _ := stalled(); return state != "running" })
	if state, _ := stalled(); state != "cancelled" {
		t.Fatalf("after the cancel, the upstream's query is %s", state)
	}
}

func TestEndpointsOpenedTogetherOnAnotherReplica(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, strings.Replace(orders, "80000", "400000", 1))
	up := reserve(t).start(lake(t, native, sharded))
	planner, replica := reserve(t).start(mount(t, "up", up.URL())), reserve(t)
	replica.StateDir = planner.StateDir
	replica.start(mount(t, "up", up.URL()))
	info := clientOf(t, planner).WithHeader("flightgate-endpoints", "auto").Plan("FROM orders WHERE id >= 1000")
	planner.Kill()
	readers, err := clientOf(t, replica).Open(info, nil)
	harness.Must(t, err)
	var total int64
	for i := range readers {
		rows, err := harness.Drain(readers[(i+3)%len(readers)]) // some out of turn
		harness.Must(t, err)
		total += rows
	}
	if len(readers) != 8 || total != 399000 {
		t.Errorf("%d rows from %d endpoints, want 399000 from 8", total, len(readers))
	}
}

func TestChangedSchema(t *testing.T) {
	native, dir := conformance.NewNative(t), t.TempDir()
	up := reserve(t).start(folder(t, "lake", dir))
	g, admin := inFrontOf(t, native, mount(t, "up", up.URL())), clientOf(t, up)
	define := func(columns string) {
		_, err := admin.ExecuteUpdate(t.Context(), "CREATE OR REPLACE VIEW v AS SELECT "+columns)
		harness.Must(t, err)
	}
	define("1 AS a, 2 AS b")
	wantRows(t, g, "FROM v", "[[1 2]]")
	define("1 AS a, true AS b")
	harness.WantStatus(t, failure(g, "FROM v"), codes.FailedPrecondition, "source up", `"b" is BOOLEAN in place of INTEGER`)
	wantRows(t, g, "FROM v", "[[1 true]]")
	define("3 AS a")
	harness.WantStatus(t, failure(g, "FROM v"), codes.InvalidArgument, "source up")
	wantRows(t, g, "FROM v", "[[3]]")
	define("3 AS a, 4 AS c")
	g.Rows(t, "REFRESH TABLE v", nil)
	wantRows(t, g, "FROM v", "[[3 4]]")
}
