package fileformat

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"

	"flightgate/fileformat/internal/scan"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

var fileName = pushdown.ColumnExpr(varchar, metadataName, "file_name")

func equalText(column pushdown.Expr, name string) pushdown.Expr {
	return pushdown.Predicate(pushdown.Equal, column, pushdown.LiteralExpr(pushdown.BytesValue(varchar, []byte(name))))
}

func among(column pushdown.Expr, numbers ...int64) pushdown.Expr {
	list := pushdown.Predicate(pushdown.In, column)
	for _, n := range numbers {
		list.Args = append(list.Args, pushdown.LiteralExpr(pushdown.IntValue(column.Type, n)))
	}
	return list
}

func TestMetadata(t *testing.T) {
	l := newLake(t)
	fields := []arrow.Field{bigint.Field("id"), varchar.Field("file_name")}
	l.write("t/a é%.parquet", `{"id":1,"file_name":"b.parquet"},{"id":2},{"id":3},{"id":4,"file_name":"x"}`, fields...)
	l.write("t/b.parquet", `{"id":5,"file_name":"y"}`, fields...)
	l.must(os.Chtimes(l.path("t/b.parquet"), time.Time{}, time.Unix(86400, 1_999_999)))
	source := l.uncached()
	columns := []pushdown.Path{{"id"}, {metadataName, "file_path"}, {metadataName, rowIndexName}}
	l.equal(l.rows(l.scan(source, equalText(fileName, "b.parquet")).WithColumns(columns)), "[5/t/b.parquet/0]")
	l.equal(l.takeOpened(), "[t/b.parquet]")
	either := pushdown.Predicate(pushdown.Or, equalText(fileName, "b.parquet"), is(id, pushdown.Equal, 4))
	l.equal(l.rows(l.scan(source, either).WithColumns(columns)), "[4/t/a%20é%25.parquet/3 5/t/b.parquet/0]")
	l.equal(l.rows(l.aggregated(l.scan(source), []pushdown.Expr{fileName}, countRows)), "[a%20é%25.parquet/4 b.parquet/1]")

	last := l.scan(source, is(id, pushdown.Equal, 5))
	size := last.Table().Files[1].Size
	l.equal(l.rows(last.WithColumns([]pushdown.Path{{metadataName}, {"id"}})), fmt.Sprintf(
		`[{"file_block_length":%d,"file_block_start":0,"file_modification_time":"1970-01-02T00:00:00.001Z",`+
			`"file_name":"b.parquet","file_path":"t/b.parquet","file_size":%[1]d,"row_index":0}/5]`, size))
	_, fits := last.WithFilters([]pushdown.Expr{is(pushdown.ColumnExpr(bigint, metadataName, rowIndexName), pushdown.Less, 1)})
	l.equal(fits, "[0]")
}

func TestARealMetadataColumnWins(t *testing.T) {
	l := newLake(t)
	own := arrow.Field{Name: metadataName, Type: arrow.StructOf(varchar.Field("file_name")), Nullable: true}
	l.write("t/f.parquet", `{"_metadata":{"file_name":"mine"}}`, own)
	s := l.scan(l.uncached(), equalText(fileName, "mine"))
	l.equal(fmt.Sprint(scan.Table{Table: s.Table()}.Hidden(), l.rows(s)), `[] [{"file_name":"mine"}]`)
}

// bucketed writes the ids below 40 into 8 buckets, as type as.
func (l *lake) bucketed(prefix string, as pushdown.Type) (fileOf map[int64]string) {
	fileOf = map[int64]string{}
	rows := map[string][]string{}
	for n := range int64(40) {
		bucket, _ := partitioning.Bucket([]pushdown.Value{pushdown.IntValue(as, n)}, 8)
		fileOf[n] = fmt.Sprintf("t/%s_%05d.c000.parquet", prefix, bucket)
		rows[fileOf[n]] = append(rows[fileOf[n]], fmt.Sprintf(`{"id":%d}`, n))
	}
	for name, own := range rows {
		l.put(name, l.encode(strings.Join(own, ","), []arrow.Field{as.Field("id")}, arrowparquet.WithStats(false)))
	}
	return fileOf
}

func (l *lake) bucketScan(options Options, buckets string, filters ...pushdown.Expr) pushdown.Scan {
	options.CacheBytes = 1
	table, err := l.serve(".", options).Define(l.Context(),
		pushdown.Definition{Paths: []string{"t"}, Options: map[string]string{"bucket_by": "ID", "buckets": buckets}})
	l.must(err)
	l.takeOpened()
	s, _ := pushdown.Offer(table.Scan(), pushdown.Work{Filters: filters})
	return s
}

