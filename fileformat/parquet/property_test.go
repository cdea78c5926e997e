package parquet

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"pgregory.net/rapid"

	"flightgate/fileformat/format"
	"flightgate/pushdown"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// domain is a stored type, a table type that it widens to, and telling values.
type domain struct {
	stored, table pushdown.Type
	factor        int64
	items         []any
}

func kind(k pushdown.Kind) pushdown.Type { return pushdown.Type{Kind: k} }

func decimal(precision, scale int32) pushdown.Type {
	return pushdown.Type{Kind: pushdown.Decimal, Precision: precision, Scale: scale}
}

var (
	floatItems = []any{math.Inf(-1), -1.5, math.Copysign(0, -1), 0.0, 1.0, 2.5, math.Inf(1), math.NaN(), -math.NaN()}
	smallItems = []any{-128, -1, 0, 1, 5, 127}
	domains    = []domain{
		{kind(pushdown.Boolean), kind(pushdown.Boolean), 1, []any{0, 1}},
		{kind(pushdown.TinyInt), kind(pushdown.SmallInt), 1, smallItems},
		{kind(pushdown.SmallInt), decimal(10, 2), 100, smallItems},
		{integer, bigint, 1, []any{math.MinInt32, -1, 0, 3, math.MaxInt32}},
		{integer, double, 1, smallItems},
		{bigint, kind(pushdown.HugeInt), 1, []any{math.MinInt64, -1, 0, 3, math.MaxInt64}},
		{kind(pushdown.UTinyInt), kind(pushdown.USmallInt), 1, []any{0, 1, 128, 255}},
		{kind(pushdown.UInteger), kind(pushdown.UBigInt), 1, []any{0, 1, 2148523279, math.MaxUint32}},
		{kind(pushdown.Float), double, 1, floatItems},
		{double, double, 1, floatItems},
		{decimal(5, 1), decimal(20, 3), 100, smallItems},
		{decimal(12, 2), decimal(14, 2), 1, []any{-999999999999, -1, 0, 1 << 32, 999999999999}},
		{decimal(19, 2), decimal(38, 2), 1, []any{math.MinInt64, -500, 0, 500, 600, math.MaxInt64}},
		{kind(pushdown.Date), kind(pushdown.Date), 1, smallItems},
		{kind(pushdown.Time), kind(pushdown.TimeNS), 1000, []any{0, 1, 86399999999}},
		{varchar, varchar, 1, []any{"", "a", "az", "aé", "b", "a rather long string that fits in no block of thirty-two or even sixty-four bytes"}},
		{kind(pushdown.Blob), varchar, 1, []any{"x", "y", "z"}},
	}
)

func (d domain) widen(v pushdown.Value, to pushdown.Type) pushdown.Value {
	switch {
	case v.Null || to == d.stored || to.Kind.IsBytes() || d.stored.Kind.IsFloat():
		v.Type = to
		return v
	case to.Kind.IsFloat():
		return pushdown.FloatValue(to, float64(v.Int()))
	}
	return pushdown.WideValue(to, v.Wide().Mul(decimal128.FromI64(d.factor)))
}

// randomTable holds each column as stored, and as the table types it.
type randomTable struct {
	stored, values, constants [][]pushdown.Value
}

func (table *randomTable) addColumn(t *rapid.T, rows int) {
	d := rapid.SampledFrom(domains).Draw(t, "domain")
	as := rapid.SampledFrom([]pushdown.Type{d.stored, d.table}).Draw(t, "type")
	all := valuesOf(d.stored, d.items...)
	pool := rapid.SliceOfN(rapid.SampledFrom(append(slices.Clone(all), pushdown.NullValue(d.stored))), 1, 8).Draw(t, "pool")
	run := rapid.SampledFrom([]int{1, 1, 30, 700}).Draw(t, "run")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	var stored, values, constants []pushdown.Value
	for len(stored) < rows {
		stored = append(stored, slices.Repeat([]pushdown.Value{pool[random.IntN(len(pool))]}, min(1+random.IntN(run), rows-len(stored)))...)
	}
	for _, v := range stored {
		values = append(values, d.widen(v, as))
	}
	for _, v := range all {
		constants = append(constants, d.widen(v, as))
	}
	if as != d.stored && d.factor > 1 { // falls between two values of the stored type
		constants = append(constants, pushdown.IntValue(as, d.factor+1))
	}
	table.stored, table.values, table.constants = append(table.stored, stored), append(table.values, values), append(table.constants, constants)
}

