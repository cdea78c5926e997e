package arrays

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestTakeCopiesRowsOfEveryLayout(t *testing.T) {
	text, number := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int32
	for values, dataType := range map[string]arrow.DataType{
		`[true, false, null, true]`:         arrow.FixedWidthTypes.Boolean,
		`[1, 2, null, 4]`:                   number,
		`[5, 6, 7, 8]`:                      arrow.PrimitiveTypes.Int8,
		`[1.5, null, 3.5, 4.5]`:             arrow.PrimitiveTypes.Float64,
		`["1.5", "2.5", null, "-4.5"]`:      &arrow.Decimal128Type{Precision: 20, Scale: 1},
		`["a", "", null, "long"]`:           text,
		`["", "", "", ""]`:                  text,
		`["w", "x", null, "x"]`:             &arrow.DictionaryType{IndexType: number, ValueType: text},
		`[null, null, null, null]`:          arrow.Null,
		`[["a"], [], null, ["b", null]]`:    arrow.ListOf(text),
		`[["a"], [], [], null]`:             arrow.ListOf(text),
		`[[1, 2], [3, 4], null, [5, 6]]`:    arrow.FixedSizeListOf(2, number),
		`[{"a": [1]}, {}, null, {"a":[2]}]`: arrow.StructOf(arrow.Field{Name: "a", Type: arrow.ListOf(number), Nullable: true}),
		`[[{"key": "z", "value": 0}], [], null, [{"key": "k", "value": 1}, {"key": "l", "value": null}]]`: arrow.MapOf(text, number),
	} {
		allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
		whole, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
		if err != nil {
			t.Fatal(err)
		}
		from := array.NewSlice(whole, 1, 4)
		for _, rows := range [][]int32{{}, {2, 0, 1, 2}} {
			got, err := Take(allocator, from, rows)
			if err != nil || got.Len() != len(rows) {
				t.Fatalf("%s: got %v, %v", values, got, err)
			}
			for i, row := range rows {
				if !array.SliceEqual(got, int64(i), int64(i)+1, from, int64(row), int64(row)+1) {
					t.Errorf("rows %v of %v are %v", rows, from, got)
				}
			}
			got.Release()
		}
		allocator.AssertSize(t, 0)
	}
}
