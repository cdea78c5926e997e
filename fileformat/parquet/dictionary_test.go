package parquet

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"flightgate/pushdown"
)

func TestFewRowsReadTheHeadOfADictionary(t *testing.T) {
	const rows = 50_000
	for _, codec := range []compress.Compression{compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Uncompressed} {
		// Long first values lie beyond the head that the average length suggests.
		for _, padding := range []int{0, 30_000} {
			var keys, values []pushdown.Value
			for i := range rows {
				keys = append(keys, pushdown.IntValue(integer, int64(min(i/10, 3))))
				values = append(values, text(fmt.Sprintf("%x", rand.NewPCG(uint64(i), 1).Uint64())))
			}
			for i := range 10 {
				values[i] = text(fmt.Sprint(i, strings.Repeat("x", padding)))
			}
			file := open(t, write(t, [][]pushdown.Value{keys, values}, arrowparquet.WithCompression(codec),
				arrowparquet.WithDataPageSize(1024), arrowparquet.WithDictionaryPageSizeLimit(8<<20)))
			for first := range int64(2) {
				request := everything(file.footer)
				if request.Limit = 10; first > 0 {
					request = everything(file.footer, compare("a", pushdown.Equal, pushdown.IntValue(integer, first)))
				}
				var want []string
				for _, value := range values[10*first:][:10] {
					want = append(want, fmt.Sprint(first, " ", renderValue(value)))
				}
				expectRows(t, file.rows(t, request), want...)
				if isHead := file.bytes < len(file.data)/2; isHead != (padding == 0) {
					t.Errorf("%s with %d bytes of padding: %d of %d bytes were read", codec, padding, file.bytes, len(file.data))
				}
			}
		}
	}
}
