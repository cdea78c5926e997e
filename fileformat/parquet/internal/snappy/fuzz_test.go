package snappy

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/s2"
)

func FuzzDecode(f *testing.F) {
	f.Add(s2.EncodeSnappy(nil, bytes.Repeat([]byte("a page of text, "), 40)))
	f.Fuzz(func(t *testing.T, block []byte) {
		size, err := s2.DecodedLen(block)
		if err != nil || size > 1<<20 {
			t.Skip()
		}
		got, intact := guarded(size)
		want := make([]byte, size)
		err, plainErr := Decode(got, block), plainly(want, block)
		if !intact() || (err == nil) != (plainErr == nil) || err == nil && !bytes.Equal(got, want) {
			t.Errorf("got %v, and the plain loop %v; the guard bytes are intact: %t", err, plainErr, intact())
		}
	})
}
