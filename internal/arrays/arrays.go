package arrays

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Parts gathers the pieces of one array. Its release is deferred, so nothing
// leaks when the allocator refuses the next piece.
type Parts struct {
	Allocator memory.Allocator
	buffers   []*memory.Buffer
	Children  []arrow.ArrayData
	nulls     int
}

// Allocate adds a buffer of zeros.
func (p *Parts) Allocate(size int) []byte {
	buffer := memory.NewResizableBuffer(p.Allocator)
	p.buffers = append(p.buffers, buffer)
	buffer.Resize(size)
	return buffer.Bytes()
}

// Overwrite is Allocate for a caller that writes every byte.
func (p *Parts) Overwrite(size int) []byte {
	buffer := Unwritten(p.Allocator, size)
	p.buffers = append(p.buffers, buffer)
	return buffer.Bytes()
}

// Adopt adds a buffer with the contents of a slice from package buffers. If the allocator can
// take the slice itself, and little of it is spare, *pooled becomes nil.
func (p *Parts) Adopt(pooled *[]byte) {
	data := *pooled
	if adopter, ok := p.Allocator.(pushdown.AdoptingAllocator); ok && 2*cap(data) < 3*len(data) && adopter.Adopt(data) {
		p.buffers, *pooled = append(p.buffers, memory.NewBufferWithAllocator(data, p.Allocator)), nil
		return
	}
	copy(p.Overwrite(len(data)), data)
}

// Unwritten returns a buffer of which the caller writes every byte.
func Unwritten(allocator memory.Allocator, size int) *memory.Buffer {
	if lender, ok := allocator.(pushdown.UnzeroedAllocator); ok && size > 0 {
		return memory.NewBufferWithAllocator(lender.AllocateUnzeroed(size), allocator)
	}
	buffer := memory.NewResizableBuffer(allocator)
	buffer.Resize(size)
	return buffer
}

// AddBitmap takes a byte for each bit, 0 or 1.
func (p *Parts) AddBitmap(flags []byte) { packBits(p.Allocate((len(flags)+7)/8), flags) }

// AddValidity comes first. It takes a byte for each value, or none if no value is NULL.
func (p *Parts) AddValidity(valid []byte) {
	p.buffers = make([]*memory.Buffer, 0, 3)
	if p.nulls = bytes.Count(valid, []byte{0}); p.nulls == 0 {
		p.buffers = append(p.buffers, nil)
		return
	}
	p.AddBitmap(valid)
}

func (p *Parts) Finish(dataType arrow.DataType, n int) arrow.ArrayData {
	return array.NewData(dataType, n, p.buffers, p.Children, p.nulls, 0)
}

func (p *Parts) Release() {
	memory.ReleaseBuffers(p.buffers)
	for _, child := range p.Children {
		child.Release()
	}
}

// Nulls returns n NULLs of any type that a table may have.
func Nulls(allocator memory.Allocator, dataType arrow.DataType, n int) arrow.ArrayData {
	p := Parts{Allocator: allocator, nulls: n}
	defer p.Release()
	p.Allocate((n + 7) / 8)
	switch dataType := dataType.(type) {
	case *arrow.StructType:
		for _, field := range dataType.Fields() {
			p.Children = append(p.Children, Nulls(allocator, field.Type, n))
		}
	case arrow.ListLikeType:
		p.Allocate(4 * (n + 1))
		p.Children = append(p.Children, Nulls(allocator, dataType.Elem(), 0))
	case arrow.FixedWidthDataType:
		p.Allocate((n*dataType.BitWidth() + 7) / 8)
	default:
		p.Allocate(4 * (n + 1))
		p.Allocate(0)
	}
	return p.Finish(dataType, n)
}

// packBits turns bytes that are 0 or 1 into a bitmap, which must be zeroed.
func packBits(dst, flags []byte) {
	words := arrow.GetData[uint64](flags)
	for i, word := range words {
		dst[i] = PackWord(word)
	}
	for i := 8 * len(words); i < len(flags); i++ {
		dst[i/8] |= flags[i] << (i % 8)
	}
}

// PackWord turns eight bytes that are 0 or 1 into eight bits.
func PackWord(word uint64) byte { return byte(word * 0x0102040810204080 >> 56) }

// FinishIndexes returns n indexes into a dictionary.
func (p *Parts) FinishIndexes(dictionary arrow.ArrayData, n int) arrow.ArrayData {
	encoded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: dictionary.DataType()}
	return array.NewDataWithDictionary(encoded, n, p.buffers, p.nulls, 0, dictionary.(*array.Data))
}

// ShortDecimal returns the type of a decimal that DuckDB keeps in 32 or 64 bits, or nil.
func ShortDecimal(dataType arrow.DataType) arrow.FixedWidthDataType {
	switch long, ok := dataType.(*arrow.Decimal128Type); {
	case !ok || long.Precision < 5 || long.Precision > 18:
		return nil
	case long.Precision < 10:
		return &arrow.Decimal32Type{Precision: long.Precision, Scale: long.Scale}
	default:
		return &arrow.Decimal64Type{Precision: long.Precision, Scale: long.Scale}
	}
}
