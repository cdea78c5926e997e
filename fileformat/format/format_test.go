package format

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

func TestRepeatsAgreeWithBuilders(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	of := func(kind pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: kind} }
	values := []pushdown.Value{
		pushdown.IntValue(of(pushdown.Boolean), 0), pushdown.IntValue(of(pushdown.Boolean), 1),
		pushdown.IntValue(of(pushdown.TinyInt), -3), pushdown.IntValue(of(pushdown.USmallInt), 65535),
		pushdown.IntValue(of(pushdown.Date), -1), pushdown.IntValue(of(pushdown.TimestampTZ), 1<<40),
		pushdown.IntValue(pushdown.Type{Kind: pushdown.Decimal, Precision: 20, Scale: 2}, -12345),
		pushdown.FloatValue(of(pushdown.Float), -1.5), pushdown.FloatValue(of(pushdown.Double), 1e300),
		pushdown.BytesValue(of(pushdown.Varchar), nil), pushdown.BytesValue(of(pushdown.Blob), []byte("abc")),
	}
	for _, value := range values {
		values = append(values, pushdown.NullValue(value.Type))
	}
	for _, value := range values {
		for _, dictionaries := range []bool{false, true} {
			var repeater Repeater
			column := Column{Field: value.Type.Field("x"), Constant: &value}
			for _, n := range []int{1, 77, 77, 9} {
				builder := array.NewBuilder(memory.DefaultAllocator, column.Field.Type)
				for range n {
					value.AppendTo(builder)
				}
				want, got := builder.NewArray(), repeater.Repeat(column, n, pushdown.ReadOptions{Allocator: allocator, Dictionaries: dictionaries})
				same := got.Len() == n && got.NullN() == want.NullN() && (got.DataType().ID() == arrow.DICTIONARY) == (dictionaries && !value.Null)
				for row := 0; same && row < n; row++ {
					same = got.ValueStr(row) == want.ValueStr(row)
				}
				if !same {
					t.Errorf("%d of %v gave %v", n, value, got)
				}
				got.Release()
			}
			repeater.Release()
		}
	}
}
