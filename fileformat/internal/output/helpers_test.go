package output

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"flightgate/fileformat/parquet"
	"flightgate/pushdown"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func field(name string, kind pushdown.Kind) arrow.Field { return pushdown.Type{Kind: kind}.Field(name) }

func fromJSON(t testing.TB, rows string, fields ...arrow.Field) arrow.RecordBatch {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	check(t, err)
	return batch
}

var errFull = errors.New("the disk is full")

// disk keeps files in memory, and fails the call numbered failAt.
type disk struct {
	sync.Mutex
	files                         []*diskFile
	open, mostOpen, calls, failAt int
}

type diskFile struct {
	disk   *disk
	values []pushdown.Value
	data   []byte
}

func (d *disk) call(opens int) error {
	d.Lock()
	defer d.Unlock()
	if d.calls++; d.calls == d.failAt {
		d.open += min(opens, 0)
		return errFull
	}
	d.open += opens
	d.mostOpen = max(d.mostOpen, d.open)
	return nil
}

func (d *disk) create(values []pushdown.Value) (io.WriteCloser, error) {
	f := &diskFile{disk: d, values: values}
	d.files = append(d.files, f)
	return f, d.call(1)
}

func (f *diskFile) Write(data []byte) (int, error) {
	f.data = append(f.data, data...)
	return len(data), f.disk.call(0)
}

func (f *diskFile) Close() error { return f.disk.call(-1) }

// writer partitions by the first keys columns.
func (d *disk) writer(t testing.TB, schema *arrow.Schema, keys int, options Options) *Writer {
	t.Helper()
	options.Schema, options.Create, options.SpillDir = schema, d.create, t.TempDir()
	options.FileSchema = append(schema.Fields()[keys:], options.FileSchema...)
	for _, key := range schema.Fields()[:keys] {
		options.PartitionBy = append(options.PartitionBy, key.Name)
	}
	w, err := New(options)
	check(t, err)
	t.Cleanup(w.Abort)
	return w
}

// written returns the one file that a batch makes.
func written(t testing.TB, batch arrow.RecordBatch, options Options) []byte {
	t.Helper()
	var d disk
	w := d.writer(t, batch.Schema(), 0, options)
	check(t, w.Write(batch))
	check(t, w.Finish())
	return d.files[0].data
}

func footerOf(t testing.TB, data []byte) *parquet.Footer {
	t.Helper()
	footer, err := parquet.ReadFooter(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return footer
}

// read returns a file's rows through the gateway's reader.
func read(t testing.TB, data []byte, filters ...pushdown.Expr) (batches []arrow.RecordBatch) {
	t.Helper()
	footer, request := footerOf(t, data), parquet.Request{Filters: filters}
	for group := range footer.RowGroups() {
		request.RowGroups = append(request.RowGroups, group)
	}
	for _, f := range footer.Schema().Fields() {
		request.Columns = append(request.Columns, parquet.Column{Path: pushdown.Path{f.Name}, Field: f})
	}
	options := pushdown.ReadOptions{Allocator: memory.DefaultAllocator, Counters: new(pushdown.Counters)}
	reader, err := parquet.NewReader(t.Context(), bytes.NewReader(data), footer, request, options)
	check(t, err)
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) {
			check(t, reader.Close())
			return batches
		}
		check(t, err)
		batches = append(batches, batch)
	}
}

// texts prints a column of some batches.
func texts(column int, batches ...arrow.RecordBatch) (rows []string) {
	for _, batch := range batches {
		for row := range int(batch.NumRows()) {
			rows = append(rows, batch.Column(column).ValueStr(row))
		}
	}
	return rows
}
