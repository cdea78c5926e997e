package query

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// directRead sends a scan's batches to the client with no executor between.
type directRead struct {
	// Columns picks the result's columns from the scan's. Minus one stands for the
	// first of Constants, minus two for the second.
	Columns   []int            `json:"columns"`
	Constants []pushdown.Value `json:"constants,omitempty"`
	// Limit, which has no order, is still to be applied.
	Limit *pushdown.Limit `json:"limit,omitempty"`
}

// gives reports whether the picked columns are of the types that the user's
// query was bound to.
func (d directRead) gives(scanned *arrow.Schema, columns []arrow.Field) bool {
	return slices.EqualFunc(d.Columns, columns, func(index int, column arrow.Field) bool {
		if index < 0 {
			return sameType(d.Constants[-1-index].Type.Field(""), column)
		}
		return sameType(scanned.Field(index), column)
	})
}

var errEnough = errors.New("the limit is reached")

func (r reading) readDirectly(ctx context.Context, input engine.Input, direct directRead) error {
	skip, wanted := int64(0), int64(math.MaxInt64)
	if direct.Limit != nil {
		skip, wanted = direct.Limit.Offset, direct.Limit.Rows
	}
	columns := make([]arrow.Array, len(direct.Columns))
	// Clients open every endpoint and drain the first, so only that is eager.
	eager := r.endpoint.Index == 0 && direct.Limit == nil
	err := readInOrder(ctx, r.service.workers, input, eager, func(batch arrow.RecordBatch) error {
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
			columns[i] = repeated(r.allocator, direct.Constants[-1-index], rows)
			defer columns[i].Release()
		}
		if err := r.output.write(columns, rows); err != nil || wanted > 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func repeated(allocator memory.Allocator, value pushdown.Value, rows int64) arrow.Array {
	builder := array.NewBuilder(allocator, value.Type.Field("").Type)
	defer builder.Release()
	builder.Reserve(int(rows))
	for range rows {
		value.AppendTo(builder)
	}
	return builder.NewArray()
}
