package conformance

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

// Batches returns a native table's rows in the Arrow types that sources give, for
// a fixture to store.
func (n *Native) Batches(t testing.TB, table string) (*arrow.Schema, []arrow.RecordBatch) {
	t.Helper()
	dir := t.TempDir()
	n.Exec(t, "COPY "+Quote(table)+" TO "+Literal(filepath.Join(dir, "t.parquet")))
	source, err := fileformat.Open(dir, fileformat.Options{})
	harness.Must(t, err)
	defer func() { harness.Must(t, source.Close()) }()
	file, err := source.Table(t.Context(), pushdown.TableName{Table: "t"})
	harness.Must(t, err)
	var batches []arrow.RecordBatch
	for split, err := range file.Scan().Splits(t.Context(), pushdown.PlanOptions{}) {
		harness.Must(t, err)
		reader, err := file.Scan().Open(t.Context(), split, pushdown.ReadOptions{Allocator: memory.DefaultAllocator})
		harness.Must(t, err)
		for batch, err := reader.Next(); !errors.Is(err, io.EOF); batch, err = reader.Next() {
			harness.Must(t, err)
			batches = append(batches, batch)
		}
		harness.Must(t, reader.Close())
	}
	return file.Schema(), batches
}
