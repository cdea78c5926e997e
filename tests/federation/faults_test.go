package federation_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"flightgate/tests/conformance"
)

func clientOf(t *testing.T, s *server) *flightsql.Client {
	client, err := flightsql.NewClient(s.listener.Addr().String(), nil, nil,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<16))
	must(t, err)
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

func drain(reader *flight.Reader) (rows int64, err error) {
	defer reader.Release()
	for reader.Next() {
		rows += reader.RecordBatch().NumRows()
	}
	return rows, reader.Err()
}

func TestUpstreamDownThenRestarted(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, orders)
	up := reserve(t)
	up.kill()
	g := inFrontOf(t, native, mount(t, "up", up.url()))
	wantError(t, failure(g, "FROM orders"), codes.Unavailable, "source up")
	up.start(lake(t, native, sharded))
	g.CheckAll(t, "SELECT sum(id) FROM orders")
	up.kill()
	wantError(t, failure(g, "FROM orders"), codes.Unavailable, "source up")
	up.start()
	g.CheckAll(t, "SELECT sum(id) FROM orders")
	wantError(t, failure(g, "FROM orders WHERE note::INTEGER = 1"), codes.InvalidArgument, "source up", "Conversion")
}

// read starts on a query of one endpoint.
func read(ctx context.Context, t *testing.T, client *flightsql.Client, sql string) *flight.Reader {
	info, err := client.Execute(ctx, sql)
	must(t, err)
	reader, err := client.DoGet(ctx, info.Endpoint[0].Ticket)
	must(t, err)
	return reader
}

// endless starts reading, through a gateway, far more than any buffer holds.
func endless(ctx context.Context, t *testing.T) (*server, *flightsql.Client, *flight.Reader) {
	up := reserve(t).start(folder(t, "lake", t.TempDir()))
	_, err := clientOf(t, up).ExecuteUpdate(ctx, "CREATE VIEW endless AS FROM range(1000000000000)")
	must(t, err)
	client := clientOf(t, reserve(t).start(mount(t, "up", up.url())))
	reader := read(ctx, t, client, "FROM endless")
	if !reader.Next() {
		t.Fatal(reader.Err())
	}
	return up, client, reader
}

func TestUpstreamKilledMidStream(t *testing.T) {
	up, _, reader := endless(t.Context(), t)
	up.kill()
	_, err := drain(reader)
	if err == nil {
		t.Fatal("a cut stream ended well")
	}
	wantText(t, err.Error(), "Unavailable", "source up")
}

func TestAStalledClientHoldsUpstreamBackAndItsCancelArrives(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	up, client, reader := endless(ctx, t)
	defer reader.Release()
	// The clock is a second query on the same path, which the first would keep up with if nothing held it.
	const paceRows = 8 << 20
	if rows, err := drain(read(t.Context(), t, client, fmt.Sprint("FROM endless LIMIT ", paceRows))); rows != paceRows {
		t.Fatalf("got %d rows: %v", rows, err)
	}
	stalled := func() (state string, rows int64) {
		listing := read(t.Context(), t, clientOf(t, up), `SELECT state, rows FROM system.queries WHERE sql LIKE 'SELECT t.%endless" AS t'`)
		defer listing.Release()
		if !listing.Next() {
			t.Fatalf("the upstream does not list the query: %v", listing.Err())
		}
		return strings.Clone(listing.RecordBatch().Column(0).ValueStr(0)), listing.RecordBatch().Column(1).(*array.Int64).Value(0)
	}
	if state, rows := stalled(); state != "running" || rows == 0 || rows > paceRows/4 {
		t.Fatalf("for a client that reads nothing, the upstream's query is %s and has sent %d rows", state, rows)
	}
	cancel()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if state, _ := stalled(); state == "cancelled" {
			return
		} else if state != "running" || time.Now().After(deadline) {
			t.Fatalf("after the cancel, the upstream's query is %s", state)
		}
	}
}

func TestEndpointsOpenedTogetherOnAnotherReplica(t *testing.T) {
	native := conformance.NewNative(t)
	native.Exec(t, strings.Replace(orders, "80000", "400000", 1))
	up := reserve(t).start(lake(t, native, sharded))
	planner, replica := reserve(t).start(mount(t, "up", up.url())), reserve(t)
	replica.state = planner.state
	replica.start(mount(t, "up", up.url()))
	ctx, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(t.Context(), "flightgate-endpoints", "auto"), time.Minute)
	defer cancel()
	info, err := clientOf(t, planner).Execute(ctx, "FROM orders WHERE id >= 1000")
	must(t, err)
	planner.kill()
	client, readers := clientOf(t, replica), make([]*flight.Reader, len(info.Endpoint))
	for i, endpoint := range info.Endpoint {
		readers[i], err = client.DoGet(ctx, endpoint.Ticket)
		must(t, err)
	}
	var total int64
	for i := range readers {
		rows, err := drain(readers[(i+3)%len(readers)]) // some out of turn
		must(t, err)
		total += rows
	}
	if len(readers) != 8 || total != 399000 {
		t.Errorf("%d rows from %d endpoints, want 399000 from 8", total, len(readers))
	}
}

func TestChangedSchema(t *testing.T) {
	native, dir := conformance.NewNative(t), t.TempDir()
	up := reserve(t).start(folder(t, "lake", dir))
	g, admin := inFrontOf(t, native, mount(t, "up", up.url())), clientOf(t, up)
	define := func(columns string) {
		_, err := admin.ExecuteUpdate(t.Context(), "CREATE OR REPLACE VIEW v AS SELECT "+columns)
		must(t, err)
	}
	define("1 AS a, 2 AS b")
	wantRows(t, g, "FROM v", "[[1 2]]")
	define("1 AS a, true AS b")
	wantError(t, failure(g, "FROM v"), codes.FailedPrecondition, "source up", `"b" is BOOLEAN in place of INTEGER`)
	wantRows(t, g, "FROM v", "[[1 true]]")
	define("3 AS a")
	wantError(t, failure(g, "FROM v"), codes.InvalidArgument, "source up")
	wantRows(t, g, "FROM v", "[[3]]")
	define("3 AS a, 4 AS c")
	g.Rows(t, "REFRESH TABLE v", nil)
	wantRows(t, g, "FROM v", "[[3 4]]")
}
