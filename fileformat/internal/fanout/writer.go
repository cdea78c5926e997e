package fanout

import (
	"cmp"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

const (
	// DefaultFileBytes is the size at which a file ends.
	DefaultFileBytes = 128 << 20
	// A unit, such as a row group, ends at whichever of these it reaches first.
	MaxUnitRows  = 128 << 10
	MaxUnitBytes = 32 << 20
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
	Schema  *arrow.Schema
	Encoder format.Encoder
	// Target's fields are the table's columns but those of PartitionBy, in the table's
	// types. Those that Schema lacks are written as NULL.
	Target      format.Target
	PartitionBy []string
	// TargetFileBytes is the size at which a file ends, or 0 for the default.
	TargetFileBytes int64
	// SpillDir takes the rows that must wait beyond the writer's own bound on memory.
	SpillDir string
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
	options.Target.Fields = fields
	encoding, err := options.Encoder.NewEncoding(options.Target)
	if err != nil {
		return nil, err
	}
	router, err := newRouter(options)
	if err != nil {
		return nil, err
	}
	return &Writer{jobs: newJobs(options, encoding), router: router, sources: sources, maxHeld: maxHeldBytes}, nil
}

// Encoding is that of the files.
func (w *Writer) Encoding() format.Encoding { return w.encoding }

// matchColumns returns the files' columns, in the types that the batches have.
func matchColumns(options Options) (fields []arrow.Field, sources []int, err error) {
	for _, field := range options.Target.Fields {
		source := pushdown.FindColumn(options.Schema, field.Name)
		if source >= 0 {
			given := options.Schema.Field(source)
			if !pushdown.SameType(options.Encoder.Stored(given), options.Encoder.Stored(field)) {
				return nil, nil, pushdown.Errorf(pushdown.InvalidArgument, "column %q is %s in the table, but %s in the rows",
					field.Name, pushdown.TypeName(field), pushdown.TypeName(given))
			}
			if !arrow.TypeEqual(field.Type, given.Type) { // or else the table's marks stay
				field.Type, field.Metadata = given.Type, given.Metadata
			}
		}
		fields, sources = append(fields, field), append(sources, source)
	}
	return fields, sources, nil
}

// Write borrows a batch. A failure may instead surface in a later call.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	w.attempt(func() error {
		const assumedRowBytes = 256
		rows, stepRows := int(batch.NumRows()), min(maxStepRows, w.unitBytes/assumedRowBytes+1)
		columns := make([]arrow.Array, len(w.sources))
		for i, source := range w.sources {
			if source >= 0 {
				columns[i] = batch.Column(source)
			}
		}
		for start := 0; start < rows && w.failure() == nil; start += stepRows {
			w.step++
			touched, err := w.router.route(batch, start, min(start+stepRows, rows))
			for i := 0; err == nil && i < len(touched); i++ {
				err = w.take(touched[i], columns)
			}
			if err != nil {
				return err
			}
			if err := w.relieve(); err != nil {
				return err
			}
		}
		return nil
	})
	return w.failure()
}

// take buffers a partition's selected rows, and sends off a full unit.
func (w *Writer) take(p *partition, columns []arrow.Array) error {
	if p.buffered == nil {
		p.buffered = w.newBuffer(p.open)
	}
	if err := w.encoding.Append(&p.buffered.Rows, columns, p.selected); err != nil {
		return err
	}
	w.anticipate(p.buffered)
	used, held := p.buffered.size()
	w.held, p.held, p.lastStep = w.held+held-p.held, held, w.step
	if w.isUnit(p.spilledRows+p.buffered.Count, p.spilledBytes+used) && w.admit(p) {
		w.send(p, false)
	}
	return nil
}

// anticipate gives a partition that grows fast the room for a whole unit.
func (w *Writer) anticipate(b *buffer) {
	if b.reserved || b.Count < maxStepRows || len(w.router.touched) > maxOpenFiles {
		return
	}
	used, _ := b.size()
	const margin = 1.08 // for the step that ends the unit
	times := margin * min(MaxUnitRows/float64(b.Count), float64(w.unitBytes)/float64(used))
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
// units if they are few, and otherwise by spilling them.
func (w *Writer) relieve() (err error) {
	if w.held <= w.maxHeld {
		return nil
	}
	largest := slices.Clone(w.router.partitions)
	slices.SortFunc(largest, func(a, b *partition) int { return cmp.Compare(b.held, a.held) })
	for ; w.held > w.maxHeld && w.isWorthUnit(largest[0]) && w.admit(largest[0]); largest = largest[1:] {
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
		p.spilled, p.spilledRows, p.spilledBytes = append(p.spilled, saved), p.spilledRows+p.buffered.Count, p.spilledBytes+saved.size
		w.held, p.buffered, p.held = w.held-p.held, nil, 0
	}
	return w.spill.flush()
}

func (w *Writer) isWorthUnit(p *partition) bool {
	const shortestShare = 3
	used, _ := p.buffered.size()
	return w.isUnit(shortestShare*p.buffered.Count, shortestShare*used)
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