func TestBucketPruning(t *testing.T) {
	l := newLake(t)
	wide, seven := l.bucketed("wide", bigint), is(id, pushdown.Equal, 7)
	l.equal(l.rows(l.bucketScan(Options{}, "8", seven)), "[7]")
	l.equal(l.takeOpened(), fmt.Sprint([]string{wide[7]}))
	l.equal(len(l.rows(l.bucketScan(Options{}, "8", pushdown.Predicate(pushdown.Or, seven, is(id, pushdown.Less, 3))))), "4")

	s := l.bucketScan(Options{}, "8").(*scan.Scan)
	splits, err := l.splits(s, pushdown.PlanOptions{FiltersLater: true})
	l.must(err)
	later, _ := s.WithFilters([]pushdown.Expr{among(id, 7, 7)})
	rows, err := l.read(later, splits, nil)
	l.equal(fmt.Sprint(rows, err, l.takeOpened(), s.WantsKeys(id) > 0), fmt.Sprintf("[7] <nil> [%s] true", wide[7]))

	// Files of a narrower type, in the schema's sample or not, and one in no bucket.
	l.bucketed("narrow", integer)
	l.ids("t/loose.parquet", 7)
	for n := range int64(10) {
		for _, options := range []Options{{}, {SchemaFiles: 1}} {
			for _, buckets := range []string{"8", "5"} { // with 5, the names show that the count is wrong
				rows := l.rows(l.bucketScan(options, buckets, is(id, pushdown.Equal, n)))
				l.equal(len(rows), map[bool]string{true: "3", false: "2"}[n == 7])
			}
		}
	}
}

func TestLongListsOfKeys(t *testing.T) {
	l := newLake(t)
	l.days(2 * blockPartitions)
	source, days, ids := l.uncached(), []int64{70, 3}, []int64{702, 31, 30, 52}
	for n := range int64(50) {
		days, ids = append(days, 1000-n), append(ids, 10*n+5)
	}
	s := l.scan(source)
	splits, err := l.splits(s, pushdown.PlanOptions{FiltersLater: true})
	l.must(err)
	later, _ := s.WithFilters([]pushdown.Expr{among(day, days...), among(id, ids...)})
	rows, err := l.read(later, splits, nil)
	l.equal(fmt.Sprint(rows, err, l.takeOpened()), "[30/3 31/3 702/70] <nil> [t/day=3/f.parquet t/day=70/f.parquet]")
	l.equal(l.rows(l.scan(source, among(day, days...), among(id, ids...))), fmt.Sprint(rows))
}

func top(s *scan.Scan, rows int64, order ...pushdown.SortKey) pushdown.Scan {
	limited, _ := s.WithLimit(pushdown.Limit{Rows: rows, Order: order})
	return limited
}

func TestTopNSkips(t *testing.T) {
	l := newLake(t)
	l.days(20)
	cached := l.serve(".", Options{})
	l.equal(l.rows(top(l.scan(cached), 3, pushdown.SortKey{Expr: id, Descending: true})), "[200/20 201/20 202/20 203/20]")
	l.equal(l.takeOpened(), "[t/day=20/f.parquet]")
	l.equal(l.rows(top(l.scan(cached, is(id, pushdown.Greater, 12)), 2, pushdown.SortKey{Expr: id})), "[13/1 20/2 21/2]")

	byDay := top(l.scan(l.uncached()), 2, pushdown.SortKey{Expr: day, Descending: true}, pushdown.SortKey{Expr: id})
	l.equal(l.rows(byDay), "[200/20 201/20]")
	l.equal(l.takeOpened(), "[t/day=20/f.parquet]")
}

// Whatever is skipped, the first rows are those of the whole table.
func TestTopNKeepsTheFirstRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		l, as := newLake(t), []pushdown.Type{bigint, double}[round%2]
		cells := []string{"null", "1", "2", "3", "4", "5", "6", `"NaN"`}[:7+round%2]
		for file := range 5 {
			var rows []string
			for range 1 + random.IntN(5) {
				rows = append(rows, fmt.Sprintf(`{"x":%s,"id":%d}`, cells[random.IntN(len(cells))], random.IntN(4)))
			}
			l.put(fmt.Sprintf("t/day=%d/%d.parquet", random.IntN(3), file), l.encode(strings.Join(rows, ","),
				[]arrow.Field{as.Field("x"), bigint.Field("id")}, arrowparquet.WithStats(random.IntN(6) > 0)))
		}
		source, columns := l.serve(".", Options{}), []pushdown.Expr{pushdown.ColumnExpr(as, "x"), id, day}
		for range 30 {
			s, places, n := l.scan(source, is(id, pushdown.GreaterEqual, random.Int64N(2))), random.Perm(3)[:1+random.IntN(3)], 1+random.IntN(6)
			var order []pushdown.SortKey
			for _, at := range places {
				order = append(order, pushdown.SortKey{Expr: columns[at], Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0})
			}
			l.equal(firstKeys(l.rows(top(s, int64(n), order...)), places, order, n), fmt.Sprint(firstKeys(l.rows(s), places, order, n)))
		}
	}
}

