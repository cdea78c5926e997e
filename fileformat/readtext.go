package fileformat

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/parquet"
	"flightgate/fileformat/text"
	"flightgate/pushdown"
)

func (t *table) isText() bool { return t.text != nil }

// textRows gives a text file's rows the constants and nested fields that a
// Parquet reader makes by itself.
type textRows struct {
	pushdown.Reader
	allocator memory.Allocator
	columns   []parquet.Column
	schema    *arrow.Schema
	parsed    []string      // the columns of the reader's batches
	constants []arrow.Array // by column, as long as the longest batch so far
}

func (f fileScan) readText(ctx context.Context, request parquet.Request, options pushdown.ReadOptions) (pushdown.Reader, error) {
	rows := &textRows{allocator: options.Allocator, columns: request.Columns, constants: make([]arrow.Array, len(request.Columns))}
	fields := make([]arrow.Field, len(request.Columns))
	for i, column := range request.Columns {
		if fields[i] = column.Field; column.Constant == nil && !slices.Contains(rows.parsed, column.Path[0]) {
			rows.parsed = append(rows.parsed, column.Path[0])
		}
	}
	options.Dictionaries = false
	file := text.File{Name: f.object.Path, Size: f.object.Size, Open: func(ctx context.Context) (text.Content, error) {
		return f.source.openText(ctx, *f.object, options.Counters)
	}}
	parser, err := text.NewReader(ctx, file, f.table.text, text.Request{Columns: rows.parsed, Limit: request.Limit}, options)
	if err != nil {
		return nil, err
	}
	rows.Reader, rows.schema = parser, arrow.NewSchema(fields, nil)
	return rows, nil
}

func (r *textRows) Next() (arrow.RecordBatch, error) {
	batch, err := r.Reader.Next()
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	columns := make([]arrow.Array, len(r.columns))
	for i, column := range r.columns {
		if column.Constant != nil {
			columns[i] = r.constant(i, int(batch.NumRows()))
		} else {
			columns[i] = r.member(batch.Column(slices.Index(r.parsed, column.Path[0])), column.Path[1:])
		}
		defer columns[i].Release()
	}
	return array.NewRecordBatch(r.schema, columns, batch.NumRows()), nil
}

func (r *textRows) constant(i, rows int) arrow.Array {
	if old := r.constants[i]; old == nil || old.Len() < rows {
		builder := array.NewBuilder(r.allocator, r.columns[i].Field.Type)
		defer builder.Release()
		builder.Reserve(rows)
		for range rows {
			r.columns[i].Constant.AppendTo(builder)
		}
		if r.constants[i] = builder.NewArray(); old != nil {
			old.Release()
		}
	}
	return array.NewSlice(r.constants[i], 0, int64(rows))
}

// member returns a nested field, which is NULL where a struct around it is.
func (r *textRows) member(column arrow.Array, path pushdown.Path) arrow.Array {
	if len(path) == 0 {
		column.Retain()
		return column
	}
	at, _ := column.DataType().(*arrow.StructType).FieldIdx(path[0])
	field := column.(*array.Struct).Field(at)
	if column.NullN() > 0 {
		field = r.nullWhere(column, field)
		defer field.Release()
	}
	return r.member(field, path[1:])
}

func (r *textRows) nullWhere(parent, field arrow.Array) arrow.Array {
	own, valid := field.Data(), memory.NewResizableBuffer(r.allocator)
	defer valid.Release()
	valid.Resize(int(bitutil.BytesForBits(int64(own.Offset() + own.Len()))))
	for row := range own.Len() {
		bitutil.SetBitTo(valid.Bytes(), own.Offset()+row, parent.IsValid(row) && field.IsValid(row))
	}
	buffers := append([]*memory.Buffer{valid}, own.Buffers()[1:]...)
	data := array.NewData(own.DataType(), own.Len(), buffers, own.Children(), array.UnknownNullCount, own.Offset())
	defer data.Release()
	return array.MakeFromData(data)
}

func (r *textRows) Close() error {
	for _, constant := range r.constants {
		if constant != nil {
			constant.Release()
		}
	}
	r.constants = nil
	return r.Reader.Close()
}
