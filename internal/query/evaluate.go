package query

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// evaluator lends DuckDB to sources, so that there is no second expression
// engine.
func (s *Service) evaluator(timeZone string) pushdown.Evaluator {
	return func(ctx context.Context, filters []pushdown.Expr, rows arrow.RecordBatch) ([]bool, error) {
		condition := pushdown.Predicate(pushdown.And, filters...).SQL(func(path pushdown.Path) string {
			return memberSQL(rows.Schema().FieldIndices(path[0])[0], path[1:])
		})
		var verdicts []bool
		err := s.compute(ctx, engine.Query{
			SQL:    "SELECT CASE WHEN " + condition + " THEN true ELSE false END FROM " + scanCall(0) + " AS scanned",
			Inputs: []engine.Input{heldRows{rows}.input()}, Schema: arrow.NewSchema([]arrow.Field{booleanType.Field("keep")}, nil),
			TimeZone: timeZone, Allocator: s.allocator,
		}, func(batch arrow.RecordBatch) error {
			for row := range int(batch.NumRows()) {
				verdicts = append(verdicts, batch.Column(0).(*array.Boolean).Value(row))
			}
			return nil
		})
		return verdicts, err
	}
}

// compute runs a short statement over rows in memory, in an executor of its own.
func (s *Service) compute(ctx context.Context, query engine.Query, emit func(arrow.RecordBatch) error) error {
	executor, err := s.engine.Borrow(engine.OneThread)
	if err != nil {
		return err
	}
	defer s.engine.Return(executor)
	return executor.Run(ctx, query, emit)
}
