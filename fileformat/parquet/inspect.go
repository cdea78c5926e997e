package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

// Loss is something in a column that reading leaves behind.
type Loss struct{ Column, What string }

func (l *Loss) Error() string { return "column " + pushdown.QuoteName(l.Column) + " has " + l.What }

// CheckWhole returns a [*Loss] unless the file's rows, as they are read, are all
// that it says. It reads the footer again, since a cached one keeps no metadata,
// and the columns whose values may be finer than their type.
func (f *Footer) CheckWhole(ctx context.Context, r io.ReaderAt, size int64) error {
	var meta fileMetadata
	var root element
	err := attempt(func() {
		if _, err := decodeThrift(readFooterBytes(r, size), &meta); err != nil {
			damaged("the footer cannot be decoded: %v", err)
		}
		root = (&schemaParser{rest: meta.Schema}).tree("", 0)
	})
	if err != nil {
		return err
	}
	if loss := lossInSchema(root, meta.CreatedBy); loss != nil {
		return loss
	}
	for _, property := range meta.Properties {
		if loss := lossInProperty(property); loss != nil {
			return loss
		}
	}
	return f.checkNanoseconds(ctx, r)
}

func lossInSchema(group element, createdBy string) *Loss {
	names := map[string]bool{}
	for _, e := range group.children {
		if names[pushdown.FoldName(e.Name)] {
			return &Loss{e.path, "the name of another, and is read under a new one"}
		}
		names[pushdown.FoldName(e.Name)] = true
		if what := lossInType(e, createdBy); what != "" {
			return &Loss{e.path, what}
		}
		if loss := lossInSchema(e, createdBy); loss != nil {
			return loss
		}
	}
	return nil
}

func lossInType(e element, createdBy string) string {
	const unread = "a Parquet type, such as VARIANT, GEOMETRY or BSON, that is read as plain bytes"
	precision := e.Precision.V
	switch logical := e.LogicalType.Value.(type) {
	case *format.DecimalType:
		precision = logical.Precision
	case *format.TimeType:
		if logical.IsAdjustedToUTC && strings.HasPrefix(createdBy, "DuckDB") { // others set the flag on every time
			return "times with a zone, which are read without it"
		}
	case nil, *format.StringType, *format.EnumType, *format.JsonType, *format.UUIDType, *format.Float16Type, *format.DateType,
		*format.TimestampType, *format.IntType, *format.NullType, *format.ListType, *format.MapType:
	default:
		return unread
	}
	switch {
	case e.converted(deprecated.Bson):
		return unread
	case precision > maxDecimalDigits:
		return "decimals of over 38 digits, which are read as DOUBLE"
	}
	return ""
}

// sparkMeaning finds the types that Spark stores as plain numbers, structs and text.
var sparkMeaning = regexp.MustCompile(`"(type|elementType|keyType|valueType)":"(udt"|interval )|"__COLLATIONS"`)

// lossInProperty passes over metadata that it cannot decode, as its readers do.
func lossInProperty(property format.KeyValue) *Loss {
	switch property.Key {
	case "geo":
		var geo struct {
			Column string `json:"primary_column"`
		}
		if json.Unmarshal([]byte(property.Value), &geo) == nil && geo.Column != "" {
			return &Loss{geo.Column, "GeoParquet geometries, which are read without their coordinate system"}
		}
	case "org.apache.spark.sql.parquet.row.metadata":
		var schema struct{ Fields []json.RawMessage }
		_ = json.Unmarshal([]byte(property.Value), &schema)
		for _, field := range schema.Fields {
			var named struct{ Name string }
			if sparkMeaning.Match(field) && json.Unmarshal(field, &named) == nil {
				return &Loss{named.Name, "a Spark interval, collation or user-defined type, which is read as what stores it"}
			}
		}
	case "ARROW:schema":
		for _, field := range arrowFields(property.Value) {
			if what := lossInArrowField(field); what != "" {
				return &Loss{field.Name, what}
			}
		}
	}
	return nil
}

