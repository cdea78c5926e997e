package exec

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/buffers"
	"flightgate/internal/limits"
)

// Pool is an allocator that reuses buffers. They are zeroed on the way out, so
// that padding and NULL slots never carry another query's data.
type Pool struct{}

func (Pool) Allocate(size int) []byte { return buffers.GetZeroed(size) }
func (Pool) Free(buffer []byte)       { buffers.Put(buffer) }

func (p Pool) Reallocate(size int, buffer []byte) []byte {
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

// budget is one query's share of an allocator.
type budget struct {
	memory.Allocator
	limit int64
	// batches is what the limit is for. used also has what the query holds of the server's room.
	batches, used atomic.Int64
	// staged is the disk that it holds there.
	staged atomic.Int64
}

// charge panics past the limit, since an allocator cannot return an error.
func (b *budget) charge(bytes int) {
	if b.batches.Add(int64(bytes)) > b.limit && bytes > 0 {
		b.batches.Add(-int64(bytes))
		panic(limits.QueryMemory.Refuse("the query needs more than its %s of memory for rows in flight; select fewer or smaller values", limits.SizeText(b.limit)))
	}
	b.used.Add(int64(bytes))
}

func (b *budget) Allocate(size int) []byte {
	b.charge(size)
	return b.Allocator.Allocate(size)
}

// AllocateUnzeroed implements [pushdown.UnzeroedAllocator]. It still zeroes the
// bytes that pad a buffer on the wire.
func (b *budget) AllocateUnzeroed(size int) []byte {
	if _, pooled := b.Allocator.(Pool); !pooled {
		return b.Allocate(size)
	}
	const padding = 64
	b.charge(size)
	buffer := buffers.Get(size)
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
