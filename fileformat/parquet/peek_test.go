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
