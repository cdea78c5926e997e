package edit

import (
	"io"
	"slices"
	"sync"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/scan"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// file is one that has a changed row, and the file that takes its place.
type file struct {
	*editor
	entry     storage.Entry
	partition []pushdown.Value
	units     []format.Unit
	// first is the address of its first row, and ends has that after each unit.
	first int64
	ends  []int64

	// These belong to the editor's caller. All rows below the address deleted are so. While
	// that is all that has happened no job starts, as the file may only need removing.
	deleted, next int64
	started       int // units
	latest        *job

	// open runs in the first job. The job whose turn it is owns the new file.
	open     func() error
	old      format.Content
	original format.Original // nil if the format copies nothing
	target   io.WriteCloser
	writer   format.FileWriter
}

func (e *editor) newFile(position int) (*file, error) {
	f := &file{editor: e, entry: e.table.Files[position], first: scan.FirstAddress(position)}
	footer, err := e.table.Store.Footer(e.ctx, e.table.Format, f.entry.Object, nil)
	if err != nil {
		return nil, err
	}
	f.units, f.deleted, f.next, f.open = footer.Units(), f.first, f.first, sync.OnceValue(f.openOld)
	end := f.first
	for _, unit := range f.units {
		end += unit.Rows
		f.ends = append(f.ends, end)
	}
	f.partition, err = e.table.Given.Partitioner.Values(f.entry.Path)
	return f, err
}

// unitOf returns the unit that the next change falls in, and the address after it.
func (f *file) unitOf(address int64) (unit int, end int64, _ error) {
	if unit, _ = slices.BinarySearch(f.ends, address+1); address < f.next || unit == len(f.ends) {
		return 0, 0, errOutOfOrder
	}
	return unit, f.ends[unit], nil
}

func (f *file) apply(unit int, next step) error {
	f.next = next.last + 1
	updates := slices.ContainsFunc(next.changes, func(c change) bool { return !c.deletes() })
	if f.latest == nil && !updates && f.deleted+next.rows == f.next {
		f.deleted = f.next
		return nil
	}
	if err := f.startUpTo(unit + 1); err != nil {
		return err
	}
	select {
	case f.latest.steps <- next:
		return nil
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

// startUpTo starts a job for each unit before one that still has rows.
func (f *file) startUpTo(end int) error {
	const smallRows, smallBytes = 16 << 10, 1 << 20
	for ; f.started < end; f.started++ {
		unit := f.units[f.started]
		if unit.Rows == 0 || f.ends[f.started] <= f.deleted {
			continue
		}
		next := &job{file: f, unit: f.started, steps: make(chan step, 1), done: make(chan struct{})}
		if f.latest == nil {
			f.files = append(f.files, f)
		} else {
			close(f.latest.steps)
			next.previous = f.latest.done
		}
		f.latest = next
		size := largeJob
		if unit.Rows <= smallRows && unit.Bytes <= smallBytes {
			size = smallJob
		}
		if err := f.start(size, next.run); err != nil {
			return err
		}
	}
	return nil
}

// end follows the file's last change.
func (f *file) end() error {
	if err := f.startUpTo(len(f.units)); err != nil {
		return err
	}
	if f.latest == nil {
		f.revision.Remove(f.entry)
		return nil
	}
	close(f.latest.steps)
	return f.start(smallJob, func() error {
		if err := f.await(f.latest.done); err != nil {
			return err
		}
		return f.finish()
	})
}

func (f *file) await(done chan struct{}) error {
	if done != nil {
		select {
		case <-done:
		case <-f.ctx.Done():
		}
	}
	return f.ctx.Err()
}

func (f *file) openOld() error {
	out, err := f.output()
	if err != nil {
		return err
	}
	if err := f.revision.Rewrite(f.entry); err != nil {
		return err
	}
	splicer, ok := out.encoding.(format.Splicer)
	if !ok {
		return nil
	}
	stored := f.table.Store.File(f.entry.Object, f.options.Counters)
	if f.old, err = stored.Open(f.ctx); err != nil {
		return err
	}
	if f.original, err = splicer.ReadOriginal(f.old, f.entry.Size); err != nil {
		return f.table.Store.Conclude(f.ctx, f.entry.Object, stored.Fault(err))
	}
	return nil
}

func (f *file) add(unit format.EncodedUnit) (err error) {
	if f.writer == nil {
		if f.target, err = f.made.create(f.partition); err != nil {
			return err
		}
		f.writer = f.made.encoding.NewFile(f.target)
	}
	_, err = f.writer.Add(unit)
	return err
}

func (f *file) finish() error {
	if err := f.table.Store.Conclude(f.ctx, f.entry.Object, nil); err != nil {
		return err
	}
	if f.writer != nil {
		if err := f.writer.Finish(); err != nil {
			return err
		}
		target := f.target
		f.target = nil
		if err := target.Close(); err != nil {
			return err
		}
	}
	f.release()
	return nil
}

func (f *file) release() {
	if f.target != nil {
		_ = f.target.Close() // nobody will read it
	}
	if f.old != nil {
		_ = f.old.Close() // nothing was written
	}
	f.target, f.writer, f.old, f.original, f.latest, f.units, f.ends = nil, nil, nil, nil, nil, nil, nil
}
