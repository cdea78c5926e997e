package edit

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/semaphore"

	"flightgate/fileformat/internal/scan"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/internal/write"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/room"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// jobSize is what a job takes of the edit's slots, and about what it takes of the server's memory.
type jobSize struct{ slots, bytes int64 }

// The slots hold three large units, or eight small ones, which mostly wait for the store.
const slots = 24

var largeJob, smallJob = jobSize{8, 64 << 20}, jobSize{3, 4 << 20}

type editor struct {
	ctx      context.Context
	fail     context.CancelCauseFunc
	revision write.Revision
	table    scan.Table
	options  pushdown.EditOptions

	actions []pushdown.Action
	// fields are the table's columns, in the finest types that any action gives them.
	fields []arrow.Field
	// output is made when it is first needed, so that whole files can go from any table.
	output func() (*output, error)
	made   *output

	current *file // that the last change fell in
	files   []*file
	slots   *semaphore.Weighted
	memory  *room.Jobs
	running sync.WaitGroup
}

// Begin starts an edit, which takes over the revision.
func Begin(ctx context.Context, revision write.Revision, options pushdown.EditOptions) (pushdown.Editor, error) {
	e := &editor{revision: revision, table: scan.Table{Table: revision.Table()}, options: options, slots: semaphore.NewWeighted(slots), memory: room.Of(ctx).NewJobs()}
	e.ctx, e.fail = context.WithCancelCause(ctx)
	e.options.Allocator, e.options.Dictionaries = cmp.Or[memory.Allocator](options.Allocator, memory.DefaultAllocator), false
	e.fields = e.table.Schema().Fields()
	e.output = sync.OnceValues(func() (_ *output, err error) {
		e.made, err = newOutput(revision, e.fields)
		return e.made, err
	})
	return e, nil
}

func (e *editor) named(err error) error {
	return table.Fault(e.table.Name().Table, table.AsConflict(err))
}

func (e *editor) Table() pushdown.Table { return e.table }

func (e *editor) UniqueKeys() ([][]string, error) { return nil, nil }

func (e *editor) Addressed() (pushdown.Table, error) {
	addressed, err := e.table.Addressed()
	return addressed, e.named(err)
}

// Push takes a Delete of whole files.
func (e *editor) Push(action pushdown.Action, _, filters []pushdown.Expr) (rows int64, taken bool, err error) {
	if action.Verb != pushdown.Delete {
		return 0, false, nil
	}
	files, whole, err := e.table.WholeFiles(e.ctx, filters, e.options.Evaluate)
	if err == nil && whole {
		rows, err = countRows(e.ctx, e.table.Table, entriesOf(files))
	}
	if err != nil || !whole {
		return 0, false, e.named(err)
	}
	if rows > 0 {
		e.revision.Remove(entriesOf(files)...)
	}
	return rows, true, nil
}

func entriesOf(files []tableformat.File) (entries []storage.Entry) {
	for _, file := range files {
		entries = append(entries, *file.Entry)
	}
	return entries
}

// countRows reads only footers.
func countRows(ctx context.Context, t *table.Table, files []storage.Entry) (rows int64, err error) {
	counts, err := parallel.Map(ctx, t.Store.Workers(), files, func(file storage.Entry) (int64, error) {
		if file.Err != nil {
			return 0, file.Err
		}
		footer, err := t.Store.Footer(ctx, t.Format, file.Object, nil)
		if err != nil {
			return 0, err
		}
		return footer.Rows(), nil
	})
	for _, count := range counts {
		rows += count
	}
	return rows, err
}

func (e *editor) Start(actions []pushdown.Action) (err error) {
	e.actions = actions
	names := pushdown.IndexNames(e.fields)
	for _, action := range actions {
		for _, given := range action.Columns {
			at := names.Find(given.Name)
			if at >= 0 && !pushdown.SameType(e.table.Schema().Field(at), given) {
				e.fields[at] = e.table.WriteField(e.table.Schema().Field(at), given)
				if !pushdown.SameType(e.fields[at], given) {
					at = -1
				}
			}
			if at < 0 {
				return e.named(pushdown.Errorf(pushdown.InvalidArgument, "it has no column %q of type %s", given.Name, pushdown.TypeName(given)))
			}
		}
	}
	if slices.ContainsFunc(actions, func(action pushdown.Action) bool { return action.Verb != pushdown.Delete }) {
		_, err = e.output()
	}
	return e.named(err)
}

