package output

import (
	"cmp"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

const (
	defaultFileBytes = 128 << 20
	// A row group ends at whichever of these it reaches first.
	maxGroupRows  = 128 << 10
	maxGroupBytes = 32 << 20
	// maxHeldBytes is the memory for waiting rows of all partitions.
	maxHeldBytes = 160 << 20
	maxOpenFiles = 16
	// A step is the rows routed between checks of those limits.
	maxStepRows = 8192
	// idleSteps without a row suggest that a partition has ended.
	idleSteps = 16
)

// Options describe one write.
type Options struct {
	// Schema is that of the batches.
	Schema *arrow.Schema
	// FileSchema is the table's columns but those of PartitionBy. Those that
	// Schema lacks are written as NULL.
	FileSchema  []arrow.Field
	PartitionBy []string
	// Compression is a codec's name, or "" for Zstandard.
	Compression string
	// TargetFileBytes is the size at which a file ends, or 0 for the default.
	TargetFileBytes int64
	// Allocator is not drawn on: rows wait in memory with a bound of its own,
	// and beyond that in SpillDir.
	Allocator memory.Allocator
	SpillDir  string
	// Create makes one new file of a partition; Close makes it durable. Calls
	// never overlap, but several files are written at once. A file that has
	// an Abort method gets that in place of Close when the write is given up.
	Create func(values []pushdown.Value) (io.WriteCloser, error)
}

// Writer takes one write's rows, which keep their order within a partition. A
// partition without rows gets no file. One goroutine uses it at a time.
type Writer struct {
	*jobs
	router *router
	// sources has the batches' column for each of the files', or -1.
	sources []int

	open          []*partition
	held, maxHeld int
	step          int
}

// New checks the options, and makes no file.
func New(options Options) (*Writer, error) {
	layout, err := newSchema(options.FileSchema)
	if err != nil {
		return nil, err
	}
	codec, err := codecNamed(options.Compression)
	if err != nil {
		return nil, err
	}
	router, err := newRouter(options.Schema, options.PartitionBy)
	if err != nil {
		return nil, err
	}
	w := &Writer{jobs: newJobs(options, layout, codec), router: router, maxHeld: maxHeldBytes}
	for _, field := range options.FileSchema {
		source := columnIndex(options.Schema, field.Name)
		if source >= 0 && !sameType(field, options.Schema.Field(source)) {
			return nil, pushdown.Errorf(pushdown.InvalidArgument, "column %q is %s in the table, but %s in the rows",
				field.Name, pushdown.TypeName(field), pushdown.TypeName(options.Schema.Field(source)))
		}
		w.sources = append(w.sources, source)
	}
	return w, nil
}

func sameType(a, b arrow.Field) bool { return pushdown.TypeName(a) == pushdown.TypeName(b) }

// Write borrows a batch. A failure may instead surface in a later call.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	w.attempt(func() error {
		const assumedRowBytes = 256
		rows, stepRows := int(batch.NumRows()), min(maxStepRows, w.groupBytes/assumedRowBytes+1)
		for start := 0; start < rows && w.failure() == nil; start += stepRows {
			w.step++
			for _, p := range w.router.route(batch, start, min(start+stepRows, rows)) {
				w.take(p, batch)
			}
			if err := w.relieve(); err != nil {
				return err
			}
		}
		return nil
	})
	return w.failure()
}

// take buffers a partition's selected rows, and sends off a full row group.
func (w *Writer) take(p *partition, batch arrow.RecordBatch) {
	if p.buffered == nil {
		p.buffered = w.newBuffer(p.open)
	}
	for i, column := range w.schema.columns {
		var from arrow.Array
		if source := w.sources[i]; source >= 0 {
			from = batch.Column(source)
		}
		p.buffered.appendRows(column, from, p.selected)
	}
	p.buffered.rows += len(p.selected)
	used, held := p.buffered.size()
	w.held, p.held, p.lastStep = w.held+held-p.held, held, w.step
	if w.isGroup(p.spilledRows+p.buffered.rows, p.spilledBytes+used) && w.admit(p) {
		w.send(p, false)
	}
}

// admit lets a partition keep a file open, if need be in place of one that has
// ended. The others wait, so that no order of rows makes many small files.
func (w *Writer) admit(p *partition) bool {
	if p.open {
		return true
	}
	if len(w.open) < maxOpenFiles {
		p.open, w.open = true, append(w.open, p)
		return true
	}
	i := slices.IndexFunc(w.open, func(other *partition) bool { return w.step-other.lastStep > idleSteps })
	if i >= 0 {
		w.send(w.open[i], true)
		w.open[i].open, p.open, w.open[i] = false, true, p
	}
	return p.open
}

// send hands a partition's waiting rows to a job.
func (w *Writer) send(p *partition, last bool) {
	w.start(job{partition: p, segments: p.spilled, rest: p.buffered, last: last}, p.spilledBytes+p.held)
	w.held -= p.held
	p.spilled, p.spilledRows, p.spilledBytes, p.buffered, p.held = nil, 0, 0, nil, 0
}

// relieve spills the largest buffers when all together are too large.
func (w *Writer) relieve() (err error) {
	if w.held <= w.maxHeld {
		return nil
	}
	if w.spill == nil {
		if w.spill, err = newSpill(w.options.SpillDir); err != nil {
			return err
		}
	}
	largest := slices.Clone(w.router.partitions)
	slices.SortFunc(largest, func(a, b *partition) int { return cmp.Compare(b.held, a.held) })
	for _, p := range largest {
		if w.held <= w.maxHeld/2 {
			break
		}
		saved := w.spill.save(p.buffered)
		p.spilled, p.spilledRows, p.spilledBytes = append(p.spilled, saved), p.spilledRows+p.buffered.rows, p.spilledBytes+saved.size
		w.held, p.buffered, p.held = w.held-p.held, nil, 0
	}
	return w.spill.flush()
}

// Finish writes what is left and closes every file.
func (w *Writer) Finish() error {
	for _, p := range w.router.partitions {
		if w.failure() == nil && (p.open || p.buffered != nil || p.spilled != nil) {
			w.send(p, true)
		}
	}
	w.running.Wait()
	err := w.failure()
	w.Abort()
	return err
}

// Abort ends the write and frees what it holds; the caller removes the files.
// It may follow Finish.
func (w *Writer) Abort() {
	w.setFailure(pushdown.Errorf(pushdown.Canceled, "the write has ended"))
	w.running.Wait()
	for _, p := range w.router.partitions {
		if p.file != nil {
			p.file.discard()
		}
	}
	if w.spill != nil {
		_ = w.spill.file.Close() // nothing in it is needed
	}
	w.router, w.open, w.spill, w.spare = new(router), nil, nil, nil
}
