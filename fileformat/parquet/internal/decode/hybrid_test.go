package decode

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"flightgate/fileformat/parquet/internal/vector"
)

// randomRuns encodes runs of both kinds, with headers of one to three bytes, a bit at a time.
func randomRuns(random *rand.Rand, width int) (encoded []byte, values []int32) {
	draw := func() int32 { return int32(random.Uint64() & (1<<width - 1)) }
	for range 30 {
		count := random.IntN([]int{3, 3, 20, 100, 9000}[random.IntN(5)])
		if value := draw(); random.IntN(2) == 0 {
			encoded = binary.AppendUvarint(encoded, uint64(2*count))
			encoded = append(encoded, binary.LittleEndian.AppendUint32(nil, uint32(value))[:(width+7)/8]...)
			values = append(values, slices.Repeat([]int32{value}, count)...)
			continue
		}
		count %= 200
		packed := make([]byte, count*width)
		for i := range 8 * count {
			value := draw()
			for bit := range width {
				packed[(i*width+bit)/8] |= byte(value>>bit&1) << ((i*width + bit) % 8)
			}
			values = append(values, value)
		}
		encoded = append(binary.AppendUvarint(encoded, uint64(2*count+1)), packed...)
	}
	return append(vector.Borrow(len(encoded))[:0], encoded...), values
}

func TestHybridReadsSkipsAndPicks(t *testing.T) {
	hasSIMD := vector.SIMD
	defer func() { vector.SIMD = hasSIMD }()
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 32 * 6 {
		width := 1 + round/6
		vector.SIMD = hasSIMD && round%3 > 0
		encoded, values := randomRuns(random, width)
		for h := (Hybrid{Data: encoded, Width: width}); len(values) > 0; {
			n := min(1+random.IntN(2000), len(values))
			got, want := make([]int32, n), values[:n]
			switch how := random.IntN(4); {
			case how == 0:
				picks := slices.Sorted(slices.Values(random.Perm(n)[:n/10]))
				at := make([]int32, len(picks))
				got, want = got[:len(picks)], nil
				for i, pick := range picks {
					at[i], want = int32(pick), append(want, values[pick])
				}
				h.pick(got, n, at)
			case how > 1 && width <= 8:
				levels := make([]byte, n)
				h.ReadLevels(levels)
				vector.Cast(got, levels)
			default:
				h.Read(got)
			}
			if values = values[n:]; !slices.Equal(got, want) {
				t.Fatalf("round %d, of %d bits: got %v, want %v", round, width, got, want)
			}
		}
	}
}
