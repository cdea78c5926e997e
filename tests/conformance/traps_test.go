package conformance_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"path/filepath"
	"slices"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	arrowfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

var (
	noIndex    = arrowparquet.WithPageIndexEnabled(false)
	plainPages = []arrowparquet.WriterProperty{arrowparquet.WithDictionaryDefault(false), arrowparquet.WithDataPageSize(4096)}
)

// footer is a one-column file taken apart, so that a test can make it say what
// faulty and old writers do.
type footer struct {
	*metadata.FileMetaData
	body []byte
}

func (f *footer) setBounds(group int, low, high []byte) {
	stats := f.RowGroups[group].Columns[0].MetaData.Statistics
	stats.Min, stats.Max, stats.MinValue, stats.MaxValue = nil, nil, low, high
	stats.IsMinValueExact, stats.IsMaxValueExact = nil, nil
}

// attach adds an index to the file, and returns its place.
func (f *footer) attach(t testing.TB, index any) (*int64, *int32) {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), index)
	harness.Must(t, err)
	offset := int64(len(f.body))
	f.body = append(f.body, encoded...)
	return &offset, new(int32(len(encoded)))
}

func patched(groups []int64, patch func(testing.TB, *footer), options ...arrowparquet.WriterProperty) map[string]writer {
	return map[string]writer{"patched": func(t testing.TB, file []byte) []byte {
		file = arrowGroups(t, file, groups, options...)
		end := len(file) - 8
		start := end - int(binary.LittleEndian.Uint32(file[end:]))
		parsed, err := metadata.NewFileMetaData(file[start:end], nil)
		harness.Must(t, err)
		f := &footer{parsed, slices.Clone(file[:start])}
		patch(t, f)
		var encoded bytes.Buffer
		_, err = f.WriteTo(&encoded, nil)
		harness.Must(t, err)
		return slices.Concat(f.body, encoded.Bytes(), littleEndian(uint32(encoded.Len())), []byte("PAR1"))
	}}
}

func littleEndian(v uint32) []byte { return binary.LittleEndian.AppendUint32(nil, v) }

func bounded(low, high []byte) map[string]writer {
	return patched(nil, func(_ testing.TB, f *footer) { f.setBounds(0, low, high) }, noIndex)
}

func doubles(low, high float64) map[string]writer {
	bits := func(v float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v)) }
	return bounded(bits(low), bits(high))
}

var (
	nanFilters  = []string{"x > 1", "x <> 1", "x <= 1", "x = 'NaN'", "NOT (x < 2)", "x NOT IN (1)"}
	zeroFilters = []string{"x = 0", "x = '-0.0'::DOUBLE", "x <= 0", "x >= 0", "x IN (0, 7)", "signbit(x)"}
	textFilters = []string{"x = 'az'", "x < 'aé'", "x LIKE 'az%'"}
	nullFilters = []string{"x IS NULL", "x IS NOT NULL", "x >= 100"}
)

