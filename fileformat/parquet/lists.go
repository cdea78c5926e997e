package parquet

import (
	"math/bits"
	"math/rand/v2"

	"flightgate/fileformat/parquet/internal/vector"
)

// keySet is a bitmap from the least key on. If the keys are too far apart for
// that, the bitmap is of their hashes and rules out most lookups in a map.
type keySet struct {
	bitmap      []uint64
	least, span uint64

	sparse     map[int64]struct{}
	multiplier uint64
	shift      int
}

// newKeySet takes keys in order.
func newKeySet(keys []int64) keySet {
	const smallBitmap, bitsPerKey, hashBitsPerKey = 1 << 16, 1024, 64
	set := keySet{least: uint64(keys[0])}
	if last := uint64(keys[len(keys)-1]) - set.least; last < uint64(max(smallBitmap, bitsPerKey*len(keys))) {
		set.span = last + 1
		set.bitmap = make([]uint64, set.span/64+1) // with a clear bit at span
		for _, key := range keys {
			set.add(uint64(key) - set.least)
		}
		return set
	}
	width := bits.Len(uint(hashBitsPerKey*len(keys) - 1))
	set.bitmap, set.sparse = make([]uint64, 1<<width/64), make(map[int64]struct{}, len(keys))
	set.multiplier, set.shift = rand.Uint64()|1, 64-width
	for _, key := range keys {
		set.sparse[key] = struct{}{}
		set.add(uint64(key) * set.multiplier >> set.shift)
	}
	return set
}

func (s *keySet) add(at uint64) { s.bitmap[at/64] |= 1 << (at % 64) }

// mark sets mask to absent for the keys not in the set, and its opposite for
// the rest.
func (s *keySet) mark(mask []byte, keys []int64, absent byte) {
	mask, bitmap := mask[:len(keys)], s.bitmap
	if s.sparse == nil {
		least, span := s.least, s.span
		for i, key := range keys {
			at := min(uint64(key)-least, span)
			mask[i] = byte(bitmap[at/64]>>(at%64)&1) ^ absent
		}
		return
	}
	for i, key := range keys {
		at := uint64(key) * s.multiplier >> (s.shift & 63)
		found := bitmap[at/64]>>(at%64)&1 != 0
		if found {
			_, found = s.sparse[key]
		}
		mask[i] = vector.Bit(found) ^ absent
	}
}
