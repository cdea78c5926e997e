package output

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/gateway/console/cells"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func values(t *testing.T, dataType arrow.DataType, text string) arrow.Array {
	t.Helper()
	parsed, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(text))
	must(t, err)
	return parsed
}

// raw builds values that Arrow's JSON reader would round or refuse.
func raw[T arrow.FixedWidthType](dataType arrow.DataType, items ...T) arrow.Array {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(items))}
	return array.MakeFromData(array.NewData(dataType, len(items), buffers, nil, 0, 0))
}

func batchOf(names string, columns ...arrow.Array) arrow.RecordBatch {
	var fields []arrow.Field
	for i, name := range strings.Fields(names) {
		fields = append(fields, arrow.Field{Name: name, Type: columns[i].DataType(), Nullable: true})
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

func begin(t *testing.T, format Format, batches ...arrow.RecordBatch) (*Writer, *strings.Builder) {
	t.Helper()
	var out strings.Builder
	w := NewWriter(format, &out)
	must(t, w.Start(batches[0].Schema()))
	for _, batch := range batches {
		must(t, w.Write(batch))
	}
	return w, &out
}

func expect(t *testing.T, format Format, want string, batches ...arrow.RecordBatch) {
	t.Helper()
	w, out := begin(t, format, batches...)
	must(t, w.Finish())
	if out.String() != want {
		t.Errorf("as %s, got\n%s\nwant\n%s", format, out, want)
	}
}

func TestValuesAreExact(t *testing.T) {
	largest := decimal128.GetMaxValue(38)
	int32s, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	for _, c := range []struct {
		values arrow.Array
		json   string
	}{
		{raw(&arrow.Decimal128Type{Precision: 38, Scale: 3}, largest.Negate(), decimal128.FromI64(-5), decimal128.Num{}),
			`-99999999999999999999999999999999999.999 -0.005 0.000`},
		{raw[uint64](arrow.PrimitiveTypes.Uint64, math.MaxUint64), `18446744073709551615`},
		{raw(arrow.PrimitiveTypes.Float64, 1, 0.30000000000000004, 1e300, math.Copysign(0, -1), math.NaN(), math.Inf(-1)),
			`1.0 0.30000000000000004 1e+300 -0.0 "NaN" "-Infinity"`},
		{raw[float32](arrow.PrimitiveTypes.Float32, 0.1), `0.1`},
		{raw[int32](arrow.FixedWidthTypes.Date32, -1, 2932897, math.MaxInt32), `"1969-12-31" "10000-01-01" "infinity"`},
		{raw[int64](&arrow.TimestampType{Unit: arrow.Nanosecond}, -1, -math.MaxInt64),
			`"1969-12-31 23:59:59.999999999" "-infinity"`},
		{raw[int64](&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Asia/Kolkata"}, 1), `"1970-01-01 05:30:00.000001+05:30"`},
		{raw[int64](&arrow.TimestampType{Unit: arrow.Second, TimeZone: "UTC"}, 253402300799), `"9999-12-31 23:59:59+00:00"`},
		{raw[int64](arrow.FixedWidthTypes.Time64us, 1500000, 86400000000), `"00:00:01.5" "24:00:00"`},
		{raw(arrow.FixedWidthTypes.MonthDayNanoInterval, arrow.MonthDayNanoInterval{},
			arrow.MonthDayNanoInterval{Months: 14, Days: -1}, arrow.MonthDayNanoInterval{Nanoseconds: -90001e9}),
			`"00:00:00" "1 year 2 months -1 day" "-25:00:01"`},
		{values(t, arrow.BinaryTypes.Binary, `["AEH/XA=="]`), `"\\x00A\\xFF\\x5C"`},
		{values(t, text, `["a\"\\\n\u0000é", null]`), `"a\"\\\n\u0000é" null`},
		{values(t, arrow.FixedWidthTypes.Boolean, `[true]`), `true`},
		{values(t, arrow.Null, `[null]`), `null`},
		{values(t, &arrow.DictionaryType{IndexType: int32s, ValueType: text}, `["b", null, "b"]`), `"b" null "b"`},
		{array.NewSlice(values(t, arrow.ListOf(int32s), `[[0], [1, null], [], null]`), 1, 4), `[1,null] [] null`},
		{values(t, arrow.StructOf(arrow.Field{Name: `"`, Type: text}), `[{"\"": "x"}, null]`), `{"\"":"x"} null`},
		{values(t, arrow.MapOf(int32s, text), `[[{"key": 1, "value": "x"}, {"key": 2, "value": null}]]`), `{"1":"x","2":null}`},
	} {
		column := cells.NewColumn(c.values)
		var got []string
		for row := range c.values.Len() {
			got = append(got, string(column.AppendJSON(nil, row)))
		}
		if joined := strings.Join(got, " "); joined != c.json {
			t.Errorf("%s: got %s, want %s", c.values.DataType(), joined, c.json)
		}
	}
}

func TestTextFormats(t *testing.T) {
	batch := batchOf("name n",
		values(t, arrow.BinaryTypes.String, `["東京", "", null, "a,\"b\"\n\u001b"]`),
		values(t, arrow.PrimitiveTypes.Int64, `[1, 20, null, -3]`))
	expect(t, Table, `name        |    n
------------+-----
東京        |    1
            |   20
NULL        | NULL
a,"b"\n\x1b |   -3
(4 rows)
`, batch)
	expect(t, CSV, "name,n\n東京,1\n\"\",20\n,\n\"a,\"\"b\"\"\n\x1b\",-3\n", batch)

	first, none := batch.NewSlice(0, 1), batch.NewSlice(0, 0)
	const object = `{"name":"東京","n":1}`
	expect(t, JSON, "[\n"+object+",\n"+object+"\n]\n", none, first, first)
	expect(t, JSONLines, object+"\n"+object+"\n", first, first)
	expect(t, JSON, "[]\n", none)
	expect(t, CSV, "name,n\n", none)
	expect(t, Table, "name | n\n-----+--\n(0 rows)\n", none)
}

func TestAPlanIsNeitherPaddedNorCut(t *testing.T) {
	long := "  " + strings.Repeat("x", 2*maxPadding)
	expect(t, Table, "plan\n"+strings.Repeat("-", maxLastRule)+"\nscan\n"+long+"\n(2 rows)\n",
		batchOf("plan", values(t, arrow.BinaryTypes.String, `["scan", "`+long+`"]`)))
}

func TestALongTableStreamsAndWidens(t *testing.T) {
	w, out := begin(t, Table, batchOf("n", raw(arrow.PrimitiveTypes.Int64, make([]int64, pageRows)...)))
	page := "n\n-\n" + strings.Repeat("0\n", pageRows)
	if out.String() != page {
		t.Fatalf("a full page was held back: got %d bytes", out.Len())
	}
	must(t, w.Write(batchOf("n", raw[int64](arrow.PrimitiveTypes.Int64, 123))))
	must(t, w.Finish())
	if rest := strings.TrimPrefix(out.String(), page); rest != "\n  n\n---\n123\n(1,001 rows)\n" {
		t.Errorf("after the first page got %q", rest)
	}
}

func TestAbortedJSONIsNotValid(t *testing.T) {
	w, out := begin(t, JSON, batchOf("n", raw[int64](arrow.PrimitiveTypes.Int64, 1)))
	w.Abort()
	if out.Len() == 0 || json.Valid([]byte(out.String())) {
		t.Errorf("got %q", out)
	}
}

func TestParquetNamesAColumnItCannotHold(t *testing.T) {
	batch := batchOf("wait", raw(arrow.FixedWidthTypes.MonthDayNanoInterval, arrow.MonthDayNanoInterval{}))
	err := NewWriter(Parquet, &strings.Builder{}).Start(batch.Schema())
	if err == nil || !strings.Contains(err.Error(), `"wait"`) {
		t.Errorf("got %v", err)
	}
}

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		named Format
		path  string
		want  Format
	}{
		{"", "", Table}, {"", "a.CSV", CSV}, {JSON, "a.csv", JSON}, {"", "a.xlsx", ""},
		{Arrow, "", arrowStream}, {Arrow, "a.arrows", arrowStream}, {Arrow, "a.bin", Arrow},
	} {
		if got, err := Choose(c.named, c.path); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestAFileIsReplacedOnlyOnCommit(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	must(t, os.WriteFile(target, []byte("old"), 0o600))
	must(t, os.Symlink(target, link))
	for _, want := range []string{"old", "new"} {
		file, err := Create(link)
		must(t, err)
		_, err = file.Write([]byte("new"))
		must(t, err)
		if want == "new" {
			must(t, file.Commit())
		}
		file.Discard()

		got, err := os.ReadFile(target)
		must(t, err)
		info, err := os.Stat(target)
		must(t, err)
		if entries, _ := os.ReadDir(dir); string(got) != want || info.Mode() != 0o600 || len(entries) != 2 {
			t.Errorf("want %q, got %q with mode %s among %v", want, got, info.Mode(), entries)
		}
	}
}
