package text

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/internal/buffers"
	"flightgate/internal/parallel"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// Blocks grow from the first size to the full one, so that a reader that is
// opened and left, or wants few rows, has done and holds little.
const (
	firstBlockBytes = 16 << 10
	blockBytes      = 4 << 20
	// blockCells bounds a block of short records under a wide schema.
	blockCells = 1 << 20
	mostAhead  = 4
)

// reader cuts blocks on its caller's goroutine, and converts each on one of its
// own that never waits for the caller.
type reader struct {
	ctx    context.Context
	cancel context.CancelFunc
	layout *layout
	file   openFile
	// roots lends the columns that gather a block's rows.
	roots     sync.Pool
	output    batcher
	blockRows int
	// found is what the rows so far hold that the schema lacks. report takes it, at the end.
	found     *textvalue.Profile
	separator string
	report    func(finding string)

	started int  // blocks
	ended   bool // no block is left to start
	pending []chan converted
	ready   []arrow.RecordBatch
	wanted  int64
	failure error
}

// converted is the outcome of one block.
type converted struct {
	batches []arrow.RecordBatch
	found   *textvalue.Profile
	err     error
}

// newReader reads the named columns, with at least the members that the request asks for.
func (l *layout) newReader(ctx context.Context, file format.File, columns []string, request format.Request, options pushdown.ReadOptions) (_ pushdown.Reader, err error) {
	r := &reader{layout: l, wanted: cmp.Or(request.Limit, math.MaxInt64), report: request.Found, blockRows: max(1, blockCells/l.schema.NumFields())}
	r.output = batcher{name: file.Name, columns: columns, drop: l.settings.drop, allocator: options.Allocator}
	r.ctx, r.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close())
		}
	}()
	defer pushdown.Recover(&err)
	var paths []pushdown.Path
	for _, column := range request.Columns {
		if column.Constant != nil {
			continue
		} else if !l.schema.HasField(column.Path[0]) {
			return nil, pushdown.Errorf(pushdown.NotFound, "the table has no column %q", column.Path[0])
		}
		paths = append(paths, column.Path)
	}
	if l.settings.drop { // any column can cost a row its place
		paths = []pushdown.Path{{}}
	}
	if r.file, err = l.open(r.ctx, file); err != nil {
		return nil, err
	}
	first, err := nextBlock(r.file, nil, firstBlockBytes, r.blockRows)
	if err != nil {
		return nil, err
	}
	spellings, err := r.spell(file, first, paths)
	if err != nil {
		return nil, err
	}
	r.roots.New = func() any { return l.columns.NewBuilder(paths, request.Star, spellings) }
	r.start(first)
	return r, nil
}

// spell learns the file's spellings from its first block, or from more if that leaves a doubt.
func (r *reader) spell(file format.File, first *block, paths []pushdown.Path) (found textvalue.Spellings, err error) {
	l := r.layout
	if delimited, ok := r.file.(*csvFile); ok {
		r.separator = string(delimited.dialect.separator)
	}
	if !l.columns.HasSpellings(paths) {
		return found, nil
	}
	head, err := l.study(r.file, first, nil)
	if err != nil {
		return found, err
	}
	if found, err = l.columns.Spell(head.Sample, paths, l.shown[r.separator]); !first.last && (err != nil || found.Leans) {
		if head, err = l.survey(r.ctx, file, sampleFileBytes); err != nil {
			return found, err
		}
		found, err = l.columns.Spell(head.Sample, paths, l.shown[r.separator])
	}
	if err != nil {
		return found, faultAt(file.Name, found.Line, err)
	}
	return found, nil
}

func (r *reader) start(b *block) {
	outcome := make(chan converted, 1)
	r.pending, r.started, r.ended = append(r.pending, outcome), r.started+1, b.last
	go func() {
		outcome <- r.convert(b)
	}()
}

func (r *reader) convert(b *block) (result converted) {
	out := r.output
	defer func() { result.batches = out.batches }()
	defer pushdown.Recover(&result.err)
	out.root = r.roots.Get().(*textvalue.Builder)
	result.err = r.file.convert(b, &out)
	if result.found = out.root.Found(r.separator, r.layout.shown[r.separator]); result.err == nil {
		out.flush()
		r.roots.Put(out.root)
		buffers.Put(b.data)
	}
	return result
}

// readAhead starts blocks, the more the longer the caller has kept reading. A
// failure takes its turn after the rows before it.
func (r *reader) readAhead() {
	const growth = 3
	ahead := min(1+r.started/growth, parallel.Cores+1, mostAhead)
	for len(r.pending) < ahead && !r.ended {
		size := min(blockBytes, firstBlockBytes<<(growth*min(r.started, growth)))
		b, err := nextBlock(r.file, buffers.Get(size + size/8)[:0], size, r.blockRows) // its last record passes the size
		if err != nil {
			outcome := make(chan converted, 1)
			outcome <- converted{err: err}
			r.pending, r.ended = append(r.pending, outcome), true
			return
		}
		r.start(b)
	}
}

func (r *reader) Next() (arrow.RecordBatch, error) {
	if r.failure == nil {
		r.failure = r.await()
	}
	if r.failure != nil {
		return nil, r.failure
	}
	batch := r.ready[0]
	r.ready[0], r.ready = nil, r.ready[1:]
	if batch.NumRows() > r.wanted {
		defer batch.Release()
		batch = batch.NewSlice(0, r.wanted)
	}
	r.wanted -= batch.NumRows()
	return batch, nil
}

// await returns nil once a batch is ready.
func (r *reader) await() (err error) {
	defer pushdown.Recover(&err)
	for r.wanted > 0 && r.ctx.Err() == nil {
		if len(r.ready) > 0 {
			return nil
		}
		if r.readAhead(); len(r.pending) == 0 {
			break
		}
		outcome := <-r.pending[0]
		if outcome.found != nil {
			r.found = cmp.Or(r.found, &textvalue.Profile{})
			r.found.Merge(outcome.found)
		}
		if r.pending, r.ready = r.pending[1:], outcome.batches; outcome.err != nil {
			return outcome.err
		}
	}
	return cmp.Or(context.Cause(r.ctx), io.EOF)
}

func (r *reader) Close() error {
	r.cancel()
	for _, outcome := range r.pending {
		r.ready = append(r.ready, (<-outcome).batches...)
	}
	for _, batch := range r.ready {
		batch.Release()
	}
	if r.report != nil && r.layout.columns.IsNews(r.found) {
		r.report(r.found.String())
	}
	file := r.file
	r.file, r.pending, r.ready, r.found, r.failure = nil, nil, nil, nil, context.Canceled
	if file == nil {
		return nil
	}
	return file.close()
}
