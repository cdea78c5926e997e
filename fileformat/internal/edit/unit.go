package edit

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/fanout"
	"flightgate/fileformat/internal/predicate"
	"flightgate/internal/arrays"
	"flightgate/pushdown"
)

const (
	// A unit keeps some columns as they are stored only if its changes fit maxChangeBytes,
	// and the other columns maxHeldBytes. Otherwise its rows pass through in a stream.
	maxChangeBytes = 16 << 20
	maxHeldBytes   = fanout.MaxUnitBytes * 5 / 4
)

var errTooLarge = errors.New("the columns do not fit in memory")

// job stores one unit of a file anew.
type job struct {
	*file
	unit int
	// steps is closed after the unit's last. The job has ended them once it knows that.
	steps   chan step
	ended   bool
	changes []change
	reached int64 // the address after the last change so far
	// previous is done once the unit before it is written.
	previous, done chan struct{}
}

func (j *job) run() error {
	if err := j.open(); err != nil {
		return err
	}
	var held int64
	for !j.ended && held <= maxChangeBytes {
		bytes, err := j.receive()
		if held += bytes; err != nil {
			return err
		}
	}
	err := errTooLarge
	if j.ended && j.original != nil && j.firstRow() >= j.deleted && !slices.ContainsFunc(j.changes, change.removesRows) {
		err = j.splice()
	}
	if errors.Is(err, errTooLarge) {
		err = j.stream()
	}
	if err == nil {
		err = j.await(j.previous)
	}
	if err == nil {
		close(j.done)
	}
	return err
}

func (j *job) firstRow() int64 { return j.ends[j.unit] - j.units[j.unit].Rows }

func (j *job) receive() (bytes int64, _ error) {
	select {
	case next, ok := <-j.steps:
		for _, c := range next.changes {
			c.moves = j.findMoves(c)
			j.changes = append(j.changes, c)
		}
		j.ended, j.reached = !ok, next.last+1
		return next.bytes, nil
	case <-j.ctx.Done():
		return 0, j.ctx.Err()
	}
}

func (j *job) findMoves(c change) (moves []bool) {
	for key, own := range j.partition {
		at := pushdown.FindName(j.fields, j.table.Keys[key])
		if c.deletes() || c.values[at] == nil {
			continue
		}
		for row := range c.addresses {
			if predicate.NullsLast(pushdown.ValueAt(own.Type, c.values[at], row), own) != 0 {
				if moves == nil {
					moves = make([]bool, len(c.addresses))
				}
				moves[row] = true
			}
		}
	}
	return moves
}

// splice keeps every row, and decodes only the columns that change or cannot be copied.
func (j *job) splice() error {
	unchanged, err := j.findUnchanged()
	if err != nil {
		return err
	}
	var fresh, columns []int // as the encoding and the table count them
	for i, column := range j.made.stored {
		if !j.original.Copies(j.unit, i) || j.assigns(column) && !unchanged[column] {
			fresh, columns = append(fresh, i), append(columns, column)
		}
	}
	var encoded format.EncodedUnit
	if len(fresh) == len(j.made.stored) {
		return j.stream()
	} else if len(fresh) > 0 {
		rows := newBuffer(j.made.encoding.(format.Splicer).Only(fresh), j.units[j.unit].Rows)
		err := j.read(columns, func(_ int64, patched []arrow.Array) error {
			if rows.size() > maxHeldBytes {
				return errTooLarge
			}
			return rows.append(patched, between(0, patched[0].Len()))
		})
		if err != nil {
			return err
		}
		if encoded, err = rows.encode(); err != nil {
			return err
		}
	}
	if encoded, err = j.original.Complete(j.unit, encoded); err != nil {
		return j.table.Store.File(j.entry.Object, nil).Fault(err)
	}
	return j.write(encoded)
}

func (j *job) assigns(column int) bool {
	return slices.ContainsFunc(j.changes, func(c change) bool { return c.values[column] != nil })
}

var errAllChange = errors.New("every column has a new value")

