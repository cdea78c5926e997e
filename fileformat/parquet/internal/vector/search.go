package vector

import "bytes"

// Index is [bytes.Index], for long texts. The assembly tests 64 places at once for
// three of the needle's bytes.
func Index(text, needle []byte) int {
	if !SIMD || len(needle) < 2 {
		return bytes.Index(text, needle)
	}
	middle, last := len(needle)/2, len(needle)-1
	for at, misses := 0, 0; ; at, misses = at+1, misses+1 {
		next := candidate(text[at:], needle[0], needle[middle], needle[last], middle, last)
		if next >= 0 && misses > 8+at/len(needle) { // so comparing would cost more than the text is long
			if next = bytes.Index(text[at:], needle); next >= 0 {
				return at + next
			}
		}
		if next < 0 {
			return -1
		}
		if at += next; bytes.HasPrefix(text[at:], needle) {
			return at
		}
	}
}

// Containing marks the strings that hold a needle, which is not empty, and pass a further
// test. It searches all their bytes as one text.
func (v *Vector) Containing(mask, needle []byte, passes func(value []byte) bool) {
	clear(mask)
	offsets := View[int32](v.offsets)
	for row := 0; row < len(mask); row++ {
		found := Index(v.Data[offsets[row]:], needle)
		if found < 0 {
			return
		}
		for found += int(offsets[row]); int(offsets[row+1]) <= found; {
			row++
		}
		mask[row] = Bit(found+len(needle) <= int(offsets[row+1]) && passes(v.Data[offsets[row]:offsets[row+1]]))
	}
}
