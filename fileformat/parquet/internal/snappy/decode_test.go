package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	reference "github.com/klauspost/compress/snappy"
)

func plainly(dst, src []byte) error {
	return decode(dst, src, func(_, _ []byte, d, s int) (int, int) { return d, s })
}

var words = strings.Fields("the of quickly final deposits accounts sleep ironic packages among furiously regular requests a to")

var samples = map[string]func(random *rand.Rand, page []byte) []byte{
	"text": func(random *rand.Rand, page []byte) []byte {
		return append(append(page, words[random.IntN(len(words))]...), ' ')
	},
	"integers": func(random *rand.Rand, page []byte) []byte {
		return binary.LittleEndian.AppendUint64(page, random.Uint64N(10_000_000))
	},
	"patterns": func(random *rand.Rand, page []byte) []byte {
		return append(page, bytes.Repeat(binary.AppendUvarint([]byte(words[random.IntN(len(words))]), random.Uint64())[:1+random.IntN(4)*random.IntN(2)*2], random.IntN(40))...)
	},
	"noise": func(random *rand.Rand, page []byte) []byte {
		return binary.LittleEndian.AppendUint64(page, random.Uint64())
	},
}

func sample(kind string, random *rand.Rand, size int) (page []byte) {
	for len(page) < size {
		page = samples[kind](random, page)
	}
	return page[:size]
}

// guarded returns a slice between bytes that must stay as they are.
func guarded(size int) (inner []byte, intact func() bool) {
	margin := bytes.Repeat([]byte{0xa5}, 256)
	whole := append(append(bytes.Clone(margin), make([]byte, size)...), margin...)
	return whole[len(margin) : len(margin)+size], func() bool { return bytes.HasPrefix(whole, margin) && bytes.HasSuffix(whole, margin) }
}

func TestSoundBlocksDecodeAndDamagedOnesFailAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, kind := range []string{"text", "integers", "patterns", "noise"} {
		for _, size := range []int{0, 1, 15, 127, 128, 129, 300, 1000, 5000, 70_000} {
			page := sample(kind, random, size)
			for round := range 200 {
				src := s2.EncodeSnappy(nil, page)
				for range min(round, 1+round%3) {
					src[random.IntN(len(src))] = byte(random.Uint32())
				}
				got, intact := guarded(size)
				plain := make([]byte, size)
				err, plainErr := Decode(got, src), plainly(plain, src)
				want, wantErr := reference.DecodeStrict(make([]byte, size), src[:len(src):len(src)])
				sound := wantErr == nil && len(want) == size
				if !intact() || (err == nil) != sound || (plainErr == nil) != sound || sound && (!bytes.Equal(got, want) || !bytes.Equal(plain, want)) {
					t.Fatalf("%s of %d bytes, round %d: %v, plainly %v, the library %v", kind, size, round, err, plainErr, wantErr)
				}
			}
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for kind := range samples {
		page := sample(kind, rand.New(rand.NewPCG(1, 2)), 1<<20)
		src := s2.EncodeSnappy(nil, page)
		for name, decode := range map[string]func(dst, src []byte) error{
			"own":     Decode,
			"library": func(dst, src []byte) error { _, err := s2.Decode(dst, src); return err },
		} {
			b.Run(kind+"/"+name, func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				for b.Loop() {
					if err := decode(page, src); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
