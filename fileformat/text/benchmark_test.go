package text

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	_ "github.com/duckdb/duckdb-go/v2"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// BenchmarkLineitem reads 1.5 million rows of TPC-H as CSV, and has DuckDB read
// the same file in parallel.
func BenchmarkLineitem(b *testing.B) {
	path := filepath.Join(b.TempDir(), "lineitem.csv")
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	must(b, err)
	defer func() { must(b, db.Close()) }()
	_, err = db.Exec("CALL dbgen(sf = 0.025); COPY (SELECT lineitem.* FROM range(10), lineitem) TO " + pushdown.QuoteText(path))
	must(b, err)
	info, err := os.Stat(path)
	must(b, err)
	file := format.File{Name: path, Size: info.Size(), Open: func(context.Context) (format.Content, error) { return os.Open(path) }}

	b.Run("duckdb counting", func(b *testing.B) {
		for b.Loop() {
			_, err := db.Exec("SELECT count(COLUMNS(*)) FROM read_csv(" + pushdown.QuoteText(path) + ")")
			must(b, err)
		}
	})
	b.Run("duckdb keeping rows", func(b *testing.B) {
		for b.Loop() {
			_, err := db.Exec("CREATE OR REPLACE TEMP TABLE parsed AS FROM read_csv(" + pushdown.QuoteText(path) + ")")
			must(b, err)
		}
	})
	b.Run("sniff", func(b *testing.B) {
		for b.Loop() {
			_, err := bind(b, formatCSV, format.Table{Sample: []format.File{file}})
			must(b, err)
		}
	})
	b.Run("reader", func(b *testing.B) { benchmarkReading(b, file) })
}

func BenchmarkSmallFile(b *testing.B) { benchmarkReading(b, fileOf("small.csv", clean)) }

func benchmarkReading(b *testing.B, file format.File) {
	layout, err := bind(b, formatCSV, format.Table{Sample: []format.File{file}})
	must(b, err)
	var request wanted
	for _, field := range layout.Schema().Fields() {
		request.Columns = append(request.Columns, field.Name)
	}
	for b.Loop() {
		reader, err := layout.Open(b.Context(), file, request.of(layout), pushdown.ReadOptions{Allocator: memory.DefaultAllocator})
		must(b, err)
		for batch, err := reader.Next(); !errors.Is(err, io.EOF); batch, err = reader.Next() {
			must(b, err)
			batch.Release()
		}
		must(b, reader.Close())
	}
}
