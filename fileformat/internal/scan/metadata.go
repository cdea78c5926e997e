package scan

import (
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/fileformat/format"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	metadataName = "_metadata"
	rowIndexName = "row_index"
	modifiedName = "file_modification_time"
)

// fileField is a field of _metadata that is the same for every row of a file.
type fileField struct {
	name  string
	as    pushdown.Type
	value func(storage.Object) pushdown.Value
}

// A file is one block, so that no value depends on how it was cut into splits.
var fileFields = []fileField{
	textField("file_path", func(o storage.Object) string { return o.Path }),
	textField("file_name", func(o storage.Object) string { return path.Base(o.Path) }),
	numberField("file_size", pushdown.BigInt, func(o storage.Object) int64 { return o.Size }),
	numberField("file_block_start", pushdown.BigInt, func(storage.Object) int64 { return 0 }),
	numberField("file_block_length", pushdown.BigInt, func(o storage.Object) int64 { return o.Size }),
	numberField(modifiedName, pushdown.TimestampTZ, func(o storage.Object) int64 { return o.Modified.UnixMilli() * 1000 }),
}

var (
	fileFieldsType = metadataType()
	withRowIndex   = metadataType(pushdown.Type{Kind: pushdown.BigInt}.Field(rowIndexName))
)

func textField(name string, of func(storage.Object) string) fileField {
	as := pushdown.Type{Kind: pushdown.Varchar}
	return fileField{name, as, func(o storage.Object) pushdown.Value { return pushdown.BytesValue(as, urlEncoded(of(o))) }}
}

func numberField(name string, kind pushdown.Kind, of func(storage.Object) int64) fileField {
	as := pushdown.Type{Kind: kind}
	return fileField{name, as, func(o storage.Object) pushdown.Value { return pushdown.IntValue(as, of(o)) }}
}

func metadataType(more ...arrow.Field) arrow.Field {
	var fields []arrow.Field
	for _, field := range fileFields {
		fields = append(fields, field.as.Field(field.name))
	}
	return arrow.Field{Name: metadataName, Type: arrow.StructOf(append(fields, more...)...), Nullable: true}
}

// urlEncoded escapes what Java's URI does, which unlike net/url leaves letters
// of every script alone.
func urlEncoded(name string) []byte {
	encoded := make([]byte, 0, len(name))
	for name != "" {
		letter, size := utf8.DecodeRuneInString(name)
		if letter == utf8.RuneError || unicode.IsControl(letter) || unicode.IsSpace(letter) ||
			strings.ContainsRune("\"#%<>?[\\]^`{|}", letter) {
			for _, b := range []byte(name[:size]) {
				encoded = fmt.Appendf(encoded, "%%%02X", b)
			}
		} else {
			encoded = append(encoded, name[:size]...)
		}
		name = name[size:]
	}
	return encoded
}

// column says where a file's reader gets one column.
func (f fileScan) column(path pushdown.Path, field arrow.Field) format.Column {
	column := format.Column{Path: path, Field: field, RowIndex: f.table.isPositional(path)}
	if f.table.isConstant(path) {
		value, _ := f.constant(path)
		column.Constant = &value
	} else if f.table.isAddress(path) {
		column.FirstIndex = f.firstAddress()
	}
	return column
}

// requested returns the columns to ask a file's reader for, with the whole of
// _metadata as its fields.
func (f fileScan) requested(paths []pushdown.Path) []format.Column {
	if f.aggregate != nil {
		return f.aggregateInputs()
	}
	columns := make([]format.Column, 0, len(paths))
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
func (s *Scan) regroup(batch arrow.RecordBatch) arrow.RecordBatch {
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
