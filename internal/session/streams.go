package session

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query"
	"flightgate/internal/query/bind"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

var (
	streamsSchema = arrow.NewSchema([]arrow.Field{
		textType.Field("name"), textType.Field("source"), textType.Field("sink"), textType.Field("state"),
		numberType.Field("last_batch"), numberType.Field("rows_output"), numberType.Field("backlog"),
		textType.Field("last_error"), textType.Field("owner"), textType.Field("query"),
		instantType.Field("failing_since"), numberType.Field("skipped"), textType.Field("warnings"),
	}, nil)
	callSchemas = map[statement.Procedure]*arrow.Schema{
		statement.BeginBatch:  arrow.NewSchema([]arrow.Field{numberType.Field("batch_id"), textType.Field("start"), textType.Field("end")}, nil),
		statement.CommitBatch: arrow.NewSchema([]arrow.Field{numberType.Field("batch_id")}, nil),
		statement.RunStream:   countSchema,
		statement.CancelQuery: textSchema("id", "state"),
	}
)

func offsetValue(offset pushdown.Offset) pushdown.Value {
	encoded, _ := json.Marshal(offset) // a map of numbers always encodes
	return pushdown.BytesValue(textType, encoded)
}

func (s *Session) createStream(ctx context.Context, request bind.Request, create statement.CreateStream) (rows, error) {
	request.SQL = create.SQL
	created, err := s.manager.Streams.Create(ctx, request, create.Name, create.Into, create.Options)
	if create.IfNotExists && pushdown.CodeOf(err) == pushdown.AlreadyExists {
		return changed(create.Name, exists), nil
	} else if err != nil {
		return nil, err
	}
	outcome := fmt.Sprintf("created on %s", created.Source)
	if created.RunsOnce {
		written, err := s.manager.Streams.Run(ctx, request.Principal, create.Name)
		if err != nil {
			return nil, partlyDone{fmt.Errorf("stream %s was created, but did not finish; CALL run_stream goes on from here: %w", create.Name, err)}
		}
		outcome += fmt.Sprintf("; wrote %d rows", written)
	}
	return changed(create.Name, outcome), nil
}

func (s *Session) showStreams(ctx context.Context) (answer rows, _ error) {
	statuses, err := s.manager.Streams.List(ctx, s.Principal())
	for _, stream := range statuses {
		answer = append(answer, []pushdown.Value{
			textOrNull(stream.Name), textOrNull(stream.Source), textOrNull(stream.Sink), textOrNull(stream.State),
			countOrNull(stream.LastBatch), countOrNull(stream.Rows), countOrNull(stream.Backlog),
			textOrNull(stream.LastError), textOrNull(stream.Owner), textOrNull(stream.SQL),
			instantOrNull(stream.FailingSince), countOrNull(stream.Skipped), textOrNull(strings.Join(stream.Warnings, "; ")),
		})
	}
	return answer, err
}

func describeCall(call statement.Call) query.Description {
	fields := make([]arrow.Field, 0, len(call.Arguments))
	for number := 1; number <= len(call.Arguments); number++ {
		for i, argument := range call.Arguments {
			if argument.Parameter == number {
				fields = append(fields, []pushdown.Type{textType, numberType}[i].Field(strconv.Itoa(number)))
			}
		}
	}
	return query.Description{Schema: query.LiteralSchema(callSchemas[call.Procedure]), Parameters: arrow.NewSchema(fields, nil)}
}

// argumentsOf gives the text of each argument, from the statement or its parameters.
func argumentsOf(call statement.Call, parameters arrow.RecordBatch) (texts []string, err error) {
	for _, argument := range call.Arguments {
		if number := argument.Parameter; number > 0 {
			if parameters == nil || parameters.NumRows() != 1 || int(parameters.NumCols()) < number {
				return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s needs one value for each of its parameters", call.Procedure)
			}
			if argument.Text, err = bind.ParameterText(parameters.Column(number - 1)); err != nil {
				return nil, fmt.Errorf("parameter %d of %s: %w", number, call.Procedure, err)
			}
		}
		texts = append(texts, argument.Text)
	}
	return texts, nil
}

func (s *Session) call(ctx context.Context, call statement.Call, parameters arrow.RecordBatch) (rows, error) {
	arguments, err := argumentsOf(call, parameters)
	if err != nil {
		return nil, err
	}
	streams, who, name := s.manager.Streams, s.Principal(), arguments[0]
	switch call.Procedure {
	case statement.CancelQuery:
		state, err := s.manager.Tracker.CancelAs(who, s.queries().Catalog().IsAdmin(who), name)
		return rows{{textOrNull(name), textOrNull(string(state))}}, err
	case statement.BeginBatch:
		batch, err := streams.Begin(ctx, who, name)
		if batch == nil {
			return nil, err
		}
		return rows{{countOrNull(batch.ID), offsetValue(batch.Start), offsetValue(batch.End)}}, err
	case statement.CommitBatch:
		id, err := strconv.ParseInt(arguments[1], 10, 64)
		if err != nil || id < 0 {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "commit_batch needs the batch_id that begin_batch returned, not %.40q", arguments[1])
		}
		return rows{{countOrNull(id)}}, streams.Commit(ctx, who, name, id)
	default: // run_stream
		written, err := streams.Run(ctx, who, name)
		if err != nil && written > 0 {
			err = partlyDone{err}
		}
		return rows{{countOrNull(written)}}, err
	}
}
