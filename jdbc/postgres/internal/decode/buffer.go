package decode

import "github.com/apache/arrow-go/v18/arrow/memory"

// buffer is zeroed memory that grows, and then passes to an array.
type buffer struct {
	allocator memory.Allocator
	bytes     []byte
}

func (b *buffer) grow(size int) {
	switch {
	case size <= len(b.bytes):
	case b.bytes == nil:
		b.bytes = b.allocator.Allocate(size)
	default:
		b.bytes = b.allocator.Reallocate(size, b.bytes)
	}
}

// take hands over the first size bytes, and leaves b empty.
func (b *buffer) take(size int) *memory.Buffer {
	if b.bytes == nil {
		return nil
	}
	whole := memory.NewBufferWithAllocator(b.bytes, b.allocator)
	defer whole.Release()
	b.bytes = nil
	return memory.SliceBuffer(whole, 0, size)
}

func (b *buffer) release() {
	if b.bytes != nil {
		b.allocator.Free(b.bytes)
		b.bytes = nil
	}
}