// firstKeys gives each row a text that sorts as the row should.
func firstKeys(rows []string, places []int, order []pushdown.SortKey, n int) (keys []string) {
	for _, row := range rows {
		var key []byte
		for i, at := range places {
			cell := strings.Split(row, "/")[at]
			letter := cell[0] // N for NaN sorts after the digits
			if order[i].Descending {
				letter = 'z' - letter + '0'
			}
			if cell == "(null)" {
				letter = map[bool]byte{true: ' ', false: '~'}[order[i].NullsFirst]
			}
			key = append(key, letter)
		}
		keys = append(keys, string(key))
	}
	slices.Sort(keys)
	return keys[:min(n, len(keys))]
}

func TestSampleLeavesFilesUnopened(t *testing.T) {
	l := newLake(t)
	l.days(100)
	sampled, _ := l.scan(l.serve(".", Options{})).WithSample(pushdown.Sample{Percent: 10, System: true, Seed: 1})
	if rows, opened := len(l.rows(sampled)), len(l.takeOpened()); rows == 0 || opened > rows/2 {
		t.Errorf("%d rows came from %d files", rows, opened)
	}
}

func TestALogsStatisticsPruneFiles(t *testing.T) {
	l := newLake(t)
	l.ids("t/a.parquet", 1, 2)
	l.ids("t/b.parquet", 8, 9)
	l.ids("t/c.parquet", 2, 7)
	add := func(name, stats string) string {
		info, err := os.Stat(l.path("t/" + name))
		l.must(err)
		return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":%d,"modificationTime":1,"dataChange":true%s}}`, name, info.Size(), stats)
	}
	const stats = `,"stats":"{\"numRecords\":2,\"minValues\":{\"id\":%d},\"maxValues\":{\"id\":%d},\"nullCount\":{\"id\":0}}"`
	l.put("t/_delta_log/00000000000000000000.json", []byte(strings.Join([]string{
		`{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`,
		`{"metaData":{"id":"t","format":{"provider":"parquet"},"partitionColumns":[],"configuration":{},"schemaString":` +
			`"{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}"}}`,
		add("a.parquet", fmt.Sprintf(stats, 1, 2)), add("b.parquet", fmt.Sprintf(stats, 8, 9)), add("c.parquet", ""),
	}, "\n")))
	l.equal(l.rows(l.scan(l.uncached(), is(id, pushdown.Greater, 6))), "[8 9 7]")
	l.equal(l.takeOpened(), "[t/b.parquet t/c.parquet]")
}

func TestTextTables(t *testing.T) {
	l := newLake(t)
	l.put("t/day=1/a.jsonl", []byte(`{"id":1,"s":{"n":"a"}}`+"\n"+`{"id":2,"s":null}`+"\n"))
	l.put("t/day=1/b.jsonl", []byte(`{"id":3,"s":{"n":"c"}}`+"\n"))
	l.put("t/day=2/a.jsonl", []byte(`{"id":4,"s":{"n":"d"}}`+"\n"))
	source, counters := l.serve(".", Options{}), &pushdown.Counters{}
	s := l.scan(source, is(day, pushdown.Equal, 1))
	rows, err := l.try(s.WithColumns([]pushdown.Path{{"day"}, {"s", "n"}, fileName.Path}), pushdown.PlanOptions{Counters: counters})
	l.equal(fmt.Sprint(rows, err), "[1/a/a.jsonl 1/(null)/a.jsonl 1/c/b.jsonl] <nil>")
	l.equal(fmt.Sprint(l.takeOpened(), counters.Totals()[pushdown.FilesRead]), "[t/day=1/a.jsonl t/day=1/b.jsonl] 2")
	_, fits := s.WithFilters([]pushdown.Expr{
		is(id, pushdown.Equal, 1), pushdown.Predicate(pushdown.Or, is(id, pushdown.Equal, 1), is(day, pushdown.Equal, 2)),
	})
	l.equal(fits, "[0 1]")
	limited, _ := s.WithLimit(pushdown.Limit{Rows: 2})
	l.equal(fmt.Sprint(len(l.rows(limited)), l.takeOpened()), "2 [t/day=1/a.jsonl]")

	splits, err := l.splits(s, pushdown.PlanOptions{})
	l.equal(fmt.Sprint(len(splits), err), "1 <nil>")
	l.put("t/day=1/b.jsonl", []byte(`{"id":30}`+"\n"))
	_, err = l.read(s, splits, nil)
	l.fails(err, pushdown.FailedPrecondition, "b.jsonl", "changed")
}

func TestAnalyzeLastsUntilFilesChange(t *testing.T) {
	l := newLake(t)
	l.put("t/a.csv", []byte("id\n1\n2\n3\n"))
	source := l.serve(".", Options{Refresh: -1})
	estimate := func() pushdown.Estimate {
		estimate, err := l.scan(source).Estimate(t.Context(), pushdown.PlanOptions{})
		l.must(err)
		return estimate
	}
	l.equal(estimate().Counted, "false")
	_, err := scan.Table{Table: l.scan(source).Table()}.Analyze(t.Context(), pushdown.ReadOptions{})
	l.must(err)
	l.equal(estimate(), "{3 9 3 true}")
	l.put("t/b.csv", []byte("id\n4\n"))
	l.equal(estimate().Counted, "false")
}
