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
	for d := 0; ; {
		if d, s = run(dst, src, d, s); s == len(src) && d == len(dst) {
			return nil
		}
		var ok bool
		if d, s, ok = element(dst, src, d, s); !ok {
			return ErrCorrupt
		}
	}
}

// Head decodes the start of a block, until dst is full or src ends or is unsound,
// and returns the bytes decoded.
func Head(dst, src []byte) (n int) {
	_, s := binary.Uvarint(src)
	for ok := s > 0; ok; {
		n, s = run(dst, src, n, s)
		n, s, ok = element(dst, src, n, s)
	}
	return n
}

// element decodes the element at src[s:] to dst[d:], checking everything. Of one
// that does not fit, it decodes what does.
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
		n := copy(dst[d:], src[s:s+min(length, len(src)-s)])
		return d + n, s + n, n == length
	case copy1:
		length, number = 4+tag>>2&7, number|tag>>5<<8
	}
	if number == 0 || number > d {
		return d, s, false
	}
	end := d + length
	for ; d < min(end, len(dst)); d++ {
		dst[d] = dst[d-number]
	}
	return d, s, d == end
}
