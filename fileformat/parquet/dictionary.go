package parquet

import "github.com/apache/arrow-go/v18/arrow"

// dictionary holds a column chunk's distinct values, in the table's type.
type dictionary struct {
	vector
	shortest, longest int // string lengths, once measured
	measured          bool
	shared            arrow.ArrayData // the copy that batches refer to, if any
}

// expand appends the values at indexes to dst.
func (d *dictionary) expand(dst *vector, indexes []int32) {
	if d.width > 0 || d.n > len(indexes) || !d.isShort() {
		dst.appendPicked(&d.vector, 0, indexes)
		return
	}
	end := len(dst.data)
	room, ends := dst.grow(len(indexes)*d.longest), dst.extendOffsets(len(indexes))
	if d.shortest == 1 && d.longest == 1 {
		gather(room, d.data, indexes)
		for i := range ends {
			ends[i] = int32(end + i + 1)
		}
		return
	}
	dst.data = dst.data[:gatherShortStrings(dst.data, end, ends, d.data, view[int32](d.offsets), indexes)]
}

func (d *dictionary) isShort() bool {
	if !d.measured {
		d.measured, d.shortest = true, maxBytes
		for i := range d.n {
			length := len(d.at(i))
			d.shortest, d.longest = min(d.shortest, length), max(d.longest, length)
		}
	}
	return d.longest <= blockBytes
}

// check fails if an index is not that of an entry.
func (d *dictionary) check(indexes []int32) {
	size := uint32(d.n)
	for _, index := range indexes {
		if uint32(index) >= size {
			damaged("index %d is outside a dictionary of %d values", index, d.n)
		}
	}
}

func (d *dictionary) release() {
	if d == nil {
		return
	}
	d.reset()
	if d.shared != nil {
		d.shared.Release()
		d.shared = nil
	}
}
