package flight

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"flightgate/internal/app"
	"flightgate/internal/query"
	"flightgate/internal/query/result"
	"flightgate/internal/session"
)

// commandForPath reads a whole table, named as SQL would name it.
func commandForPath(path []string) (proto.Message, error) {
	if len(path) < 1 || len(path) > 3 {
		return nil, invalid("a path names a table in one to three parts, such as lake, main, events; this one has %d", len(path))
	}
	return &pb.CommandStatementQuery{Query: query.SelectAll(path...)}, nil
}

// ListFlights lists the tables and views whose names match the criteria, a
// pattern. It plans nothing: each one's ticket is plain SQL.
func (s *service) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	ctx, filter := stream.Context(), &pb.CommandGetTables{}
	if len(criteria.GetExpression()) > 0 {
		filter.TableNameFilterPattern = new(string(criteria.GetExpression()))
	}
	client := s.app.Open(clientOf(ctx), nil)
	settings, err := client.Settings(ctx)
	if err != nil {
		return err
	}
	tables, err := app.Browse(ctx, client, func() ([]listedTable, error) { return s.tablesMatching(ctx, client, filter) })
	if err != nil {
		return err
	}
	listed := client.Catalog().Listing(client.Principal())
	for _, table := range tables {
		columns, err := app.Browse(ctx, client, func() (*arrow.Schema, error) { return s.columnsOf(ctx, client, listed, settings, table.name...), nil })
		if err != nil {
			return err
		}
		if err := stream.Send(flightInfo(
			&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: table.name}, columns,
			&flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: []byte(query.SelectAll(table.name...))}},
		)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// runTicket plans and reads, in one call, a statement that was sent as a ticket.
func (s *service) runTicket(ctx context.Context, r app.Request, sink *streamSink) error {
	_, err := inSession(ctx, s, func(client app.Client) (struct{}, error) {
		return struct{}{}, s.app.Run(ctx, client, r, func(plan session.Plan) result.Sink {
			sink.compression = plan.Compression
			return sink
		})
	})
	return err
}
