package shared

import (
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/buffers"
	"flightgate/pushdown"
)

// largestBlock keeps a few large values from filling the arena.
const largestBlock = 4 << 20

// Arena hands out blocks of one side's half. It starts over whenever none is in use.
type Arena struct {
	bytes []byte

	mu        sync.Mutex
	next, out int
	free      map[int][]int // offsets by capacity, the latest last
	closed    bool
	vacated   func()
}

// Offset returns where a slice starts in the arena, if it lies there.
func (a *Arena) Offset(b []byte) (offset int, inside bool) {
	at := uintptr(unsafe.Pointer(unsafe.SliceData(b))) - uintptr(unsafe.Pointer(unsafe.SliceData(a.bytes)))
	return int(at), at < uintptr(len(a.bytes))
}

// take returns nil if there is no room.
func (a *Arena) take(size int) []byte {
	if size == 0 || size > largestBlock {
		return nil
	}
	capacity := buffers.Capacity(size)
	a.mu.Lock()
	defer a.mu.Unlock()
	at := a.next
	switch free := a.free[capacity]; {
	case a.closed:
		return nil
	case len(free) > 0:
		at, a.free[capacity] = free[len(free)-1], free[:len(free)-1]
	case at+capacity > len(a.bytes):
		return nil
	default:
		a.next += capacity
	}
	a.out++
	return a.bytes[at : at+size : at+capacity]
}

func (a *Arena) give(at, capacity int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.out--; a.out == 0 {
		if a.next, a.free = 0, nil; a.closed {
			a.vacated()
		}
		return
	}
	if a.free == nil {
		a.free = map[int][]int{}
	}
	a.free[capacity] = append(a.free[capacity], at)
}

// IsEmpty reports whether every block has been freed.
func (a *Arena) IsEmpty() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.out == 0
}

// Close gives the memory back once the last block is freed. The worker must have exited.
func (a *Arena) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed = true; a.out == 0 {
		a.vacated()
	}
}

// Allocator takes from the arena, and from heap when that has no room.
func (a *Arena) Allocator(heap memory.Allocator) memory.Allocator { return allocator{a, heap} }

type allocator struct {
	arena *Arena
	heap  memory.Allocator
}

func (a allocator) Allocate(size int) []byte {
	if b := a.arena.take(size); b != nil {
		clear(b)
		return b
	}
	return a.heap.Allocate(size)
}

// AllocateUnzeroed implements [pushdown.UnzeroedAllocator].
func (a allocator) AllocateUnzeroed(size int) []byte {
	if b := a.arena.take(size); b != nil {
		return b
	}
	if heap, ok := a.heap.(pushdown.UnzeroedAllocator); ok {
		return heap.AllocateUnzeroed(size)
	}
	return a.heap.Allocate(size)
}

func (a allocator) Reallocate(size int, b []byte) []byte {
	if _, inside := a.arena.Offset(b); !inside {
		return a.heap.Reallocate(size, b)
	}
	return buffers.Resize(a, size, b)
}

func (a allocator) Free(b []byte) {
	if at, inside := a.arena.Offset(b); inside {
		a.arena.give(at, cap(b))
	} else {
		a.heap.Free(b)
	}
}
