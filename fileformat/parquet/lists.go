package parquet

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// A join hands a scan thousands of keys as an IN list. They are sorted once, so
// that judging a row group or a page is a binary search.

func compareConstants(a, b pushdown.Expr) int { return a.Value.Compare(b.Value) }

// sortLists returns e with its lists in order, and leaves e as it is.
func sortLists(e pushdown.Expr) pushdown.Expr {
	if e.Op == pushdown.And || e.Op == pushdown.Or {
		e.Args = slices.Clone(e.Args)
		for i, arg := range e.Args {
			e.Args[i] = sortLists(arg)
		}
		return e
	}
	// Positions are sorted, as an Expr is slow to move.
	constants, order := e.Args[1:], make([]int32, len(e.Args)-1)
	for i := range order {
		order[i] = int32(i)
	}
	compare := func(a, b int32) int { return constants[a].Value.Compare(constants[b].Value) }
	if !slices.IsSortedFunc(order, compare) {
		slices.SortFunc(order, compare)
		e.Args = append(make([]pushdown.Expr, 0, len(e.Args)), e.Args[0])
		for _, i := range order {
			e.Args = append(e.Args, constants[i])
		}
	}
	return e
}

// columnsOf is e.Columns without the walk over each list.
func columnsOf(e pushdown.Expr) (paths []pushdown.Path) {
	if e.Op != pushdown.And && e.Op != pushdown.Or {
		return []pushdown.Path{e.Args[0].Path}
	}
	for _, arg := range e.Args {
		for _, path := range columnsOf(arg) {
			if !slices.ContainsFunc(paths, func(known pushdown.Path) bool { return slices.Equal(known, path) }) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// shortenList keeps the constants that decide a test for the given bounds: the
// first that is not below them, and the last, which is NaN if any is.
func shortenList(e pushdown.Expr, known pushdown.Bounds) pushdown.Expr {
	constants := e.Args[1:]
	last := len(constants) - 1
	if last < 2 {
		return e
	}
	first := 0
	if known.Min != nil {
		first, _ = slices.BinarySearchFunc(constants[:last], pushdown.LiteralExpr(*known.Min), compareConstants)
	}
	return pushdown.Predicate(e.Op, e.Args[0], constants[first], constants[last])
}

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
