package cells

import (
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// appender adds the value at a row to dst.
type appender func(dst []byte, row int) []byte

// Column prints one array's values.
type Column struct {
	isNull func(row int) bool
	// text prints a value that is not NULL. Nested values print as JSON.
	text appender
	// bare reports whether the text is JSON as it stands.
	bare    func(row int) bool
	scratch []byte
}

// IsNull reports whether a row has no value.
func (c *Column) IsNull(row int) bool { return c.isNull(row) }

// AppendText adds a value that is not NULL to dst.
func (c *Column) AppendText(dst []byte, row int) []byte { return c.text(dst, row) }

func always(int) bool { return true }
func never(int) bool  { return false }

// AppendJSON adds a value, which may be NULL, to dst as JSON.
func (c *Column) AppendJSON(dst []byte, row int) []byte {
	switch {
	case c.isNull(row):
		return append(dst, "null"...)
	case c.bare(row):
		return c.text(dst, row)
	}
	return c.jsonString(dst, row)
}

func (c *Column) jsonString(dst []byte, row int) []byte {
	c.scratch = c.text(c.scratch[:0], row)
	return appendJSONString(dst, c.scratch)
}

// Of returns a printer for each column of a batch.
func Of(batch arrow.RecordBatch) []*Column {
	return columnsFrom(int(batch.NumCols()), batch.Column)
}

func columnsFrom(count int, arrayAt func(int) arrow.Array) []*Column {
	columns := make([]*Column, count)
	for i := range columns {
		columns[i] = NewColumn(arrayAt(i))
	}
	return columns
}

// NewColumn borrows values for as long as it is used.
func NewColumn(values arrow.Array) *Column {
	c := &Column{isNull: values.IsNull, bare: always}
	switch a := values.(type) {
	case *array.Null:
		c.isNull = always
	case *array.Dictionary:
		return dictionaryColumn(a)
	case array.ExtensionArray:
		return NewColumn(a.Storage())
	case *array.Map:
		c.text = mapText(a)
	case array.ListLike:
		c.text = listText(a)
	case *array.Struct:
		keys := ObjectKeys(a.DataType().(*arrow.StructType).Fields())
		fields := columnsFrom(a.NumField(), a.Field)
		c.text = func(dst []byte, row int) []byte { return AppendObject(dst, keys, fields, row) }
	case *array.Float32:
		c.text, c.bare = floatText(a.Float32Values(), 32)
	case *array.Float64:
		c.text, c.bare = floatText(a.Float64Values(), 64)
	default:
		c.text = scalarText(values)
		if id := values.DataType().ID(); id != arrow.BOOL && !IsNumber(id) {
			c.bare = never
		}
	}
	return c
}

// IsNumber reports whether a type prints as a number.
func IsNumber(id arrow.Type) bool {
	return arrow.IsInteger(id) || arrow.IsDecimal(id) || id == arrow.FLOAT32 || id == arrow.FLOAT64
}

func dictionaryColumn(a *array.Dictionary) *Column {
	entries := NewColumn(a.Dictionary())
	return &Column{
		isNull: func(row int) bool { return a.IsNull(row) || entries.isNull(a.GetValueIndex(row)) },
		text:   func(dst []byte, row int) []byte { return entries.text(dst, a.GetValueIndex(row)) },
		bare:   func(row int) bool { return entries.bare(a.GetValueIndex(row)) },
	}
}

func listText(a array.ListLike) appender {
	return enclosed(a, '[', ']', NewColumn(a.ListValues()).AppendJSON)
}

func mapText(a *array.Map) appender {
	keys, items := NewColumn(a.Keys()), NewColumn(a.Items())
	return enclosed(a, '{', '}', func(dst []byte, entry int) []byte {
		return items.AppendJSON(append(keys.jsonString(dst, entry), ':'), entry)
	})
}

func enclosed(a array.ListLike, opening, closing byte, element appender) appender {
	return func(dst []byte, row int) []byte {
		dst = append(dst, opening)
		start, end := a.ValueOffsets(row)
		for i := start; i < end; i++ {
			if i > start {
				dst = append(dst, ',')
			}
			dst = element(dst, int(i))
		}
		return append(dst, closing)
	}
}

func floatText[T float32 | float64](values []T, bits int) (text appender, isFinite func(int) bool) {
	text = func(dst []byte, row int) []byte { return appendFloat(dst, float64(values[row]), bits) }
	isFinite = func(row int) bool { return math.Abs(float64(values[row])) <= math.MaxFloat64 }
	return text, isFinite
}

// appendFloat prints the fewest digits that read back as the same value.
func appendFloat(dst []byte, value float64, bits int) []byte {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(dst, "NaN"...)
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	case size >= 1e16 || size != 0 && size < 1e-5:
		return strconv.AppendFloat(dst, value, 'e', -1, bits)
	case value == math.Trunc(value):
		return append(strconv.AppendFloat(dst, value, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(dst, value, 'f', -1, bits)
}
