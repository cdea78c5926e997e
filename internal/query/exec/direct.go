package exec

import (
	"context"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query/result"
)

var errEnough = errors.New("the limit is reached")

func (t *taskRun) readDirectly(ctx context.Context) error {
	direct, skip, wanted := t.Direct, int64(0), int64(math.MaxInt64)
	if direct.Limit != nil {
		skip, wanted = direct.Limit.Offset, direct.Limit.Rows
	}
	columns := make([]arrow.Array, len(direct.Columns))
	// Clients open every endpoint and drain the first, so only that is eager.
	eager := t.endpoint.Index == 0 && direct.Limit == nil
	err := readInOrder(ctx, t.runner.workers, t, len(t.Scans[0].Splits), eager, func(batch arrow.RecordBatch) error {
		from := min(skip, batch.NumRows())
		rows := min(wanted, batch.NumRows()-from)
		skip, wanted = skip-from, wanted-rows
		if rows < batch.NumRows() {
			batch = batch.NewSlice(from, from+rows)
			defer batch.Release()
		}
		for i, index := range direct.Columns {
			if index >= 0 {
				columns[i] = batch.Column(index)
				continue
			}
			columns[i] = result.Repeat(t.Options.Allocator, direct.Constants[-1-index], rows)
			defer columns[i].Release()
		}
		if err := t.Output.WriteColumns(columns, rows); err != nil || wanted > 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
