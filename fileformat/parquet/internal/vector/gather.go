package vector

import "unsafe"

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
		switch {
		case length <= LongBlockBytes:
			MoveBlock[LongBlock](dst, end, src, from)
		case length <= 2*LongBlockBytes:
			MoveBlock[LongBlock](dst, end, src, from)
			MoveBlock[LongBlock](dst, end+LongBlockBytes, src, from+LongBlockBytes)
		default:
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
	switch data = data[:width*len(valid)]; {
	case width == 1:
		spreadWords(data, present, valid)
	case width == 2:
		spreadWords(View[uint16](data), present, valid)
	case width == 4 && SIMD:
		spread32(View[uint32](data), present, valid)
	case width == 4:
		spreadWords(View[uint32](data), present, valid)
	case width == 8 && SIMD:
		spread64(View[uint64](data), present, valid)
	case width == 8:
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

// spreadOffsets gives each NULL an empty string.
func spreadOffsets(offsets []int32, present int, valid []byte) {
	if offsets = offsets[:len(valid)+1]; SIMD {
		spreadEnds(offsets, present, valid)
		return
	}
	for i := len(valid); i > 0; i-- {
		offsets[i] = offsets[present]
		present -= int(valid[i-1])
	}
}

// Largest takes negative indexes for very large ones.
func Largest(indexes []int32) (most uint32) {
	if SIMD {
		return largest(indexes)
	}
	for _, index := range indexes {
		most = max(most, uint32(index))
	}
	return most
}
