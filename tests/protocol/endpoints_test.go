package protocol

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"

	"flightgate/pushdown"
	"flightgate/tests/harness"
)

var asADBC = grpc.WithUserAgent("ADBC Flight SQL Driver v1.13.0")

func TestEachPartitionHasARepeatableTicket(t *testing.T) {
	lake, options := newLake(t), harness.Options{StateDir: t.TempDir()}
	s := serve(t, lake, options)
	planner := s.Dial(t, asADBC)
	endpoints := planner.Endpoints("SELECT id, part FROM events", 4)
	harness.Must(t, planner.Close())
	want := [][]string{{"1,1", "2,1"}, {"3,2", "4,2"}, {"5,3", "6,3"}, {"7,4", "8,4"}}
	for _, c := range []harness.Client{s.Dial(t), serve(t, lake, options).Dial(t)} {
		for _, i := range []int{3, 1, 0, 2, 2, 0, 3, 1} {
			got, err := c.Read(endpoints[i].Ticket)
			harness.Must(t, err)
			got.Want(t, want[i]...)
		}
	}
}

func TestUnknownClientsGetOneEndpoint(t *testing.T) {
	const sql = "SELECT id FROM events"
	c := serveLake(t).Dial(t)
	got, err := c.Read(c.Endpoints(sql, 1)[0].Ticket)
	harness.Must(t, err)
	got.Want(t, "1", "2", "3", "4", "5", "6", "7", "8")
	c.WithHeader("flightgate-endpoints", "auto").Endpoints(sql, 4)
	c.WithHeader("flightgate-endpoints", "2").Endpoints(sql, 2)
	serve(t, newLake(t), harness.Options{DefaultEndpoints: "auto"}).Dial(t).Endpoints(sql, 4)
}

func TestFullyPrunedQueryHasOneEmptyEndpoint(t *testing.T) {
	c := serveLake(t).Dial(t, asADBC)
	for _, clause := range []string{"WHERE part = 99", "WHERE id > 99", "WHERE 1 = 0", "LIMIT 0"} {
		sql := "SELECT name, id FROM events " + clause
		c.Endpoints(sql, 1)
		got := c.Query(sql)
		got.Want(t)
		wantColumns(t, got.Schema, "name VARCHAR, id BIGINT")
	}
}

func TestAllEndpointsOpenedThenDrainedInTurn(t *testing.T) {
	s := serveLake(t)
	for _, sql := range []string{"FROM faults.wide", "SELECT n + 1 FROM faults.wide"} {
		c := s.Dial(t, asADBC, harness.FixedWindow)
		endpoints := c.Endpoints(sql, wideSplits)
		readers := make([]*flight.Reader, len(endpoints))
		// Last first, so that whatever streams compete for goes to those read last.
		for i := len(endpoints) - 1; i >= 0; i-- {
			var err error
			readers[i], err = c.DoGet(c.Ctx, endpoints[i].Ticket)
			harness.Must(t, err)
			defer readers[i].Release()
		}
		c.Want("SELECT count(DISTINCT name) FROM events", "8")
		rows, err := harness.Drain(readers...)
		harness.Must(t, err)
		if want := int64(wideSplits * wideBatches * pushdown.BatchRows); rows != want {
			t.Errorf("%s: got %d rows, want %d", sql, rows, want)
		}
	}
}
