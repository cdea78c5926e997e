package flight

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightgate/internal/app"
	"flightgate/internal/auth"
)

// cancel reports false for a listing, plain SQL or a finished write, whose tickets name no query.
func (s *service) cancel(who auth.Principal, info *flight.FlightInfo) (cancelled bool, _ error) {
	if len(info.GetEndpoint()) == 0 {
		return false, invalid("there is nothing to cancel; send the FlightInfo that the query returned")
	}
	for _, endpoint := range info.GetEndpoint() {
		if ticket := endpoint.GetTicket().GetTicket(); app.IsSealed(ticket) {
			stopped, err := s.app.Cancel(who, ticket)
			if err != nil {
				return false, err
			}
			cancelled = cancelled || stopped
		}
	}
	return cancelled, nil
}

func (s *service) cancelFlightInfo(_ context.Context, client app.Client, body []byte) (proto.Message, error) {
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
func (s *service) cancelQuery(_ context.Context, client app.Client, body []byte) (proto.Message, error) {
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
