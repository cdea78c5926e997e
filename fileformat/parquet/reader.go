package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

type reader struct {
	ctx     context.Context
	file    io.ReaderAt
	footer  *meta.Footer
	options pushdown.ReadOptions

	filter        pushdown.Expr
	sources       []*source
	filterSources map[*meta.Leaf]*source
	sieves        []*sieve
	outputs       []*output
	measured      []*shape      // which are decoded, but not returned
	schema        *arrow.Schema // of the last batch

	screen screening
	only   []int64 // if set, the positions of the rows to read

	groups []int // not yet opened
	// passed counts the rows of the groups that are finished, and skipped those to leave out of the next.
	passed, skipped int64
	group           *groupReader
	ahead           *lookahead // nil unless the file is remote
	remaining       int64      // rows until the limit
	current         *meta.Leaf // being decoded, for errors to name
	err             error      // ends the reading for good
}

// newReader reads the rows that request describes from the file that footer
// came from. It reads nothing until the first batch is asked for.
func newReader(ctx context.Context, r io.ReaderAt, footer *meta.Footer, request format.Request, options pushdown.ReadOptions) (*reader, error) {
	if options.Allocator == nil {
		options.Allocator = memory.DefaultAllocator
	}
	opened := &reader{
		ctx: ctx, file: r, footer: footer, options: options,
		filter: pushdown.Predicate(pushdown.And, request.Filters...), filterSources: map[*meta.Leaf]*source{},
		groups: request.Units, only: request.Rows, remaining: math.MaxInt64,
	}
	if remote, ok := r.(prefetcher); ok {
		opened.ahead = &lookahead{file: remote}
	}
	if request.Limit > 0 {
		opened.remaining = request.Limit
	}
	if err := fault.Attempt(func() { opened.prepare(request) }); err != nil {
		return nil, err
	}
	options.Counters.Add(pushdown.RowGroupsRead, 0)
	return opened, nil
}

func (r *reader) prepare(request format.Request) {
	for _, group := range r.groups {
		if group < 0 || group >= len(r.footer.Units()) {
			fault.Fail(pushdown.FailedPrecondition, "the file has no row group %d; run the query again", group)
		}
	}
	if !r.filter.IsSimple() {
		fault.Fail(pushdown.Internal, "the Parquet reader was given a filter that it cannot evaluate")
	}
	r.filter = r.filter.Sorted()
	r.planFilter(r.filter)
	r.planSieves(request.Keys)
	for _, column := range request.Columns {
		r.outputs = append(r.outputs, r.planOutput(column))
	}
}

func (r *reader) Next() (arrow.RecordBatch, error) {
	for r.err == nil {
		if r.remaining == 0 || r.group == nil && len(r.groups) == 0 {
			r.stop(io.EOF)
			break
		}
		var batch arrow.RecordBatch
		var start int64
		if r.group != nil {
			start = r.group.next
		}
		switch err := fault.Attempt(func() { batch = r.advance() }); {
		case batch != nil:
			return batch, nil
		case err == nil:
		case errors.Is(err, fault.ErrTooLarge) && r.group.batchRows > 1:
			r.screen.misjudged = true
			r.group.retrySmaller(start)
		case r.current != nil:
			r.stop(fmt.Errorf("column %q: %w", r.current.Name, err))
		default:
			r.stop(err)
		}
	}
	return nil, r.err
}

// advance returns a batch, or nil if it only opened or finished a row group, or dropped rows.
func (r *reader) advance() arrow.RecordBatch {
	r.current = nil
	r.checkContext()
	if r.group == nil {
		r.group, r.groups = r.nextGroup(), r.groups[1:]
		r.group.open()
		r.group.next, r.skipped = r.skipped, 0
		return nil
	}
	picks := vector.Vector{Width: 4}
	defer picks.Reset()
	stretch := r.group.chooseStretch()
	rows := r.group.nextRows(r.remaining, max(stretch, 1)*r.group.batchRows, &picks)
	r.group.fetchSurvivors(rows)
	if rows.span == 0 {
		r.closeGroup()
		return nil
	}
	if rows = r.group.sift(rows, &picks); rows.span == 0 {
		return nil
	}
	r.group.lastBatch = int64(rows.count()) == r.remaining || r.group.isExhausted()
	columns := make([]arrow.Array, len(r.outputs))
	defer func() {
		for _, column := range columns {
			if column != nil {
				column.Release()
			}
		}
	}()
	if stretch > 0 {
		if rows = r.group.screen(rows, &picks, columns); rows.span == 0 {
			return nil
		}
	}
	batch := r.buildBatch(rows, columns)
	r.remaining -= batch.NumRows()
	return batch
}

func (r *reader) checkContext() {
	if err := r.ctx.Err(); err != nil {
		r.current = nil
		fault.Raise(err)
	}
}

func (r *reader) closeGroup() {
	if r.group != nil {
		r.group.close()
		r.group, r.passed = nil, r.passed+r.group.rows
	}
}

func (r *reader) stop(cause error) {
	r.err = cause
	r.closeGroup()
	for _, o := range r.outputs {
		o.releaseNulls()
		o.constant.Release()
	}
}

func (r *reader) Close() error {
	if r.err == nil {
		r.stop(pushdown.Errorf(pushdown.Canceled, "the Parquet reader is closed"))
	}
	return nil
}
