package zstd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestAgreesWithAnotherLibrary(t *testing.T) {
	theirs, _ := zstd.NewWriter(nil)
	back, _ := zstd.NewReader(nil)
	random := rand.New(rand.NewPCG(1, 0))
	for _, alphabet := range []int{1, 7, 256} {
		data := make([]byte, 3*BlockBytes+1000)
		for i := range data {
			data[i] = byte(random.IntN(alphabet))
		}
		ours, err := Encode(nil, data)
		if got, _ := back.DecodeAll(ours, nil); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("another library reads other bytes; error: %v", err)
		}
		skippable := []byte{0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9}
		frames, got := slices.Concat(theirs.EncodeAll(data[:100], nil), skippable, theirs.EncodeAll(data[100:], nil)), make([]byte, len(data))
		if n, err := Decode(got, frames); err != nil || !bytes.Equal(got[:n], data) {
			t.Fatalf("decoded %d bytes of several frames; error: %v", n, err)
		}
		if _, err := Decode(got[1:], frames); err == nil {
			t.Fatal("a page longer than its header says was taken")
		}
		for _, stored := range [][]byte{ours, theirs.EncodeAll(data, nil)} {
			if n := Head(got[:2*BlockBytes], stored); n <= BlockBytes/2 || !bytes.Equal(got[:n], data[:n]) {
				t.Fatalf("a head of %d bytes is short or wrong", n)
			}
			for range 20 {
				cut := stored[:random.IntN(len(stored))]
				if _, err := Decode(got, cut); err == nil {
					t.Fatal("a cut frame was taken")
				}
				if n := Head(got, cut); !bytes.Equal(got[:n], data[:n]) {
					t.Fatal("a cut frame gave the wrong head")
				}
			}
		}
	}
}

func TestDraftFormatsAreRefused(t *testing.T) {
	draft := []byte{0x27, 0xb5, 0x2f, 0xfd, 0, 0, 0x40, 0, 1, 'x', 0xc0, 0, 0} // version 0.7, with one raw byte
	first, _ := Encode(nil, []byte("x"))
	for _, src := range [][]byte{draft, slices.Concat(first, draft)} {
		if _, err := Decode(make([]byte, 10), src); err == nil {
			t.Error("a frame of a draft format was decoded")
		}
	}
}
