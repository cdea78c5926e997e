package flight

import (
	"bytes"
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightgate/internal/app"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

// heap is for what the garbage collector may free: metadata, and the scraps
// that encoding a batch needs. Such bytes stay valid after they are released.
var heap = memory.NewGoAllocator()

// service routes Flight calls. The stock Flight SQL router cannot take plain
// SQL as a command, and copies every batch twice.
type service struct {
	flight.BaseFlightServer

	app      *app.App
	replicas Replicas
	bindings recentBindings
	queues   endpointQueues
}

// unpack returns the Flight SQL message in data, or nil if it holds none.
func unpack(data []byte) (proto.Message, error) {
	var packed anypb.Any
	if proto.Unmarshal(data, &packed) != nil || packed.MessageName().Parent() != "arrow.flight.protocol.sql" {
		return nil, nil
	}
	message, err := packed.UnmarshalNew()
	if err != nil {
		return nil, invalid("cannot read the Flight SQL message %s: %v", packed.MessageName().Name(), err)
	}
	return message, nil
}

var (
	errNoSavepoints = pushdown.Errorf(pushdown.Unimplemented, "savepoints are not supported; roll back the whole transaction")
	errNoSubstrait  = pushdown.Errorf(pushdown.Unimplemented, "Substrait plans are not supported; send SQL")
)

// commandOf reads a descriptor. A path is a table, and bytes that are not Flight SQL are plain SQL.
func commandOf(descriptor *flight.FlightDescriptor) (proto.Message, error) {
	if descriptor.GetType() == flight.DescriptorPATH {
		return commandForPath(descriptor.GetPath())
	}
	command, err := unpack(descriptor.GetCmd())
	switch {
	case command != nil || err != nil:
		return command, err
	case !utf8.Valid(descriptor.GetCmd()) || len(bytes.TrimSpace(descriptor.GetCmd())) == 0:
		return nil, invalid("the descriptor holds neither a Flight SQL command nor SQL text")
	}
	return &pb.CommandStatementQuery{Query: string(descriptor.GetCmd())}, nil
}

func invalid(format string, args ...any) error {
	return pushdown.Errorf(pushdown.InvalidArgument, format, args...)
}

func unsupported(command proto.Message) error {
	if _, ok := command.(*pb.CommandStatementSubstraitPlan); ok {
		return errNoSubstrait
	}
	return pushdown.Errorf(pushdown.Unimplemented, "%s is not supported in this call; send SQL",
		command.ProtoReflect().Descriptor().Name())
}

// GetFlightInfo plans a statement, or says where to get a listing.
func (s *service) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return inSession(ctx, s, func(client app.Client) (*flight.FlightInfo, error) {
		command, err := commandOf(descriptor)
		if err != nil {
			return nil, err
		}
		if _, ok := command.(*pb.CommandGetSqlInfo); ok {
			client.Greet()
		}
		if listing, ok := s.listingFor(command); ok {
			// The command is its own ticket: DoGet answers it for whoever asks.
			return flightInfo(descriptor, listing.schema, &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: descriptor.Cmd}}), nil
		}
		request, err := s.requestFor(client.Principal(), command)
		if err != nil {
			return nil, err
		}
		result, err := s.app.Plan(ctx, client, s.bindings.complete(request))
		if err != nil {
			return nil, err
		}
		info := flightInfo(descriptor, result.Schema, s.replicas.endpointsOf(result)...)
		if info.Ordered = result.Ordered; len(result.Warnings) > 0 {
			info.AppMetadata, err = json.Marshal(map[string][]string{"warnings": result.Warnings})
		}
		return info, err
	})
}

// GetSchema describes a result without running anything.
func (s *service) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return inSession(ctx, s, func(client app.Client) (*flight.SchemaResult, error) {
		command, err := commandOf(descriptor)
		if err != nil {
			return nil, err
		}
		if listing, ok := s.listingFor(command); ok {
			return &flight.SchemaResult{Schema: serialize(listing.schema)}, nil
		}
		request, err := s.requestFor(client.Principal(), command)
		if err != nil {
			return nil, err
		}
		description, _, err := s.app.Describe(ctx, client, request)
		if err != nil {
			return nil, err
		}
		return &flight.SchemaResult{Schema: serialize(description.Schema)}, nil
	})
}

// DoGet streams one endpoint of a result, a listing, or the whole result of plain SQL.
func (s *service) DoGet(ticket *flight.Ticket, stream flight.FlightService_DoGetServer) error {
	ctx, sink := stream.Context(), newStreamSink(stream)
	if app.IsSealed(ticket.GetTicket()) {
		redeemed, err := s.app.Redeem(callerOf(ctx).Principal, ticket.GetTicket())
		if err != nil {
			return err
		}
		sink.compression = redeemed.Compression
		return s.app.Read(ctx, redeemed, hangUp(ctx), func(ctx context.Context) (result.Sink, func()) { return s.queues.join(ctx, redeemed, sink) })
	}
	command, _ := commandOf(&flight.FlightDescriptor{Cmd: ticket.GetTicket()})
	if listing, ok := s.listingFor(command); ok {
		return listing.send(ctx, s.app.Open(clientOf(ctx), nil), sink)
	}
	if statement, ok := command.(*pb.CommandStatementQuery); ok {
		return s.runTicket(ctx, requestOf(statement), sink)
	}
	return app.ErrForgedTicket
}

// maxEchoedBytes bounds the command that FlightInfo repeats, since it has to
// fit in one message beside the tickets.
const maxEchoedBytes = 256 << 10

func flightInfo(descriptor *flight.FlightDescriptor, schema *arrow.Schema, endpoints ...*flight.FlightEndpoint) *flight.FlightInfo {
	if len(descriptor.GetCmd()) > maxEchoedBytes {
		descriptor = &flight.FlightDescriptor{Type: flight.DescriptorCMD}
	}
	return &flight.FlightInfo{
		Schema: serialize(schema), FlightDescriptor: descriptor, Endpoint: endpoints, TotalRecords: -1, TotalBytes: -1,
	}
}

func serialize(schema *arrow.Schema) []byte { return flight.SerializeSchema(schema, heap) }