// Each trap is a column x, files whose statistics mislead, and the filters that
// they would mislead.
var traps = []struct {
	name, values string
	files        map[string]writer
	filters      []string
}{
	{"NaN", "[1, 'NaN'::DOUBLE, NULL]", writers, nanFilters},
	{"NaN outside bounds", "[1, 'NaN'::DOUBLE, NULL]", doubles(1, 1), nanFilters},
	{"NaN as a bound", "['NaN'::DOUBLE, 1]", doubles(math.NaN(), math.NaN()), nanFilters},
	{"negative zero", "['-0.0'::DOUBLE, 1]", writers, zeroFilters},
	{"zero bounds of the other sign", "['-0.0'::DOUBLE]", doubles(0, 0), zeroFilters},
	{"negative NaN", "[-('NaN'::DOUBLE)]", writers, nanFilters},
	{"bloom of wide decimals", "[5, 6, -5]::DECIMAL(19,2)[]", writers, []string{"x = 5", "x IN (-5, 7)"}},
	{"bloom of narrow decimals", "[5, 6, -5]::DECIMAL(4,2)[]", writers, []string{"x = 5", "x IN (-5, 7)"}},
	{"bloom of narrow integers", "[5, -5]::TINYINT[]", writers, []string{"x = -5"}},
	{"truncated bounds", "['A123456789']", bounded([]byte("A123"), []byte("A124")), []string{"x = 'A123456789'", "x > 'A123'", "x = 'A123'"}},
	{"deprecated signed bounds", "['aé', 'az', 'b']", patched(nil, func(_ testing.TB, f *footer) {
		f.setBounds(0, nil, nil)
		stats := f.RowGroups[0].Columns[0].MetaData.Statistics
		stats.Min, stats.Max, f.ColumnOrders = []byte("aé"), []byte("b"), nil
	}, noIndex), textFilters},
	{"unknown column order", "['aé', 'az', 'b']", patched(nil, func(_ testing.TB, f *footer) {
		f.setBounds(0, []byte("aé"), []byte("b"))
		f.ColumnOrders = nil
	}, noIndex), textFilters},
	{"unsigned", "[1, 2148523279]::UINTEGER[]", writers, []string{"x > 1", "x = 2148523279"}},
	{"minimum above maximum", "[1, 2148523279]::UINTEGER[]", bounded(littleEndian(2148523279), littleEndian(1)), []string{"x > 1", "x = 1"}},
	{"no null count", "[NULL, 100, 101]", patched(nil, func(_ testing.TB, f *footer) {
		f.RowGroups[0].Columns[0].MetaData.Statistics.NullCount = nil
	}, noIndex), nullFilters},
	{"null count from old Arrow", "[NULL, 100, 101]", patched(nil, func(_ testing.TB, f *footer) {
		f.CreatedBy = new("parquet-cpp-arrow version 5.0.0")
		f.RowGroups[0].Columns[0].MetaData.Statistics.NullCount = new(int64(0))
	}, noIndex), nullFilters},
	{"text group without statistics", "['a', 'z']", patched([]int64{1, 1}, dropSecondStatistics, noIndex), []string{"x = 'z'"}},
	{"integer group without statistics", "[1, 100]", patched([]int64{1, 1}, dropSecondStatistics, noIndex), nullFilters},
	{"group of NULLs", "[NULL, 3]", patched([]int64{1, 1}, func(testing.TB, *footer) {}), nullFilters},
	{"page wrongly flagged as NULL", "[50]", patched(nil, func(t testing.TB, f *footer) {
		chunk := f.RowGroups[0].Columns[0]
		chunk.ColumnIndexOffset, chunk.ColumnIndexLength = f.attach(t, &format.ColumnIndex{
			NullPages: []bool{true}, MinValues: [][]byte{{}}, MaxValues: [][]byte{{}}, NullCounts: []int64{0},
		})
	}), []string{"x = 50", "x IS NULL", "x IS NOT NULL"}},
	{"empty group and offset index", "[1]", patched([]int64{1, 0}, func(t testing.TB, f *footer) {
		chunk := f.RowGroups[1].Columns[0]
		chunk.OffsetIndexOffset, chunk.OffsetIndexLength = f.attach(t, &format.OffsetIndex{PageLocations: []format.PageLocation{}})
	}), []string{"x = 1"}},
}

func dropSecondStatistics(_ testing.TB, f *footer) {
	f.RowGroups[1].Columns[0].MetaData.Statistics = nil
}

func TestMisleadingStatistics(t *testing.T) {
	native, dir := conformance.NewNative(t), t.TempDir()
	filters := map[string][]string{}
	for _, trap := range traps {
		for kind, write := range trap.files {
			name := trap.name + " " + kind
			native.Exec(t, "CREATE TABLE "+conformance.Quote(name)+" AS SELECT unnest("+trap.values+") AS x")
			writeTable(t, native, dir, conformance.Table{Name: name}, write)
			filters[name] = trap.filters
		}
	}
	g := conformance.Serve(t, native, new(meter).open(t, dir))
	for name := range filters {
		t.Run(name, func(t *testing.T) {
			from := "FROM " + conformance.Quote(name)
			g.CheckAll(t, from, "SELECT min(x), max(x) "+from, "SELECT count(x), count(*) "+from)
			for _, filter := range filters[name] {
				g.CheckAll(t, from+" WHERE "+filter)
			}
		})
	}
}

