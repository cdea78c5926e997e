package parquet

import (
	"math/bits"
	"sync"
	"unsafe"
)

const (
	// padding is the capacity past the length of every borrowed slice. It lets
	// loops move whole words without checking for the end.
	padding = 64
	// maxBytes bounds a page, a dictionary and one column of one row.
	maxBytes       = 1 << 30
	maxPooledBytes = 128 << 20
	smallestBuffer = 1 << 10
)

// pools holds scratch memory, in four sizes for each power of two.
var pools [4 * 32]sync.Pool

func sizeClass(size int) (class, capacity int) {
	size = max(size, smallestBuffer) - 1
	shift := bits.Len(uint(size)) - 3
	return 4*shift + size>>shift&3, (size>>shift + 1) << shift
}

// borrow returns n bytes of scratch memory with arbitrary contents.
func borrow(n int) []byte {
	if n < 0 || n > maxBytes {
		panic(failure{errTooLarge})
	}
	class, capacity := sizeClass(n + padding)
	if first, ok := pools[class].Get().(*byte); ok {
		return unsafe.Slice(first, capacity)[:n]
	}
	return make([]byte, n, capacity)
}

// giveBack takes what borrow returned, at any length, or nil.
func giveBack(b []byte) {
	if cap(b) > 0 && cap(b) <= maxPooledBytes {
		class, _ := sizeClass(cap(b))
		pools[class].Put(unsafe.SliceData(b))
	}
}

// drop gives *b back and forgets it.
func drop(b *[]byte) {
	giveBack(*b)
	*b = nil
}

// resize sets the length of borrowed memory, keeping its contents.
func resize(b []byte, n int) []byte {
	if n+padding <= cap(b) {
		return b[:n]
	}
	larger := borrow(max(n, min(2*len(b), maxBytes)))[:n]
	copy(larger, b)
	giveBack(b)
	return larger
}

// view reads bytes as little-endian values, without copying.
func view[T any](b []byte) []T {
	var value T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(value)))
}

func fill[T any](dst []T, value T) {
	if len(dst) == 0 {
		return
	}
	const direct = 16
	for i := range dst[:min(len(dst), direct)] {
		dst[i] = value
	}
	for done := direct; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}
