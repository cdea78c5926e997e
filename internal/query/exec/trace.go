package exec

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// openTraced opens a part of a scan under EXPLAIN ANALYZE.
func (t *taskRun) openTraced(ctx context.Context, input, part int, options pushdown.ReadOptions) (pushdown.Reader, error) {
	scan, traced := t.Scans[input], &t.Trace.Scans[input]
	t.Trace.Change(func() { traced.Source, traced.Splits, traced.Opened = scan.Source, scan.Splits, traced.Opened+1 })
	note := func(began time.Time) {
		t.Trace.Change(func() {
			traced.Time += time.Since(began)
			t.Trace.Batches = max(t.Trace.Batches, t.running.allocator.used.Load())
		})
	}
	defer note(time.Now())
	reader, err := scan.Source.Open(ctx, scan.Splits[part], options)
	if err != nil {
		return nil, err
	}
	return tracedReader{countedReader{reader, scan.Counters}, note}, nil
}

type tracedReader struct {
	countedReader
	note func(began time.Time)
}

func (r tracedReader) Next() (arrow.RecordBatch, error) {
	defer r.note(time.Now())
	return r.countedReader.Next()
}
