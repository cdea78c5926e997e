package vector

import (
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet/internal/fault"
)

// Dictionary holds a column chunk's distinct values, in the table's type.
type Dictionary struct {
	Vector
	shortest, longest int // string lengths, once measured
	measured          bool
	shared            arrow.ArrayData // the copy that batches refer to, if any
}

// expand appends the values at indexes to dst.
func (d *Dictionary) expand(dst *Vector, indexes []int32) {
	if d.Width > 0 || d.N > len(indexes) || !d.isShort() {
		dst.AppendPicked(&d.Vector, 0, indexes)
		return
	}
	end := len(dst.Data)
	room, ends := dst.Grow(len(indexes)*d.longest), dst.ExtendOffsets(len(indexes))
	if d.shortest == 1 && d.longest == 1 {
		Gather(room, d.Data, indexes)
		for i := range ends {
			ends[i] = int32(end + i + 1)
		}
		return
	}
	dst.Data = dst.Data[:gatherShortStrings(dst.Data, end, ends, d.Data, View[int32](d.offsets), indexes)]
}

func (d *Dictionary) isShort() bool {
	if !d.measured {
		d.measured, d.shortest = true, MaxBytes
		for i := range d.N {
			length := len(d.At(i))
			d.shortest, d.longest = min(d.shortest, length), max(d.longest, length)
		}
	}
	return d.longest <= blockBytes
}

// check fails if an index is not that of an entry.
func (d *Dictionary) check(indexes []int32) {
	size := uint32(d.N)
	for _, index := range indexes {
		if uint32(index) >= size {
			fault.Damaged("index %d is outside a dictionary of %d values", index, d.N)
		}
	}
}

func (d *Dictionary) Release() {
	if d == nil {
		return
	}
	d.Reset()
	if d.shared != nil {
		d.shared.Release()
		d.shared = nil
	}
}
