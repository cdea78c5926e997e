package session

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query"
	"flightgate/internal/statement"
	"flightgate/internal/streaming"
	"flightgate/pushdown"
)

var (
	textType   = pushdown.Type{Kind: pushdown.Varchar}
	numberType = pushdown.Type{Kind: pushdown.BigInt}

	streamsSchema = arrow.NewSchema([]arrow.Field{
		textType.Field("name"), textType.Field("source"), textType.Field("sink"), textType.Field("state"),
		numberType.Field("last_batch"), numberType.Field("rows_output"), numberType.Field("backlog"),
		textType.Field("last_error"), textType.Field("owner"), textType.Field("query"),
		instantType.Field("failing_since"), numberType.Field("skipped"), textType.Field("warnings"),
	}, nil)
	callSchemas = map[statement.Procedure]*arrow.Schema{
		statement.BeginBatch:  arrow.NewSchema([]arrow.Field{numberType.Field("batch_id"), textType.Field("start"), textType.Field("end")}, nil),
		statement.CommitBatch: arrow.NewSchema([]arrow.Field{numberType.Field("batch_id")}, nil),
		statement.RunStream:   arrow.NewSchema([]arrow.Field{numberType.Field("Count")}, nil),
		statement.CancelQuery: textSchema("id", "state"),
	}
)

// textOrNull shows empty text as NULL.
func textOrNull(text string) pushdown.Value {
	if text == "" {
		return pushdown.NullValue(textType)
	}
	return pushdown.BytesValue(textType, []byte(text))
}

// countOrNull shows a negative count, which is an unknown one, as NULL.
func countOrNull(count int64) pushdown.Value {
	if count < 0 {
		return pushdown.NullValue(numberType)
	}
	return pushdown.IntValue(numberType, count)
}

func offsetValue(offset pushdown.Offset) pushdown.Value {
	encoded, _ := json.Marshal(offset) // a map of numbers always encodes
	return pushdown.BytesValue(textType, encoded)
}

func (s *Session) defineStream(ctx context.Context, request query.Request, parsed statement.Statement, answer *report) (err error) {
	streams := s.manager.streams
	switch parsed := parsed.(type) {
	case statement.CreateStream:
		request.SQL = parsed.SQL
		outcome := "exists"
		created, err := streams.Create(ctx, request, parsed.Name, parsed.Into, parsed.Options)
		if err == nil {
			outcome = fmt.Sprintf("created on %s", created.Source)
		} else if !parsed.IfNotExists || pushdown.CodeOf(err) != pushdown.AlreadyExists {
			return err
		}
		if created.RunsOnce {
			rows, err := streams.Run(ctx, request.Principal, parsed.Name)
			if err != nil {
				return fmt.Errorf("stream %s was created, but did not finish; CALL run_stream goes on from here: %w", parsed.Name, err)
			}
			outcome += fmt.Sprintf("; wrote %d rows", rows)
		}
		answer.add(parsed.Name, outcome)
	case statement.AlterStream:
		answer.add(parsed.Name, "altered")
		err = streams.Alter(ctx, request.Principal, parsed.Name, parsed.Options)
	case statement.DropStream:
		if err = streams.Drop(ctx, request.Principal, parsed.Name); parsed.IfExists && pushdown.CodeOf(err) == pushdown.NotFound {
			return nil
		}
		answer.add(parsed.Name, "dropped")
	}
	return err
}

func (s *Session) showStreams(ctx context.Context) (query.Plan, error) {
	statuses, err := s.manager.streams.List(ctx, s.Principal())
	if err != nil {
		return query.Plan{}, err
	}
	rows := make([][]pushdown.Value, len(statuses))
	for i, stream := range statuses {
		since := pushdown.NullValue(instantType)
		if !stream.FailingSince.IsZero() {
			since = pushdown.IntValue(instantType, stream.FailingSince.UnixMicro())
		}
		rows[i] = []pushdown.Value{
			textOrNull(stream.Name), textOrNull(stream.Source), textOrNull(stream.Sink), textOrNull(stream.State),
			countOrNull(stream.LastBatch), countOrNull(stream.Rows), countOrNull(stream.Backlog),
			textOrNull(stream.LastError), textOrNull(stream.Owner), textOrNull(stream.SQL),
			since, countOrNull(stream.Skipped), textOrNull(strings.Join(stream.Warnings, "; ")),
		}
	}
	return query.LiteralRows(streamsSchema, rows)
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
			if argument.Text, err = query.ParameterText(parameters.Column(number - 1)); err != nil {
				return nil, fmt.Errorf("parameter %d of %s: %w", number, call.Procedure, err)
			}
		}
		texts = append(texts, argument.Text)
	}
	return texts, nil
}

func (s *Session) call(ctx context.Context, call statement.Call, parameters arrow.RecordBatch) (query.Plan, error) {
	arguments, err := argumentsOf(call, parameters)
	if err != nil {
		return query.Plan{}, err
	}
	streams, who, name := s.manager.streams, s.Principal(), arguments[0]
	var rows [][]pushdown.Value
	var number int64
	switch call.Procedure {
	case statement.CancelQuery:
		return s.cancelQuery(name)
	case statement.BeginBatch:
		var batch *streaming.Batch
		if batch, err = streams.Begin(ctx, who, name); batch != nil {
			rows = append(rows, []pushdown.Value{countOrNull(batch.ID), offsetValue(batch.Start), offsetValue(batch.End)})
		}
	case statement.CommitBatch:
		if number, err = strconv.ParseInt(arguments[1], 10, 64); err != nil || number < 0 {
			return query.Plan{}, pushdown.Errorf(pushdown.InvalidArgument, "commit_batch needs the batch_id that begin_batch returned, not %.40q", arguments[1])
		}
		err = streams.Commit(ctx, who, name, number)
		rows = append(rows, []pushdown.Value{countOrNull(number)})
	case statement.RunStream:
		number, err = streams.Run(ctx, who, name)
		rows = append(rows, []pushdown.Value{countOrNull(number)})
	}
	if err != nil {
		return query.Plan{}, err
	}
	return query.LiteralRows(callSchemas[call.Procedure], rows)
}
