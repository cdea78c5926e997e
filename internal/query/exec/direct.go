package exec

import (
	"context"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/query/result"
)

// repeatedBytes bounds the copies of long constants in one batch.
const repeatedBytes = 2 << 20

var errEnough = errors.New("the limit is reached")

func (t *taskRun) readDirectly(ctx context.Context) error {
	direct, skip, wanted := t.Direct, int64(0), int64(math.MaxInt64)
	if direct.Limit != nil {
		skip, wanted = direct.Limit.Offset, direct.Limit.Rows
	}
	rowBytes := int64(0)
	for _, constant := range direct.Constants {
		rowBytes += int64(len(constant.Data))
	}
	step := int64(math.MaxInt32)
	if rowBytes > 0 {
		step = max(1, repeatedBytes/rowBytes)
	}
	// Clients open every endpoint and drain the first, so only that is eager.
	eager := t.endpoint.Index == 0 && direct.Limit == nil
	err := readInOrder(ctx, t.runner.workers, t, len(t.Scans[0].Splits), eager, func(batch arrow.RecordBatch) error {
		from := min(skip, batch.NumRows())
		rows := min(wanted, batch.NumRows()-from)
		skip, wanted = skip-from, wanted-rows
		for end := from + rows; from < end; from += step {
			if err := t.writeRows(batch, from, min(from+step, end)); err != nil {
				return err
			}
		}
		if wanted == 0 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (t *taskRun) writeRows(batch arrow.RecordBatch, from, to int64) error {
	if to-from < batch.NumRows() {
		batch = batch.NewSlice(from, to)
		defer batch.Release()
	}
	columns := make([]arrow.Array, len(t.Direct.Columns))
	for i, index := range t.Direct.Columns {
		if index >= 0 {
			columns[i] = batch.Column(index)
			continue
		}
		columns[i] = result.Repeat(t.Options.Allocator, t.Direct.Constants[-1-index], to-from)
		defer columns[i].Release()
	}
	return t.Output.WriteColumns(columns, to-from)
}
