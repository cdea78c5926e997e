package query

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// conformer gives one column's arrays the type that resultField promised. Only
// HUGEINT values are converted; the rest is relabelled.
type conformer struct {
	allocator memory.Allocator
	name      string
}

func (c conformer) conform(data arrow.ArrayData, from arrow.Field, to arrow.DataType) (arrow.ArrayData, error) {
	if data.DataType().ID() != from.Type.ID() {
		return nil, fmt.Errorf("a source gave %s for column %q of type %s", data.DataType(), c.name, from.Type)
	}
	if from.HasMetadata() && pushdown.TypeOf(from).Kind == pushdown.HugeInt {
		return c.hugeInts(data, to)
	}
	var children []arrow.ArrayData
	defer func() {
		for _, child := range children {
			child.Release()
		}
	}()
	for i, child := range data.Children() {
		conformed, err := c.conform(child, from.Type.(arrow.NestedType).Fields()[i], to.(arrow.NestedType).Fields()[i].Type)
		if err != nil {
			return nil, err
		}
		children = append(children, conformed)
	}
	if len(children) == 0 && !arrow.TypeEqual(data.DataType(), from.Type) {
		return nil, fmt.Errorf("a source gave %s for column %q of type %s", data.DataType(), c.name, from.Type)
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}

func (c conformer) hugeInts(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	buffers := []*memory.Buffer{data.Buffers()[0], data.Buffers()[1]}
	var narrow []int64
	if to.ID() == arrow.INT64 {
		buffers[1] = memory.NewResizableBuffer(c.allocator)
		defer buffers[1].Release()
		buffers[1].Resize((data.Offset() + data.Len()) * arrow.Int64SizeBytes)
		narrow = arrow.GetData[int64](buffers[1].Bytes())
	}
	for row := data.Offset(); row < data.Offset()+data.Len(); row++ {
		if nulls := buffers[0]; nulls != nil && nulls.Len() > 0 && bitutil.BitIsNotSet(nulls.Bytes(), row) {
			continue
		}
		value := arrow.GetData[decimal128.Num](data.Buffers()[1].Bytes())[row]
		switch low := int64(value.LowBits()); {
		case narrow == nil && !fitsDecimal(value):
			return nil, pushdown.Errorf(pushdown.OutOfRange,
				"column %q holds %s, which overflows the 38 digits that hugeint = decimal gives; cast it to VARCHAR or DOUBLE", c.name, value.BigInt())
		case narrow != nil && value.HighBits() != low>>63:
			return nil, pushdown.Errorf(pushdown.OutOfRange,
				"column %q holds %s, which overflows int64; SET hugeint = decimal to receive it", c.name, value.BigInt())
		case narrow != nil:
			narrow[row] = low
		}
	}
	return array.NewData(to, data.Len(), buffers, nil, data.NullN(), data.Offset()), nil
}

func fitsDecimal(value decimal128.Num) bool {
	largest := decimal128.GetMaxValue(decimal128.MaxPrecision)
	return value.LessEqual(largest) && value.GreaterEqual(largest.Negate())
}
