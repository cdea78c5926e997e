package vector

import (
	"math/bits"
	"unsafe"

	"flightgate/internal/arrays"
)

// The loops here are kept out of line: inlined, they lose their registers to
// the caller.

//go:noinline
func Gather[T any](dst, src []T, picks []int32) {
	dst = dst[:len(picks)]
	for i, pick := range picks {
		dst[i] = src[uint32(pick)]
	}
}

type wide struct{ low, high uint64 }

func gatherFixed(dst, src []byte, width int, picks []int32) {
	switch width {
	case 1:
		Gather(dst, src, picks)
	case 2:
		Gather(View[uint16](dst), View[uint16](src), picks)
	case 4:
		Gather(View[uint32](dst), View[uint32](src), picks)
	case 8:
		Gather(View[uint64](dst), View[uint64](src), picks)
	case 16:
		Gather(View[[16]byte](dst), View[[16]byte](src), picks)
	default:
		for i, pick := range picks {
			copy(dst[i*width:(i+1)*width], src[int(pick)*width:])
		}
	}
}

// MoveBlock copies a whole T however short the value, which is much faster
// than an exact copy. Both slices must be borrowed, for their padding.
func MoveBlock[T any](dst []byte, to int, src []byte, from int) {
	*(*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(dst)), to)) =
		*(*T)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), from))
}

// padded gives padding to the data of a vector that has only held NULLs, and so
// has borrowed nothing.
func padded(data []byte) []byte {
	if cap(data) == 0 {
		return noData[:0]
	}
	return data
}

var noData [Padding]byte

// block and longBlock are moved through registers, where byte arrays of their
// size would go through a call.
type (
	block     struct{ A, B [16]byte }
	LongBlock struct{ A, B block }
)

const (
	blockBytes     = int(unsafe.Sizeof(block{}))
	LongBlockBytes = int(unsafe.Sizeof(LongBlock{}))
)

// gatherStrings copies the picked strings to dst[end:], which must have room,
// and returns the new end.
//
//go:noinline
func gatherStrings(dst []byte, end int, ends []int32, src []byte, offsets, picks []int32) int {
	src, ends = padded(src), ends[:len(picks)]
	for i, pick := range picks {
		from := int(offsets[pick])
		length := int(offsets[pick+1]) - from
		if length <= blockBytes {
			MoveBlock[block](dst, end, src, from)
		} else {
			copy(dst[end:], src[from:from+length])
		}
		end += length
		ends[i] = int32(end)
	}
	return end
}

// gatherShortStrings is gatherStrings for strings that each fit a block.
//
//go:noinline
func gatherShortStrings(dst []byte, end int, ends []int32, src []byte, offsets, picks []int32) int {
	src, ends = padded(src), ends[:len(picks)]
	for i, pick := range picks {
		at := uint(uint32(pick))
		to, from := int(offsets[at+1]), int(offsets[at])
		MoveBlock[block](dst, end, src, from)
		end += to - from
		ends[i] = int32(end)
	}
	return end
}

func spreadFixed(data []byte, width, present int, valid []byte) {
	switch width {
	case 1:
		spreadWords(data, present, valid)
	case 2:
		spreadWords(View[uint16](data), present, valid)
	case 4:
		spreadWords(View[uint32](data), present, valid)
	case 8:
		spreadWords(View[uint64](data), present, valid)
	default:
		values := View[wide](data)
		for i := len(valid) - 1; i >= 0; i-- {
			present -= int(valid[i])
			value, keep := values[present], -uint64(valid[i])
			values[i] = wide{value.low & keep, value.high & keep}
		}
	}
}

// spreadWords moves values back to their rows, and zeroes the rows between.
func spreadWords[T uint8 | uint16 | uint32 | uint64](values []T, present int, valid []byte) {
	for i := len(valid) - 1; i >= 0; i-- {
		present -= int(valid[i])
		values[i] = values[present] & -T(valid[i])
	}
}

// setBits lists the positions of the ones in each byte, two to a word.
var setBits = func() (table [256][4]uint64) {
	for b := range table {
		for n, rest := 0, uint8(b); rest != 0; n, rest = n+1, rest&(rest-1) {
			table[b][n/2] |= uint64(bits.TrailingZeros8(rest)) << (32 * (n % 2))
		}
	}
	return table
}()

// Positions writes the index of each 1 in mask to dst, which is as long.
//
//go:noinline
func Positions(dst []int32, mask []byte) []int32 {
	n, words := 0, View[uint64](mask)
	for i, word := range words {
		packed, base := arrays.PackWord(word), uint64(8*i)*(1<<32+1)
		found, out := &setBits[packed], (*[4]uint64)(unsafe.Pointer((*[8]int32)(dst[n:])))
		out[0], out[1], out[2], out[3] = found[0]+base, found[1]+base, found[2]+base, found[3]+base
		n += bits.OnesCount8(packed)
	}
	for i := 8 * len(words); i < len(mask); i++ {
		dst[n] = int32(i)
		n += int(mask[i])
	}
	return dst[:n]
}
