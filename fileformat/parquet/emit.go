package parquet

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// parts gathers the pieces of one array. Its release is deferred, so nothing
// leaks when the allocator refuses the next piece.
type parts struct {
	allocator memory.Allocator
	buffers   []*memory.Buffer
	children  []arrow.ArrayData
	nulls     int
}

func (p *parts) allocate(size int) []byte {
	buffer := memory.NewResizableBuffer(p.allocator)
	p.buffers = append(p.buffers, buffer)
	buffer.Resize(size)
	return buffer.Bytes()
}

// overwrite is allocate for a caller that writes every byte.
func (p *parts) overwrite(size int) []byte {
	lender, ok := p.allocator.(pushdown.UnzeroedAllocator)
	if !ok || size == 0 {
		return p.allocate(size)
	}
	data := lender.AllocateUnzeroed(size)
	p.buffers = append(p.buffers, memory.NewBufferWithAllocator(data, p.allocator))
	return data
}

func (p *parts) addBitmap(flags []byte) { packBits(p.allocate((len(flags)+7)/8), flags) }

func (p *parts) addValidity(valid []byte) {
	if p.nulls = bytes.Count(valid, []byte{0}); p.nulls == 0 {
		p.buffers = append(p.buffers, nil)
		return
	}
	p.addBitmap(valid)
}

func (p *parts) finish(dataType arrow.DataType, n int) arrow.ArrayData {
	return array.NewData(dataType, n, p.buffers, p.children, p.nulls, 0)
}

func (p *parts) release() {
	for _, buffer := range p.buffers {
		if buffer != nil {
			buffer.Release()
		}
	}
	for _, child := range p.children {
		child.Release()
	}
}

// emit copies v into an array. With keepDictionary, indexes stay indexes.
func (v *vector) emit(allocator memory.Allocator, dataType arrow.DataType, keepDictionary bool) arrow.ArrayData {
	p := parts{allocator: allocator, buffers: make([]*memory.Buffer, 0, 3)}
	defer p.release()
	if len(v.valid) > 0 {
		v.padValid(v.n)
	}
	p.addValidity(v.valid)
	switch d := v.dictionary; {
	case d != nil && keepDictionary:
		d.check(view[int32](v.data))
		if d.shared == nil {
			d.shared = d.emit(allocator, dataType, false)
		}
		copy(p.overwrite(len(v.data)), v.data)
		encoded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: dataType}
		return array.NewDataWithDictionary(encoded, v.n, p.buffers, p.nulls, 0, d.shared.(*array.Data))
	case dataType.ID() == arrow.BOOL:
		v.flatten()
		p.addBitmap(v.data)
	case v.width == 0:
		v.flatten()
		copy(p.allocate(4*(v.n+1)), v.offsets)
		copy(p.overwrite(len(v.data)), v.data)
	case d != nil:
		gatherFixed(p.overwrite(v.n*v.width), d.data, v.width, view[int32](v.data))
	default:
		copy(p.overwrite(len(v.data)), v.data)
	}
	return p.finish(dataType, v.n)
}

// nullArray returns n NULLs of any type that a table may have.
func nullArray(allocator memory.Allocator, dataType arrow.DataType, n int) arrow.ArrayData {
	p := parts{allocator: allocator, nulls: n}
	defer p.release()
	p.allocate((n + 7) / 8)
	switch dataType := dataType.(type) {
	case *arrow.StructType:
		for _, field := range dataType.Fields() {
			p.children = append(p.children, nullArray(allocator, field.Type, n))
		}
	case arrow.ListLikeType:
		p.allocate(4 * (n + 1))
		p.children = append(p.children, nullArray(allocator, dataType.Elem(), 0))
	case arrow.FixedWidthDataType:
		p.allocate((n*dataType.BitWidth() + 7) / 8)
	default:
		p.allocate(4 * (n + 1))
		p.allocate(0)
	}
	return p.finish(dataType, n)
}
