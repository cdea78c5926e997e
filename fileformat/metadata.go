package fileformat

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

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

// Hidden implements [pushdown.HiddenColumns].
func (t *table) Hidden() []arrow.Field {
	switch {
	case indexOf(t.schema.Fields(), metadataName) >= 0:
		return nil
	case t.isText():
		return []arrow.Field{fileFieldsType}
	}
	return []arrow.Field{withRowIndex}
}

// find returns a column of the table, hidden or not.
func (t *table) find(column pushdown.Path) (arrow.Field, bool) {
	if t.isMetadata(column) {
		return column.Find(t.Hidden())
	}
	fields, _ := t.schema.FieldsByName(column[0])
	return column.Find(fields)
}

// isMetadata reports whether a path names the hidden column or a field of it.
func (t *table) isMetadata(column pushdown.Path) bool {
	return column[0] == metadataName && !t.schema.HasField(metadataName)
}

// fileFieldOf returns which of fileFields a path names, or -1.
func (t *table) fileFieldOf(column pushdown.Path) int {
	if len(column) != 2 || !t.isMetadata(column) {
		return -1
	}
	return slices.IndexFunc(fileFields, func(field fileField) bool { return field.name == column[1] })
}

func (t *table) isKey(column pushdown.Path) bool { return t.keyOf(column) >= 0 }

// isConstant reports whether a column has one value for each file, known
// without opening it.
func (t *table) isConstant(column pushdown.Path) bool {
	return t.isKey(column) || t.fileFieldOf(column) >= 0
}

func (t *table) isStored(column pushdown.Path) bool { return !t.isKey(column) && !t.isMetadata(column) }

// isPositional reports whether a column holds the row index, which only
// reading gives.
func (t *table) isPositional(column pushdown.Path) bool {
	return t.isMetadata(column) && !t.isConstant(column)
}

// reads reports whether any column of the expressions passes a test.
func reads(test func(pushdown.Path) bool, expressions ...pushdown.Expr) bool {
	for i := range expressions {
		if e := &expressions[i]; e.Op == pushdown.Column && test(e.Path) || reads(test, e.Args...) {
			return true
		}
	}
	return false
}
