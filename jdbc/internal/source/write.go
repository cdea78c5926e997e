package source

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/pool"
	"flightgate/jdbc/internal/spill"
	"flightgate/pushdown"
)

var (
	_ pushdown.Writable    = (*source)(nil)
	_ pushdown.Constrainer = (*source)(nil)
	_ pushdown.Inferred    = (*table)(nil)
	_ pushdown.Rewriter    = (*writer)(nil)
)

// writer gathers a write's rows, and unless it is a rewrite touches the database
// only at its commit. By then the query that gave them has ended, so the two never
// wait for each other's locks, and a slow client holds none.
type writer struct {
	ctx    context.Context
	source *source
	write  pushdown.Write
	intent dialect.Intent
	// table is as the write found it, if it exists.
	table      *table
	partitions *partitions // whose rows are replaced, if not all or none are
	loss       lossCheck

	change dialect.Change
	queue  *spill.Queue
	rows   int64

	// tx is the source's transaction, or else the write's own once that has begun.
	tx      *transaction
	locked  []dialect.Column
	unwatch func() error
}

func (s *source) BeginWrite(ctx context.Context, write pushdown.Write, options pushdown.ReadOptions) (pushdown.Writer, error) {
	write.Table.Schema = cmp.Or(write.Table.Schema, s.DefaultSchema())
	t, err := s.target(ctx, write.Table, write.Seen)
	creates := write.Mode == pushdown.Create || write.Mode == pushdown.Replace
	if err != nil && (!creates || pushdown.CodeOf(err) != pushdown.NotFound) {
		return nil, err
	}
	allocator := cmp.Or(options.Allocator, memory.DefaultAllocator)
	w := &writer{
		ctx: ctx, source: s, tx: s.within, write: write, intent: dialect.Intent{Name: write.Table}, table: t,
		loss: lossCheck{ctx: ctx, table: t, allocator: allocator}, queue: spill.New(ctx, allocator),
	}
	w.change = dialect.Change{Schema: write.Schema, Exact: write.Batch != nil, Batches: replay(ctx, w.queue)}
	if creates {
		err = w.define()
	} else {
		err = w.match()
	}
	if err != nil {
		return nil, blame(write.Table, err)
	}
	return w, nil
}

func (s *source) DropTable(ctx context.Context, name pushdown.TableName, _ bool) error {
	t, err := s.target(ctx, name, nil)
	if err != nil {
		return err
	}
	w := &writer{ctx: ctx, source: s, tx: s.within, table: t, intent: dialect.Intent{Name: t.Name(), Verb: dialect.Drop}, queue: spill.New(ctx, nil)}
	defer func() { _ = w.Close() }() // it holds no rows
	return w.Commit()
}

// target refuses a view. It describes the table afresh unless the write has seen it,
// as its rows are then shaped by that description, which the lock will check.
func (s *source) target(ctx context.Context, name pushdown.TableName, seen pushdown.Table) (*table, error) {
	if err := checkNotBatchTable(name); err != nil {
		return nil, err
	}
	t, ok := seen.(*table)
	if !ok || t.source != s {
		s.forgetAll()
		found, err := s.Table(ctx, name)
		if err != nil {
			return nil, err
		}
		t = found.(*table)
	}
	if part := t.remote.ForeignPart; part != "" {
		return nil, t.blame(pushdown.Errorf(pushdown.FailedPrecondition,
			"its partition or heir %q is a foreign table, which can be neither locked nor checked; "+
				"write to a local partition by its own name, or change the rows in the database itself", part))
	}
	if t.remote.IsView {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "%s is a view or a foreign table, and only tables can be changed", spell(t.Name()))
	}
	return t, nil
}

