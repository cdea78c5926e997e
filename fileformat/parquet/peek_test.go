package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
	"pgregory.net/rapid"

	"flightgate/pushdown"
)

func TestSnappyHeadIsAPrefix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		data, alphabet := make([]byte, rapid.IntRange(0, 100_000).Draw(t, "size")), rapid.IntRange(1, 256).Draw(t, "alphabet")
		for i := range data {
			data[i] = byte(random.IntN(alphabet))
		}
		stored := append(s2.EncodeSnappy(nil, data), 0, 0, 0, 0)
		head := make([]byte, rapid.IntRange(0, len(data)).Draw(t, "head"))
		if n := snappyHead(head, stored); n != len(head) || !bytes.HasPrefix(data, head) {
			t.Fatalf("decoded %d of %d bytes, or the wrong ones", n, len(head))
		}
		if n := snappyHead(head, stored[:random.IntN(len(stored))]); !bytes.HasPrefix(data, head[:n]) {
			t.Fatal("a cut block gave the wrong bytes")
		}
	})
}

func TestASmallLimitPeeksAtDictionaries(t *testing.T) {
	// Long first values lie beyond the head that the average length suggests.
	for _, padding := range []int{0, 2000} {
		var values []pushdown.Value
		for i := range 20_000 {
			values = append(values, text(fmt.Sprintf("%x", rand.NewPCG(uint64(i), 1).Uint64())))
		}
		for i := range 10 {
			values[i] = text(fmt.Sprint(i, strings.Repeat("x", padding)))
		}
		file := open(t, write(t, [][]pushdown.Value{values},
			arrowparquet.WithCompression(compress.Codecs.Snappy), arrowparquet.WithDataPageSize(1024)))
		file.bytes = 0
		request := everything(file.footer)
		request.Limit = 10
		var want []string
		for _, value := range values[:10] {
			want = append(want, renderValue(value))
		}
		expectRows(t, file.rows(t, request), want...)
		if peeked := file.bytes < 100_000; peeked != (padding == 0) {
			t.Errorf("with %d bytes of padding, %d bytes were read", padding, file.bytes)
		}
	}
}
