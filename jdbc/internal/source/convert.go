package source

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"

	"flightgate/internal/carrier"
	"flightgate/internal/decimals"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// converting returns an emit that gives the database's batches the scan's schema. It parses
// the columns that come as text, and takes members out of structs.
func (s *scan) converting(allocator memory.Allocator, emit func(arrow.RecordBatch) error) func(arrow.RecordBatch) error {
	if s.remoteSchema().Equal(s.schema) {
		return emit
	}
	return func(batch arrow.RecordBatch) error {
		defer batch.Release()
		c := carrier.Converter{Allocator: allocator}
		defer c.Release()
		columns := slices.Clone(batch.Columns())
		for i, column := range s.columns {
			if column.Text != nil {
				builder := array.NewBuilder(allocator, column.Field.Type)
				defer builder.Release()
				if !appendParsed(builder, column.Field, columns[i], 0, columns[i].Len()) {
					return dialect.Unfit(column.Field, "a value")
				}
				columns[i] = builder.NewArray()
				defer columns[i].Release()
			}
			for j := 1; s.paths != nil && j < len(s.paths[i]); j++ {
				columns[i] = c.Array(c.Member(columns[i].Data(), s.paths[i][j]))
			}
		}
		return emit(array.NewRecordBatch(s.schema, columns, batch.NumRows()))
	}
}

// asText returns the type from which [appendParsed] can make a field, if there is one.
func asText(field arrow.Field) (arrow.Field, bool) {
	if list, ok := field.Type.(*arrow.ListType); ok {
		element, ok := asText(list.ElemField())
		field.Type = arrow.ListOfField(element)
		return field, ok
	}
	kind := pushdown.TypeOf(field).Kind
	return varchar.Field(field.Name), kind.IsOrdered() && kind != pushdown.Blob
}

func appendParsed(to array.Builder, field arrow.Field, from arrow.Array, start, end int) bool {
	t := pushdown.TypeOf(field)
	for row, ok := start, true; row < end; row++ {
		switch list, isList := from.(*array.List); {
		case from.IsNull(row):
			to.AppendNull()
		case isList:
			first, last := list.ValueOffsets(row)
			lists := to.(*array.ListBuilder)
			lists.Append(true)
			ok = appendParsed(lists.ValueBuilder(), field.Type.(*arrow.ListType).ElemField(), list.ListValues(), int(first), int(last))
		default:
			var value pushdown.Value
			value, ok = parse(from.(*array.String).Value(row), t)
			value.AppendTo(to)
		}
		if !ok {
			return false
		}
	}
	return true
}

// parse reads a database's text for a value. Only a float is ever rounded.
func parse(text string, t pushdown.Type) (pushdown.Value, bool) {
	switch kind := t.Kind; {
	case kind == pushdown.Varchar:
		return pushdown.TextValue(text), true
	case text == "": // which an import leaves in an empty field
		return pushdown.NullValue(t), true
	case kind == pushdown.JSON:
		return pushdown.BytesValue(t, []byte(text)), json.Valid([]byte(text))
	case kind == pushdown.UUID:
		id, err := uuid.Parse(text)
		return pushdown.BytesValue(t, []byte(id.String())), err == nil
	case kind == pushdown.Boolean:
		truth, err := strconv.ParseBool(text)
		if truth {
			return pushdown.IntValue(t, 1), true
		}
		return pushdown.IntValue(t, 0), err == nil
	case kind.IsFloat():
		f, err := strconv.ParseFloat(text, t.Field("").Type.(arrow.FixedWidthDataType).BitWidth())
		return pushdown.FloatValue(t, f), err == nil
	case isExactNumber(t):
		n, ok := decimals.Parse(text, decimal128.MaxPrecision, t.Scale)
		return pushdown.WideValue(t, n), ok && t.Holds(n)
	}
	return parseMoment(text, t)
}

var momentLayouts = []string{
	time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339, time.DateTime + "Z07:00", time.DateTime + "Z07",
}

func parseTime(text string) (at time.Time, err error) {
	for _, layout := range momentLayouts {
		if at, err = time.Parse(layout, text); err == nil {
			break
		}
	}
	return at, err
}

// parseMoment reads a date, time or timestamp, in UTC unless it has an offset.
func parseMoment(text string, t pushdown.Type) (pushdown.Value, bool) {
	isTime := t.Kind == pushdown.Time || t.Kind == pushdown.TimeNS
	if isTime {
		text = "1970-01-01 " + text
	}
	at, err := parseTime(text)
	var n int64
	switch t.Kind {
	case pushdown.Date:
		n = at.Unix() / 86400
	case pushdown.TimestampS:
		n = at.Unix()
	case pushdown.TimestampMS:
		n = at.UnixMilli()
	case pushdown.TimeNS, pushdown.TimestampNS, pushdown.TimestampTZNS:
		n = at.UnixNano()
	default:
		n = at.UnixMicro()
	}
	value := pushdown.IntValue(t, n)
	return value, err == nil && value.Time().Equal(at) && (!isTime || at.Location() == time.UTC)
}
