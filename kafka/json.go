package kafka

import (
	"errors"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/carrier"
	"flightgate/internal/textvalue"
	"flightgate/pushdown"
)

// parseObject takes a tombstone, and JSON's null, for an object without keys.
func parseObject(parser *textvalue.Parser, value []byte) (textvalue.JSON, error) {
	parsed, ok := parser.Parse(value)
	switch {
	case value == nil, ok && parsed.IsNull():
		parsed, _ = parser.Parse([]byte("{}"))
	case !ok || !utf8.Valid(value):
		return parsed, errors.New("the value is not valid JSON")
	case !parsed.IsObject():
		return parsed, errors.New("the value is not a JSON object")
	}
	return parsed, nil
}

// newFields returns nil unless some of the scan's columns come from JSON values.
func (s scan) newFields() *textvalue.Builder {
	var paths []pushdown.Path
	for _, each := range s.columns {
		if each.part == jsonPart {
			paths = append(paths, each.path)
		}
	}
	if paths == nil {
		return nil
	}
	return s.table.layout.values.NewBuilder(paths, s.star, textvalue.Spellings{})
}

// jsonFields fills the arrays of the columns that come from JSON values.
func (b *builder) jsonFields(records []record, columns []arrow.Array) error {
	defer b.fields.Reset()
	defer func() {
		if found := b.fields.Found("", 0); found != nil {
			b.found.Merge(found)
		}
	}()
	for i := range records {
		value, err := parseObject(&b.parser, records[i].value)
		if err != nil {
			return b.faultAt(&records[i], pushdown.InvalidArgument, "%v; the column _value has its bytes", err)
		}
		if err := b.fields.AddObject(value); err != nil {
			return b.faultAt(&records[i], pushdown.OutOfRange, "%w", err)
		}
		b.fields.EndRows(1)
	}
	all, members := hold(b, b.fields.Export(b.allocator)), hold(b, &carrier.Converter{Allocator: b.allocator})
	for i, each := range b.columns {
		if each.part == jsonPart {
			data := all
			for _, name := range each.path {
				data = members.Member(data, name)
			}
			columns[i] = members.Array(data)
		}
	}
	return nil
}
