package session

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/query"
	"flightgate/internal/statement"
	"flightgate/internal/write"
)

func (s *Session) describeWrite(ctx context.Context, stmt statement.Statement) (query.Description, error) {
	description := query.Description{Schema: countSchema, Parameters: noParameters}
	request, err := s.request(ctx, statement.Query{}, nil)
	if err == nil {
		description.Parameters, err = write.Parameters(ctx, s.queries(), request, stmt)
	}
	return description, err
}

// Write runs a statement that changes a table, and returns the rows written. It
// runs once for each row of parameters, if there are any, and commits once.
func (s *Session) Write(ctx context.Context, stmt statement.Statement, parameters array.RecordReader) (int64, error) {
	request, err := s.request(ctx, statement.Query{}, nil)
	if err != nil {
		return 0, err
	}
	return s.part.Write(func(t *write.Transaction) (int64, error) { return t.Execute(ctx, request, stmt, parameters) })
}

// Ingest writes a stream of rows, and returns how many there were.
func (s *Session) Ingest(ctx context.Context, change write.Statement) (int64, error) {
	request, err := s.request(ctx, statement.Query{}, nil)
	if err != nil {
		return 0, err
	}
	return s.part.Write(func(t *write.Transaction) (int64, error) { return t.Load(ctx, request, change) })
}

// planWrite makes the write now. Its plan holds only the count, so reading a
// ticket again writes nothing.
func (s *Session) planWrite(ctx context.Context, stmt statement.Statement, parameters arrow.RecordBatch) (_ Plan, err error) {
	var stream array.RecordReader
	if parameters != nil {
		if stream, err = array.NewRecordReader(parameters.Schema(), []arrow.RecordBatch{parameters}); err != nil {
			return Plan{}, err
		}
		defer stream.Release()
	}
	written, err := s.Write(ctx, stmt, stream)
	if err != nil {
		return Plan{}, err
	}
	plan, err := query.LiteralRows(countSchema, rows{{countOrNull(written)}})
	return Plan{Plan: plan, Compression: Uncompressed, Done: true, Written: written}, err
}
