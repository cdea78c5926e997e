package fileformat

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/parquet"
	"flightgate/pushdown"
)

// column says where a file's reader gets one column.
func (f fileScan) column(path pushdown.Path, field arrow.Field) parquet.Column {
	column := parquet.Column{Path: path, Field: field, RowIndex: f.table.isPositional(path)}
	if f.table.isConstant(path) {
		value, _ := f.constant(path)
		column.Constant = &value
	}
	return column
}

func (t *table) isWholeMetadata(path pushdown.Path) bool { return len(path) == 1 && t.isMetadata(path) }

// requested returns the columns to ask a file's reader for, with the whole of
// _metadata as its fields.
func (f fileScan) requested(paths []pushdown.Path) []parquet.Column {
	if f.aggregate != nil {
		return f.aggregateInputs()
	}
	columns := make([]parquet.Column, 0, len(paths))
	for i, path := range paths {
		if !f.table.isWholeMetadata(path) {
			columns = append(columns, f.column(path, f.schema.Field(i)))
			continue
		}
		for _, field := range f.schema.Field(i).Type.(*arrow.StructType).Fields() {
			columns = append(columns, f.column(pushdown.Path{metadataName, field.Name}, field))
		}
	}
	return columns
}

// regroup puts the fields of _metadata back into their struct.
func (s *scan) regroup(batch arrow.RecordBatch) arrow.RecordBatch {
	flat, columns := batch.Columns(), make([]arrow.Array, len(s.columns))
	for i, path := range s.columns {
		if !s.table.isWholeMetadata(path) {
			columns[i], flat = flat[0], flat[1:]
			continue
		}
		whole := s.schema.Field(i).Type.(*arrow.StructType)
		fields := make([]arrow.ArrayData, whole.NumFields())
		for f := range fields {
			fields[f], flat = flat[0].Data(), flat[1:]
		}
		data := array.NewData(whole, int(batch.NumRows()), []*memory.Buffer{nil}, fields, 0, 0)
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(s.schema, columns, batch.NumRows())
}
