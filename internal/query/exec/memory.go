package exec

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/buffers"
	"flightgate/internal/limits"
)

// Pool is the allocator that reuses buffers.
type Pool = buffers.Allocator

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

// AllocateUnzeroed implements [pushdown.UnzeroedAllocator].
func (b *budget) AllocateUnzeroed(size int) []byte {
	pool, pooled := b.Allocator.(Pool)
	if !pooled {
		return b.Allocate(size)
	}
	b.charge(size)
	return pool.AllocateUnzeroed(size)
}

// Adopt implements [pushdown.AdoptingAllocator].
func (b *budget) Adopt(buffer []byte) bool {
	pool, pooled := b.Allocator.(Pool)
	if pooled {
		b.charge(len(buffer))
	}
	return pooled && pool.Adopt(buffer)
}

func (b *budget) Reallocate(size int, buffer []byte) []byte {
	b.charge(size - len(buffer))
	return b.Allocator.Reallocate(size, buffer)
}

func (b *budget) Free(buffer []byte) {
	b.charge(-len(buffer))
	b.Allocator.Free(buffer)
}
