package gateway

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

	"flightgate/internal/auth"
	"flightgate/internal/session"
)

// request is a statement to run. Sealed, it is a prepared statement's handle.
// It holds no settings: those of the moment it runs apply.
type request struct {
	sql        string
	id         string // tells prepared statements apart; empty for others
	parameters []byte // an Arrow IPC stream, or empty
}

func (s *service) handleOf(who auth.Principal, r request) []byte {
	return s.seals.seal(sealedHandle, who, []byte(r.sql), []byte(r.id), r.parameters)
}

func (s *service) openHandle(who auth.Principal, handle []byte) (request, error) {
	parts, err := s.seals.open(sealedHandle, who, handle)
	if err != nil {
		return request{}, err
	}
	return request{sql: string(parts[0]), id: string(parts[1]), parameters: parts[2]}, nil
}

// requestFor reads a command of the query path.
func (s *service) requestFor(who auth.Principal, command proto.Message) (request, error) {
	switch command := command.(type) {
	case *pb.CommandStatementQuery:
		return request{sql: command.GetQuery()}, nil
	case *pb.CommandPreparedStatementQuery:
		return s.openHandle(who, command.GetPreparedStatementHandle())
	}
	return request{}, unsupported(command)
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

func (s *service) prepare(ctx context.Context, client *session.Session, body []byte) (proto.Message, error) {
	action, err := unpackAs[*pb.ActionCreatePreparedStatementRequest](body)
	if err != nil {
		return nil, err
	}
	r := request{sql: action.GetQuery(), id: rand.Text()}
	description, isUpdate, err := s.describe(ctx, client, r)
	if err != nil {
		return nil, err
	}
	if isUpdate {
		description.Schema = nil // how JDBC knows an update
	}
	return anypb.New(&pb.ActionCreatePreparedStatementResult{
		PreparedStatementHandle: s.handleOf(client.Principal(), r),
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

func (s *service) closePrepared(_ context.Context, client *session.Session, body []byte) (proto.Message, error) {
	action, err := unpackAs[*pb.ActionClosePreparedStatementRequest](body)
	if err != nil {
		return nil, err
	}
	// A handle that does not open holds nothing, so closing it succeeds too.
	if r, err := s.openHandle(client.Principal(), action.GetPreparedStatementHandle()); err == nil {
		s.bindings.take(r.id)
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
	result, err := inSession(stream.Context(), s.sessions, func(client *session.Session) (proto.Message, error) {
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

func (s *service) put(ctx context.Context, client *session.Session, data *upload) (proto.Message, error) {
	command, err := commandOf(data.first.GetFlightDescriptor())
	if err != nil {
		return nil, err
	}
	var r request
	switch command := command.(type) {
	case *pb.CommandPreparedStatementQuery:
		if r, err = s.bind(client.Principal(), command.GetPreparedStatementHandle(), data); err != nil {
			return nil, err
		}
		if s.bindings.put(r); client.IsOldJDBC() {
			return nil, nil
		}
		return &pb.DoPutPreparedStatementResult{PreparedStatementHandle: s.handleOf(client.Principal(), r)}, nil
	case *pb.CommandStatementIngest:
		rows, err := s.ingest(ctx, client, command, data)
		return &pb.DoPutUpdateResult{RecordCount: rows}, err
	case *pb.CommandPreparedStatementUpdate:
		if r, err = s.openHandle(client.Principal(), command.GetPreparedStatementHandle()); err != nil {
			return nil, err
		}
		if stmt, err := session.Parse(r.sql); err == nil && stmt.IsWrite() {
			rows, err := s.write(ctx, client, r, data)
			return &pb.DoPutUpdateResult{RecordCount: rows}, err
		}
		if r.parameters, err = receiveParameters(data); err != nil {
			return nil, err
		}
	case *pb.CommandStatementUpdate:
		r.sql = command.GetQuery()
	default:
		return nil, unsupported(command)
	}
	rows, err := s.update(ctx, client, r)
	return &pb.DoPutUpdateResult{RecordCount: rows}, err
}

func (s *service) bind(who auth.Principal, handle []byte, data *upload) (request, error) {
	r, err := s.openHandle(who, handle)
	if err == nil {
		r.parameters, err = receiveParameters(data)
	}
	return r, err
}
