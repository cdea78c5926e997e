package vector

import (
	"bytes"
	"math"
	"math/bits"
	"unsafe"

	"flightgate/internal/arrays"
)

// A mask has a byte for each row, 0 or 1, in borrowed memory.

// Between marks the bytes of src from low to high, and counts them.
func Between(mask, src []byte, low, high byte) (count int) {
	mask, span := mask[:len(src)], high-low
	if SIMD {
		return between(mask, src, low, span)
	}
	for i, value := range src {
		mask[i] = Bit(value-low <= span)
		count += int(mask[i])
	}
	return count
}

// Within32 marks the values from low to high, or with invert as 1 the others.
func Within32(mask []byte, values []int32, low, high int64, invert byte) {
	mask, low, high = mask[:len(values)], max(low, math.MinInt32), min(high, math.MaxInt32)
	switch {
	case low > high:
		Fill(mask, invert)
	case SIMD:
		within32(mask, values, int32(low), int32(high-low), invert)
	default:
		withinPlainly(mask, values, low, high, invert)
	}
}

// Within64 is [Within32] for wider values.
func Within64(mask []byte, values []int64, low, high int64, invert byte) {
	switch mask = mask[:len(values)]; {
	case low > high:
		Fill(mask, invert)
	case SIMD:
		within64(mask, values, low, high-low, invert)
	default:
		withinPlainly(mask, values, low, high, invert)
	}
}

func withinPlainly[T int32 | int64](mask []byte, values []T, low, high int64, invert byte) {
	for i, value := range values {
		mask[i] = Bit(uint64(int64(value)-low) <= uint64(high-low)) ^ invert
	}
}

// Count counts the ones.
func Count(mask []byte) int { return bytes.Count(mask, []byte{1}) }

// words reaches into the padding.
func words(mask []byte) []uint64 { return View[uint64](mask[:(len(mask)+7)&^7]) }

// And keeps in mask what other has too.
func And(mask, other []byte) {
	to := words(mask)
	for i, word := range words(other)[:len(to)] {
		to[i] &= word
	}
}

// Or adds other to mask.
func Or(mask, other []byte) {
	to := words(mask)
	for i, word := range words(other)[:len(to)] {
		to[i] |= word
	}
}

// SetNulls gives the rows that valid has as NULL one answer.
func SetNulls(mask, valid []byte, answer byte) {
	to, answers := View[uint64](mask[:len(valid)]), uint64(answer)*0x0101010101010101
	for i, word := range View[uint64](valid)[:len(to)] {
		to[i] = to[i]&word | answers&^word
	}
	for i := 8 * len(to); i < len(valid); i++ {
		mask[i] = mask[i]&valid[i] | answer&^valid[i]
	}
}

// Ranks counts the ones before each of some ascending positions. dst may be those.
func Ranks(dst []int32, mask []byte, at []int32) {
	const sparse = 64
	dst = dst[:len(at)]
	if len(at)*sparse < len(mask) {
		var from, rank int32
		for i, position := range at {
			rank += int32(Count(mask[from:position]))
			dst[i], from = rank, position
		}
		return
	}
	flags, total := words(mask), int32(0)
	scratch := Borrow(4 * len(flags))
	defer GiveBack(scratch)
	before := View[int32](scratch)
	for i, word := range flags {
		before[i], total = total, total+int32(bits.OnesCount64(word))
	}
	for i, position := range at {
		word := uint32(position) / 8
		dst[i] = before[word] + int32(bits.OnesCount64(flags[word]&(1<<(uint32(position)%8*8)-1)))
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
	if SIMD {
		return dst[:positions(dst[:len(mask)], mask)]
	}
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
