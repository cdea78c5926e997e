package scan

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/parallel"
	"flightgate/pushdown"
)

// A top-N of few rows is one split, read in two passes. The first reads only the sort keys, and
// skips what sorts after the rows that lead so far. The second reads the winners. Were each
// split to find its own, most pages would hold a row that wins for a while.

const (
	// mostLate is the most rows for which that pays, and lateShare their most of all that may match.
	mostLate, lateShare = 2048, 4
	// lateGroup is the Group of such a split.
	lateGroup = "first rows"
)

// asOne joins the splits of a top-N, if its other columns are better read late.
func (s *Scan) asOne(splits []pushdown.Split) []pushdown.Split {
	one, data := pushdown.Split{Group: lateGroup, Rows: s.first}, splitData{Evaluated: len(s.evaluated)}
	var rows int64
	for _, split := range splits {
		rows, one.Bytes, data.Ranked = rows+split.Rows, one.Bytes+split.Bytes, append(data.Ranked, split.Data)
	}
	if !s.ordersFully || s.first > min(mostLate, rows/lateShare) {
		return splits
	}
	one.Data, _ = json.Marshal(data) // of splits that were marshalled
	return []pushdown.Split{one}
}

// lateReader gives the first rows of the scan's order, as they are stored.
type lateReader struct {
	*Scan
	ctx     context.Context
	options pushdown.ReadOptions
	// parts have a reader each, which gives its winners once they are found.
	parts []*splitReader
	found bool
	// heads are the first batches of the first parts, which are read together.
	heads []arrow.RecordBatch
	err   error
}

func (s *Scan) openLate(ctx context.Context, splits []json.RawMessage, options pushdown.ReadOptions) (pushdown.Reader, error) {
	s.buckets() // before a threshold can take part in their choice
	late := &lateReader{Scan: s, ctx: ctx, options: options}
	for _, split := range splits {
		data, err := s.decodeSplit(split)
		if err != nil {
			return nil, err
		}
		for i := range data.Parts {
			late.parts = append(late.parts, s.newReader(ctx, splitData{Parts: data.Parts[i : i+1], Values: data.Values}, options))
		}
	}
	return late, nil
}

func (r *lateReader) findWinners() error {
	best := &leaders{order: r.order, most: int(r.first), allocator: r.options.Allocator}
	defer func() { best.free(best.rows...) }()
	var paths []pushdown.Path
	var fields []arrow.Field
	for _, key := range r.order {
		paths, fields = append(paths, key.Expr.Path), append(fields, key.Expr.Type.Field(key.Expr.Path.String()))
	}
	schema, options := arrow.NewSchema(fields, nil), r.options
	options.Dictionaries = false
	if err := parallel.Each(r.ctx, runtime.GOMAXPROCS(0), len(r.parts), func(i int) error {
		keys := *r.Scan
		keys.columns, keys.schema, keys.filters = paths, schema, slices.Concat(r.filters, best.threshold())
		rows := keys.newReader(r.ctx, splitData{Parts: r.parts[i].parts, Values: r.parts[i].values}, options)
		rows.placed = true
		return pushdown.EachBatch(rows, func(batch arrow.RecordBatch) (err error) {
			defer pushdown.Recover(&err)
			best.offer(i, batch)
			return nil
		})
	}); err != nil {
		return err
	}
	slices.SortFunc(best.rows, (*leader).compareAddress)
	for _, winner := range best.rows {
		r.parts[winner.part].only = append(r.parts[winner.part].only, winner.row)
	}
	r.parts = slices.DeleteFunc(r.parts, func(part *splitReader) bool { return part.only == nil })
	return nil
}

func (r *lateReader) Next() (batch arrow.RecordBatch, err error) {
	for batch == nil && r.err == nil {
		batch, r.err = r.step()
	}
	return batch, r.err
}

func (r *lateReader) step() (batch arrow.RecordBatch, err error) {
	switch {
	case !r.found:
		r.found = true
		return nil, r.findWinners()
	case len(r.parts) == 0:
		return nil, io.EOF
	case len(r.heads) == 0:
		r.heads = make([]arrow.RecordBatch, min(len(r.parts), 2*runtime.GOMAXPROCS(0)))
		return nil, parallel.Each(r.ctx, runtime.GOMAXPROCS(0), len(r.heads), func(i int) (err error) {
			if r.heads[i], err = r.parts[i].Next(); err == io.EOF { //nolint:errorlint // only a bare EOF means complete
				return pushdown.Errorf(pushdown.Internal, "a file lacks the rows that it was ranked by")
			}
			return err
		})
	case r.heads[0] != nil:
		batch, r.heads[0] = r.heads[0], nil
		return batch, nil
	}
	if batch, err = r.parts[0].Next(); err == io.EOF { //nolint:errorlint // as above
		err = r.parts[0].Close()
		r.parts, r.heads = r.parts[1:], r.heads[1:]
	}
	return batch, err
}

func (r *lateReader) Close() (err error) {
	for i, head := range r.heads {
		if head != nil {
			head.Release()
		}
		err = errors.Join(err, r.parts[i].Close())
	}
	r.heads, r.err = nil, pushdown.Errorf(pushdown.Canceled, "the read was closed")
	return err
}
