package fanout

import (
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"flightgate/fileformat/format"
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
	for _, day := range batch.Column(pushdown.FindName(batch.Schema().Fields(), "l_shipdate")).(*array.Date32).Date32Values() {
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
	schema := batches[0].Schema()
	stored := schema.Fields()[:schema.NumFields()-1]
	run := func(name string, write func(b *testing.B, out *counter)) {
		b.Run(name, func(b *testing.B) {
			size := new(counter)
			b.ReportAllocs()
			for b.Loop() {
				write(b, size)
			}
			b.ReportMetric(float64(size.Load())/1e6/float64(b.N), "MB/op")
		})
	}
	run("ours", func(b *testing.B, out *counter) {
		w, err := New(Options{
			Schema: schema, Encoder: encoder, Target: format.Target{Fields: stored}, PartitionBy: []string{"year"},
			Create: func([]pushdown.Value) (io.WriteCloser, error) { return out, nil },
		})
		check(b, err)
		for _, batch := range batches {
			check(b, w.Write(batch))
		}
		check(b, w.Finish())
	})
	// Arrow's writer is spared the routing: it makes one file, of like row groups.
	run("arrow", func(b *testing.B, out *counter) {
		fileSchema := arrow.NewSchema(stored, nil)
		w, err := pqarrow.NewFileWriter(fileSchema, out, arrowparquet.NewWriterProperties(
			arrowparquet.WithCompression(compress.Codecs.Zstd), arrowparquet.WithCompressionLevel(1), arrowparquet.WithPageIndexEnabled(true),
			arrowparquet.WithMaxRowGroupLength(MaxUnitRows), arrowparquet.WithStoreDecimalAsInteger(true)), pqarrow.DefaultWriterProps())
		check(b, err)
		for _, batch := range batches {
			check(b, w.WriteBuffered(array.NewRecordBatch(fileSchema, batch.Columns()[:len(stored)], batch.NumRows())))
		}
		check(b, w.Close())
	})
}
