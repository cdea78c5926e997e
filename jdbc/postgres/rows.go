package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/postgres/internal/encode"
	"flightgate/pushdown"
)

// rowFormat encodes rows for COPY. They go as text only if some column's type
// has a binary form that is not known here.
type rowFormat struct {
	columns       []attribute
	exact, asText bool
}

func newRowFormat(columns []attribute, exact bool) rowFormat {
	return rowFormat{columns, exact, slices.ContainsFunc(columns, func(a attribute) bool {
		return kinds[a.OID] != a.scalarType().Kind || a.Domain && a.Dimensions > 0
	})}
}

// encode hands all rows to the sender, in pieces.
func (f rowFormat) encode(change dialect.Change, to *copySender) error {
	if !f.asText {
		to.data = append(to.data, "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"...)
	}
	err := change.Batches(func(batch arrow.RecordBatch) error { return f.encodeBatch(batch, to) })
	if !f.asText {
		to.data = append(to.data, 0xff, 0xff)
	}
	return err
}

func (f rowFormat) encodeBatch(batch arrow.RecordBatch, to *copySender) (err error) {
	encoders := make([]encode.Encoder, len(f.columns))
	for i, a := range f.columns {
		t := elementType(batch.Schema().Field(i))
		if err := checkElements(batch.Column(i), a.fitCheck(t, f.exact)); err != nil {
			return dialect.Misfit(a.Name, err)
		}
		if encoders[i] = encode.Binary(batch.Column(i), a.OID); f.asText {
			encoders[i] = textEncoder(t, batch.Column(i))
		}
	}
	for row := range int(batch.NumRows()) {
		out := to.data
		if !f.asText {
			out = binary.BigEndian.AppendUint16(out, uint16(len(encoders)))
		}
		for i, encoder := range encoders {
			if out, err = encoder(out, row); err != nil {
				return dialect.Misfit(f.columns[i].Name, err)
			}
		}
		if f.asText {
			out[len(out)-1] = '\n'
		}
		if to.data = out; len(out) >= copyPieceBytes {
			if err := to.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func elementType(field arrow.Field) pushdown.Type {
	if list, ok := field.Type.(*arrow.ListType); ok {
		return elementType(list.ElemField())
	}
	return pushdown.TypeOf(field)
}

var (
	copyEscaper    = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
	elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// textEncoder ends each value with a tab.
func textEncoder(t pushdown.Type, column arrow.Array) encode.Encoder {
	return func(out []byte, row int) ([]byte, error) {
		if column.IsNull(row) {
			return append(out, "\\N\t"...), nil
		}
		if _, _, _, err := encode.Shape(column, row); err != nil {
			return nil, err
		}
		text, err := valueText(t, column, row)
		return append(append(out, copyEscaper.Replace(text)...), '\t'), err
	}
}

func valueText(t pushdown.Type, column arrow.Array, row int) (string, error) {
	switch c := column.(type) {
	case *array.List:
		return arrayText(t, c, row)
	case *array.MonthDayNanoInterval:
		v := c.Value(row)
		return fmt.Sprintf("%+d months %+d days %+d microseconds", v.Months, v.Days, v.Nanoseconds/1000), nil
	case *array.Binary:
		return `\x` + hex.EncodeToString(c.Value(row)), nil
	case *array.String:
		if !isStorable(c.Value(row)) {
			return "", errors.New("PostgreSQL's text cannot hold a NUL character")
		}
		return c.Value(row), nil
	case *array.Date32, *array.Time64, *array.Timestamp:
		text, _ := moment(pushdown.ValueAt(t, column, row)) // the server checks the range
		return text, nil
	}
	return strings.Replace(pushdown.ValueAt(t, column, row).Text(), "Inf", "Infinity", 1), nil
}

func arrayText(t pushdown.Type, list *array.List, row int) (string, error) {
	var items []string
	start, end := list.ValueOffsets(row)
	for i, inner := int(start), list.ListValues(); i < int(end); i++ {
		if inner.IsNull(i) {
			items = append(items, "NULL")
			continue
		}
		item, err := valueText(t, inner, i)
		if err != nil {
			return "", err
		}
		if inner.DataType().ID() != arrow.LIST {
			item = `"` + elementEscaper.Replace(item) + `"`
		}
		items = append(items, item)
	}
	return "{" + strings.Join(items, ",") + "}", nil
}