func (e *editor) Write(batches []arrow.RecordBatch) error {
	e.attempt(func() error {
		var left []*cursor
		for i, batch := range batches {
			switch {
			case batch == nil || batch.NumRows() == 0:
			case e.actions[i].Verb == pushdown.Insert:
				if err := e.insert(e.actions[i], batch); err != nil {
					return err
				}
			default:
				left = append(left, &cursor{action: e.actions[i], batch: batch, addresses: batch.Column(0).(*array.Int64).Int64Values()})
			}
		}
		return e.dispatch(left)
	})
	return e.named(context.Cause(e.ctx))
}

func (e *editor) insert(action pushdown.Action, batch arrow.RecordBatch) error {
	e.revision.NoteInserts()
	values, err := valuesOf(e.fields, action, batch.Columns(), 0, int(batch.NumRows()))
	if err != nil {
		return err
	}
	return e.made.add(values, int(batch.NumRows()))
}

// dispatch cuts the changes of one Write at the ends of units.
func (e *editor) dispatch(left []*cursor) error {
	for len(left) > 0 {
		first := int64(math.MaxInt64)
		for _, c := range left {
			first = min(first, c.addresses[c.done])
		}
		if err := e.moveTo(scan.FileOf(first)); err != nil {
			return err
		}
		unit, end, err := e.current.unitOf(first)
		if err != nil {
			return err
		}
		var next step
		for _, c := range left {
			if c.addresses[c.done] < end {
				if err := next.take(c, end, e.fields); err != nil {
					return err
				}
			}
		}
		if err := e.current.apply(unit, next); err != nil {
			return err
		}
		left = slices.DeleteFunc(left, func(c *cursor) bool { return c.done == len(c.addresses) })
	}
	return nil
}

var errOutOfOrder = pushdown.Errorf(pushdown.Internal, "a row's address is out of order, or is not one of the table's")

func (e *editor) moveTo(position int) (err error) {
	switch {
	case position < 0 || position >= len(e.table.Files) || e.current != nil && scan.FirstAddress(position) < e.current.first:
		return errOutOfOrder
	case e.current != nil && scan.FirstAddress(position) == e.current.first:
		return nil
	}
	if err := e.leaveFile(); err != nil {
		return err
	}
	e.current, err = e.newFile(position)
	return err
}

func (e *editor) leaveFile() error {
	last := e.current
	if e.current = nil; last == nil {
		return nil
	}
	return last.end()
}

// attempt does some work unless the edit has failed. The first failure stops all the rest.
func (e *editor) attempt(work func() error) {
	if e.ctx.Err() != nil {
		return
	}
	if _, err := pushdown.Recovering(func() (any, error) { return nil, work() }); err != nil {
		e.fail(err)
	}
}

// start waits for room, and does some work in the background.
func (e *editor) start(size jobSize, work func() error) error {
	if err := e.slots.Acquire(e.ctx, size.slots); err != nil {
		return err
	}
	done, err := e.memory.Start(size.bytes)
	if err != nil {
		return err
	}
	e.running.Go(func() {
		defer e.slots.Release(size.slots)
		defer done()
		e.attempt(work)
	})
	return nil
}

func (e *editor) Commit() error {
	e.attempt(e.leaveFile)
	e.running.Wait()
	if e.made != nil {
		e.attempt(e.made.added.Finish)
	}
	if err := context.Cause(e.ctx); err != nil {
		return e.named(err)
	}
	return e.named(e.revision.Commit())
}

func (e *editor) Close() error {
	e.fail(pushdown.Errorf(pushdown.Canceled, "the edit has ended"))
	e.running.Wait()
	err := e.revision.Close()
	for _, f := range e.files {
		f.release()
	}
	if e.files = nil; e.made != nil {
		e.made.added.Abort()
	}
	return e.named(err)
}
