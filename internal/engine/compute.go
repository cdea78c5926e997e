package engine

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Batches are rows in memory. They can take an executor's result, and be its one
// input any number of times.
type Batches []arrow.RecordBatch

// Write keeps a batch.
func (b *Batches) Write(batch arrow.RecordBatch) error {
	batch.Retain()
	*b = append(*b, batch)
	return nil
}

// Input describes the rows, of which there must be a batch.
func (b Batches) Input() Input {
	input := Input{Schema: b[0].Schema(), Parts: 1}
	for _, batch := range b {
		input.Rows += batch.NumRows()
	}
	return input
}

func (Batches) Planned(map[int]int) {}

func (b Batches) Open(context.Context, int, int) (pushdown.Reader, error) {
	for _, batch := range b {
		batch.Retain()
	}
	return pushdown.ReaderOf(slices.Clone(b)...), nil
}

// Release frees the rows.
func (b Batches) Release() {
	for _, batch := range b {
		batch.Release()
	}
}

// Compute runs a short statement over one batch, in an executor of its own. The
// query needs Inputs only if the batch is dictionary-encoded. The caller releases
// the result.
func Compute(ctx context.Context, e Engine, query Query, rows arrow.RecordBatch, allocator memory.Allocator) (result Batches, err error) {
	executor, err := e.BorrowBriefly(ctx)
	if err != nil {
		return nil, err
	}
	defer executor.Return()
	if query.Inputs == nil {
		query.Inputs = []Input{Batches{rows}.Input()}
	}
	if err := executor.Run(ctx, query, Batches{rows}, &result, allocator); err != nil {
		result.Release()
		return nil, err
	}
	return result, nil
}

// Evaluator lends DuckDB to sources, so that there is no second expression engine.
func Evaluator(e Engine, timeZone string, allocator memory.Allocator) pushdown.Evaluator {
	return func(ctx context.Context, filters []pushdown.Expr, rows arrow.RecordBatch) (verdicts []bool, err error) {
		predicate := pushdown.Predicate(pushdown.And, filters...)
		sql := predicate.SQL(func(path pushdown.Path) string {
			return ScannedColumn(rows.Schema().FieldIndices(path[0])[0], path[1:])
		})
		result, err := Compute(ctx, e, Query{
			SQL:    "SELECT CASE WHEN " + sql + " THEN true ELSE false END FROM " + Scan(0) + " AS scanned",
			Schema: arrow.NewSchema([]arrow.Field{predicate.Type.Field("keep")}, nil), TimeZone: timeZone,
		}, rows, allocator)
		defer result.Release()
		for _, batch := range result {
			for row := range int(batch.NumRows()) {
				verdicts = append(verdicts, batch.Column(0).(*array.Boolean).Value(row))
			}
		}
		return verdicts, err
	}
}
