package output

import (
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

type counter struct{ atomic.Int64 }

func (c *counter) Write(data []byte) (int, error) {
	c.Add(int64(len(data)))
	return len(data), nil
}

func (*counter) Close() error { return nil }

func withShipYear(batch arrow.RecordBatch) arrow.RecordBatch {
	years := array.NewInt64Builder(memory.DefaultAllocator)
	for _, day := range batch.Column(columnIndex(batch.Schema(), "l_shipdate")).(*array.Date32).Date32Values() {
		years.Append(int64(day.ToTime().Year()))
	}
	schema := arrow.NewSchema(append(batch.Schema().Fields(), field("year", pushdown.BigInt)), nil)
	return array.NewRecordBatch(schema, append(batch.Columns(), years.NewArray()), batch.NumRows())
}

// BenchmarkLineitem writes the TPC-H files that FLIGHTGATE_LINEITEM matches, by year.
func BenchmarkLineitem(b *testing.B) {
	paths, err := filepath.Glob(os.Getenv("FLIGHTGATE_LINEITEM"))
	if err != nil || len(paths) == 0 {
		b.Skip("FLIGHTGATE_LINEITEM matches no files")
	}
	var batches []arrow.RecordBatch
	for _, path := range paths {
		data, err := os.ReadFile(path)
		check(b, err)
		for _, batch := range read(b, data) {
			batches = append(batches, withShipYear(batch))
		}
	}
	schema, size := batches[0].Schema(), new(counter)
	b.ReportAllocs()
	for b.Loop() {
		w, err := New(Options{
			Schema: schema, FileSchema: schema.Fields()[:schema.NumFields()-1], PartitionBy: []string{"year"}, SpillDir: b.TempDir(),
			Create: func([]pushdown.Value) (io.WriteCloser, error) { return size, nil },
		})
		check(b, err)
		for _, batch := range batches {
			check(b, w.Write(batch))
		}
		check(b, w.Finish())
	}
	b.ReportMetric(float64(size.Load())/1e6/float64(b.N), "MB/op")
}
