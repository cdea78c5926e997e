package flight

import (
	"context"
	"crypto/rand"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"flightgate/internal/app"
	"flightgate/internal/auth"
	"flightgate/internal/session/transaction"
	"flightgate/internal/statement"
	"flightgate/internal/write"
)

// sqlCommand is a message that holds SQL, and may name a transaction.
type sqlCommand interface {
	GetQuery() string
	GetTransactionId() []byte
}

func requestOf(command sqlCommand) app.Request {
	return app.Request{SQL: command.GetQuery(), Transaction: transaction.Named(command.GetTransactionId())}
}

// requestFor reads a command of the query path.
func (s *service) requestFor(who auth.Principal, command proto.Message) (app.Request, error) {
	switch command := command.(type) {
	case *pb.CommandStatementQuery:
		return requestOf(command), nil
	case *pb.CommandPreparedStatementQuery:
		return s.app.OpenHandle(who, command.GetPreparedStatementHandle())
	}
	return app.Request{}, unsupported(command)
}

// unpackAs reads the body of a Flight SQL action.
func unpackAs[M proto.Message](body []byte) (M, error) {
	message, err := unpack(body)
	typed, ok := message.(M)
	if err == nil && !ok {
		err = invalid("the action's body is not an %s", typed.ProtoReflect().Descriptor().Name())
	}
	return typed, err
}

func (s *service) prepare(ctx context.Context, client app.Client, body []byte) (proto.Message, error) {
	action, err := unpackAs[*pb.ActionCreatePreparedStatementRequest](body)
	if err != nil {
		return nil, err
	}
	r := requestOf(action)
	r.ID = rand.Text()
	description, isUpdate, err := s.app.Describe(ctx, client, r)
	if err == nil {
		r.Origin, err = client.Origin(r.Transaction)
	}
	if err != nil {
		return nil, err
	}
	if isUpdate {
		description.Schema = nil // how JDBC knows an update
	}
	return anypb.New(&pb.ActionCreatePreparedStatementResult{
		PreparedStatementHandle: s.app.Handle(client.Principal(), r),
		DatasetSchema:           serialize(orEmpty(description.Schema)),
		ParameterSchema:         serialize(orEmpty(description.Parameters)),
		IsUpdate:                &isUpdate,
	})
}

func orEmpty(schema *arrow.Schema) *arrow.Schema {
	if schema == nil {
		return arrow.NewSchema(nil, nil)
	}
	return schema
}

func (s *service) closePrepared(_ context.Context, client app.Client, body []byte) (proto.Message, error) {
	action, err := unpackAs[*pb.ActionClosePreparedStatementRequest](body)
	if err != nil {
		return nil, err
	}
	// A handle that does not open holds nothing, so closing it succeeds too.
	if r, err := s.app.OpenHandle(client.Principal(), action.GetPreparedStatementHandle()); err == nil {
		s.bindings.take(r.ID)
	}
	return &flight.Empty{}, nil
}

// DoPut binds parameters, or runs an update.
func (s *service) DoPut(stream flight.FlightService_DoPutServer) error {
	first, err := stream.Recv()
	if errors.Is(err, io.EOF) {
		return invalid("the upload is empty, without even a descriptor; ADBC sends that for a stream of no batches, so to ingest no rows give it one empty batch")
	} else if err != nil {
		return err
	}
	result, err := inSession(stream.Context(), s, func(client app.Client) (proto.Message, error) {
		return s.put(stream.Context(), client, &upload{first: first, rest: stream})
	})
	if err != nil || result == nil {
		return err
	}
	encoded, err := proto.Marshal(result)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: encoded})
}

func (s *service) put(ctx context.Context, client app.Client, data *upload) (proto.Message, error) {
	command, err := commandOf(data.first.GetFlightDescriptor())
	if err != nil {
		return nil, err
	}
	var rows int64
	switch command := command.(type) {
	case *pb.CommandPreparedStatementQuery:
		return s.bind(client, command.GetPreparedStatementHandle(), data)
	case *pb.CommandPreparedStatementUpdate:
		rows, err = s.updatePrepared(ctx, client, command.GetPreparedStatementHandle(), data)
	case *pb.CommandStatementUpdate:
		rows, err = s.app.Update(ctx, client, requestOf(command), nil)
	case *pb.CommandStatementIngest:
		describe := func(ctx context.Context) (write.Statement, error) { return ingestWrite(ctx, client, command) }
		rows, err = s.app.Ingest(ctx, client, command.GetTable(), client.IngestClaim(command.GetTransactionId()), describe, data.rows)
	default:
		err = unsupported(command)
	}
	return &pb.DoPutUpdateResult{RecordCount: rows}, err
}

// bind answers with a new handle, which holds the parameters.
func (s *service) bind(client app.Client, handle []byte, data *upload) (proto.Message, error) {
	r, err := s.app.OpenHandle(client.Principal(), handle)
	if err == nil {
		r.Parameters, err = data.parameters()
	}
	if err != nil {
		return nil, err
	}
	if s.bindings.put(r); client.IsOldJDBC() {
		return nil, nil
	}
	return &pb.DoPutPreparedStatementResult{PreparedStatementHandle: s.app.Handle(client.Principal(), r)}, nil
}

// updatePrepared lets the parameters of a write stream in without a limit.
func (s *service) updatePrepared(ctx context.Context, client app.Client, handle []byte, data *upload) (int64, error) {
	r, err := s.app.OpenHandle(client.Principal(), handle)
	if err != nil {
		return 0, err
	}
	if parsed, err := statement.Parse(r.SQL); err == nil && statement.IsWrite(parsed) {
		return s.app.Update(ctx, client, r, data.rows)
	}
	if r.Parameters, err = data.parameters(); err != nil {
		return 0, err
	}
	return s.app.Update(ctx, client, r, nil)
}
