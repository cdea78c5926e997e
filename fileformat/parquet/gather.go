package parquet

import (
	"math/bits"
	"unsafe"
)

// The loops here are kept out of line: inlined, they lose their registers to
// the caller.

//go:noinline
func gather[T any](dst, src []T, picks []int32) {
	dst = dst[:len(picks)]
	for i, pick := range picks {
		dst[i] = src[uint32(pick)]
	}
}

type wide struct{ low, high uint64 }

func gatherFixed(dst, src []byte, width int, picks []int32) {
	switch width {
	case 1:
		gather(dst, src, picks)
	case 2:
		gather(view[uint16](dst), view[uint16](src), picks)
	case 4:
		gather(view[uint32](dst), view[uint32](src), picks)
	case 8:
		gather(view[uint64](dst), view[uint64](src), picks)
	case 16:
		gather(view[[16]byte](dst), view[[16]byte](src), picks)
	default:
		for i, pick := range picks {
			copy(dst[i*width:(i+1)*width], src[int(pick)*width:])
		}
	}
}

// moveBlock copies a whole T however short the value, which is much faster
// than an exact copy. Both slices must be borrowed, for their padding.
func moveBlock[T any](dst []byte, to int, src []byte, from int) {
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

var noData [padding]byte

// block and longBlock are moved through registers, where byte arrays of their
// size would go through a call.
type (
	block     struct{ A, B [16]byte }
	longBlock struct{ A, B block }
)

const (
	blockBytes     = int(unsafe.Sizeof(block{}))
	longBlockBytes = int(unsafe.Sizeof(longBlock{}))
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
			moveBlock[block](dst, end, src, from)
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
		moveBlock[block](dst, end, src, from)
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
		spreadWords(view[uint16](data), present, valid)
	case 4:
		spreadWords(view[uint32](data), present, valid)
	case 8:
		spreadWords(view[uint64](data), present, valid)
	default:
		values := view[wide](data)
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

// packBits turns bytes that are 0 or 1 into a bitmap, which must be zeroed.
func packBits(dst, flags []byte) {
	words := view[uint64](flags)
	for i, word := range words {
		dst[i] = packWord(word)
	}
	for i := 8 * len(words); i < len(flags); i++ {
		dst[i/8] |= flags[i] << (i % 8)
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

// positions writes the index of each 1 in mask to dst, which is as long.
//
//go:noinline
func positions(dst []int32, mask []byte) []int32 {
	n, words := 0, view[uint64](mask)
	for i, word := range words {
		packed, base := packWord(word), uint64(8*i)*(1<<32+1)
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

// packWord turns eight bytes that are 0 or 1 into eight bits.
func packWord(word uint64) byte { return byte(word * 0x0102040810204080 >> 56) }
