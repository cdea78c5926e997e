package parquet

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

// Format is Parquet.
var Format = &format.Format{
	Name: "parquet", Title: "Parquet",
	Extensions: []string{".parquet", ".parq", ".pq", ".pqt"},
	Magic:      []string{meta.Magic, meta.EncryptedMagic},
	Driver:     driver{},
}

type driver struct{}

var _ format.Indexed = driver{}

func (driver) Bind(_ context.Context, table format.Table) (format.Layout, error) {
	reading := meta.Reading{Calendar: calendarOf(table.Options)}
	if table.Types != nil {
		reading.Cast = arrow.NewSchema(table.Types, nil)
	}
	return layout{reading}, nil
}

func (driver) ReadFooter(file io.ReaderAt, size int64) (format.Footer, error) {
	expectFooter(file, size)
	parsed, err := meta.ReadFooter(file, size)
	if err != nil {
		return nil, err
	}
	f := &footer{parsed, parsed.Stored}
	if f.TypedByValues() {
		f.open = arrow.NewSchema(f.widened(f.gauges()), nil)
	}
	return f, nil
}

// expectFooter fetches enough of a remote file's end to need no second request.
func expectFooter(file io.ReaderAt, size int64) {
	const share, least, most = 512, 64 << 10, 1 << 20
	if remote, ok := file.(format.Prefetcher); ok {
		tail := min(max(size/share, least), most, size)
		remote.Prefetch([][2]int64{{size - tail, tail}})
	}
}

// ReadColumns lends visit each batch of some columns of a whole file. It is for
// files that are no table's data, such as the checkpoints of a log.
func ReadColumns(ctx context.Context, file io.ReaderAt, size int64, columns []format.Column, visit func(arrow.RecordBatch) error) error {
	parsed, err := meta.ReadFooter(file, size)
	if err != nil {
		return err
	}
	rows, err := newReader(ctx, file, parsed, format.Request{Units: format.AllUnits(&footer{Footer: parsed}), Columns: columns}, pushdown.ReadOptions{})
	if err != nil {
		return err
	}
	return pushdown.EachBatch(rows, visit)
}

// footer is a file's metadata as tables see it.
type footer struct {
	*meta.Footer
	open *arrow.Schema
}

func (f *footer) Schema() *arrow.Schema { return f.open }

func (f *footer) With(l format.Layout) format.Footer {
	view := f.Footer.With(l.(layout).reading)
	if view == f.Footer {
		return f
	}
	return &footer{view, f.open}
}

// layout holds only the options, as each file describes itself.
type layout struct{ reading meta.Reading }

func (layout) Schema() *arrow.Schema { return nil }
func (layout) Describe() string      { return "columnar" }

func (layout) Fit(filter pushdown.Expr) pushdown.Fit {
	if filter.IsSimple() {
		return pushdown.Exact
	}
	return pushdown.Declined
}

func (l layout) Open(ctx context.Context, file format.File, request format.Request, options pushdown.ReadOptions) (pushdown.Reader, error) {
	content, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := newReader(ctx, content, request.Footer.(*footer).Footer.With(l.reading), request, options)
	if err != nil {
		return nil, errors.Join(file.Fault(err), content.Close())
	}
	return l.mayDelegate(&fileReader{rows, file, content}, request, options), nil
}

// fileReader owns the file of its rows, and names it in errors.
type fileReader struct {
	rows    *reader
	file    format.File
	content format.Content
}

func (r *fileReader) Next() (arrow.RecordBatch, error) {
	batch, err := r.rows.Next()
	if err != nil && err != io.EOF { //nolint:errorlint // only a bare EOF means complete
		err = r.file.Fault(err)
	}
	return batch, err
}

func (r *fileReader) Close() error {
	err := r.rows.Close()
	_ = r.content.Close() // nothing was written
	return err
}
