package vector

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/arrays"
)

// Emit copies v into an array. With keepDictionary, indexes stay indexes.
func (v *Vector) Emit(allocator memory.Allocator, dataType arrow.DataType, keepDictionary bool) arrow.ArrayData {
	p := arrays.Parts{Allocator: allocator}
	defer p.Release()
	if len(v.Valid) > 0 {
		v.padValid(v.N)
	}
	p.AddValidity(v.Valid)
	switch d := v.Dictionary; {
	case d != nil && keepDictionary:
		d.check(View[int32](v.Data))
		if d.shared == nil {
			d.shared = d.Emit(allocator, dataType, false)
		}
		copy(p.Overwrite(len(v.Data)), v.Data)
		return p.FinishIndexes(d.shared, v.N)
	case dataType.ID() == arrow.BOOL:
		v.Flatten()
		p.AddBitmap(v.Data)
	case v.Width == 0:
		v.Flatten()
		copy(p.Allocate(4*(v.N+1)), v.offsets)
		copy(p.Overwrite(len(v.Data)), v.Data)
	case d != nil:
		gatherFixed(p.Overwrite(v.N*v.Width), d.Data, v.Width, View[int32](v.Data))
	default:
		copy(p.Overwrite(len(v.Data)), v.Data)
	}
	return p.Finish(dataType, v.N)
}
