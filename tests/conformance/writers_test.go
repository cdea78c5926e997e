package conformance_test

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go"

	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// A writer turns a Parquet file from DuckDB into one of its own making.
type writer func(t testing.TB, file []byte) []byte

var writers = map[string]writer{"duckdb": asWritten, "pqarrow": withArrow, "parquet-go": withParquetGo}

const smallGroup = 256

func asWritten(_ testing.TB, file []byte) []byte { return file }

func withArrow(t testing.TB, file []byte) []byte { return arrowGroups(t, file, nil) }

// arrowGroups writes row groups of the given sizes, then small ones for the
// rows that are left.
func arrowGroups(t testing.TB, file []byte, sizes []int64, options ...arrowparquet.WriterProperty) []byte {
	table, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(file), nil,
		pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	harness.Must(t, err)
	defer table.Release()
	properties := arrowparquet.NewWriterProperties(append([]arrowparquet.WriterProperty{
		arrowparquet.WithBatchSize(32), arrowparquet.WithDataPageSize(16), arrowparquet.WithPageIndexEnabled(true),
		arrowparquet.WithBloomFilterEnabled(true), arrowparquet.WithBloomFilterNDV(smallGroup),
		arrowparquet.WithMaxBloomFilterBytes(1024),
	}, options...)...)
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(table.Schema(), &out, properties, pqarrow.DefaultWriterProps())
	harness.Must(t, err)
	for start := int64(0); start < table.NumRows() || len(sizes) > 0; {
		size := min(smallGroup, table.NumRows()-start)
		if len(sizes) > 0 {
			size, sizes = sizes[0], sizes[1:]
		}
		columns := make([]arrow.Array, table.NumCols())
		for i := range columns {
			columns[i] = array.NewSlice(table.Column(i).Data().Chunk(0), start, start+size)
		}
		harness.Must(t, w.Write(array.NewRecordBatch(table.Schema(), columns, size)))
		start += size
	}
	harness.Must(t, w.Close())
	return out.Bytes()
}

func withParquetGo(t testing.TB, file []byte) []byte {
	source := parse(t, file)
	var blooms []parquet.BloomFilterColumn
	for _, path := range source.Schema().Columns() {
		blooms = append(blooms, parquet.SplitBlockFilter(10, path...))
	}
	var out bytes.Buffer
	w := parquet.NewWriter(&out, source.Schema(), parquet.MaxRowsPerRowGroup(smallGroup),
		parquet.PageBufferSize(128), parquet.BloomFilters(blooms...), parquet.Compression(&parquet.Zstd))
	for _, group := range source.RowGroups() {
		rows := group.Rows()
		// Hiding the reader's other methods stops whole pages being copied.
		_, err := parquet.CopyRows(w, struct{ parquet.RowReader }{rows})
		harness.Must(t, err)
		harness.Must(t, rows.Close())
	}
	harness.Must(t, w.Close())
	return out.Bytes()
}

// writeFile stores a query's rows at path.
func writeFile(t testing.TB, native *conformance.Native, query, path string, write writer) {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	native.Exec(t, fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet, ROW_GROUP_SIZE 2048)", query, conformance.Literal(path)))
	file, err := os.ReadFile(path)
	harness.Must(t, err)
	harness.Must(t, os.WriteFile(path, write(t, file), 0o600))
}

// writeTable stores a table under dir, in Hive's layout if it has partitions.
func writeTable(t testing.TB, native *conformance.Native, dir string, table conformance.Table, write writer) {
	t.Helper()
	eachPartition(t, native, dir, table, func(query, path string) { writeFile(t, native, query, path+".parquet", write) })
}

// eachPartition gives the query for each file of a table, and its path without an extension.
func eachPartition(t testing.TB, native *conformance.Native, dir string, table conformance.Table, store func(query, path string)) {
	t.Helper()
	name, keys := conformance.Quote(table.Name), strings.Join(table.PartitionBy, ", ")
	if keys == "" {
		store("FROM "+name, filepath.Join(dir, table.Name))
		return
	}
	partitions, err := native.Rows("SELECT DISTINCT COLUMNS(*)::VARCHAR FROM (SELECT " + keys + " FROM " + name + ")")
	harness.Must(t, err)
	for _, values := range partitions {
		path, query := filepath.Join(dir, table.Name), "SELECT * EXCLUDE ("+keys+") FROM "+name+" WHERE true"
		for i, key := range table.PartitionBy {
			folder, test := "__HIVE_DEFAULT_PARTITION__", " IS NULL"
			if text := fmt.Sprint(values[i]); values[i] != nil {
				folder, test = url.PathEscape(text), " = "+conformance.Literal(text)
			}
			path, query = filepath.Join(path, key+"="+folder), query+" AND "+key+test
		}
		store(query, filepath.Join(path, "part-0"))
	}
}

// Pruning is tested only if the files offer something to prune by.
func TestWritersLeaveIndexes(t *testing.T) {
	native := conformance.NewNative(t)
	for name, write := range writers {
		path := filepath.Join(t.TempDir(), "t.parquet")
		writeFile(t, native, "SELECT i // 16 AS x FROM range(4400) r(i)", path, write)
		content, err := os.ReadFile(path)
		harness.Must(t, err)
		groups := parse(t, content).RowGroups()
		chunk := groups[0].ColumnChunks()[0]
		if len(groups) < 2 || chunk.BloomFilter() == nil {
			t.Errorf("%s: %d row groups, bloom filter %v", name, len(groups), chunk.BloomFilter())
		}
		if index, err := chunk.ColumnIndex(); name != "duckdb" && (err != nil || index.NumPages() < 2) {
			t.Errorf("%s: no index of several pages; error: %v", name, err)
		}
	}
}

func parse(t testing.TB, file []byte) *parquet.File {
	parsed, err := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	harness.Must(t, err)
	return parsed
}
