package fanout

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/internal/room"
	"flightgate/pushdown"
)

const (
	// DefaultFileBytes is the size at which a file ends.
	DefaultFileBytes = 128 << 20
	// A unit, such as a row group, ends at whichever of these it reaches first.
	MaxUnitRows  = 128 << 10
	MaxUnitBytes = 32 << 20
	// The waiting rows of all partitions have what memory the server can spare, within these bounds.
	leastHeldBytes, maxHeldBytes = 2 << 20, 192 << 20
	// partitionBytes is about what a write remembers of a partition and its file.
	partitionBytes = 768
	maxOpenFiles   = 16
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
	// Room gives the memory, and the disk for rows that must wait beyond it. It may be nil.
	Room *room.Share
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

	// waiting has at least the partitions with rows in memory.
	open, waiting []*partition
	// held is the memory of those rows, which may grow to allowed in this step.
	held, allowed, maxHeld int
	// counted is what the room has been told of.
	counted int64
	step    int
}

// New checks the options, and makes no file.
func New(options Options) (*Writer, error) {
	fields, sources, err := matchColumns(options)
	if err != nil {
		return nil, err
	}
	if options.Target.Fields = fields; options.Room == nil {
		options.Room = room.Of(context.Background())
	}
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
			w.reckon()
			for i := 0; err == nil && i < len(touched); i++ {
				if err = w.take(touched[i], columns); err == nil && w.held > w.allowed {
					err = w.relieve()
				}
			}
			if w.reckon(); err != nil {
				return err
			}
		}
		return nil
	})
	return w.failure()
}

// reckon tells the room what the writer holds, and learns how much it may.
func (w *Writer) reckon() {
	now := int64(w.held + partitionBytes*len(w.router.partitions))
	w.options.Room.Add(now - w.counted)
	w.counted, w.allowed = now, min(w.maxHeld, max(leastHeldBytes, w.held+int(w.options.Room.Spare())))
}

// take buffers a partition's selected rows, and sends off a full unit.
func (w *Writer) take(p *partition, columns []arrow.Array) error {
	if p.buffered == nil {
		p.buffered = w.newBuffer(p.open)
		if p.buffered.reserved { // a spare, whose room is free for it
			w.reckon()
		}
	}
	if !p.isListed {
		p.isListed, w.waiting = true, append(w.waiting, p)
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
	if times > 1 && w.held+int(times*float64(used)) <= w.allowed {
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
	w.reckon()
}

// relieve frees the largest buffers when all together are too large: as short
// units if they are few, and otherwise by spilling them.
func (w *Writer) relieve() error {
	w.dropSpares()
	w.reckon()
	if w.held <= w.allowed {
		return nil
	}
	slices.SortFunc(w.waiting, func(a, b *partition) int { return cmp.Compare(b.held, a.held) })
	next := func() (p *partition) {
		p, w.waiting = w.waiting[0], w.waiting[1:]
		p.isListed = false
		return p
	}
	// Admitting one may send off another, further down.
	for w.held > w.allowed && (w.waiting[0].buffered == nil || w.isWorthUnit(w.waiting[0]) && w.admit(w.waiting[0])) {
		if p := next(); p.buffered != nil {
			w.send(p, false)
		}
	}
	if w.held <= w.allowed {
		return nil
	}
	if w.spill == nil {
		w.options.Room.AwaitSpill()
		w.spill = newSpill(w.options.Room)
	}
	for w.held > w.allowed/2 {
		if p := next(); p.buffered != nil {
			used, _ := p.buffered.size()
			p.spilled, p.spilledRows, p.spilledBytes = w.spill.save(p.spilled, p.buffered), p.spilledRows+p.buffered.Count, p.spilledBytes+used
			w.held, p.buffered, p.held = w.held-p.held, nil, 0
		}
	}
	w.reckon()
	return w.spill.out.Flush()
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
		w.spill.file.Close()
	}
	w.dropSpares()
	w.router, w.open, w.waiting, w.spill, w.held = new(router), nil, nil, nil, 0
	w.reckon()
}
