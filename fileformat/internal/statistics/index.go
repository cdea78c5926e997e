package statistics

import (
	"encoding/binary"
	"slices"
	"strconv"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// Index is one scan's use of a table's statistics. It is the [format.Statistics] of the
// file that was last found, whose units have only their rows. The bounds that it gives hold
// until it is asked about another unit.
type Index struct {
	cache *Cache
	slots Slots

	files   held
	columns []*tested
	byName  map[string][]*tested // by the first part of their paths

	units   []format.Unit
	scratch []byte
}

// held is a column that stays in use even if it leaves the cache.
type held struct {
	*Column
	key Key
}

type tested struct {
	held
	path pushdown.Path
	cells
}

// Open returns an index of no column so far, or nil if the files have no slots.
func Open(in *Cache, slots Slots) *Index {
	if slots.series == nil {
		return nil
	}
	x := &Index{cache: in, slots: slots, byName: map[string][]*tested{}}
	x.files = x.hold(Key{series: slots.series})
	return x
}

func (x *Index) hold(key Key) held {
	return held{x.cache.GetOrPut(key, func() *Column { return &Column{} }), key}
}

// Test adds a column, in the type that it is tested in.
func (x *Index) Test(column pushdown.Path, as pushdown.Type) {
	if x.lookUp(column, as) != nil {
		return
	}
	var spelt []byte
	for _, name := range column {
		spelt = strconv.AppendQuote(spelt, name)
	}
	added := &tested{held: x.hold(Key{x.slots.series, string(spelt), as}), path: column, cells: cells{as: as}}
	x.columns, x.byName[column[0]] = append(x.columns, added), append(x.byName[column[0]], added)
}

func (x *Index) lookUp(column pushdown.Path, as pushdown.Type) *tested {
	for _, each := range x.byName[column[0]] {
		if each.as == as && slices.Equal(each.path, column) {
			return each
		}
	}
	return nil
}

// Find moves to the file at a position in the table, if all of the columns have it.
func (x *Index) Find(position int) (_ Shape, found bool) {
	slot := x.slots.of[position]
	record := x.files.record(slot)
	if record == nil {
		return Shape{}, false
	}
	for _, column := range x.columns {
		own := column.record(slot)
		if own == nil {
			return Shape{}, false
		}
		column.start(own)
	}
	shape := x.files.shape(take(&record))
	x.units = x.units[:0]
	for range take(&record) {
		x.units = append(x.units, format.Unit{Rows: takeSigned(&record)})
	}
	return shape, true
}

// Add keeps what a footer says, which must hold for as long as the file has its key.
func (x *Index) Add(position int, shape Shape, footer format.Statistics) {
	slot, units := x.slots.of[position], footer.Units()
	if x.files.record(slot) == nil {
		x.scratch = binary.AppendUvarint(binary.AppendUvarint(x.scratch[:0], x.files.numberOf(shape)), uint64(len(units)))
		for _, unit := range units {
			x.scratch = binary.AppendVarint(x.scratch, unit.Rows)
		}
		x.files.add(slot, x.scratch)
	}
	for _, column := range x.columns {
		if column.record(slot) != nil {
			continue
		}
		x.scratch = x.scratch[:0]
		for unit := range units {
			var summary format.Summary
			if column.as.Kind.IsOrdered() {
				summary = footer.Exact(unit, column.path, column.as)
			}
			x.scratch = appendCell(x.scratch, column.as, footer.Bounds(unit, column.path, column.as), summary)
		}
		column.add(slot, x.scratch)
	}
}

// Charge tells the cache what was added.
func (x *Index) Charge() {
	x.files.charge(x.cache, x.files.key)
	for _, column := range x.columns {
		column.charge(x.cache, column.key)
	}
}

// Units implements [format.Statistics].
func (x *Index) Units() []format.Unit { return x.units }

// Bounds knows nothing of a column that is not tested.
func (x *Index) Bounds(unit int, column pushdown.Path, as pushdown.Type) pushdown.Bounds {
	if known := x.lookUp(column, as); known != nil {
		known.seek(unit)
		return known.bounds()
	}
	return pushdown.Bounds{}
}

// Exact knows nothing of a column that is not tested.
func (x *Index) Exact(unit int, column pushdown.Path, as pushdown.Type) format.Summary {
	if known := x.lookUp(column, as); known != nil {
		known.seek(unit)
		return known.summary()
	}
	return format.Summary{}
}
