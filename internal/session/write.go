package session

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/catalog"
	"flightgate/internal/query"
	"flightgate/internal/statement"
	"flightgate/pushdown"
)

// countSchema is a write's answer on the query path, named as DuckDB's is.
var countSchema = arrow.NewSchema([]arrow.Field{pushdown.Type{Kind: pushdown.BigInt}.Field("Count")}, nil)

// IsWrite reports whether the statement changes a table.
func (s Statement) IsWrite() bool {
	switch s.parsed.(type) {
	case statement.CreateTable, statement.Insert, statement.DropTable:
		return true
	}
	return false
}

// writeOf returns the change that a CREATE TABLE or INSERT makes, and its query.
func writeOf(stmt Statement) (write query.Write, rows statement.Query) {
	switch parsed := stmt.parsed.(type) {
	case statement.CreateTable:
		write = query.Write{Table: parsed.Name, Mode: pushdown.Create, PartitionBy: parsed.PartitionBy, Options: parsed.Options}
		if parsed.Replace {
			write.Mode = pushdown.Replace
		}
		if parsed.IfNotExists {
			write.IfExists = query.Skip
		}
		for _, column := range parsed.Columns {
			write.Declared = append(write.Declared, catalog.Column(column))
		}
		rows.SQL = parsed.SQL
	case statement.Insert:
		write = query.Write{Table: parsed.Name, Mode: pushdown.Append, Columns: parsed.Columns, ByName: parsed.ByName}
		if parsed.Overwrite {
			write.Mode = pushdown.Overwrite
		}
		for _, value := range parsed.Partition {
			write.Partition = append(write.Partition, query.PartitionValue(value))
		}
		rows.SQL = parsed.SQL
	}
	return write, rows
}

func (s *Session) describeWrite(ctx context.Context, stmt Statement) (query.Description, error) {
	description := query.Description{Schema: countSchema, Parameters: noParameters}
	write, rows := writeOf(stmt)
	request, err := s.request(ctx, rows, nil)
	if err == nil && write.Table != nil {
		description.Parameters, err = s.manager.queries.DescribeWrite(ctx, request, write)
	}
	return description, err
}

// Write runs a statement that changes a table, and returns the rows written. It
// runs once for each row of parameters, if there are any, and commits once.
func (s *Session) Write(ctx context.Context, stmt Statement, parameters array.RecordReader) (int64, error) {
	write, rows := writeOf(stmt)
	request, err := s.request(ctx, rows, nil)
	if err != nil {
		return 0, err
	}
	if parameters != nil && rows.SQL == "" {
		return 0, pushdown.Errorf(pushdown.InvalidArgument, "the statement takes no parameters")
	}
	if drop, ok := stmt.parsed.(statement.DropTable); ok {
		if err = s.manager.queries.DropTable(ctx, request, drop.Name, drop.Purge); drop.IfExists && pushdown.CodeOf(err) == pushdown.NotFound {
			return 0, nil
		}
		return 0, err
	}
	write.Stream = parameters
	return s.manager.queries.Write(ctx, request, write)
}

// Ingest writes a stream of rows, and returns how many there were.
func (s *Session) Ingest(ctx context.Context, write query.Write) (int64, error) {
	request, err := s.request(ctx, statement.Query{}, nil)
	if err != nil {
		return 0, err
	}
	return s.manager.queries.Write(ctx, request, write)
}

// planWrite makes the write now. Its plan holds only the count, so reading a
// ticket again writes nothing.
func (s *Session) planWrite(ctx context.Context, stmt Statement, parameters arrow.RecordBatch) (_ Plan, err error) {
	var stream array.RecordReader
	if parameters != nil {
		if stream, err = array.NewRecordReader(parameters.Schema(), []arrow.RecordBatch{parameters}); err != nil {
			return Plan{}, err
		}
		defer stream.Release()
	}
	rows, err := s.Write(ctx, stmt, stream)
	if err != nil {
		return Plan{}, err
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, countSchema)
	defer builder.Release()
	builder.Field(0).(*array.Int64Builder).Append(rows)
	count := builder.NewRecordBatch()
	defer count.Release()
	plan, err := query.Literal(count)
	return Plan{Plan: plan, Compression: Uncompressed, Done: true, Written: rows}, err
}
