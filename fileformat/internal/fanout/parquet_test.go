package fanout

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

// pageRows is the most that the Parquet encoder puts in a page.
const pageRows = 16_384

func nested(dataType arrow.DataType) arrow.Field {
	return arrow.Field{Name: "x", Type: dataType, Nullable: true}
}

func decimal(precision, scale int32) arrow.Field {
	return pushdown.Type{Kind: pushdown.Decimal, Precision: precision, Scale: scale}.Field("x")
}

func batchOf(f arrow.Field, values ...pushdown.Value) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{f}, nil))
	for _, value := range values {
		value.AppendTo(builder.Field(0))
	}
	return builder.NewRecordBatch()
}

func expectSame(t *testing.T, batch arrow.RecordBatch, options Options) []byte {
	t.Helper()
	data, want := written(t, batch, options), texts(0, batch)
	if got := texts(0, read(t, data)...); !slices.Equal(got, want) {
		t.Fatalf("read %.300q, want %.300q", fmt.Sprint(got), fmt.Sprint(want))
	}
	if got, want := pushdown.TypeName(footerOf(t, data).Schema().Field(0)), pushdown.TypeName(encoder.Stored(batch.Schema().Field(0))); got != want {
		t.Fatalf("the type is read as %s, want %s", got, want)
	}
	table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	check(t, err)
	var got []string
	for rows := array.NewTableReader(table, 0); rows.Next(); {
		got = append(got, texts(0, rows.RecordBatch())...)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("Arrow read %.300q, want %.300q", fmt.Sprint(got), fmt.Sprint(want))
	}
	return data
}

func TestEveryTypeReadsBack(t *testing.T) {
	integers := arrow.ListOf(arrow.PrimitiveTypes.Int32)
	point := arrow.StructOf(field("a", pushdown.Varchar), nested(integers))
	for _, c := range []struct {
		field  arrow.Field
		values string
	}{
		{field("x", pushdown.Boolean), `true false`},
		{field("x", pushdown.TinyInt), `-128 127`},
		{field("x", pushdown.SmallInt), `-32768 32767`},
		{field("x", pushdown.Integer), `-2147483648 2147483647`},
		{field("x", pushdown.BigInt), `-9223372036854775808 9223372036854775807`},
		{field("x", pushdown.UTinyInt), `0 255`},
		{field("x", pushdown.USmallInt), `0 65535`},
		{field("x", pushdown.UInteger), `1 4294967295`},
		{field("x", pushdown.UBigInt), `1 18446744073709551615`},
		{field("x", pushdown.Float), `1.5 "NaN" "-Inf"`},
		{field("x", pushdown.Double), `-0.0 0.0 "NaN" 1e300`},
		{field("x", pushdown.Varchar), `"" "é" "z"`},
		{field("x", pushdown.Blob), `"" "/wA="`},
		{field("x", pushdown.Date), `"0001-01-01" "2024-02-29"`},
		{field("x", pushdown.Time), `"00:00:00" "23:59:59.999999"`},
		{field("x", pushdown.TimestampNS), `"1969-12-31T23:59:59.999999999"`},
		{field("x", pushdown.TimestampS), `"1969-12-31T23:59:59"`},
		{field("x", pushdown.TimestampTZ), `"2024-01-02T03:04:05.678901Z"`},
		{decimal(9, 2), `"-9999999.99" "0.01"`},
		{decimal(18, 0), `"-999999999999999999" "5"`},
		{decimal(38, 10), `"-9999999999999999999999999999.5" "0.0000000001"`},
		{nested(arrow.ListOf(integers)), `[] [null] [[]] [[null,1],null,[],[2]]`},
		{nested(arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int8)), `[1,null] [3,4]`},
		{nested(arrow.ListOf(point)), `[null,{"a":null,"x":null},{"a":"b","x":[1,null]}] []`},
		{nested(arrow.MapOf(arrow.BinaryTypes.String, point)), `[] [{"key":"k","value":null},{"key":"","value":{"a":"b","x":[]}}]`},
	} {
		t.Run(pushdown.TypeName(c.field), func(t *testing.T) {
			for choices, most := range map[string]int{"null": 100, c.values: 200, c.values + " null": pageRows + 100} {
				values, random := strings.Fields(choices), rand.New(rand.NewPCG(1, 2))
				for _, count := range []int{9, most} {
					rows := make([]string, count)
					for i := range rows {
						rows[i] = `{"x":` + values[random.IntN(len(values))] + `}`
					}
					expectSame(t, fromJSON(t, "["+strings.Join(rows, ",")+"]", c.field).NewSlice(3, int64(count)), Options{})
				}
			}
		})
	}
}

