package carrier

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

func fromJSON(t *testing.T, dataType arrow.DataType, values string) arrow.Array {
	t.Helper()
	built, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func TestConversions(t *testing.T) {
	text, integer := arrow.BinaryTypes.LargeString, arrow.PrimitiveTypes.Int32
	members := []arrow.Field{{Name: "i", Type: integer, Nullable: true}, {Name: "s", Type: text, Nullable: true}}
	dictionary := func(of arrow.DataType) arrow.DataType {
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: of}
	}
	zoned := func(unit arrow.TimeUnit) arrow.DataType { return &arrow.TimestampType{Unit: unit, TimeZone: "+02:00"} }
	const choices, chosen = `[[0, 9], [1, "a"], [0, 1], [0, null]]`, `[{"i": 9}, {"s": "a"}, {"i": 1}, null]`
	for _, c := range []struct {
		from              arrow.DataType
		given, name, want string // an empty want is the same as given, and "!" an error
	}{
		{arrow.Null, `[null, null]`, "INTEGER", ""},
		{text, `["", "é", null]`, "VARCHAR", ""},
		{arrow.BinaryTypes.StringView, `["a", "more than twelve bytes", null]`, "VARCHAR", ""},
		{&arrow.FixedSizeBinaryType{ByteWidth: 1}, `["AA==", "AQ==", null]`, "BLOB", ""},
		{arrow.FixedWidthTypes.Float16, `[0, 1.5, null]`, "FLOAT", ""},
		{dictionary(arrow.BinaryTypes.String), `["a", "b", null, "a"]`, "VARCHAR", ""},
		{dictionary(integer), `[7, 8, null, 7]`, "INTEGER", ""},
		{arrow.RunEndEncodedOf(integer, text), `["a", "a", null, "b", "b"]`, "VARCHAR", ""},
		{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["0", "-1.25", null]`, "DECIMAL(5,2)", ""},
		{&arrow.Decimal64Type{Precision: 15, Scale: 2}, `["0", "-1.25", null]`, "DECIMAL(15,2)", ""},
		{&arrow.Decimal256Type{Precision: 38, Scale: 2}, `["0", "-1.25", null]`, "DECIMAL(38,2)", ""},
		{&arrow.Decimal256Type{Precision: 60, Scale: 2}, `["0.00", "-0.25", "1234567890123456789012345678901234567890.50"]`, "VARCHAR", ""},
		{arrow.FixedWidthTypes.Date64, `["1970-01-01", "1969-12-31", null]`, "DATE", ""},
		{arrow.FixedWidthTypes.Time32ms, `["00:00:00", "01:02:03.004", null]`, "TIME", ""},
		{zoned(arrow.Second), `[0, -1, null]`, "TIMESTAMPTZ", `[0, -1000000, null]`},
		{zoned(arrow.Microsecond), `[0, -1, null]`, "TIMESTAMPTZ", ""},
		{zoned(arrow.Nanosecond), `[0, -1, 1999]`, "TIMESTAMPTZ_NS", `[0, -1, 1999]`},
		{zoned(arrow.Second), `[0, 10000000000000]`, "TIMESTAMPTZ", "!"},
		{arrow.FixedWidthTypes.Duration_ms, `[0, -2]`, "INTERVAL", `[null, {"months": 0, "days": 0, "nanoseconds": -2000000}]`},
		{extensions.NewUUIDType(), `[null, "c4ca4238-a0b9-2382-0dcc-509a6f75849b", null]`, "UUID", ""},
		{arrow.FixedSizeListOf(2, text), `[["a", "b"], null, ["c", null]]`, "VARCHAR[]", ""},
		{arrow.LargeListOf(arrow.MapOf(text, integer)), `[[], [[{"key": "k", "value": 1}], null], null]`, "MAP(VARCHAR, INTEGER)[]", ""},
		{arrow.ListViewOf(integer), `[[1], [2, 3], null, []]`, "INTEGER[]", ""},
		{arrow.ListOf(arrow.StructOf(members...)), `[[{"i": 0}], [{"i": 1, "s": "a"}, null], null]`, `STRUCT("i" INTEGER, "s" VARCHAR)[]`, ""},
		{arrow.DenseUnionOf(members, []int8{0, 1}), choices, `STRUCT("i" INTEGER, "s" VARCHAR)`, chosen},
		{arrow.SparseUnionOf(members, []int8{0, 1}), choices, `STRUCT("i" INTEGER, "s" VARCHAR)`, chosen},
	} {
		t.Run(c.from.String(), func(t *testing.T) {
			field, err := Of(arrow.Field{Type: c.from})
			if err != nil || pushdown.TypeName(field) != c.name {
				t.Fatalf("carried as %s, want %s: %v", pushdown.TypeName(field), c.name, err)
			}
			allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
			defer allocator.AssertSize(t, 0)
			converting := Converter{Allocator: allocator}
			defer converting.Release()
			afterFirst := func(all arrow.Array) arrow.Array { return array.NewSlice(all, 1, int64(all.Len())) }
			got, err := converting.Convert(afterFirst(fromJSON(t, c.from, c.given)).Data(), field)
			switch {
			case c.want == "!" && pushdown.CodeOf(err) == pushdown.OutOfRange:
				return
			case err != nil:
				t.Fatal(err)
			case c.want == "":
				c.want = c.given
			}
			if want := afterFirst(fromJSON(t, field.Type, c.want)); !array.Equal(converting.Array(got), want) {
				t.Errorf("got %v, want %v", converting.Array(got), want)
			}
		})
	}
}

func TestDecimalBeyondItsPrecision(t *testing.T) {
	converting := Converter{Allocator: memory.DefaultAllocator}
	defer converting.Release()
	wide := fromJSON(t, &arrow.Decimal128Type{Precision: 9}, `["100000"]`)
	_, err := converting.Convert(wide.Data(), pushdown.Type{Kind: pushdown.Decimal, Precision: 4}.Field("d"))
	if pushdown.CodeOf(err) != pushdown.OutOfRange {
		t.Errorf("got %v, want OutOfRange", err)
	}
}
