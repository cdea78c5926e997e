package edit

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/internal/arrays"
	"flightgate/internal/carrier"
	"flightgate/pushdown"
)

// change is what one action does to some rows of a unit. It owns its memory, which is
// the collector's, so that waiting changes hold none of the query's batches.
type change struct {
	addresses []int64
	// values has an array, or nil, for each of the table's columns. A Delete has none at all.
	values []arrow.Array
	// moves marks the rows that go to another partition, if any do.
	moves []bool
}

func (c change) deletes() bool { return c.values == nil }

func (c change) removesRows() bool { return c.deletes() || c.moves != nil }

func (c change) last() int64 { return c.addresses[len(c.addresses)-1] }

// within returns the positions of the addresses from one up to another.
func (c change) within(start, end int64) (from, to int) {
	from, _ = slices.BinarySearch(c.addresses, start)
	to, _ = slices.BinarySearch(c.addresses, end)
	return from, to
}

// cursor is one action's batch of a Write.
type cursor struct {
	action    pushdown.Action
	batch     arrow.RecordBatch
	addresses []int64
	done      int
}

// step is the changes that one Write makes to one unit.
type step struct {
	changes           []change
	rows, last, bytes int64
}

// take adds a cursor's rows below an address.
func (s *step) take(c *cursor, end int64, fields []arrow.Field) (err error) {
	from := c.done
	for ; c.done < len(c.addresses) && c.addresses[c.done] < end; c.done++ {
		if c.done > 0 && c.addresses[c.done] <= c.addresses[c.done-1] {
			return errOutOfOrder
		}
	}
	next := change{addresses: slices.Clone(c.addresses[from:c.done])}
	if c.action.Verb == pushdown.Update {
		next.values, err = valuesOf(fields, c.action, c.batch.Columns()[1:], from, c.done)
	}
	for _, values := range next.values {
		if values != nil {
			s.bytes += util.TotalArraySize(values)
		}
	}
	rows := int64(len(next.addresses))
	s.changes, s.rows, s.last, s.bytes = append(s.changes, next), s.rows+rows, max(s.last, next.last()), s.bytes+8*rows
	return err
}

// valuesOf copies some rows of an action's columns, each to the place and type of its field.
func valuesOf(fields []arrow.Field, action pushdown.Action, columns []arrow.Array, from, to int) ([]arrow.Array, error) {
	values, rows := make([]arrow.Array, len(fields)), between(from, to)
	converter := carrier.Converter{Allocator: memory.DefaultAllocator}
	names := pushdown.IndexNames(fields)
	for i, given := range action.Columns {
		at := names.Find(given.Name)
		copied, err := arrays.Take(memory.DefaultAllocator, columns[i], rows)
		if err != nil {
			return nil, err
		}
		converted, err := converter.Convert(copied.Data(), fields[at])
		if err != nil {
			return nil, pushdown.Errorf(pushdown.CodeOf(err), "column %q: %w", given.Name, err)
		}
		values[at] = array.MakeFromData(converted)
	}
	for _, name := range action.Defaults {
		at := names.Find(name)
		values[at] = nulls(fields[at], len(rows))
	}
	return values, nil
}

func nulls(field arrow.Field, rows int) arrow.Array {
	return array.MakeFromData(arrays.Nulls(memory.DefaultAllocator, field.Type, rows))
}

func between(from, to int) []int32 {
	rows := make([]int32, to-from)
	for i := range rows {
		rows[i] = int32(from + i)
	}
	return rows
}

// patch returns one of the table's columns as some changes leave it. Its first row has the
// address start. The caller releases the result.
func patch(allocator memory.Allocator, old arrow.Array, start int64, column int, changes []change) (arrow.Array, error) {
	parts, total := []arrow.Array{old}, old.Len()
	var rows []int32
	for _, c := range changes {
		from, to := c.within(start, start+int64(old.Len()))
		if c.deletes() || c.values[column] == nil || from == to {
			continue
		}
		values, err := arrays.Take(allocator, c.values[column], between(from, to))
		if err != nil {
			return nil, err
		}
		defer values.Release()
		if rows == nil {
			rows = between(0, old.Len())
		}
		for i, address := range c.addresses[from:to] {
			rows[address-start] = int32(total + i)
		}
		parts, total = append(parts, values), total+values.Len()
	}
	if rows == nil {
		old.Retain()
		return old, nil
	}
	joined, err := array.Concatenate(parts, allocator)
	if err != nil {
		return nil, err
	}
	defer joined.Release()
	return arrays.Take(allocator, joined, rows)
}

// keepsValues reports whether [patch] would leave a column of scalars as it is, to the bit.
func keepsValues(allocator memory.Allocator, old arrow.Array, start int64, column int, changes []change) (bool, error) {
	for _, c := range changes {
		from, to := c.within(start, start+int64(old.Len()))
		if c.values[column] == nil || from == to {
			continue
		}
		rows := make([]int32, to-from)
		for i, address := range c.addresses[from:to] {
			rows[i] = int32(address - start)
		}
		before, err := arrays.Take(allocator, old, rows)
		if err != nil {
			return false, err
		}
		same := array.SliceEqual(before, 0, int64(len(rows)), c.values[column], int64(from), int64(to))
		if fixed, ok := old.DataType().(arrow.FixedWidthDataType); same && ok && arrow.IsFloating(fixed.ID()) { // -0.0 equals 0.0
			bits := func(of arrow.Array, at int) []byte {
				return of.Data().Buffers()[1].Bytes()[(of.Data().Offset()+at)*fixed.Bytes():][:len(rows)*fixed.Bytes()]
			}
			same = bytes.Equal(bits(before, 0), bits(c.values[column], from))
		}
		if before.Release(); !same {
			return false, nil
		}
	}
	return true, nil
}

// sortOut returns those of some rows from the address start that stay in their file, and
// those that move. The rows below the address deleted do neither.
func sortOut(start int64, count int, deleted int64, changes []change) (kept, moved []int32) {
	const leaves = -1
	kept = between(0, count)
	for _, c := range changes {
		from, to := c.within(start, start+int64(count))
		for i := from; i < to && c.removesRows(); i++ {
			if row := c.addresses[i] - start; c.deletes() {
				kept[row] = leaves
			} else if c.moves[i] {
				kept[row], moved = leaves, append(moved, int32(row))
			}
		}
	}
	slices.Sort(moved)
	return slices.DeleteFunc(kept, func(row int32) bool { return row == leaves || start+int64(row) < deleted }), moved
}
