package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/arrays"
)

// Emit makes an array of v, which may then only be reset. With keepDictionary, indexes stay
// indexes, unless they are too few to pay for a copy of the entries.
func (v *Vector) Emit(allocator memory.Allocator, dataType arrow.DataType, keepDictionary bool) arrow.ArrayData {
	p := arrays.Parts{Allocator: allocator}
	defer p.Release()
	if len(v.Valid) > 0 {
		v.padValid(v.N)
	}
	p.AddValidity(v.Valid)
	if d := v.Dictionary; d != nil && d.needsFew(v.N) {
		v.Flatten()
	}
	switch d := v.Dictionary; {
	case d != nil && keepDictionary:
		d.check(View[int32](v.Data))
		if d.shared == nil {
			entries := Vector{Width: v.Width}
			defer entries.Reset()
			entries.AppendRange(d.Entries(), 0, d.Size)
			d.shared = entries.Emit(allocator, dataType, false)
		}
		p.Adopt(&v.Data)
		return p.FinishIndexes(d.shared, v.N)
	case dataType.ID() == arrow.BOOL:
		v.Flatten()
		p.AddBitmap(v.Data)
	case v.Width == 0:
		v.Flatten()
		v.ExtendOffsets(0)
		p.Adopt(&v.offsets)
		p.Adopt(&v.Data)
	case d != nil:
		entries := d.Entries()
		gatherFixed(p.Overwrite(v.N*v.Width), entries.Data, v.Width, View[int32](v.Data))
	default:
		p.Adopt(&v.Data)
	}
	return p.Finish(dataType, v.N)
}
