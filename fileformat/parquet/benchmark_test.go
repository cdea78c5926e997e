package parquet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// pooledAllocator stands in for the gateway's: pooled, and zeroed.
type pooledAllocator struct{}

func (pooledAllocator) Allocate(size int) []byte {
	b := vector.Borrow(size)
	clear(b)
	return b
}
func (pooledAllocator) Reallocate(size int, b []byte) []byte { return vector.Resize(b, size) }
func (pooledAllocator) Free(b []byte)                        { vector.GiveBack(b) }

// BenchmarkLineitem reads TPC-H's lineitem from the files that the pattern in
// FLIGHTGATE_LINEITEM matches.
func BenchmarkLineitem(b *testing.B) {
	paths, err := filepath.Glob(os.Getenv("FLIGHTGATE_LINEITEM"))
	if check(b, err); len(paths) == 0 {
		b.Skip("FLIGHTGATE_LINEITEM matches no files")
	}
	day := func(n int64) pushdown.Value { return pushdown.IntValue(kind(pushdown.Date), n) }
	cents := func(n int64) pushdown.Value { return pushdown.IntValue(decimal(15, 2), n) }
	var keys []pushdown.Value
	for i := range int64(10_000) {
		keys = append(keys, pushdown.IntValue(bigint, i*7919%200_000))
	}
	for _, query := range []struct {
		name         string
		columns      []string
		filters      []pushdown.Expr
		limit        int64
		dictionaries bool
	}{
		{name: "all"},
		{name: "limit", limit: 100},
		{name: "key", filters: []pushdown.Expr{compare("l_orderkey", pushdown.Equal, pushdown.IntValue(bigint, 3100001))}},
		{
			name: "air", columns: []string{"l_orderkey", "l_quantity", "l_extendedprice", "l_shipdate"},
			filters: []pushdown.Expr{compare("l_shipmode", pushdown.Equal, text("AIR"))},
		},
		{
			name: "q1", columns: []string{"l_returnflag", "l_linestatus", "l_quantity", "l_extendedprice", "l_discount", "l_tax"},
			filters: []pushdown.Expr{compare("l_shipdate", pushdown.LessEqual, day(10471))}, dictionaries: true,
		},
		{name: "keys", columns: []string{"l_extendedprice"}, filters: []pushdown.Expr{compare("l_partkey", pushdown.In, keys...)}},
		{
			name: "q3", columns: []string{"l_orderkey", "l_extendedprice", "l_discount"},
			filters: []pushdown.Expr{compare("l_shipdate", pushdown.Greater, day(9204))}, dictionaries: true,
		},
		{name: "q6", columns: []string{"l_extendedprice", "l_discount"}, filters: []pushdown.Expr{
			compare("l_shipdate", pushdown.GreaterEqual, day(8766)), compare("l_shipdate", pushdown.Less, day(9131)),
			compare("l_discount", pushdown.GreaterEqual, cents(5)), compare("l_discount", pushdown.LessEqual, cents(7)),
			compare("l_quantity", pushdown.Less, cents(2400)),
		}},
	} {
		b.Run(query.name, func(b *testing.B) {
			var rows int64
			var scans []func() error
			for _, path := range paths {
				file, footer := openOnDisk(b, path)
				request := everything(footer, query.filters...)
				request.Limit = query.limit
				request.Columns = slices.DeleteFunc(request.Columns, func(c format.Column) bool {
					return query.columns != nil && !slices.Contains(query.columns, c.Field.Name)
				})
				options := pushdown.ReadOptions{Allocator: pooledAllocator{}, Dictionaries: query.dictionaries}
				scans = append(scans, func() error {
					return drain(file, footer, request, options, func(batch arrow.RecordBatch) { rows += batch.NumRows() })
				})
			}
			if query.limit > 0 {
				scans = scans[:1]
			}
			b.ReportAllocs()
			for b.Loop() {
				for _, scan := range scans {
					check(b, scan())
				}
			}
			b.ReportMetric(float64(rows)/float64(b.N), "rows")
		})
	}
}

func BenchmarkTinyFile(b *testing.B) {
	columns := make([][]pushdown.Value, 4)
	for i := range int64(100) {
		row := []pushdown.Value{
			pushdown.IntValue(bigint, i), pushdown.IntValue(integer, i%7),
			pushdown.FloatValue(double, float64(i)), text(fmt.Sprint("event ", i%10)),
		}
		for j := range columns {
			columns[j] = append(columns[j], row[j])
		}
	}
	file := open(b, write(b, columns, arrowparquet.WithCompression(compress.Codecs.Snappy)))
	request := everything(file.footer)
	b.ReportAllocs()
	for b.Loop() {
		check(b, drain(file, file.footer, request, pushdown.ReadOptions{Allocator: pooledAllocator{}}, func(arrow.RecordBatch) {}))
	}
}

func openOnDisk(b *testing.B, path string) (*os.File, *meta.Footer) {
	file, err := os.Open(path)
	check(b, err)
	b.Cleanup(func() { check(b, file.Close()) })
	info, err := file.Stat()
	check(b, err)
	footer, err := meta.ReadFooter(file, info.Size())
	check(b, err)
	return file, footer
}
