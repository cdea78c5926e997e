package session

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/catalog"
	"flightgate/internal/query"
	"flightgate/internal/statement"
	"flightgate/internal/write"
	"flightgate/pushdown"
)

// writeOf returns the change that a CREATE TABLE or INSERT makes, and its query.
func writeOf(stmt statement.Statement) (change write.Statement, source statement.Query) {
	switch parsed := stmt.(type) {
	case statement.CreateTable:
		change = write.Statement{Table: parsed.Name, Mode: pushdown.Create, PartitionBy: parsed.PartitionBy, Options: parsed.Options}
		if parsed.Replace {
			change.Mode = pushdown.Replace
		}
		if parsed.IfNotExists {
			change.IfExists = write.Skip
		}
		for _, column := range parsed.Columns {
			change.Declared = append(change.Declared, catalog.Column(column))
		}
		source.SQL = parsed.SQL
	case statement.Insert:
		change = write.Statement{Table: parsed.Name, Mode: pushdown.Append, Columns: parsed.Columns, ByName: parsed.ByName}
		if parsed.Overwrite {
			change.Mode = pushdown.Overwrite
		}
		for _, value := range parsed.Partition {
			change.Partition = append(change.Partition, write.PartitionValue(value))
		}
		source.SQL = parsed.SQL
	}
	return change, source
}

func (s *Session) describeWrite(ctx context.Context, stmt statement.Statement) (query.Description, error) {
	description := query.Description{Schema: countSchema, Parameters: noParameters}
	change, source := writeOf(stmt)
	request, err := s.request(ctx, source, nil)
	if err == nil && change.Table != nil {
		description.Parameters, err = write.Describe(ctx, s.manager.queries, request, change)
	}
	return description, err
}

// Write runs a statement that changes a table, and returns the rows written. It
// runs once for each row of parameters, if there are any, and commits once.
func (s *Session) Write(ctx context.Context, stmt statement.Statement, parameters array.RecordReader) (int64, error) {
	change, source := writeOf(stmt)
	request, err := s.request(ctx, source, nil)
	if err != nil {
		return 0, err
	}
	if parameters != nil && source.SQL == "" {
		return 0, pushdown.Errorf(pushdown.InvalidArgument, "the statement takes no parameters")
	}
	if drop, ok := stmt.(statement.DropTable); ok {
		if err = write.DropTable(ctx, s.manager.queries, request, drop.Name, drop.Purge); drop.IfExists && pushdown.CodeOf(err) == pushdown.NotFound {
			return 0, nil
		}
		return 0, err
	}
	change.Stream = parameters
	return write.Run(ctx, s.manager.queries, request, change)
}

// Ingest writes a stream of rows, and returns how many there were.
func (s *Session) Ingest(ctx context.Context, change write.Statement) (int64, error) {
	request, err := s.request(ctx, statement.Query{}, nil)
	if err != nil {
		return 0, err
	}
	return write.Run(ctx, s.manager.queries, request, change)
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
