package protocol

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"

	"flightgate/gateway"
	"flightgate/pushdown"
)

var asADBC = grpc.WithUserAgent("ADBC Flight SQL Driver v1.13.0")

// fixedWindow keeps the client from buffering more and more of an unread stream.
var fixedWindow = grpc.WithStaticStreamWindowSize(64 << 10)

func (c client) endpoints(sql string, want int) []*flight.FlightEndpoint {
	c.t.Helper()
	endpoints := c.plan(sql).Endpoint
	if len(endpoints) != want {
		c.t.Fatalf("%s: got %d endpoints, want %d", sql, len(endpoints), want)
	}
	return endpoints
}

func TestEachPartitionHasARepeatableTicket(t *testing.T) {
	lake, options := newLake(t), gateway.Options{StateDir: t.TempDir()}
	s := serve(t, lake, options)
	planner := s.dial(t, asADBC)
	endpoints := planner.endpoints("SELECT id, part FROM events", 4)
	check(t, planner.Close())
	want := [][]string{{"1,1", "2,1"}, {"3,2", "4,2"}, {"5,3", "6,3"}, {"7,4", "8,4"}}
	for _, c := range []client{s.dial(t), serve(t, lake, options).dial(t)} {
		for _, i := range []int{3, 1, 0, 2, 2, 0, 3, 1} {
			got, err := c.read(endpoints[i].Ticket)
			check(t, err)
			c.wantRows(got, want[i]...)
		}
	}
}

func TestUnknownClientsGetOneEndpoint(t *testing.T) {
	const sql = "SELECT id FROM events"
	c := serveLake(t).dial(t)
	got, err := c.read(c.endpoints(sql, 1)[0].Ticket)
	check(t, err)
	c.wantRows(got, "1", "2", "3", "4", "5", "6", "7", "8")
	c.withHeader("flightgate-endpoints", "auto").endpoints(sql, 4)
	c.withHeader("flightgate-endpoints", "2").endpoints(sql, 2)
	serve(t, newLake(t), gateway.Options{DefaultEndpoints: "auto"}).dial(t).endpoints(sql, 4)
}

func TestFullyPrunedQueryHasOneEmptyEndpoint(t *testing.T) {
	c := serveLake(t).dial(t, asADBC)
	for _, clause := range []string{"WHERE part = 99", "WHERE id > 99", "WHERE 1 = 0", "LIMIT 0"} {
		sql := "SELECT name, id FROM events " + clause
		c.endpoints(sql, 1)
		got := c.query(sql)
		c.wantRows(got)
		c.wantColumns(got.schema, "name VARCHAR, id BIGINT")
	}
}

func TestAllEndpointsOpenedThenDrainedInTurn(t *testing.T) {
	s := serveLake(t)
	for _, sql := range []string{"FROM faults.wide", "SELECT n + 1 FROM faults.wide"} {
		c := s.dial(t, asADBC, fixedWindow)
		endpoints := c.endpoints(sql, wideSplits)
		readers := make([]*flight.Reader, len(endpoints))
		// Last first, so that whatever streams compete for goes to those read last.
		for i := len(endpoints) - 1; i >= 0; i-- {
			var err error
			readers[i], err = c.DoGet(c.ctx, endpoints[i].Ticket)
			check(t, err)
		}
		c.wantQuery("SELECT count(DISTINCT name) FROM events", "8")
		var rows int64
		for _, reader := range readers {
			for reader.Next() {
				rows += reader.RecordBatch().NumRows()
			}
			check(t, reader.Err())
			reader.Release()
		}
		if want := int64(wideSplits * wideBatches * pushdown.BatchRows); rows != want {
			t.Errorf("%s: got %d rows, want %d", sql, rows, want)
		}
	}
}
