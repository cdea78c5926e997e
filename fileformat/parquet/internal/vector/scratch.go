package vector

import (
	"unsafe"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/internal/buffers"
)

const (
	// Padding is the capacity past the length of every borrowed slice. It lets
	// loops move whole words without checking for the end.
	Padding = 64
	// MaxBytes bounds a page, a dictionary and one column of one row.
	MaxBytes = 1 << 30
)

// Borrow returns n bytes of scratch memory with arbitrary contents.
func Borrow(n int) []byte {
	if n < 0 || n > MaxBytes {
		fault.Raise(fault.ErrTooLarge)
	}
	return buffers.Get(n + Padding)[:n]
}

// GiveBack takes what Borrow returned, at any length, or nil.
func GiveBack(b []byte) { buffers.Put(b) }

// Drop gives *b back and forgets it.
func Drop(b *[]byte) {
	GiveBack(*b)
	*b = nil
}

// Resize sets the length of borrowed memory, keeping its contents.
func Resize(b []byte, n int) []byte {
	if n+Padding <= cap(b) {
		return b[:n]
	}
	larger := Borrow(max(n, min(2*len(b), MaxBytes)))[:n]
	copy(larger, b)
	GiveBack(b)
	return larger
}

// View reads bytes as little-endian values, without copying.
func View[T any](b []byte) []T {
	var value T
	if cap(b) < int(unsafe.Sizeof(value)) { // a pointer to one would reach past the bytes
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(value)))
}

// Fill sets every element, by copies that double.
func Fill[T any](dst []T, value T) {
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

// Bit is 1 for true, so that a loop can count without a branch.
func Bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Cast converts each number.
func Cast[To, From number](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, value := range src {
		dst[i] = To(value)
	}
}