// findUnchanged returns the columns that are only given the values that they have, as
// most are in an upsert. To decode one costs a fraction of encoding it.
func (j *job) findUnchanged() (map[int]bool, error) {
	var columns []int
	unchanged := map[int]bool{}
	for i, column := range j.made.stored {
		if _, nested := j.fields[column].Type.(arrow.NestedType); !nested && j.assigns(column) && j.original.Copies(j.unit, i) {
			columns, unchanged[column] = append(columns, column), true
		}
	}
	if len(columns) == 0 {
		return nil, nil
	}
	err := j.readOld(columns, func(start int64, old []arrow.Array) error {
		for i, column := range columns {
			if unchanged[column] {
				if same, err := keepsValues(j.options.Allocator, old[i], start, column, j.changes); err != nil {
					return err
				} else if !same {
					delete(unchanged, column)
				}
			}
		}
		if len(unchanged) == 0 {
			return errAllChange
		}
		return nil
	})
	if errors.Is(err, errAllChange) {
		err = nil
	}
	return unchanged, err
}

// stream decodes every column, and cuts a large unit into several.
func (j *job) stream() error {
	total := j.units[j.unit].Rows
	rows := newBuffer(j.made.encoding, total/max(1, total/fanout.MaxUnitRows)+1)
	flush := func() error {
		if rows.Count == 0 {
			return nil
		}
		encoded, err := rows.encode()
		if err != nil {
			return err
		}
		return j.write(encoded)
	}
	columns, stored := make([]int, len(j.fields)), make([]arrow.Array, len(j.made.stored))
	for i := range columns {
		columns[i] = i
	}
	err := j.read(columns, func(start int64, patched []arrow.Array) error {
		count := patched[0].Len()
		kept, moved := sortOut(start, count, j.deleted, j.changes)
		j.changes = slices.DeleteFunc(j.changes, func(c change) bool { return c.last() < start+int64(count) })
		for i, column := range j.made.stored {
			stored[i] = patched[column]
		}
		if err := errors.Join(rows.append(stored, kept), j.move(patched, moved)); err != nil {
			return err
		}
		if int64(rows.Count) >= rows.expected || rows.size() >= maxHeldBytes {
			return flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// readOld lends visit each batch of some of the table's columns, with the address of its first row.
func (j *job) readOld(columns []int, visit func(start int64, old []arrow.Array) error) error {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = j.fields[column]
	}
	next := j.firstRow()
	err := pushdown.EachBatch(j.table.OpenUnit(j.ctx, j.entry.Object, j.partition, j.unit, fields, j.options.ReadOptions), func(batch arrow.RecordBatch) error {
		next += batch.NumRows()
		return visit(next-batch.NumRows(), batch.Columns())
	})
	if err == nil && next != j.ends[j.unit] {
		return pushdown.Errorf(pushdown.Internal, "file %q gave %d of the %d rows of a unit", j.entry.Path, next-j.firstRow(), j.units[j.unit].Rows)
	}
	return err
}

// read is readOld with the new values.
func (j *job) read(columns []int, visit func(start int64, patched []arrow.Array) error) error {
	return j.readOld(columns, func(start int64, old []arrow.Array) (err error) {
		for !j.ended && j.reached < start+int64(old[0].Len()) {
			if _, err := j.receive(); err != nil {
				return err
			}
		}
		patched := make([]arrow.Array, len(columns))
		for i, column := range columns {
			if patched[i], err = patch(j.options.Allocator, old[i], start, column, j.changes); err != nil {
				return err
			}
			defer patched[i].Release()
		}
		return visit(start, patched)
	})
}

// move sends rows to their new partitions, after those of the units before.
func (j *job) move(columns []arrow.Array, rows []int32) (err error) {
	if len(rows) == 0 {
		return nil
	}
	taken := make([]arrow.Array, len(columns))
	for i, column := range columns {
		if taken[i], err = arrays.Take(j.options.Allocator, column, rows); err != nil {
			return err
		}
		defer taken[i].Release()
	}
	if err := j.await(j.previous); err != nil {
		return err
	}
	return j.made.add(taken, len(rows))
}

func (j *job) write(unit format.EncodedUnit) error {
	if err := j.await(j.previous); err != nil {
		return err
	}
	return j.add(unit)
}