func TestStatisticsAndPageIndexesHold(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, f := range []arrow.Field{field("x", pushdown.Integer), field("x", pushdown.UBigInt), field("x", pushdown.Double), field("x", pushdown.Varchar), decimal(30, 0)} {
		for codec, step := range map[string]int{"zstd": 1, "snappy": 700, "lz4": 1, "none": 700, "gzip": 5} {
			as, values := pushdown.TypeOf(f), make([]pushdown.Value, 3*pageRows)
			for i := range values {
				n := int64((i+random.IntN(9))/step - 20)
				switch as.Kind {
				case pushdown.Double:
					values[i] = pushdown.FloatValue(as, float64(n)+0.5)
				case pushdown.Varchar:
					values[i] = pushdown.BytesValue(as, fmt.Appendf(nil, "%07d", n))
				case pushdown.UBigInt:
					values[i] = pushdown.WideValue(as, decimal128.FromU64(uint64(n)))
				default:
					values[i] = pushdown.IntValue(as, n)
				}
			}
			data := expectSame(t, batchOf(f, values...), Options{Target: format.Target{Compression: codec}})
			summary := footerOf(t, data).Exact(0, pushdown.Path{"x"}, as)
			least, greatest := slices.MinFunc(values, pushdown.Value.Compare), slices.MaxFunc(values, pushdown.Value.Compare)
			if !summary.HasMinMax || summary.Min.Compare(least) != 0 || summary.Max.Compare(greatest) != 0 || summary.NonNull != int64(len(values)) {
				t.Errorf("%s, %s: the statistics are %v, want %v to %v", as, codec, summary, least, greatest)
			}
			for _, wanted := range []pushdown.Value{least, greatest, values[pageRows-1], values[pageRows]} {
				others := slices.DeleteFunc(slices.Clone(values), func(v pushdown.Value) bool { return v.Compare(wanted) == 0 })
				if got := texts(0, read(t, data, equals(wanted))...); len(got) != len(values)-len(others) {
					t.Errorf("%s, %s: %d rows equal %v, want %d", as, codec, len(got), wanted, len(values)-len(others))
				}
			}
		}
	}
}

func equals(value pushdown.Value) pushdown.Expr {
	return pushdown.Predicate(pushdown.Equal, pushdown.ColumnExpr(value.Type, "x"), pushdown.LiteralExpr(value))
}

func TestAwkwardBounds(t *testing.T) {
	double, text := pushdown.Type{Kind: pushdown.Double}, pushdown.Type{Kind: pushdown.Varchar}
	floats := slices.Repeat([]pushdown.Value{pushdown.FloatValue(double, 1), pushdown.FloatValue(double, math.NaN())}, 100)
	if bounds := footerOf(t, written(t, batchOf(double.Field("x"), floats...), Options{})).Bounds(0, pushdown.Path{"x"}, double); bounds.NoNaN || bounds.Max != nil {
		t.Errorf("with a NaN the bounds are %+v", bounds)
	}
	for _, letter := range []string{"", "a", "é", "語", "\x7f", "\ud7ff", "\U0010ffff"} {
		value := pushdown.BytesValue(text, []byte(strings.Repeat(letter, 100)))
		data := written(t, batchOf(text.Field("x"), value), Options{})
		summary := footerOf(t, data).Exact(0, pushdown.Path{"x"}, text)
		if got := texts(0, read(t, data, equals(value))...); len(got) != 1 || summary.HasMinMax != (letter == "") {
			t.Errorf("%q: found %d rows, with the statistics %v", letter, len(got), summary)
		}
	}
}

func TestMarkedTextKeepsItsType(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	batch := fromJSON(t, `[{"x":"`+id+`","j":"{}"},{}]`, field("x", pushdown.UUID), field("j", pushdown.JSON))
	got := read(t, written(t, batch, Options{}), equals(pushdown.BytesValue(pushdown.Type{Kind: pushdown.UUID}, []byte(id))))
	if !got[0].Schema().Equal(batch.Schema()) || !slices.Equal(texts(0, got...), []string{id}) {
		t.Errorf("read %v", got)
	}
}

func TestMissingColumnsAreNull(t *testing.T) {
	missing := []arrow.Field{field("b", pushdown.Varchar), nested(arrow.MapOf(arrow.BinaryTypes.String, arrow.ListOf(arrow.PrimitiveTypes.Int8)))}
	batches := read(t, written(t, fromJSON(t, `[{"a":1},{"a":2}]`, field("a", pushdown.Integer)), Options{Target: format.Target{Fields: missing}}))
	if got := fmt.Sprint(texts(0, batches...), texts(1, batches...), texts(2, batches...)); got != "[1 2] [(null) (null)] [(null) (null)]" {
		t.Error(got)
	}
}

func TestLossIsRefusedByColumn(t *testing.T) {
	one := func(f arrow.Field, n int64) arrow.RecordBatch {
		return batchOf(f, pushdown.IntValue(pushdown.TypeOf(f), n))
	}
	for want, batch := range map[string]arrow.RecordBatch{
		"DECIMAL(3,0)":  one(decimal(3, 0), 1000),
		"DECIMAL(38,0)": batchOf(field("x", pushdown.HugeInt), pushdown.WideValue(pushdown.Type{}, decimal128.GetScaleMultiplier(38))),
		"too far":       one(field("x", pushdown.TimestampS), 1<<60),
		"UTF-8":         batchOf(field("x", pushdown.Varchar), pushdown.BytesValue(pushdown.Type{}, []byte{0xff})),
		"interval":      fromJSON(t, `[{"x":{"months":0,"days":0,"nanoseconds":1000}}]`, field("x", pushdown.Interval)),
	} {
		w := new(disk).writer(t, batch.Schema(), 0, Options{})
		_ = w.Write(batch) // Finish repeats any failure
		if err := w.Finish(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), `column "x"`) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}
