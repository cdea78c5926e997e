package buffers

import "github.com/apache/arrow-go/v18/arrow/memory"

// Allocator is an Arrow allocator over the pool. Its buffers are zeroed on the way out, so
// that padding and NULL slots never carry another query's data.
type Allocator struct{}

func (Allocator) Allocate(size int) []byte { return GetZeroed(size) }
func (Allocator) Free(buffer []byte)       { Put(buffer) }

func (a Allocator) Reallocate(size int, buffer []byte) []byte { return Resize(a, size, buffer) }

// Resize is Reallocate for any allocator that owns a buffer's whole capacity.
func Resize(a memory.Allocator, size int, buffer []byte) []byte {
	if size <= cap(buffer) {
		clear(buffer[min(size, len(buffer)):size])
		return buffer[:size]
	}
	grown := a.Allocate(size)
	copy(grown, buffer)
	a.Free(buffer)
	return grown
}

// AllocateUnzeroed is for a caller that writes every byte.
func (a Allocator) AllocateUnzeroed(size int) []byte {
	buffer := Get(size)
	a.Adopt(buffer)
	return buffer
}

// Adopt takes a slice from [Get] as allocated. It zeroes the bytes that pad it on the wire.
func (Allocator) Adopt(buffer []byte) bool {
	const padding = 64
	clear(buffer[len(buffer):min(len(buffer)+padding, cap(buffer))])
	return true
}
