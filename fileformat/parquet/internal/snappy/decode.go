package snappy

import (
	"encoding/binary"
	"errors"
)

// The errors.
var (
	ErrCorrupt = errors.New("it is not valid Snappy")
	ErrSize    = errors.New("its size differs from the header's")
)

// The kinds of element, from a tag's low bits.
const (
	literal = iota
	copy1
	copy2
	copy4
)

// shortLiterals is how many lengths a literal's tag can hold itself.
const shortLiterals = 60

// decode fills dst. run takes as many elements as it can, and may take none.
func decode(dst, src []byte, run func(dst, src []byte, d, s int) (int, int)) error {
	size, s := binary.Uvarint(src)
	if s <= 0 {
		return ErrCorrupt
	} else if size != uint64(len(dst)) {
		return ErrSize
	}
	for d, ok := 0, true; ; {
		if d, s = run(dst, src, d, s); s == len(src) && d == len(dst) {
			return nil
		}
		if d, s, ok = element(dst, src, d, s); !ok {
			return ErrCorrupt
		}
	}
}

// element decodes the element at src[s:] to dst[d:], checking everything.
func element(dst, src []byte, d, s int) (_, _ int, ok bool) {
	if s >= len(src) {
		return d, s, false
	}
	tag := int(src[s])
	kind, length, extra := tag&3, tag>>2+1, [...]int{literal: max(tag>>2+1-shortLiterals, 0), copy1: 1, copy2: 2, copy4: 4}
	if s+1+extra[kind] > len(src) {
		return d, s, false
	}
	var number int
	for i, b := range src[s+1 : s+1+extra[kind]] {
		number |= int(b) << (8 * i)
	}
	switch s += 1 + extra[kind]; kind {
	case literal:
		if length > shortLiterals {
			length = number + 1
		}
		if length > len(src)-s || length > len(dst)-d {
			return d, s, false
		}
		return d + copy(dst[d:], src[s:s+length]), s + length, true
	case copy1:
		length, number = 4+tag>>2&7, number|tag>>5<<8
	}
	if number == 0 || number > d || length > len(dst)-d {
		return d, s, false
	}
	for end := d + length; d < end; d++ {
		dst[d] = dst[d-number]
	}
	return d, s, true
}
