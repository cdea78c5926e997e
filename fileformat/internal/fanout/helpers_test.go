package fanout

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

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

var encoder = parquet.Format.Driver.(format.Encoder)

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
	options.Schema, options.Create = schema, d.create
	options.Encoder, options.Target.Fields = encoder, append(schema.Fields()[keys:], options.Target.Fields...)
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

func footerOf(t testing.TB, data []byte) format.Footer {
	t.Helper()
	footer, err := parquet.Format.Driver.(format.Indexed).ReadFooter(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return footer
}

// read returns a file's rows through the gateway's reader.
func read(t testing.TB, data []byte, filters ...pushdown.Expr) (batches []arrow.RecordBatch) {
	t.Helper()
	footer := footerOf(t, data)
	request := format.Request{Footer: footer, Units: format.AllUnits(footer), Filters: filters}
	for _, f := range inference.Settle(footer.Schema().Fields()) {
		request.Columns = append(request.Columns, format.Column{Path: pushdown.Path{f.Name}, Field: f})
	}
	layout, err := parquet.Format.Driver.Bind(t.Context(), format.Table{})
	check(t, err)
	reader, err := layout.Open(t.Context(), format.InMemory("f", data), request, pushdown.ReadOptions{})
	check(t, err)
	check(t, pushdown.EachBatch(reader, func(batch arrow.RecordBatch) error {
		batch.Retain()
		batches = append(batches, batch)
		return nil
	}))
	return batches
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