func TestBloomFilterOfNarrowerFile(t *testing.T) {
	native, dir := conformance.NewNative(t), t.TempDir()
	native.Exec(t, "CREATE TABLE t AS SELECT unnest([4294967296, 5, 6]) AS x")
	writeFile(t, native, "FROM t WHERE x > 6", filepath.Join(dir, "t", "a.parquet"), withArrow)
	writeFile(t, native, "SELECT x::INTEGER AS x FROM t WHERE x <= 6", filepath.Join(dir, "t", "b.parquet"), withArrow)
	conformance.Serve(t, native, new(meter).open(t, dir)).CheckAll(t,
		"FROM t WHERE x = 5", "FROM t WHERE x = 4294967301", "SELECT min(x), max(x) FROM t")
}

// Without a page index, this writer cuts V1 pages by count of values, not at rows.
func TestPagesThatBeginMidRow(t *testing.T) {
	midRow := func(t testing.TB, file []byte) []byte {
		file = arrowGroups(t, file, nil, noIndex, arrowparquet.WithDictionaryDefault(false),
			arrowparquet.WithDataPageVersion(arrowparquet.DataPageV1))
		reader, err := arrowfile.NewParquetReader(bytes.NewReader(file))
		harness.Must(t, err)
		pages, err := reader.RowGroup(0).GetColumnPageReader(1)
		harness.Must(t, err)
		if !pages.Next() || pages.Page().NumValues()%45 == 0 {
			t.Fatal("the first page does not end within a row")
		}
		return file
	}
	g := new(meter).serve(t, "CREATE TABLE t AS SELECT i AS id, range(i, i + 45) AS l FROM range(300) r(i)",
		conformance.Table{Name: "t"}, midRow)
	g.CheckAll(t, "FROM t", "FROM t WHERE id IN (1, 130, 299)", "FROM t LIMIT 3 OFFSET 100")
}

func TestPartitionValues(t *testing.T) {
	for name, c := range map[string]struct{ values, filter string }{
		"number and text": {"['-0', 'AA']", "p = '-0'"},
		"null marker":     {"[1, NULL]", "p <> 1"},
		"the word NULL":   {"['NULL', 'a', NULL]", "p = 'NULL'"},
	} {
		t.Run(name, func(t *testing.T) {
			g := new(meter).serve(t, "CREATE TABLE t AS SELECT 1 AS id, unnest("+c.values+") AS p",
				conformance.Table{Name: "t", PartitionBy: []string{"p"}}, asWritten)
			g.CheckAll(t, "FROM t", "FROM t WHERE p IS NULL", "FROM t WHERE "+c.filter, "SELECT count(p), min(p) FROM t")
		})
	}
}

// As in DuckDB's reader, stored milliseconds become a TIMESTAMP.
func TestBoundsInMilliseconds(t *testing.T) {
	native, dir := conformance.NewNative(t), t.TempDir()
	native.Exec(t, "CREATE TABLE t AS SELECT make_timestamp(i * 1000) AS x FROM range(-3, 3) r(i)")
	writeFile(t, native, "SELECT x::TIMESTAMP_MS AS x FROM t", filepath.Join(dir, "t.parquet"), withArrow)
	conformance.Serve(t, native, new(meter).open(t, dir)).CheckAll(t, "SELECT min(x), max(x) FROM t",
		"FROM t WHERE x = '1970-01-01 00:00:00.001'", "FROM t WHERE x < '1969-12-31 23:59:59.9975'")
}