func arrowFields(encoded string) []arrow.Field {
	message, _ := base64.StdEncoding.DecodeString(encoded)
	reader, err := pushdown.Recovering(func() (*ipc.Reader, error) {
		return ipc.NewReader(bytes.NewReader(message), ipc.WithMetadataSizeLimit(int64(len(message))), ipc.WithBodySizeLimit(1))
	})
	if err != nil {
		return nil
	}
	defer reader.Release()
	return reader.Schema().Fields()
}

func lossInArrowField(field arrow.Field) string {
	extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	var members []arrow.Field
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		extension = t.ExtensionName()
	case *arrow.DurationType:
		return "Arrow durations, which are read as bare integers"
	case *arrow.DictionaryType:
		if t.Ordered {
			return "ordered categories, which are read without their order"
		}
		members = []arrow.Field{{Type: t.ValueType}}
	case arrow.NestedType:
		members = t.Fields()
	}
	if !slices.Contains([]string{"", "arrow.uuid", "arrow.json"}, extension) { // those two have types in Parquet
		return "the Arrow extension type " + pushdown.QuoteName(extension) + ", which is read as what stores it"
	}
	for _, member := range members {
		if what := lossInArrowField(member); what != "" {
			return what
		}
	}
	return ""
}

// checkNanoseconds reads the columns that are cut to microseconds.
func (f *Footer) checkNanoseconds(ctx context.Context, r io.ReaderAt) error {
	isCut := func(l *leaf) bool { return l.form() == Int96 || l.form() == ZonedNanos }
	var request Request
	for _, column := range f.root.children {
		cut := false
		if column.eachLeaf(nil, func(_ []string, l *leaf) { cut = cut || isCut(l) }); cut {
			request.Columns = append(request.Columns, Column{Path: pushdown.Path{column.field.Name}, Field: column.field})
		}
	}
	if request.Columns == nil {
		return nil
	}
	return f.readAll(ctx, r, request, func(opened *reader) {
		for _, s := range opened.sources {
			if convert := s.apply; isCut(s.from) {
				s.apply = func(c *conversion, dst, src *vector) {
					for i := range src.n { // INT96 also starts with its nanoseconds
						if nanos := int64(binary.LittleEndian.Uint64(src.at(i))); nanos%1000 != 0 && !isInfinite(nanos) {
							panic(failure{&Loss{c.from.name, "timestamps with nanoseconds, which are read as microseconds"}})
						}
					}
					convert(c, dst, src)
				}
			}
		}
	}, func(arrow.RecordBatch) error { return nil })
}

func isInfinite(nanos int64) bool {
	return pushdown.IntValue(pushdown.Type{Kind: pushdown.TimestampNS}, nanos).Infinite() != 0
}

// EachValue visits a scalar column's values in the file's own type, until one gives an error.
func (f *Footer) EachValue(ctx context.Context, r io.ReaderAt, column arrow.Field, visit func(pushdown.Value) error) error {
	request, as := Request{Columns: []Column{{Path: pushdown.Path{column.Name}, Field: column}}}, pushdown.TypeOf(column)
	return f.readAll(ctx, r, request, func(*reader) {}, func(batch arrow.RecordBatch) (err error) {
		for row := 0; err == nil && row < int(batch.NumRows()); row++ {
			err = visit(pushdown.ValueAt(as, batch.Column(0), row))
		}
		return err
	})
}

func (f *Footer) readAll(ctx context.Context, r io.ReaderAt, request Request, adjust func(*reader), visit func(arrow.RecordBatch) error) error {
	for group := range f.groups {
		request.RowGroups = append(request.RowGroups, group)
	}
	opened, err := NewReader(ctx, r, f, request, pushdown.ReadOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // which cannot fail
	adjust(opened.(*reader))
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = opened.Next(); err == nil {
			err = visit(batch)
			batch.Release()
		} else if errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}
