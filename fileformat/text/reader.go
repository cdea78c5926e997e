package text

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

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

var blockBuffers = sync.Pool{New: func() any { return new([]byte) }}

// reader cuts blocks on its caller's goroutine, and converts each on one of its
// own that never waits for the caller.
type reader struct {
	ctx    context.Context
	cancel context.CancelFunc
	file   openFile
	// roots lends the columns that gather a block's rows.
	roots     sync.Pool
	output    batcher
	blockRows int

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
	err     error
}

// NewReader reads a file's rows in order.
func NewReader(ctx context.Context, file File, layout *Layout, request Request, options pushdown.ReadOptions) (_ pushdown.Reader, err error) {
	r := &reader{wanted: math.MaxInt64}
	if request.Limit > 0 {
		r.wanted = request.Limit
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			err = errors.Join(err, r.Close())
		}
	}()
	defer pushdown.Recover(&err)
	fields, err := layout.pick(request.Columns)
	if err != nil {
		return nil, err
	}
	r.output = batcher{name: file.Name, schema: arrow.NewSchema(fields, nil), drop: layout.settings.drop,
		allocator: cmp.Or(options.Allocator, memory.DefaultAllocator)}
	if layout.settings.drop { // any column can cost a row its place
		fields = layout.schema.Fields()
	}
	r.blockRows = max(1, blockCells/layout.schema.NumFields())
	if r.file, err = layout.open(r.ctx, file); err != nil {
		return nil, err
	}
	if err := r.begin(file, layout, fields); err != nil {
		return nil, err
	}
	return r, nil
}

func (l *Layout) pick(names []string) ([]arrow.Field, error) {
	fields := make([]arrow.Field, len(names))
	for i, name := range names {
		position := l.positions[foldName(name)]
		if position == 0 {
			return nil, pushdown.Errorf(pushdown.NotFound, "the table has no column %q", name)
		}
		fields[i] = l.schema.Field(position - 1)
	}
	return fields, nil
}

// begin learns the file's spellings from its first block, or from more if that
// leaves a doubt.
func (r *reader) begin(file File, l *Layout, fields []arrow.Field) error {
	first, err := nextBlock(r.file, nil, firstBlockBytes, r.blockRows)
	if err != nil {
		return err
	}
	root := &sample{}
	if slices.ContainsFunc(fields, hasSpellings) {
		if root, err = l.study(r.ctx, r.file, first); err != nil {
			return err
		}
	}
	found, err := l.spell(root, fields)
	if !first.last && (err != nil || found.leans) {
		found, err = l.spellFully(r.ctx, file, fields)
	}
	if err != nil {
		return err
	}
	r.roots.New = func() any { return l.newRoot(fields, found.spellings) }
	r.start(first)
	return nil
}

// hasSpellings reports whether a field's values can be written in several ways.
func hasSpellings(field arrow.Field) bool {
	kind := pushdown.TypeOf(field).Kind
	return isNumber(kind) || isMoment(kind) || kind == pushdown.Other
}

func (l *Layout) newRoot(fields []arrow.Field, spellings map[string]spelling) *column {
	fields = slices.DeleteFunc(l.schema.Fields(), func(field arrow.Field) bool {
		return !slices.ContainsFunc(fields, func(wanted arrow.Field) bool { return wanted.Name == field.Name })
	})
	root := newColumn(arrow.Field{Type: arrow.StructOf(fields...)}, "", l.declared, spellings)
	for name := range l.positions {
		if root.byName[name] == nil {
			root.byName[name] = nil // known, and not wanted
		}
	}
	return root
}

func (r *reader) start(b *block) {
	outcome := make(chan converted, 1)
	r.pending, r.started, r.ended = append(r.pending, outcome), r.started+1, b.last
	go func() {
		out := r.output
		err := r.convert(b, &out)
		outcome <- converted{out.batches, err}
	}()
}

func (r *reader) convert(b *block, out *batcher) (err error) {
	defer pushdown.Recover(&err)
	out.root = r.roots.Get().(*column)
	if err := r.file.convert(r.ctx, b, out); err != nil {
		return err
	}
	out.flush()
	r.roots.Put(out.root)
	if cap(b.data) <= 2*blockBytes {
		blockBuffers.Put(&b.data)
	}
	return nil
}

// readAhead starts blocks, the more the longer the caller has kept reading. A
// failure takes its turn after the rows before it.
func (r *reader) readAhead() {
	const growth = 3
	ahead := min(1+r.started/growth, runtime.GOMAXPROCS(0)+1, mostAhead)
	for len(r.pending) < ahead && !r.ended {
		size := min(blockBytes, firstBlockBytes<<(growth*min(r.started, growth)))
		b, err := nextBlock(r.file, (*blockBuffers.Get().(*[]byte))[:0], size, r.blockRows)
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
	file := r.file
	r.file, r.pending, r.ready, r.failure = nil, nil, nil, context.Canceled
	if file == nil {
		return nil
	}
	return file.close()
}
