package buffers

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Slices are pooled in four sizes for each power of two, so at most a fifth of one
// is unused.
const (
	smallest = 256
	largest  = 128 << 20
)

// pools hold pointers to first bytes, which unlike slices cost no allocation to box.
var pools [4 * 32]sync.Pool

func sizeClass(size int) (class, capacity int) {
	size = max(size, smallest) - 1
	shift := bits.Len(uint(size)) - 3
	return 4*shift + size>>shift&3, (size>>shift + 1) << shift
}

// Capacity is the memory that a slice of the given size takes.
func Capacity(size int) int {
	if size > largest {
		return size
	}
	_, capacity := sizeClass(size)
	return capacity
}

// Get returns size bytes with arbitrary contents.
func Get(size int) []byte {
	b, _ := take(size)
	return b
}

// GetZeroed returns size bytes that are all zero.
func GetZeroed(size int) []byte {
	b, used := take(size)
	if used {
		clear(b)
	}
	return b
}

func take(size int) (b []byte, used bool) {
	if size > largest {
		return make([]byte, size), false
	}
	class, capacity := sizeClass(size)
	if first, ok := pools[class].Get().(*byte); ok {
		return unsafe.Slice(first, capacity)[:size], true
	}
	return make([]byte, size, capacity), false
}

// Put takes back a slice at any length. One that has no pool's capacity, such as
// nil, is left to the collector.
func Put(b []byte) {
	if class, capacity := sizeClass(cap(b)); capacity == cap(b) && capacity <= largest {
		pools[class].Put(unsafe.SliceData(b))
	}
}
