package fileformat

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/pushdown"
)

var _ interface {
	pushdown.Analyzer
	pushdown.HiddenColumns
} = (*table)(nil)

// Analyze counts the rows. The count stays with the snapshot, which lasts for
// as long as its files do.
func (t *table) Analyze(ctx context.Context, options pushdown.ReadOptions) (pushdown.Estimate, error) {
	rowCount := pushdown.Measure{Func: pushdown.Count, Type: pushdown.Type{Kind: pushdown.BigInt}}
	counting, _ := t.Scan().(*scan).WithAggregate(pushdown.Aggregate{Measures: []pushdown.Measure{rowCount}})
	var rows int64
	for split, err := range counting.Splits(ctx, pushdown.PlanOptions{Counters: options.Counters}) {
		if err == nil {
			err = addCounts(ctx, &rows, counting, split, options)
		}
		if err != nil {
			return pushdown.Estimate{}, err
		}
	}
	t.analyzed.Store(&rows)
	return pushdown.Estimate{Rows: rows, Bytes: t.bytes, TableRows: rows, Counted: true}, nil
}

func addCounts(ctx context.Context, rows *int64, counting pushdown.Scan, split pushdown.Split, options pushdown.ReadOptions) error {
	reader, err := counting.Open(ctx, split, options)
	if err != nil {
		return err
	}
	for {
		batch, err := reader.Next()
		if err == io.EOF { //nolint:errorlint // only a bare EOF means complete
			return reader.Close()
		} else if err != nil {
			return errors.Join(err, reader.Close())
		}
		for _, count := range batch.Column(0).(*array.Int64).Int64Values() {
			*rows += count
		}
		batch.Release()
	}
}
