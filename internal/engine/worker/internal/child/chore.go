package child

import (
	"context"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet"
	"flightgate/internal/buffers"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/pushdown"
)

// chore decodes part of a file on DuckDB's own thread. It reports no error, only how
// far it got: the server then reads on from there.
type chore struct {
	file     *os.File
	schema   *arrow.Schema
	rows     *parquet.ChoreReader // nil if they cannot be read
	counters pushdown.Counters
	report   pushdown.Report
}

func (w *worker) beginChore(ctx context.Context, given pushdown.Chore, schema *arrow.Schema, screen pushdown.Screen) *chore {
	c := &chore{file: given.File, schema: schema}
	options := pushdown.ReadOptions{Allocator: buffers.Allocator{}, Counters: &c.counters, Dictionaries: true}
	c.rows, _ = pushdown.Recovering(func() (*parquet.ChoreReader, error) { return w.chores.Open(ctx, given, schema, screen, options) })
	return c
}

// next returns nil when it can give no more.
func (c *chore) next() arrow.RecordBatch {
	if c.rows == nil {
		return nil
	}
	batch, err := pushdown.Recovering(c.rows.Next)
	if err != nil {
		c.report.Complete = err == io.EOF //nolint:errorlint // only a bare EOF means complete
		return nil
	}
	for i := range c.schema.NumFields() {
		if wire.CheckType(batch.Column(i).DataType(), c.schema.Field(i)) != nil {
			batch.Release()
			return nil
		}
	}
	c.report.Rows, c.report.Passed = c.report.Rows+batch.NumRows(), c.rows.Passed()
	return batch
}

func (c *chore) end() pushdown.Report {
	if c.rows != nil {
		_ = c.rows.Close() // nothing was written
	}
	_ = c.file.Close()
	c.report.Metrics = c.counters.Totals()
	return c.report
}
