package parquet

import (
	"math"
	"slices"
	"strings"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

var (
	columnA   = pushdown.Path{"a"}
	withBloom = []arrowparquet.WriterProperty{arrowparquet.WithBloomFilterEnabled(true), arrowparquet.WithMaxBloomFilterBytes(1024)}
)

func oneColumn(t pushdown.Type, items ...any) [][]pushdown.Value {
	return [][]pushdown.Value{valuesOf(t, items...)}
}

func withStatistics(t *testing.T, data []byte, stats pq.Statistics) *testFile {
	return open(t, patch(t, data, func(stored *pq.FileMetaData, _ *[]byte) {
		stored.RowGroups[0].Columns[0].MetaData.Statistics = stats
	}))
}

// summary renders MIN, MAX and COUNT of column a, with ? for the unknown.
func summary(file *testFile, group int, as pushdown.Type) []string {
	exact, parts := file.footer.Exact(group, columnA, as), []string{"?", "?", "?"}
	if exact.HasMinMax {
		parts[0], parts[1] = renderValue(exact.Min), renderValue(exact.Max)
	}
	if exact.HasNonNull {
		parts[2] = renderValue(pushdown.IntValue(bigint, exact.NonNull))
	}
	return parts
}

func TestNaNLiesOutsideTheBounds(t *testing.T) {
	file, one := open(t, write(t, oneColumn(double, 1.0, math.NaN(), nil))), pushdown.FloatValue(double, 1)
	expectRows(t, file.where(t, compare("a", pushdown.Greater, one)), "NaN")
	expectRows(t, file.where(t, compare("a", pushdown.NotEqual, one)), "NaN")
	expectRows(t, file.where(t, compare("a", pushdown.LessEqual, one)), "1")
	expectRows(t, summary(file, 0, double), "?", "?", "2")
}

func TestBloomFiltersHashStoredBytes(t *testing.T) {
	for _, c := range []struct {
		stored          [][]pushdown.Value
		present, absent pushdown.Value
		want            string
	}{
		{oneColumn(double, math.Copysign(0, -1), 1.0), pushdown.FloatValue(double, 0), pushdown.FloatValue(double, 0.5), "-0"},
		{oneColumn(double, -math.NaN(), 0.0, 1.0), pushdown.FloatValue(double, math.NaN()), pushdown.FloatValue(double, 0.5), "NaN"},
		{oneColumn(decimal(19, 2), 500, 600), pushdown.IntValue(decimal(20, 3), 5000), pushdown.IntValue(decimal(20, 3), 5500), "500"},
		{oneColumn(integer, -5, 7), pushdown.IntValue(bigint, -5), pushdown.IntValue(bigint, 6), "-5"},
	} {
		file := open(t, write(t, c.stored, withBloom...))
		expectRows(t, file.where(t, compare("a", pushdown.Equal, c.present)), c.want)
		if expectRows(t, file.where(t, compare("a", pushdown.Equal, c.absent))); file.groupsRead != 0 {
			t.Errorf("the bloom filter did not rule out %s", renderValue(c.absent))
		}
	}
}

func TestTruncatedBoundsAreNoValues(t *testing.T) {
	file := withStatistics(t, write(t, oneColumn(varchar, "A123456789")), pq.Statistics{MinValue: []byte("A1"), MaxValue: []byte("A2")})
	expectRows(t, summary(file, 0, varchar)[:2], "?", "?")
	expectRows(t, file.where(t, compare("a", pushdown.Equal, text("A123456789"))), "A123456789")
	if expectRows(t, file.where(t, compare("a", pushdown.Equal, text("B")))); file.reads != 0 {
		t.Error("truncated bounds did not prune")
	}
}

func TestBoundsInAnotherOrderAreIgnored(t *testing.T) {
	data, az := write(t, oneColumn(varchar, "aé", "az", "b")), compare("a", pushdown.Equal, text("az"))
	expectRows(t, withStatistics(t, data, pq.Statistics{Min: []byte("aé"), Max: []byte("b")}).where(t, az), "az")
	unordered := patch(t, data, func(stored *pq.FileMetaData, _ *[]byte) { stored.ColumnOrders = nil })
	expectRows(t, withStatistics(t, unordered, pq.Statistics{MinValue: []byte("aé"), MaxValue: []byte("b")}).where(t, az), "az")
}

func TestUnsignedBounds(t *testing.T) {
	unsigned := kind(pushdown.UInteger)
	data, above := write(t, oneColumn(unsigned, 1, 2148523279)), compare("a", pushdown.Greater, pushdown.IntValue(unsigned, 1))
	file := open(t, data)
	expectRows(t, file.where(t, above), "2148523279")
	expectRows(t, summary(file, 0, bigint), "1", "2148523279", "2")
	stats := file.footer.Chunks[0][0].Meta.Statistics
	swapped := withStatistics(t, data, pq.Statistics{MinValue: stats.Max, MaxValue: stats.Min})
	expectRows(t, swapped.where(t, above), "2148523279")
	expectRows(t, summary(swapped, 0, unsigned)[:2], "?", "?")
}

func TestDoubtfulNullCounts(t *testing.T) {
	data := write(t, oneColumn(integer, nil, 100, 101))
	undercounted := patch(t, data, func(stored *pq.FileMetaData, _ *[]byte) {
		stored.CreatedBy = "parquet-cpp-arrow version 5.0.0"
		stored.RowGroups[0].Columns[0].MetaData.Statistics.NullCount = 0
	})
	for _, file := range []*testFile{open(t, write(t, oneColumn(integer, nil, 100, 101), arrowparquet.WithStats(false))), open(t, undercounted)} {
		expectRows(t, file.where(t, compare("a", pushdown.IsNull, pushdown.NullValue(integer))), "NULL")
		expectRows(t, summary(file, 0, integer)[2:], "?")
	}
	expectRows(t, summary(open(t, data), 0, integer), "100", "101", "2")
}

func TestPartialStatistics(t *testing.T) {
	file := open(t, write(t, oneColumn(integer, nil, 3), arrowparquet.WithMaxRowGroupLength(1)))
	expectRows(t, summary(file, 0, integer), "NULL", "NULL", "0")
	expectRows(t, summary(file, 1, integer), "3", "3", "1")
	expectRows(t, summary(withStatistics(t, write(t, oneColumn(integer, 3)), pq.Statistics{}), 0, integer)[:2], "?", "?")
	if !file.footer.Bounds(1, pushdown.Path{"other"}, integer).AllNull {
		t.Error("a column that the file lacks is not all NULL")
	}
}

func TestContradictoryPageIndexIsDiscarded(t *testing.T) {
	data := write(t, oneColumn(integer, 1, 50, 99), arrowparquet.WithPageIndexEnabled(true),
		arrowparquet.WithDictionaryDefault(false), arrowparquet.WithDataPageSize(1), arrowparquet.WithBatchSize(1))
	file := open(t, patch(t, data, func(stored *pq.FileMetaData, body *[]byte) {
		chunk := &stored.RowGroups[0].Columns[0]
		var index pq.ColumnIndex
		_, err := meta.DecodeThrift(data[chunk.ColumnIndexOffset:], &index)
		check(t, err)
		index.NullPages[1], index.MinValues[1], index.MaxValues[1] = true, nil, nil
		encoded := marshal(t, &index)
		chunk.ColumnIndexOffset, chunk.ColumnIndexLength = int64(len(*body)), int32(len(encoded))
		*body = append(*body, encoded...)
	}))
	expectRows(t, file.where(t, compare("a", pushdown.Equal, pushdown.IntValue(integer, 50))), "50")
}

func TestEmptyRowGroup(t *testing.T) {
	file := open(t, patch(t, write(t, oneColumn(integer, 1)), func(stored *pq.FileMetaData, body *[]byte) {
		index := marshal(t, &pq.OffsetIndex{})
		empty := pq.ColumnChunk{OffsetIndexOffset: int64(len(*body)), OffsetIndexLength: int32(len(index))}
		empty.MetaData = pq.ColumnMetaData{Type: pq.Int32, PathInSchema: []string{"a"}}
		stored.RowGroups = append(stored.RowGroups, pq.RowGroup{Columns: []pq.ColumnChunk{empty}})
		*body = append(*body, index...)
	}))
	expectRows(t, file.where(t), "1")
	expectRows(t, file.where(t, compare("a", pushdown.Equal, pushdown.IntValue(integer, 1))), "1")
}

// sortedFile has 100,000 rows in two groups: a counts, and b is a long text.
func sortedFile(t *testing.T, properties ...arrowparquet.WriterProperty) *testFile {
	columns := make([][]pushdown.Value, 2)
	for i := range int64(100_000) {
		columns[0] = append(columns[0], pushdown.IntValue(bigint, i))
		columns[1] = append(columns[1], text(strings.Repeat("x", 40)))
	}
	return open(t, write(t, columns, slices.Concat(properties, []arrowparquet.WriterProperty{
		arrowparquet.WithDictionaryDefault(false), arrowparquet.WithDataPageSize(16 << 10), arrowparquet.WithMaxRowGroupLength(50_000),
	})...))
}

func TestSelectiveReadsTouchFewBytes(t *testing.T) {
	indexed, plain := sortedFile(t, arrowparquet.WithPageIndexEnabled(true)), sortedFile(t)
	lookup, padded := compare("a", pushdown.Equal, pushdown.IntValue(bigint, 87654)), " "+strings.Repeat("x", 40)
	expectShare := func(name string, file *testFile, percent int) {
		if file.groupsRead != 1 || 100*file.bytes > percent*len(file.data) {
			t.Errorf("%s read %d row groups and %d of %d bytes", name, file.groupsRead, file.bytes, len(file.data))
		}
	}
	expectRows(t, indexed.where(t, lookup), "87654"+padded)
	expectShare("a lookup by page index", indexed, 2)
	expectRows(t, plain.where(t, lookup), "87654"+padded)
	expectShare("a lookup with no index", plain, 20)
	limited := everything(plain.footer)
	limited.Limit = 2
	expectRows(t, plain.rows(t, limited), "0"+padded, "1"+padded)
	expectShare("a limit", plain, 2)

	counting := format.Request{Units: []int{0, 1}, Filters: []pushdown.Expr{compare("a", pushdown.GreaterEqual, pushdown.IntValue(bigint, 50_000))}}
	if n := len(plain.rows(t, counting)); n != 50_000 || plain.reads != 0 || plain.groupsRead != 0 {
		t.Errorf("counted %d rows with %d reads, though statistics decide every row", n, plain.reads)
	}
}