func (table *randomTable) filter(t *rapid.T, depth int) pushdown.Expr {
	if depth > 0 && rapid.Bool().Draw(t, "nest") {
		op := rapid.SampledFrom([]pushdown.Op{pushdown.And, pushdown.Or}).Draw(t, "join")
		return pushdown.Predicate(op, table.filter(t, depth-1), table.filter(t, depth-1))
	}
	column := rapid.IntRange(0, len(table.values)-1).Draw(t, "column")
	ops := []pushdown.Op{
		pushdown.Equal, pushdown.NotEqual, pushdown.Less, pushdown.LessEqual, pushdown.Greater,
		pushdown.GreaterEqual, pushdown.In, pushdown.NotIn, pushdown.IsNull, pushdown.IsNotNull,
	}
	if table.constants[column][0].Type == varchar {
		ops = append(ops, pushdown.Prefix)
	}
	if table.constants[column][0].Type == varchar && rapid.Bool().Draw(t, "pattern") {
		pattern := rapid.SampledFrom([]string{"%a%", "%az%", "%aa%", "%ba%", "a_", "%_", "%é", "%in_no%bytes", "_%z%", ""}).Draw(t, "pattern")
		return compare(string(rune('A'+column)), rapid.SampledFrom([]pushdown.Op{pushdown.Like, pushdown.NotLike}).Draw(t, "op"), text(pattern))
	}
	op, most := rapid.SampledFrom(ops).Draw(t, "op"), 1
	if op == pushdown.In || op == pushdown.NotIn {
		most = 3
	}
	return compare(string(rune('A'+column)), op, rapid.SliceOfN(rapid.SampledFrom(table.constants[column]), 1, most).Draw(t, "constants")...)
}

func randomLayout(t *rapid.T) []arrowparquet.WriterProperty {
	return []arrowparquet.WriterProperty{
		arrowparquet.WithDictionaryDefault(rapid.Bool().Draw(t, "dictionary")),
		arrowparquet.WithDictionaryPageSizeLimit(rapid.SampledFrom([]int64{1 << 20, 16}).Draw(t, "dictionary limit")),
		arrowparquet.WithDataPageSize(rapid.SampledFrom([]int64{1, 300, 1 << 20}).Draw(t, "page")),
		arrowparquet.WithBatchSize(rapid.SampledFrom([]int64{37, 1000}).Draw(t, "batch")),
		arrowparquet.WithMaxRowGroupLength(rapid.SampledFrom([]int64{1 << 20, 900}).Draw(t, "group")),
		arrowparquet.WithDataPageVersion(rapid.SampledFrom([]arrowparquet.DataPageVersion{arrowparquet.DataPageV1, arrowparquet.DataPageV2}).Draw(t, "version")),
		arrowparquet.WithCompression(rapid.SampledFrom([]compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd}).Draw(t, "codec")),
		arrowparquet.WithPageIndexEnabled(rapid.Bool().Draw(t, "page index")),
		arrowparquet.WithStoreDecimalAsInteger(rapid.Bool().Draw(t, "integer decimals")),
		arrowparquet.WithBloomFilterEnabled(rapid.Bool().Draw(t, "bloom")),
		arrowparquet.WithMaxBloomFilterBytes(1024),
	}
}

func TestFiltersMatchRowByRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SampledFrom([]int{1, 9, 200, 2500, 18000}).Draw(t, "rows")
		var table randomTable
		for range 4 {
			table.addColumn(t, rows)
		}
		// The file lacks the last column.
		file := open(t, write(t, table.stored[:3], randomLayout(t)...))
		table.values[3] = slices.Repeat([]pushdown.Value{pushdown.NullValue(table.values[3][0].Type)}, rows)
		if rapid.Bool().Draw(t, "remote") {
			file.remote = new(remoteFile)
		}
		for range 4 {
			table.checkQuery(t, file)
		}
	})
}

func (table *randomTable) checkQuery(t *rapid.T, file *testFile) {
	filter := table.filter(t, 2)
	request := everything(file.footer, filter)
	request.Limit = rapid.SampledFrom([]int64{0, 0, 1, 150}).Draw(t, "limit")
	request.Columns = []format.Column{{Field: bigint.Field("row"), RowIndex: true}}
	chosen := rapid.SliceOfN(rapid.IntRange(0, 3), 0, 4).Draw(t, "columns")
	for _, column := range chosen {
		name := string(rune('A' + column))
		request.Columns = append(request.Columns, format.Column{Path: pushdown.Path{name}, Field: table.values[column][0].Type.Field(name)})
	}
	var want []string
	for row := range table.values[0] {
		matches := filter.MayMatch(func(path pushdown.Path) pushdown.Bounds { return pushdown.BoundsOf(table.values[path[0][0]-'A'][row]) })
		if matches && (request.Limit == 0 || int64(len(want)) < request.Limit) {
			line := fmt.Sprint(row)
			for _, column := range chosen {
				line += " " + renderValue(table.values[column][row])
			}
			want = append(want, line)
		}
	}
	got, err := file.try(t, request, rapid.Bool().Draw(t, "dictionaries"))
	check(t, err)
	expectRows(t, got, want...)
	if file.remote != nil && file.remote.unannounced > 0 {
		t.Fatalf("%d reads were not announced", file.remote.unannounced)
	}
}
