//go:build !amd64 || purego

package snappy

import "github.com/klauspost/compress/s2"

// Decode fills dst exactly, or fails.
func Decode(dst, src []byte) error {
	if size, err := s2.DecodedLen(src); err == nil && size != len(dst) {
		return ErrSize
	}
	if _, err := s2.Decode(dst, src); err != nil {
		return ErrCorrupt
	}
	return nil
}

func run(_, _ []byte, d, s int) (nextD, nextS int) { return d, s }
