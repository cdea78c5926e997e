package federation_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/timestamppb"

	"flightgate/remote"
	"flightgate/tests/harness"
)

// cursors is a stranger whose every endpoint has the table's two rows. Unless
// they have an expiry, a second read finds nothing left, and ends well.
type cursors struct {
	*stranger
	endpoints int
	announced int64
	expiry    *timestamppb.Timestamp
	plans     atomic.Int64
	spent     sync.Map
}

func (c *cursors) GetFlightInfoStatement(context.Context, flightsql.StatementQuery, *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	info, plan := &flight.FlightInfo{TotalRecords: c.announced}, c.plans.Add(1)
	for i := range c.endpoints {
		ticket, err := flightsql.CreateStatementQueryTicket(strconv.AppendInt([]byte{byte(i)}, plan, 10))
		if err != nil {
			return nil, err
		}
		info.Endpoint = append(info.Endpoint, &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: ticket}, ExpirationTime: c.expiry})
	}
	return info, nil
}

func (c *cursors) DoGetStatement(_ context.Context, ticket flightsql.StatementQueryTicket) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	if _, again := c.spent.LoadOrStore(string(ticket.GetStatementHandle()), true); again && c.expiry == nil {
		return only(c.rows.NewSlice(0, 0))
	}
	return only(c.rows)
}

func TestEveryReadOfATicketIsWhole(t *testing.T) {
	for name, c := range map[string]struct {
		expiry *timestamppb.Timestamp
		splits int
		plans  int64
	}{
		"cursors":           {nil, 1, 3},
		"tickets that last": {timestamppb.New(time.Now().Add(time.Hour)), 3, 1},
	} {
		up := &cursors{stranger: newStranger(t), endpoints: 3, expiry: c.expiry}
		url := "grpc://" + serveFlightSQL(t, up, nil)
		planner, replica := reserve(t).start(mount(t, "up", url)), reserve(t)
		replica.StateDir = planner.StateDir
		replica.start(mount(t, "up", url))
		info := clientOf(t, planner).WithHeader("flightgate-endpoints", "auto").Plan("FROM t")
		for i, server := range []*server{planner, planner, replica} {
			if total := len(clientOf(t, server).All(info, nil).Rows()); total != 6 {
				t.Errorf("%s: read %d gave %d rows of 6", name, i+1, total)
			}
		}
		if len(info.Endpoint) != c.splits || up.plans.Load() != c.plans {
			t.Errorf("%s: %d endpoints from %d plans upstream, want %d from %d", name, len(info.Endpoint), up.plans.Load(), c.splits, c.plans)
		}
	}
}

func TestFewerRowsThanAnnounced(t *testing.T) {
	announcing := func(rows int64, endpoints int) string {
		return "grpc://" + serveFlightSQL(t, &cursors{stranger: newStranger(t), endpoints: endpoints, announced: rows}, nil)
	}
	const query = "SELECT count(*) FROM t"
	harness.WantStatus(t, failure(front(t, announcing(5, 2), remote.Options{}), query), codes.DataLoss, "source up", "4 of the 5 rows")
	harness.WantStatus(t, failure(front(t, announcing(5, 0), remote.Options{}), query), codes.DataLoss, "0 of the 5 rows")
	wantRows(t, front(t, announcing(4, 2), remote.Options{}), query, "[[4]]")
	wantRows(t, front(t, announcing(1, 0), remote.Options{}), query, "[[0]]")
}

// beheading drops the header of each batch, once it is armed.
type beheading struct {
	grpc.ServerStream
	armed *atomic.Bool
}

func (b beheading) SendMsg(message any) error {
	if data, ok := message.(*flight.FlightData); ok && len(data.DataBody) > 0 && b.armed.Load() {
		message = &flight.FlightData{DataBody: data.DataBody}
	}
	return b.ServerStream.SendMsg(message)
}

func TestRowsWithoutAHeaderAreNotPassedOver(t *testing.T) {
	var armed atomic.Bool
	g := front(t, "grpc://"+newStranger(t).serve(t, []flight.ServerMiddleware{{
		Stream: func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(server, beheading{stream, &armed})
		},
	}}), remote.Options{})
	wantRows(t, g, "SELECT count(*) FROM t", "[[2]]")
	armed.Store(true)
	harness.WantStatus(t, failure(g, "SELECT count(*) FROM t"), codes.DataLoss, "no header")
}
