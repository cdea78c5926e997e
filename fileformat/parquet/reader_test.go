package parquet

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/decode"
	"flightgate/pushdown"
)

func fromJSON(t *testing.T, rows string, fields []arrow.Field, properties ...arrowparquet.WriterProperty) *testFile {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	check(t, err)
	return open(t, writeBatch(t, batch, properties...))
}

func nested(name string, dataType arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: dataType, Nullable: true}
}

func only(path string, field arrow.Field) format.Request {
	return format.Request{Units: []int{0}, Columns: []format.Column{{Path: strings.Split(path, "."), Field: field}}}
}

func nestedFile(t *testing.T, properties ...arrowparquet.WriterProperty) *testFile {
	point := arrow.StructOf(integer.Field("x"), varchar.Field("y"))
	return fromJSON(t, `[{"s": {"x": 1, "y": "a"}, "l": [{"x": 2, "y": "b"}, null]}, {"l": []}, {"s": {"y": "c"}}]`,
		[]arrow.Field{nested("s", point), nested("l", arrow.ListOf(point))}, properties...)
}

func TestFieldsAreMatchedByName(t *testing.T) {
	file := nestedFile(t)
	evolved := arrow.StructOf(varchar.Field("Y"), nested("new", arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8)), bigint.Field("X"))
	expectRows(t, file.rows(t, only("S", nested("S", evolved))), "{a NULL 1}", "NULL", "{c NULL NULL}")
	expectRows(t, file.rows(t, only("l", nested("l", arrow.ListOf(evolved)))), "[{b NULL 2} NULL]", "[]", "NULL")
	expectRows(t, file.rows(t, only("s", nested("s", arrow.StructOf(double.Field("z"))))), "{NULL}", "NULL", "{NULL}")
	expectRows(t, file.rows(t, only("s.X", bigint.Field("x"))), "1", "NULL", "NULL")
	expectRows(t, file.rows(t, only("gone", nested("gone", arrow.ListOf(evolved)))), "NULL", "NULL", "NULL")
}

func TestMismatchedTypesAreRefused(t *testing.T) {
	file := nestedFile(t)
	for want, request := range map[string]format.Request{
		`"s.x" is INTEGER in this file, which cannot be read as the table's BOOLEAN`: only("s.x", kind(pushdown.Boolean).Field("x")),
		`"s.y" is VARCHAR in this file, which cannot be read as the table's BIGINT`:  only("s", nested("s", arrow.StructOf(bigint.Field("y")))),
		`"l" is STRUCT(`:   only("l", varchar.Field("l")),
		`"s.x" is INTEGER`: {Filters: []pushdown.Expr{compare("s.x", pushdown.Equal, text("1"))}},
	} {
		_, err := file.try(t, request, false)
		expectError(t, err, pushdown.FailedPrecondition, want)
	}
}

func TestDeclaredIntegersMayBeSmaller(t *testing.T) {
	file := open(t, write(t, oneColumn(integer, -128, nil, 127, 128), withBloom...))
	small := kind(pushdown.SmallInt)
	request := only("A", small.Field("A"))
	expectRows(t, file.rows(t, request), "-128", "NULL", "127", "128")
	request.Filters = []pushdown.Expr{compare("A", pushdown.Equal, pushdown.IntValue(small, -128))}
	expectRows(t, file.rows(t, request), "-128")
	expectRows(t, summary(file, 0, small), "-128", "128", "3")

	tiny := kind(pushdown.TinyInt)
	expectRows(t, summary(file, 0, tiny), "?", "?", "3")
	_, err := file.try(t, only("a", tiny.Field("a")), false)
	expectError(t, err, pushdown.OutOfRange, `column "a": the value "128" does not fit TINYINT`)
}

func TestUntypedColumnsReadAsAnyType(t *testing.T) {
	fields := func(leaf arrow.DataType) []arrow.Field {
		return []arrow.Field{
			nested("a", leaf), nested("s", arrow.StructOf(nested("x", leaf))),
			nested("l", arrow.ListOf(leaf)), nested("m", arrow.MapOf(arrow.BinaryTypes.String, leaf)),
		}
	}
	file := fromJSON(t, `[{"s": {}, "l": [null, null], "m": [{"key": "k"}]}, {"l": []}]`, fields(arrow.Null))
	for i, field := range openFields(file.footer) {
		if want := fields(arrow.Null)[i]; !arrow.TypeEqual(field.Type, want.Type) {
			t.Errorf("got %s, want %s", field, want)
		}
	}
	for _, as := range []arrow.DataType{arrow.BinaryTypes.String, arrow.StructOf(bigint.Field("y")), arrow.ListOf(arrow.PrimitiveTypes.Int8)} {
		request := everything(file.footer)
		for i, field := range fields(as) {
			request.Columns[i].Field = field
		}
		expectRows(t, file.rows(t, request), "NULL {NULL} [NULL NULL] [{k NULL}]", "NULL NULL [] NULL")
	}
}

