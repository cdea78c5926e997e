package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/postgres/internal/encode"
	"flightgate/pushdown"
)

// rowFormat encodes rows for COPY. They go as text unless every column is given in a
// type whose binary form is that of its own.
type rowFormat struct {
	columns       []attribute
	exact, asText bool
}

func newRowFormat(columns []attribute, change dialect.Change) rowFormat {
	format := rowFormat{columns: columns, exact: change.Exact}
	for i, a := range columns {
		kind := elementType(pushdown.AsResult(change.Schema.Field(i))).Kind
		stored, _, _ := strings.Cut(storedTypes[kind], "(")
		isOwn := kinds[a.OID] != pushdown.Other && (kind == kinds[a.OID] || stored == a.Base)
		isList := change.Schema.Field(i).Type.ID() == arrow.LIST
		format.asText = format.asText || !isOwn || isList != (a.Dimensions > 0) || isList && a.Domain ||
			a.isUnsized() && isPadded(elementType(change.Schema.Field(i)))
	}
	return format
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
		if f.asText {
			encoders[i] = a.textEncoder(t, batch.Column(i))
		} else {
			encoders[i] = encode.Binary(batch.Column(i), a.OID)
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
	element, _ := elementOf(field)
	return pushdown.TypeOf(element)
}

var (
	copyEscaper    = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
	elementEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// textEncoder ends each value with a tab.
func (a attribute) textEncoder(t pushdown.Type, column arrow.Array) encode.Encoder {
	return func(out []byte, row int) ([]byte, error) {
		if column.IsNull(row) {
			return append(out, "\\N\t"...), nil
		}
		if _, _, _, err := encode.Shape(column, row); err != nil {
			return nil, err
		}
		text, err := a.text(t, column, row)
		return append(append(out, copyEscaper.Replace(text)...), '\t'), err
	}
}

// text spells a value as the column's type reads it.
func (a attribute) text(t pushdown.Type, column arrow.Array, row int) (string, error) {
	text, err := valueText(t, column, row)
	if a.OID == moneyOID && (t.Kind == pushdown.Decimal || t.Kind.IsFloat()) {
		text = strings.ReplaceAll(text, ".", a.Money.Point)
	}
	return text, err
}

func valueText(t pushdown.Type, column arrow.Array, row int) (string, error) {
	switch c := column.(type) {
	case *array.List:
		return arrayText(t, c, row)
	case *array.Struct:
		return rowText(c, row)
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
	text := pushdown.ValueAt(t, column, row).Text()
	if isPadded(t) {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return strings.Replace(text, "Inf", "Infinity", 1), nil
}

// isPadded reports whether a decimal's trailing zeros may be only those of its column's
// longest value, which a plain numeric should not keep.
func isPadded(t pushdown.Type) bool {
	return t.Precision == maxPrecision && t.Scale > dialect.KeptZeros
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

func rowText(rows *array.Struct, row int) (string, error) {
	items := make([]string, rows.NumField())
	for i, member := range rows.DataType().(*arrow.StructType).Fields() {
		if rows.Field(i).IsNull(row) {
			continue
		}
		item, err := valueText(elementType(member), rows.Field(i), row)
		if err != nil {
			return "", err
		}
		items[i] = `"` + elementEscaper.Replace(item) + `"`
	}
	return "(" + strings.Join(items, ",") + ")", nil
}
