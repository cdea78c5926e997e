package output

import (
	"cmp"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/parquet"
	"flightgate/pushdown"
)

const (
	defaultFileBytes = 128 << 20
	// A row group ends at whichever of these it reaches first.
	maxGroupRows  = 128 << 10
	maxGroupBytes = 32 << 20
	// maxHeldBytes is the memory for waiting rows of all partitions.
	maxHeldBytes = 192 << 20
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
	// Forms are those to store leaves in, where their types allow it.
	Forms map[parquet.LeafPath]parquet.Form
	// Compression is a codec's name, or "" for Zstandard.
	Compression string
	// TargetFileBytes is the size at which a file ends, or 0 for the default.
	TargetFileBytes int64
	// Allocator is not drawn on: rows wait in memory with a bound of its own,
	// and beyond that in SpillDir.
	Allocator memory.Allocator
	SpillDir  string
	// Create makes one new file of a partition; Close makes it durable. Calls
	// never overlap, but several files are written at once.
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
	fields, sources, err := matchColumns(options)
	if err != nil {
		return nil, err
	}
	layout, err := newSchema(fields, options.Forms)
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
	return &Writer{jobs: newJobs(options, layout, codec), router: router, sources: sources, maxHeld: maxHeldBytes}, nil
}

// matchColumns returns the files' columns, in the types that the batches have.
func matchColumns(options Options) (fields []arrow.Field, sources []int, err error) {
	for _, field := range options.FileSchema {
		source := columnIndex(options.Schema, field.Name)
		if source >= 0 {
			given := options.Schema.Field(source)
			if pushdown.TypeName(Stored(given)) != pushdown.TypeName(Stored(field)) {
				return nil, nil, pushdown.Errorf(pushdown.InvalidArgument, "column %q is %s in the table, but %s in the rows",
					field.Name, pushdown.TypeName(field), pushdown.TypeName(given))
			}
			field.Type, field.Metadata = given.Type, given.Metadata
		}
		fields, sources = append(fields, field), append(sources, source)
	}
	return fields, sources, nil
}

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
	w.anticipate(p.buffered)
	used, held := p.buffered.size()
	w.held, p.held, p.lastStep = w.held+held-p.held, held, w.step
	if w.isGroup(p.spilledRows+p.buffered.rows, p.spilledBytes+used) && w.admit(p) {
		w.send(p, false)
	}
}

// anticipate gives a partition that grows fast the room for a whole row group.
func (w *Writer) anticipate(b *buffer) {
	if b.reserved || b.rows < maxStepRows || len(w.router.touched) > maxOpenFiles {
		return
	}
	used, _ := b.size()
	const margin = 1.08 // for the step that ends the group
	times := margin * min(maxGroupRows/float64(b.rows), float64(w.groupBytes)/float64(used))
	if times > 1 && w.held+int(times*float64(used)) <= w.maxHeld {
		b.reserve(times)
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

// relieve frees the largest buffers when all together are too large: as short
// row groups if they are few, and otherwise by spilling them.
func (w *Writer) relieve() (err error) {
	if w.held <= w.maxHeld {
		return nil
	}
	largest := slices.Clone(w.router.partitions)
	slices.SortFunc(largest, func(a, b *partition) int { return cmp.Compare(b.held, a.held) })
	for ; w.held > w.maxHeld && w.isWorthGroup(largest[0]) && w.admit(largest[0]); largest = largest[1:] {
		w.send(largest[0], false)
	}
	if w.held <= w.maxHeld {
		return nil
	}
	if w.spill == nil {
		if w.spill, err = newSpill(w.options.SpillDir); err != nil {
			return err
		}
	}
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

func (w *Writer) isWorthGroup(p *partition) bool {
	const shortestShare = 3
	used, _ := p.buffered.size()
	return w.isGroup(shortestShare*p.buffered.rows, shortestShare*used)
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
			_ = p.file.target.Close() // nobody will read it
		}
	}
	if w.spill != nil {
		_ = w.spill.file.Close() // nothing in it is needed
	}
	w.router, w.open, w.spill, w.spare = new(router), nil, nil, nil
}
