package snappy

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"pgregory.net/rapid"
)

func TestHeadIsAPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		data, alphabet := make([]byte, rapid.IntRange(0, 100_000).Draw(t, "size")), rapid.IntRange(1, 256).Draw(t, "alphabet")
		for i := range data {
			data[i] = byte(random.IntN(alphabet))
		}
		stored := append(s2.EncodeSnappy(nil, data), 0, 0, 0, 0)
		head := make([]byte, rapid.IntRange(0, len(data)).Draw(t, "head"))
		if n := Head(head, stored); n != len(head) || !bytes.HasPrefix(data, head) {
			t.Fatalf("decoded %d of %d bytes, or the wrong ones", n, len(head))
		}
		if n := Head(head, stored[:random.IntN(len(stored))]); !bytes.HasPrefix(data, head[:n]) {
			t.Fatal("a cut block gave the wrong bytes")
		}
	})
}