func TestTimeUnits(t *testing.T) {
	file := fromJSON(t, `[{"ms": 1500, "ns": 2000999, "t": 7}, {"ms": 253402300799000}]`, []arrow.Field{
		nested("ms", &arrow.TimestampType{Unit: arrow.Millisecond}),
		nested("ns", &arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "UTC"}),
		nested("t", arrow.FixedWidthTypes.Time32ms),
	}, withBloom...)
	for _, filter := range []pushdown.Expr{
		compare("ms", pushdown.Equal, pushdown.IntValue(kind(pushdown.Timestamp), 1500000)),
		compare("ns", pushdown.Equal, pushdown.IntValue(kind(pushdown.TimestampTZNS), 2000999)),
		compare("t", pushdown.Equal, pushdown.IntValue(kind(pushdown.Time), 7000)),
	} {
		expectRows(t, file.where(t, filter), "1500000 2000999 7000")
	}
	_, err := file.try(t, only("ms", kind(pushdown.TimestampNS).Field("ms")), false)
	expectError(t, err, pushdown.OutOfRange, "TIMESTAMP_NS")
	_, err = file.try(t, only("ns", kind(pushdown.TimestampTZ).Field("ns")), false)
	expectError(t, err, pushdown.OutOfRange, "00:00:00.002000999")
}

func TestConstantsAndSharedDictionaries(t *testing.T) {
	file := open(t, write(t, oneColumn(varchar, slices.Repeat([]any{"x", "y", nil}, pushdown.BatchRows)...)))
	request := everything(file.footer)
	for _, constant := range []pushdown.Value{
		text("EU"), pushdown.IntValue(decimal(9, 2), -5), pushdown.FloatValue(kind(pushdown.Float), 1.5),
		pushdown.IntValue(kind(pushdown.Boolean), 1), pushdown.NullValue(integer),
	} {
		request.Columns = append(request.Columns, format.Column{Field: constant.Type.Field("p"), Constant: &constant})
	}
	for _, dictionaries := range []bool{false, true} {
		rows, err := file.try(t, request, dictionaries)
		check(t, err)
		expectRows(t, rows, slices.Repeat([]string{"x EU -5 1.5 1 NULL", "y EU -5 1.5 1 NULL", "NULL EU -5 1.5 1 NULL"}, pushdown.BatchRows)...)
	}
	distinct := map[arrow.ArrayData]int{}
	check(t, drain(file, file.footer, request, pushdown.ReadOptions{Dictionaries: true}, func(batch arrow.RecordBatch) {
		distinct[batch.Column(0).Data().Dictionary()]++
		distinct[batch.Column(1).Data().Dictionary()]++
	}))
	if len(distinct) != 2 {
		t.Errorf("two columns of three batches have %d dictionaries", len(distinct))
	}
}

func TestSurvivorsShareABatch(t *testing.T) {
	file := open(t, write(t, oneColumn(integer, slices.Repeat([]any{1, 2, 2, 2, 2, 2, 2, 2, 2, 2}, 5000)...)))
	if n := len(file.where(t, compare("a", pushdown.Equal, pushdown.IntValue(integer, 1)))); n != 5000 || file.batches != 1 {
		t.Errorf("got %d rows in %d batches", n, file.batches)
	}
}

func TestHugeStringsMakeSmallBatches(t *testing.T) {
	const rows, size = 3000, 100 << 10
	columns := [][]pushdown.Value{nil, slices.Repeat([]pushdown.Value{text("")}, rows)}
	for i := range int64(rows) {
		columns[0] = append(columns[0], pushdown.IntValue(bigint, i))
	}
	// One dictionary entry, so the footer gives no hint of the size.
	copy(columns[1][rows-700:], slices.Repeat([]pushdown.Value{text(strings.Repeat("z", size))}, 700))
	file := open(t, write(t, columns))
	var seen, total int64 = 1, 0
	request := everything(file.footer, compare("a", pushdown.NotEqual, pushdown.IntValue(bigint, 0)))
	check(t, drain(file, file.footer, request, pushdown.ReadOptions{}, func(batch arrow.RecordBatch) {
		length := len(batch.Column(1).(*array.String).ValueBytes())
		if first := render(batch.Column(0), 0); length > maxColumnBytes || first != fmt.Sprint(seen) {
			t.Errorf("after %d rows, a batch starts at row %s and holds %d bytes", seen, first, length)
		}
		seen, total = seen+batch.NumRows(), total+int64(length)
	}))
	if seen != rows || total != 700*size {
		t.Errorf("got %d rows and %d bytes", seen, total)
	}
}

func TestEncodings(t *testing.T) {
	for encoding, types := range map[arrowparquet.Encoding][]pushdown.Type{
		arrowparquet.Encodings.ByteStreamSplit:      {integer, bigint, decimal(25, 0)},
		arrowparquet.Encodings.DeltaBinaryPacked:    {integer, bigint},
		arrowparquet.Encodings.DeltaByteArray:       {varchar},
		arrowparquet.Encodings.DeltaLengthByteArray: {varchar},
	} {
		for _, stored := range types {
			var items []any
			var want []string
			for i := range 1000 {
				n := int(int32(i * i * 1000003))
				if items, want = append(items, n, nil), append(want, fmt.Sprint(n), "NULL"); stored == varchar {
					items[2*i] = fmt.Sprint(n)
				}
			}
			file := open(t, write(t, oneColumn(stored, items...), arrowparquet.WithDictionaryDefault(false), arrowparquet.WithEncoding(encoding)))
			expectRows(t, file.where(t), want...)
		}
	}
}

func TestLegacyLevels(t *testing.T) {
	levels, got := decode.LegacyLevels([]byte{0b00000101, 0b00111001, 0b01110111}, 3, 8), make([]int32, 8)
	levels.Read(got[:3])
	levels.Read(got[3:])
	expectRows(t, []string{fmt.Sprint(got)}, "[0 1 2 3 4 5 6 7]")
}
