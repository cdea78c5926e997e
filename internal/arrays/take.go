package arrays

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Take copies some rows of an array, in the order given. The caller releases the result.
// Arrow's own kernel takes no maps.
func Take(allocator memory.Allocator, from arrow.Array, rows []int32) (_ arrow.Array, err error) {
	defer pushdown.Recover(&err)
	data := take(allocator, from, rows)
	defer data.Release()
	return array.MakeFromData(data), nil
}

func take(allocator memory.Allocator, from arrow.Array, rows []int32) arrow.ArrayData {
	if len(rows) == 0 {
		return array.NewSliceData(from.Data(), 0, 0)
	}
	p := Parts{Allocator: allocator}
	defer p.Release()
	p.AddValidity(validityOf(from, rows))
	switch from := from.(type) {
	case *array.Boolean:
		bits := p.Allocate((len(rows) + 7) / 8)
		for i, row := range rows {
			bitutil.SetBitTo(bits, i, from.Value(int(row)))
		}
	case *array.String, *array.Binary:
		p.takeBytes(from.Data(), rows)
	case *array.List, *array.Map:
		offsets := p.takeOffsets(from.Data(), rows)
		var items []int32
		for _, row := range rows {
			for item := offsets[row]; item < offsets[row+1]; item++ {
				items = append(items, item)
			}
		}
		p.Children = append(p.Children, take(allocator, from.(array.ListLike).ListValues(), items))
	case *array.Struct:
		for i := range from.NumField() {
			p.Children = append(p.Children, take(allocator, from.Field(i), rows))
		}
	case *array.Dictionary:
		p.takeFixed(from.Indices().Data(), rows)
		return array.NewDataWithDictionary(from.DataType(), len(rows), p.buffers, p.nulls, 0, from.Dictionary().Data().(*array.Data))
	default:
		if _, fixed := from.DataType().(arrow.FixedWidthDataType); !fixed {
			return joinRows(allocator, from, rows)
		}
		p.takeFixed(from.Data(), rows)
	}
	return p.Finish(from.DataType(), len(rows))
}

func validityOf(from arrow.Array, rows []int32) []byte {
	if from.NullN() == 0 {
		return nil
	}
	valid := make([]byte, len(rows))
	for i, row := range rows {
		if from.IsValid(int(row)) {
			valid[i] = 1
		}
	}
	return valid
}

func (p *Parts) takeFixed(from arrow.ArrayData, rows []int32) {
	width := from.DataType().(arrow.FixedWidthDataType).Bytes()
	src, dst := from.Buffers()[1].Bytes()[from.Offset()*width:], p.Overwrite(len(rows)*width)
	switch width {
	case 4:
		gather[uint32](dst, src, rows)
	case 8:
		gather[uint64](dst, src, rows)
	default:
		for i, row := range rows {
			copy(dst[i*width:], src[int(row)*width:][:width])
		}
	}
}

func gather[T uint32 | uint64](dst, src []byte, rows []int32) {
	to, from := arrow.GetData[T](dst), arrow.GetData[T](src)
	for i, row := range rows {
		to[i] = from[row]
	}
}

// takeOffsets adds those of the chosen rows, and returns the array's own.
func (p *Parts) takeOffsets(from arrow.ArrayData, rows []int32) []int32 {
	offsets, ends := arrow.GetOffsets[int32](from, 1), arrow.GetData[int32](p.Allocate(4*(len(rows)+1)))
	end := 0
	for i, row := range rows {
		if end += int(offsets[row+1] - offsets[row]); end > math.MaxInt32 {
			panic(pushdown.Errorf(pushdown.ResourceExhausted, "a column of one batch would be over the limit of 2 GiB"))
		}
		ends[i+1] = int32(end)
	}
	return offsets
}

func (p *Parts) takeBytes(from arrow.ArrayData, rows []int32) {
	offsets := p.takeOffsets(from, rows)
	dst := p.Overwrite(int(arrow.GetData[int32](p.buffers[1].Bytes())[len(rows)]))
	if len(dst) == 0 {
		return
	}
	src := from.Buffers()[2].Bytes()
	for _, row := range rows {
		dst = dst[copy(dst, src[offsets[row]:offsets[row+1]]):]
	}
}

// joinRows serves the layouts that no table has.
func joinRows(allocator memory.Allocator, from arrow.Array, rows []int32) arrow.ArrayData {
	each := make([]arrow.Array, len(rows))
	for i, row := range rows {
		each[i] = array.NewSlice(from, int64(row), int64(row)+1)
		defer each[i].Release()
	}
	joined, err := array.Concatenate(each, allocator)
	if err != nil {
		panic(pushdown.Errorf(pushdown.Internal, "cannot pick rows of the Arrow type %s: %w", from.DataType(), err))
	}
	defer joined.Release()
	joined.Data().Retain()
	return joined.Data()
}
