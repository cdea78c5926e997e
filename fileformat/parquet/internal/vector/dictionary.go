package vector

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet/internal/fault"
)

// DictionaryPage is where a dictionary's entries are stored.
type DictionaryPage interface {
	// Read appends the entries at some ascending indexes, or all of them for nil.
	Read(dst *Vector, indexes []int32)
	// IsLastUse reports whether no batch after this one will ask for entries.
	IsLastUse() bool
}

// Dictionary holds a column chunk's distinct values, in the table's type. It reads them
// when they are first needed.
type Dictionary struct {
	Size              int
	page              DictionaryPage // nil once it is read
	entries           Vector
	shortest, longest int // string lengths, once measured
	measured          bool
	shared            arrow.ArrayData // the copy that batches refer to, if any
}

// NewDictionary reads nothing yet.
func NewDictionary(width, size int, page DictionaryPage) *Dictionary {
	return &Dictionary{Size: size, page: page, entries: Vector{Width: width}}
}

// Entries returns them all.
func (d *Dictionary) Entries() *Vector {
	if d.page != nil {
		d.entries.Reset() // of what a failed attempt left
		d.page.Read(&d.entries, nil)
		d.page = nil
	}
	return &d.entries
}

// needsFew reports whether so many rows are better off reading only their own entries.
func (d *Dictionary) needsFew(rows int) bool {
	const fewRows = 1024
	return d.page != nil && rows <= min(fewRows, d.Size/4) && d.page.IsLastUse()
}

// expandFew is expand for a lookup or a small limit, and otherwise reports false.
func (d *Dictionary) expandFew(dst *Vector, indexes []int32) bool {
	if len(indexes) == 0 {
		return true
	} else if !d.needsFew(len(indexes)) {
		return false
	}
	d.check(indexes)
	wanted, found := slices.Clone(indexes), Vector{Width: d.entries.Width}
	defer found.Reset()
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	d.page.Read(&found, wanted)
	for i, index := range indexes {
		at, _ := slices.BinarySearch(wanted, index)
		indexes[i] = int32(at)
	}
	dst.AppendPicked(&found, 0, indexes)
	return true
}

// expand appends the values at indexes to dst.
func (d *Dictionary) expand(dst *Vector, indexes []int32) {
	entries := d.Entries()
	if entries.Width > 0 || d.Size > len(indexes) || !d.isShort() {
		dst.AppendPicked(entries, 0, indexes)
		return
	}
	end := len(dst.Data)
	room, ends := dst.Grow(len(indexes)*d.longest), dst.ExtendOffsets(len(indexes))
	if d.shortest == 1 && d.longest == 1 {
		Gather(room, entries.Data, indexes)
		for i := range ends {
			ends[i] = int32(end + i + 1)
		}
		return
	}
	dst.Data = dst.Data[:gatherShortStrings(dst.Data, end, ends, entries.Data, View[int32](entries.offsets), indexes)]
}

func (d *Dictionary) isShort() bool {
	if !d.measured {
		d.measured, d.shortest = true, MaxBytes
		for i := range d.Size {
			length := len(d.entries.At(i))
			d.shortest, d.longest = min(d.shortest, length), max(d.longest, length)
		}
	}
	return d.longest <= blockBytes
}

// check fails if an index is not that of an entry.
func (d *Dictionary) check(indexes []int32) {
	if most := Largest(indexes); len(indexes) > 0 && int(most) >= d.Size {
		fault.Damaged("index %d is outside a dictionary of %d values", most, d.Size)
	}
}

func (d *Dictionary) Release() {
	if d == nil {
		return
	}
	d.entries.Reset()
	if d.shared != nil {
		d.shared.Release()
		d.shared = nil
	}
}
