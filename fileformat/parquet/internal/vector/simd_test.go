package vector

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func randomBytes(random *rand.Rand, n, alphabet int) []byte {
	data := Borrow(n)
	for i := range data[:n+Padding] {
		data[:n+Padding][i] = byte(random.IntN(alphabet))
	}
	return data
}

// The results include the padding, which neither loop may write.
func TestAssemblyAgreesWithPlainLoops(t *testing.T) {
	if !SIMD {
		t.Skip("this processor runs only the plain loops")
	}
	defer func() { SIMD = true }()
	spread := func(width int) func(*rand.Rand, []byte) any {
		return func(random *rand.Rand, valid []byte) any {
			data := randomBytes(random, width*len(valid), 256)
			if Count(valid) < len(valid) {
				spreadFixed(data, width, Count(valid), valid)
			}
			return data[:len(data)+Padding]
		}
	}
	for name, loop := range map[string]func(random *rand.Rand, mask []byte) any{
		"between": func(random *rand.Rand, mask []byte) any {
			low := random.IntN(256)
			count := Between(mask, randomBytes(random, len(mask), 256), byte(low), byte(low+random.IntN(256-low)))
			return []any{count, mask[:len(mask)+Padding]}
		},
		"within 32": func(random *rand.Rand, mask []byte) any {
			Within32(mask, View[int32](randomBytes(random, 4*len(mask), 256)), int64(random.Uint64())>>31, int64(random.Uint64())>>31, byte(random.IntN(2)))
			return mask[:len(mask)+Padding]
		},
		"within 64": func(random *rand.Rand, mask []byte) any {
			Within64(mask, View[int64](randomBytes(random, 8*len(mask), 256)), int64(random.Uint64()), int64(random.Uint64()), byte(random.IntN(2)))
			return mask[:len(mask)+Padding]
		},
		"positions": func(_ *rand.Rand, mask []byte) any { return Positions(make([]int32, len(mask)), mask) },
		"largest": func(random *rand.Rand, mask []byte) any {
			return Largest(View[int32](randomBytes(random, 4*len(mask), 256)))
		},
		"spread 4": spread(4), "spread 8": spread(8),
		"offsets": func(random *rand.Rand, valid []byte) any {
			offsets := View[int32](randomBytes(random, 4*(len(valid)+20), 100))
			slices.Sort(offsets[:Count(valid)+1])
			spreadOffsets(offsets, Count(valid), valid)
			return offsets
		},
		"index": func(random *rand.Rand, text []byte) any {
			return Index(text, randomBytes(random, 1+random.IntN(12), 2))
		},
	} {
		for seed := range uint64(3000) {
			var results [2]any
			for i := range results {
				SIMD = i == 0
				random := rand.New(rand.NewPCG(seed, 0))
				mask, flip := randomBytes(random, int(seed%300), 2+random.IntN(9)), byte(random.IntN(2))
				for at := range mask {
					mask[at] = min(mask[at], 1) ^ flip
				}
				results[i] = loop(random, mask)
			}
			if !reflect.DeepEqual(results[0], results[1]) {
				t.Fatalf("%s, seed %d:\nassembly %v\n   plain %v", name, seed, results[0], results[1])
			}
		}
	}
}

func TestRanksCountOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		mask := randomBytes(random, random.IntN(1000), 2)
		var at, want []int32
		for i, gap := 0, 1+random.IntN(200); i < len(mask); i += 1 + random.IntN(gap) {
			at, want = append(at, int32(i)), append(want, int32(bytes.Count(mask[:i], []byte{1})))
		}
		if Ranks(at, mask, at); !slices.Equal(at, want) {
			t.Fatalf("got %v, want %v", at, want)
		}
	}
}
