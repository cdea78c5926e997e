package result

import (
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// conformer gives one column's arrays the type that [Schema] promised. Most
// are only relabelled.
type conformer struct {
	allocator memory.Allocator
	name      string
	zone      func() (*time.Location, error)
}

func (c conformer) conform(data arrow.ArrayData, from arrow.Field, to arrow.DataType) (arrow.ArrayData, error) {
	if data.DataType().ID() != from.Type.ID() || len(data.Children()) == 0 && !arrow.TypeEqual(data.DataType(), from.Type) {
		return nil, fmt.Errorf("a source gave %s for column %q of type %s", data.DataType(), c.name, from.Type)
	}
	switch id := from.Type.ID(); {
	case id == arrow.DECIMAL128 && pushdown.TypeOf(from).Kind == pushdown.HugeInt:
		return c.hugeInts(data, to)
	case arrow.IsUnsignedInteger(id) && to.ID() != id:
		return c.signed(data, to)
	case isZoned(from.Type) && !isZoned(to):
		return c.wallClocks(data, to.(*arrow.TimestampType))
	}
	var children []arrow.ArrayData
	defer func() {
		for _, child := range children {
			child.Release()
		}
	}()
	for i, child := range data.Children() {
		conformed, err := c.conform(child, pushdown.Child(from.Type, i), pushdown.Child(to, i).Type)
		if err != nil {
			return nil, err
		}
		children = append(children, conformed)
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}

func isZoned(dataType arrow.DataType) bool {
	timestamp, ok := dataType.(*arrow.TimestampType)
	return ok && timestamp.TimeZone != ""
}
