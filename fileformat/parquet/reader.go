package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

type reader struct {
	ctx     context.Context
	file    io.ReaderAt
	footer  *Footer
	options pushdown.ReadOptions

	filter        pushdown.Expr
	comparisons   map[comparison]test
	sources       []*source
	filterSources map[*leaf]*source
	outputs       []*output
	schema        *arrow.Schema // of the last batch

	groups    []int // not yet opened
	group     *groupReader
	ahead     *lookahead // nil unless the file is remote
	remaining int64      // rows until the limit
	current   *leaf      // being decoded, for errors to name
	err       error      // ends the reading for good
}

// NewReader reads the rows that request describes from the file that footer
// came from. It reads nothing until the first batch is asked for.
//
// If r has the method Prefetch(ranges [][2]int64), the reader first announces
// the offsets and lengths it needs, then reads each such range once and whole.
func NewReader(ctx context.Context, r io.ReaderAt, footer *Footer, request Request, options pushdown.ReadOptions) (pushdown.Reader, error) {
	if options.Allocator == nil {
		options.Allocator = memory.DefaultAllocator
	}
	opened := &reader{
		ctx: ctx, file: r, footer: footer, options: options,
		filter: pushdown.Predicate(pushdown.And, request.Filters...), filterSources: map[*leaf]*source{},
		groups: request.RowGroups, remaining: math.MaxInt64,
	}
	if remote, ok := r.(prefetcher); ok {
		opened.ahead = &lookahead{file: remote}
	}
	if request.Limit > 0 {
		opened.remaining = request.Limit
	}
	if err := attempt(func() { opened.prepare(request.Columns) }); err != nil {
		return nil, err
	}
	options.Counters.Add(pushdown.RowGroupsRead, 0)
	return opened, nil
}

func (r *reader) prepare(columns []Column) {
	for _, group := range r.groups {
		if group < 0 || group >= len(r.footer.groups) {
			fail(pushdown.FailedPrecondition, "the file has no row group %d; run the query again", group)
		}
	}
	if !r.filter.IsSimple() {
		fail(pushdown.Internal, "the Parquet reader was given a filter that it cannot evaluate")
	}
	r.filter, r.comparisons = sortLists(r.filter), map[comparison]test{}
	r.planFilter(r.filter)
	for _, column := range columns {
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
		switch err := attempt(func() { batch = r.advance() }); {
		case batch != nil:
			return batch, nil
		case err == nil:
		case errors.Is(err, errTooLarge) && r.group.batchRows > 1:
			r.group.retrySmaller(start)
		case r.group != nil && r.group.peeking && pushdown.CodeOf(err) == pushdown.DataLoss:
			r.group.stopPeeking(start)
		case r.current != nil:
			r.stop(fmt.Errorf("column %q: %w", r.current.name, err))
		default:
			r.stop(err)
		}
	}
	return nil, r.err
}

// advance returns a batch, or nil if it only opened or finished a row group.
func (r *reader) advance() arrow.RecordBatch {
	r.current = nil
	r.checkContext()
	if r.group == nil {
		r.group, r.groups = r.nextGroup(), r.groups[1:]
		r.group.open()
		return nil
	}
	picks := vector{width: 4}
	defer picks.reset()
	rows := r.group.nextRows(r.remaining, &picks)
	r.group.fetchSurvivors(rows)
	if rows.span == 0 {
		r.closeGroup()
		return nil
	}
	batch := r.buildBatch(rows)
	r.remaining -= batch.NumRows()
	return batch
}

func (r *reader) checkContext() {
	if err := r.ctx.Err(); err != nil {
		r.current = nil
		panic(failure{err})
	}
}

func (r *reader) closeGroup() {
	if r.group != nil {
		r.group.close()
		r.group = nil
	}
}

func (r *reader) stop(cause error) {
	r.err = cause
	r.closeGroup()
	for _, o := range r.outputs {
		o.releaseUniform()
		o.constant.release()
	}
}

func (r *reader) Close() error {
	if r.err == nil {
		r.stop(pushdown.Errorf(pushdown.Canceled, "the Parquet reader is closed"))
	}
	return nil
}
