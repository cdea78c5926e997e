package carrier

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Converter turns one batch's arrays into their carriers. What it returns lasts
// until Release.
type Converter struct {
	Allocator memory.Allocator
	made      []interface{ Release() }
}

func keep[T interface{ Release() }](c *Converter, made T) T {
	c.made = append(c.made, made)
	return made
}

func (c *Converter) Release() {
	for _, made := range c.made {
		made.Release()
	}
}

func (c *Converter) Array(data arrow.ArrayData) arrow.Array { return keep(c, array.MakeFromData(data)) }

// Convert copies values only where the layout differs.
func (c *Converter) Convert(data arrow.ArrayData, to arrow.Field) (arrow.ArrayData, error) {
	if !sameLayout(data.DataType(), to.Type) {
		return c.rebuild(data, to.Type)
	}
	children := slices.Clone(data.Children())
	for i, child := range children {
		var err error
		if children[i], err = c.Convert(child, pushdown.Child(to.Type, i)); err != nil {
			return nil, err
		}
	}
	data = keep(c, array.NewData(to.Type, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()))
	if decimal, ok := to.Type.(*arrow.Decimal128Type); ok {
		return data, checkDigits(c.Array(data).(*array.Decimal128), decimal.Precision)
	}
	return data, nil
}

func sameLayout(from, to arrow.DataType) bool {
	if t, ok := from.(*arrow.TimestampType); ok {
		return t.Unit == to.(*arrow.TimestampType).Unit
	}
	return from.ID() == to.ID()
}

// checkDigits matters because the engine stores a decimal as narrowly as its
// precision allows.
func checkDigits(values *array.Decimal128, precision int32) error {
	largest := decimal128.GetMaxValue(precision)
	least := largest.Negate()
	for i, value := range values.Values() {
		if (value.Greater(largest) || value.Less(least)) && values.IsValid(i) {
			return pushdown.Errorf(pushdown.OutOfRange, "a value has more than the %d digits of its type", precision)
		}
	}
	return nil
}

func (c *Converter) rebuild(data arrow.ArrayData, to arrow.DataType) (_ arrow.ArrayData, err error) {
	defer pushdown.Recover(&err)
	builder := keep(c, array.NewBuilder(c.Allocator, to))
	builder.Reserve(data.Len())
	appendRow := appender(builder, c.Array(data))
	for row := range data.Len() {
		appendRow(row)
	}
	// Converting what was built checks the decimals within it.
	return c.Convert(keep(c, builder.NewArray()).Data(), arrow.Field{Type: to})
}

// Member takes a field out of structs. It is NULL where they are.
func (c *Converter) Member(data arrow.ArrayData, name string) arrow.ArrayData {
	structs := c.Array(data).(*array.Struct)
	at, _ := data.DataType().(*arrow.StructType).FieldIdx(name)
	values := structs.Field(at)
	inner := values.Data()
	if structs.NullN() == 0 {
		return inner
	}
	valid := keep(c, memory.NewResizableBuffer(c.Allocator))
	valid.Resize(int(bitutil.BytesForBits(int64(inner.Offset() + inner.Len()))))
	nulls := 0
	for row := range inner.Len() {
		isValid := structs.IsValid(row) && values.IsValid(row)
		if bitutil.SetBitTo(valid.Bytes(), inner.Offset()+row, isValid); !isValid {
			nulls++
		}
	}
	buffers := append([]*memory.Buffer{valid}, inner.Buffers()[1:]...)
	return keep(c, array.NewData(inner.DataType(), inner.Len(), buffers, inner.Children(), nulls, inner.Offset()))
}