// define prepares a write that makes its table.
func (w *writer) define() error {
	switch w.intent.Verb = dialect.Create; {
	case w.table != nil && w.write.Mode == pushdown.Create:
		return pushdown.Errorf(pushdown.AlreadyExists, "it already exists")
	case len(w.write.PartitionBy) > 0:
		return pushdown.Errorf(pushdown.Unimplemented, "PARTITIONED BY is only for file tables; leave it out, or create the table in the database itself")
	case len(w.write.Options) > 0:
		return pushdown.Errorf(pushdown.InvalidArgument, "a database table takes no options; leave them out, or create the table in the database itself")
	case w.table != nil:
		w.intent.Name, w.intent.Verb = w.table.Name(), dialect.Replace
	default:
		schema, err := w.source.findSchema(w.ctx, w.intent.Name.Schema)
		if w.intent.Name.Schema = cmp.Or(schema, w.intent.Name.Schema); err != nil {
			return err
		}
	}
	return w.source.declareColumns(w.intent.Name, &w.change, w.write.Constraints)
}

// fill says which of a table's columns a change's rows go to.
func (t *table) fill(change *dialect.Change) error {
	change.Columns, change.Types = t.byName, map[string]string{}
	for _, field := range change.Schema.Fields() {
		column := t.byName[field.Name]
		if column == nil || column.Takes == nil && !pushdown.SameType(pushdown.AsResult(column.Field), pushdown.AsResult(field)) {
			return dialect.ErrChanged
		}
		change.Types[field.Name] = column.RemoteType
	}
	return nil
}

// match prepares a write to a table that exists.
func (w *writer) match() (err error) {
	w.intent.Name = w.table.Name()
	if err := w.table.fill(&w.change); err != nil {
		return err
	}
	switch w.intent.Verb = dialect.OverwritePart; {
	case w.write.Mode == pushdown.OverwriteWritten:
		w.partitions, err = writtenPartitions(w.table, w.write)
	case w.write.Mode == pushdown.Append:
		w.intent.Verb = dialect.Append
	case len(w.write.Where) > 0:
		w.partitions, err = namedPartition(w.table, w.write.Where)
	default:
		w.intent.Verb = dialect.Overwrite
	}
	return err
}

// BeforeRead makes a rewrite of an overwrite or replace whose query may read the table
// itself. A rewrite takes its lock before the query takes a snapshot, so the rows that it
// deletes are the rows that were read, and other writers come wholly before or after it.
func (w *writer) BeforeRead(planned []pushdown.Scan) error {
	if w.intent.Verb&(overwrites|dialect.Replace) == 0 {
		return nil
	}
	scans := scansOf(planned)
	var reads []pushdown.TableName
	for _, s := range scans {
		reads = append(reads, s.table.Name())
	}
	for _, s := range scans {
		if !s.table.mayShow(w.ctx, w.table) {
			continue
		}
		if !w.intent.Rewrites {
			w.intent.Rewrites, w.intent.Reads = true, reads
			if err := w.begin(); err != nil {
				return w.blame(w.end(err))
			}
			if w.source.within == nil { // whose query would share the lock
				w.unwatch = watchLock(w.ctx, w.tx, w.intent)
			}
		}
		if s.table.is(w.table) && !slices.EqualFunc(s.table.remote.Columns, w.locked, sameColumn) {
			return w.blame(dialect.ErrChanged)
		}
		if err := w.loss.checkRead(s); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) Write(batch arrow.RecordBatch) error {
	w.rows += batch.NumRows()
	if w.write.Mode == pushdown.OverwriteWritten {
		if err := w.partitions.addRows(batch); err != nil {
			return blame(w.intent.Name, err)
		}
	}
	return gather(w.queue, batch)
}

func gather(queue *spill.Queue, batch arrow.RecordBatch) error {
	if err := queue.Push(batch, pool.StreamMemory); err != nil {
		return pushdown.Errorf(pushdown.ResourceExhausted, "cannot hold the rows until their commit: %w", err)
	}
	return nil
}

// replay is a [dialect.Change.Batches].
func replay(ctx context.Context, queue *spill.Queue) func(use func(arrow.RecordBatch) error) error {
	return func(use func(arrow.RecordBatch) error) error {
		for ctx.Err() == nil {
			batch, err := queue.Pop()
			if batch == nil {
				return err
			}
			if err := func() error { defer batch.Release(); return use(batch) }(); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
}
