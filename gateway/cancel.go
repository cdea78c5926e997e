package gateway

import (
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightgate/internal/auth"
	"flightgate/internal/session"
	"flightgate/pushdown"
)

// maxCancelled is how many cancelled queries a server remembers.
const maxCancelled = 100_000

var errCancelled = pushdown.Errorf(pushdown.Canceled, "the query was cancelled; run it again to get its rows")

// cancellations stops a query's streams: those that are open, and those that
// are opened later.
type cancellations struct {
	mu        sync.Mutex
	open      map[*openStream]uint64 // to its query
	cancelled map[uint64]bool
	order     []uint64
}

type openStream struct {
	transport grpc.ServerTransportStream
	cancel    context.CancelCauseFunc
}

// stop also ends the call itself. A stream whose client has stopped reading
// waits inside gRPC, which heeds no context but its own.
func (s *openStream) stop() {
	s.cancel(errCancelled)
	if call, ok := s.transport.(interface{ WriteStatus(*status.Status) error }); ok {
		_ = call.WriteStatus(statusOf(errCancelled)) // fails only when the call is over
	}
}

// during runs one of a query's streams.
func (c *cancellations) during(ctx context.Context, queryID uint64, read func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stream := &openStream{grpc.ServerTransportStreamFromContext(ctx), cancel}
	if !c.add(stream, queryID) {
		return errCancelled
	}
	defer c.remove(stream)
	err := read(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errCancelled) {
		return errCancelled
	}
	return err
}

func (c *cancellations) add(stream *openStream, queryID uint64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancelled[queryID] {
		return false
	}
	if c.open == nil {
		c.open = map[*openStream]uint64{}
	}
	c.open[stream] = queryID
	return true
}

func (c *cancellations) remove(stream *openStream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, stream)
}

func (c *cancellations) cancel(queryID uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancelled[queryID] {
		return
	}
	if c.cancelled == nil {
		c.cancelled = map[uint64]bool{}
	}
	c.cancelled[queryID] = true
	if c.order = append(c.order, queryID); len(c.order) > maxCancelled {
		delete(c.cancelled, c.order[0])
		c.order = c.order[1:]
	}
	for stream, of := range c.open {
		if of == queryID {
			stream.stop()
		}
	}
}

// cancel reports false for a listing or plain SQL, whose tickets name no query.
func (s *service) cancel(who auth.Principal, info *flight.FlightInfo) (cancelled bool, _ error) {
	if len(info.GetEndpoint()) == 0 {
		return false, invalid("there is nothing to cancel; send the FlightInfo that the query returned")
	}
	for _, endpoint := range info.GetEndpoint() {
		if ticket := endpoint.GetTicket().GetTicket(); isSealed(ticket) {
			opened, err := s.tickets.open(who, ticket)
			if err != nil {
				return false, err
			}
			s.cancellations.cancel(opened.query)
			cancelled = true
		}
	}
	return cancelled, nil
}

func (s *service) cancelFlightInfo(_ context.Context, client *session.Session, body []byte) (proto.Message, error) {
	var request flight.CancelFlightInfoRequest
	if err := proto.Unmarshal(body, &request); err != nil {
		return nil, invalid("cannot read the request to cancel: %v", err)
	}
	cancelled, err := s.cancel(client.Principal(), request.GetInfo())
	if !cancelled {
		return &flight.CancelFlightInfoResult{Status: flight.CancelStatusNotCancellable}, err
	}
	return &flight.CancelFlightInfoResult{Status: flight.CancelStatusCancelled}, nil
}

// cancelQuery is the older form of cancelFlightInfo.
//
//nolint:staticcheck // older clients send it
func (s *service) cancelQuery(_ context.Context, client *session.Session, body []byte) (proto.Message, error) {
	request, err := unpackAs[*pb.ActionCancelQueryRequest](body)
	if err != nil {
		return nil, err
	}
	var info flight.FlightInfo
	if err := proto.Unmarshal(request.GetInfo(), &info); err != nil {
		return nil, invalid("cannot read the request to cancel: %v", err)
	}
	result := &pb.ActionCancelQueryResult{Result: pb.ActionCancelQueryResult_CANCEL_RESULT_NOT_CANCELLABLE}
	if cancelled, err := s.cancel(client.Principal(), &info); err != nil {
		return nil, err
	} else if cancelled {
		result.Result = pb.ActionCancelQueryResult_CANCEL_RESULT_CANCELLED
	}
	return anypb.New(result)
}
