package query

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/limits"
)

// Buffers are pooled in four sizes for each power of two, so at most a fifth of
// one is unused.
const (
	smallestPooledBits = 8
	largestPooledBits  = 24
	sizesPerDoubling   = 4
)

// pool is an allocator that reuses buffers. They are zeroed on the way out, so
// that padding and NULL slots never carry another query's data.
type pool struct {
	classes [(largestPooledBits-smallestPooledBits)*sizesPerDoubling + 1]sync.Pool
}

// sizeClass returns the index and capacity of the smallest class that fits size.
func sizeClass(size int) (index, capacity int) {
	if size <= 1<<smallestPooledBits {
		return 0, 1 << smallestPooledBits
	}
	power := bits.Len(uint(size-1)) - 1
	step := (1 << power) / sizesPerDoubling
	steps := (size - 1<<power + step - 1) / step
	return (power-smallestPooledBits)*sizesPerDoubling + steps, 1<<power + steps*step
}

func (p *pool) Allocate(size int) []byte {
	buffer, isNew := p.take(size)
	if !isNew {
		clear(buffer)
	}
	return buffer
}

func (p *pool) take(size int) (buffer []byte, isNew bool) {
	index, capacity := sizeClass(size)
	if index >= len(p.classes) {
		return make([]byte, size), true
	}
	if first, ok := p.classes[index].Get().(*byte); ok {
		return unsafe.Slice(first, capacity)[:size], false
	}
	return make([]byte, size, capacity), true
}

func (p *pool) Reallocate(size int, buffer []byte) []byte {
	if size <= cap(buffer) {
		kept := min(size, len(buffer))
		buffer = buffer[:size]
		clear(buffer[kept:])
		return buffer
	}
	grown := p.Allocate(size)
	copy(grown, buffer)
	p.Free(buffer)
	return grown
}

func (p *pool) Free(buffer []byte) {
	if index, capacity := sizeClass(cap(buffer)); index < len(p.classes) && capacity == cap(buffer) {
		p.classes[index].Put(unsafe.SliceData(buffer))
	}
}

// budget is one query's share of an allocator.
type budget struct {
	memory.Allocator
	limit int64
	used  atomic.Int64
}

// charge panics past the limit, since an allocator cannot return an error.
func (b *budget) charge(bytes int) {
	if b.used.Add(int64(bytes)) > b.limit && bytes > 0 {
		b.used.Add(-int64(bytes))
		panic(limits.QueryMemory.Refuse("the query needs more than its %s of memory for rows in flight; select fewer or smaller values", sizeText(b.limit)))
	}
}

func (b *budget) Allocate(size int) []byte {
	b.charge(size)
	return b.Allocator.Allocate(size)
}

// AllocateUnzeroed implements [pushdown.UnzeroedAllocator]. It still zeroes the
// bytes that pad a buffer on the wire.
func (b *budget) AllocateUnzeroed(size int) []byte {
	pooled, ok := b.Allocator.(*pool)
	if !ok {
		return b.Allocate(size)
	}
	const padding = 64
	b.charge(size)
	buffer, _ := pooled.take(size)
	clear(buffer[size:min(size+padding, cap(buffer))])
	return buffer
}

func (b *budget) Reallocate(size int, buffer []byte) []byte {
	b.charge(size - len(buffer))
	return b.Allocator.Reallocate(size, buffer)
}

func (b *budget) Free(buffer []byte) {
	b.charge(-len(buffer))
	b.Allocator.Free(buffer)
}
