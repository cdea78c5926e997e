package plan

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Held is a table, and its own scan, of whatever rows it holds when it is read. So one
// plan can run on many sets of rows.
type Held struct {
	Title   pushdown.TableName
	Columns *arrow.Schema
	Rows    engine.Batches
}

func (h *Held) Name() pushdown.TableName { return h.Title }
func (h *Held) Schema() *arrow.Schema    { return h.Columns }
func (h *Held) Scan() pushdown.Scan      { return h }

func (*Held) Splits(context.Context, pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return pushdown.OneSplit
}

func (h *Held) Open(ctx context.Context, _ pushdown.Split, _ pushdown.ReadOptions) (pushdown.Reader, error) {
	return h.Rows.Open(ctx, 0, 0)
}
