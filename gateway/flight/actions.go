package flight

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightgate/internal/app"
	"flightgate/internal/session"
	"flightgate/pushdown"
)

type action struct {
	description string
	run         func(s *service, ctx context.Context, client app.Client, body []byte) (proto.Message, error)
}

var actions = map[string]action{
	flightsql.CreatePreparedStatementActionType: {"Describe a statement and return its handle", (*service).prepare},
	flightsql.ClosePreparedStatementActionType:  {"Finish with a prepared statement", (*service).closePrepared},
	flightsql.BeginTransactionActionType:        {"Start a transaction and return its id", (*service).beginTransaction},
	flightsql.EndTransactionActionType:          {"Commit or roll back a transaction", (*service).endTransaction},
	flight.SetSessionOptionsActionType:          {"Change the session's settings", (*service).setOptions},
	flight.GetSessionOptionsActionType:          {"List the session's settings", (*service).getOptions},
	flight.CloseSessionActionType:               {"Roll back the session's transaction and forget its settings", (*service).closeSession},
	flight.CancelFlightInfoActionType:           {"Stop a query's streams", (*service).cancelFlightInfo},
	flightsql.CancelQueryActionType:             {"Stop a query's streams, for older clients", (*service).cancelQuery},
}

// refusedActions are those of Flight SQL that have a better answer than "unknown".
var refusedActions = map[string]error{
	flightsql.BeginSavepointActionType:              errNoSavepoints,
	flightsql.EndSavepointActionType:                errNoSavepoints,
	flightsql.CreatePreparedSubstraitPlanActionType: errNoSubstrait,
}

// ListActions lists what DoAction does.
func (*service) ListActions(_ *flight.Empty, stream flight.FlightService_ListActionsServer) error {
	for _, name := range slices.Sorted(maps.Keys(actions)) {
		if err := stream.Send(&flight.ActionType{Type: name, Description: actions[name].description}); err != nil {
			return err
		}
	}
	return nil
}

// DoAction runs one of the actions.
func (s *service) DoAction(request *flight.Action, stream flight.FlightService_DoActionServer) error {
	if err := refusedActions[request.GetType()]; err != nil {
		return err
	}
	action, ok := actions[request.GetType()]
	if !ok {
		return pushdown.Errorf(pushdown.Unimplemented, "the action %.60q is not supported; ListActions lists those that are", request.GetType())
	}
	result, err := inSession(stream.Context(), s, func(client app.Client) (proto.Message, error) {
		return action.run(s, stream.Context(), client, request.GetBody())
	})
	if err != nil {
		return err
	}
	body, err := proto.Marshal(result)
	if err != nil {
		return err
	}
	return stream.Send(&flight.Result{Body: body})
}

// setOptions needs no token, unlike SET: this action is how Flight starts a
// session, so a client that sends it keeps cookies.
func (s *service) setOptions(ctx context.Context, client app.Client, body []byte) (proto.Message, error) {
	var request flight.SetSessionOptionsRequest
	if err := proto.Unmarshal(body, &request); err != nil {
		return nil, invalid("cannot read the session options: %v", err)
	}
	return app.Browse(ctx, client, func() (proto.Message, error) { return setAll(ctx, client, &request) })
}

func setAll(ctx context.Context, client app.Client, request *flight.SetSessionOptionsRequest) (proto.Message, error) {
	if _, err := client.Settings(ctx); err != nil {
		return nil, err
	}
	result := &flight.SetSessionOptionsResult{Errors: map[string]*flight.SetSessionOptionsResultError{}}
	// In order, because a schema is looked up in the catalog.
	for _, name := range slices.Sorted(maps.Keys(request.SessionOptions)) {
		setting := strings.ToLower(name)
		if !session.IsSetting(setting) {
			result.Errors[name] = &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorInvalidName}
		} else if err := setOption(ctx, client, setting, request.SessionOptions[name]); err != nil {
			result.Errors[name] = &flight.SetSessionOptionsResultError{Value: optionFailure(err)}
		}
	}
	return result, nil
}

func setOption(ctx context.Context, client app.Client, name string, option *flight.SessionOptionValue) error {
	switch value := option.GetOptionValue().(type) {
	case nil:
		return client.Reset(name)
	case *pb.SessionOptionValue_StringValue:
		return client.Set(ctx, name, value.StringValue)
	case *pb.SessionOptionValue_BoolValue:
		return client.Set(ctx, name, strconv.FormatBool(value.BoolValue))
	case *pb.SessionOptionValue_Int64Value:
		return client.Set(ctx, name, strconv.FormatInt(value.Int64Value, 10))
	}
	return invalid("the setting %s takes text, a boolean or an integer", name)
}

func optionFailure(err error) pb.SetSessionOptionsResult_ErrorValue {
	if code := pushdown.CodeOf(err); code == pushdown.InvalidArgument || code == pushdown.NotFound {
		return flight.SetSessionOptionsResultErrorInvalidValue
	}
	return flight.SetSessionOptionsResultErrorError
}

func (*service) getOptions(ctx context.Context, client app.Client, _ []byte) (proto.Message, error) {
	values, err := client.Values(ctx)
	result := &flight.GetSessionOptionsResult{SessionOptions: map[string]*flight.SessionOptionValue{}}
	for name, value := range values {
		result.SessionOptions[name] = &flight.SessionOptionValue{OptionValue: &pb.SessionOptionValue_StringValue{StringValue: value}}
	}
	return result, err
}

func (*service) closeSession(ctx context.Context, client app.Client, _ []byte) (proto.Message, error) {
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, client.Close(ctx)
}

func (*service) beginTransaction(_ context.Context, client app.Client, _ []byte) (proto.Message, error) {
	id, err := client.BeginTransaction()
	if err != nil {
		return nil, err
	}
	return anypb.New(&pb.ActionBeginTransactionResult{TransactionId: id})
}

func (s *service) endTransaction(ctx context.Context, client app.Client, body []byte) (proto.Message, error) {
	request, err := unpackAs[*pb.ActionEndTransactionRequest](body)
	if err != nil {
		return nil, err
	}
	action := request.GetAction()
	if action != flightsql.EndTransactionCommit && action != flightsql.EndTransactionRollback {
		return nil, invalid("the request asks for neither a commit nor a rollback")
	}
	return &flight.Empty{}, s.app.EndTransaction(ctx, client, request.GetTransactionId(), action == flightsql.EndTransactionCommit)
}
