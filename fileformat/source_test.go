package fileformat

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/cache"
	"flightgate/pushdown"
)

func (l *lake) names(source *Source) (tables, skipped []string) {
	names, err := source.Tables(l.Context())
	l.must(err)
	for _, name := range names {
		tables = append(tables, name.Schema+":"+name.Table)
	}
	paths, err := source.Skipped(l.Context())
	l.must(err)
	for _, path := range paths {
		skipped = append(skipped, path.Path)
	}
	return tables, skipped
}

func TestTableNames(t *testing.T) {
	l := newLake(t)
	for _, name := range []string{
		"one.parquet", "magic", "twin.parquet", "twin/f.parquet", "hive/000000_0", "spark.parquet/part-0.parquet",
		"logs/2024/01/f.parquet", "t/day=1/f.parquet", "sales.db/orders/f.parquet", "main/one/f.parquet", "_tmp/f.parquet",
	} {
		l.ids(name, 1)
	}
	for _, name := range []string{"empty.parquet", "notes.txt", "docs/a.md", "hive/README", "hive/_SUCCESS", "t/manifest.json"} {
		l.put(name, nil)
	}
	source := l.serve(".", Options{})
	tables, skipped := l.names(source)
	l.equal(tables, "[main:empty main:hive main:logs main:magic main:main/one main:notes main:one.parquet main:spark main:t "+
		"main:twin main:twin.parquet sales:orders]")
	l.equal(skipped, "[docs hive/README t/manifest.json]")
	table, err := source.Table(t.Context(), pushdown.TableName{Schema: "SALES", Table: "Orders"})
	l.must(err)
	l.equal(table.Name(), "{sales orders}")
	_, err = l.table(source, "empty")
	l.fails(err, pushdown.DataLoss, "empty.parquet")
	_, err = l.table(source, "late")
	l.fails(err, pushdown.NotFound, "late")

	for location, want := range map[string]string{"t": "t", "logs": "logs", "one.parquet": "one"} {
		table, err := l.table(l.serve(location, Options{}), want)
		l.must(err)
		l.equal(len(l.rows(table.Scan())), "1")
	}
}

func TestLoggedTablesAreRefused(t *testing.T) {
	for log, format := range map[string]string{
		".hoodie/hoodie.properties": "Hudi",
		"_spark_metadata/0":         "_spark_metadata", "metadata/v1.metadata.json": "Iceberg",
	} {
		l := newLake(t)
		l.ids("t/data/f.parquet", 1)
		l.put("t/"+log, nil)
		for location, name := range map[string]string{".": "t", "t": "t", "t/data": "data", "t/data/f.parquet": "f"} {
			source := l.serve(location, Options{})
			tables, _ := l.names(source)
			l.equal(tables, "[main:"+name+"]")
			_, err := l.table(source, name)
			l.fails(err, pushdown.Unimplemented, format)
		}
	}
}

func TestBadFilesFailOnlyTheirPartitions(t *testing.T) {
	l := newLake(t)
	l.days(1)
	l.ids("../outside.parquet", 7)
	whole := l.encode(`{"id":1}`, []arrow.Field{bigint.Field("id")})
	l.put("t/day=2/half.parquet", whole[:len(whole)/2])
	l.put("t/day=3/000000_0", nil)
	l.put("t/day=4/rows.csv", []byte("id\n1\n2\n3\n4\n5\n6\n"))
	l.put("t/day=5/_SUCCESS", nil)
	l.must(os.Symlink(l.path("../outside.parquet"), l.path("t/day=5/link.parquet")))
	source := l.serve(".", Options{})
	l.equal(l.rows(l.scan(source, is(day, pushdown.Equal, 1))), "[10/1 11/1 12/1 13/1]")
	for d, name := range map[int64]string{2: "half.parquet", 3: "000000_0"} {
		_, err := l.try(l.scan(source, is(day, pushdown.Equal, d)), pushdown.PlanOptions{})
		l.fails(err, pushdown.DataLoss, name)
	}
	_, err := l.try(l.scan(source, is(day, pushdown.Equal, 4)), pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, "mixes formats", "t/day=1/f.parquet", "t/day=4/rows.csv")
	_, err = l.try(l.scan(source, is(day, pushdown.Equal, 5)), pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, "link.parquet", "leaves")
}

func TestBadFoldersFailTheTable(t *testing.T) {
	for target, word := range map[string]string{".": "link back", "../..": "leaves"} {
		l := newLake(t)
		l.days(1)
		l.must(os.Symlink(target, l.path("t/day=2")))
		_, err := l.table(l.serve(".", Options{}), "t")
		l.fails(err, pushdown.FailedPrecondition, "day=2", word)
	}
	l := newLake(t)
	l.days(1)
	l.ids("t/stray.parquet", 1)
	_, err := l.table(l.serve(".", Options{}), "t")
	l.fails(err, pushdown.FailedPrecondition, "t/stray.parquet", "t/day=1/f.parquet")
}

func TestChangedFiles(t *testing.T) {
	l := newLake(t)
	l.days(2)
	source := l.serve(".", Options{})
	planned := l.scan(source)
	l.ids("t/day=1/f.parquet", 5)
	_, err := l.try(planned, pushdown.PlanOptions{})
	l.fails(err, pushdown.FailedPrecondition, "t/day=1/f.parquet", "changed")
	l.equal(l.rows(l.scan(source, is(id, pushdown.Less, 21))), "[5/1 20/2]")
}

func TestFileChangedWhileBeingRead(t *testing.T) {
	l := newLake(t)
	l.days(1)
	s := l.scan(l.serve(".", Options{}))
	splits, err := l.splits(s, pushdown.PlanOptions{})
	l.must(err)
	s.Table().Store.OnRead = func(path string, bytes int) {
		if bytes > 0 {
			l.must(os.Chtimes(l.path(path), time.Time{}, time.Unix(1, 0)))
		}
	}
	_, err = l.read(s, splits, nil)
	l.fails(err, pushdown.FailedPrecondition, "f.parquet", "changed")
}

func TestRefreshOpensOnlyNewFiles(t *testing.T) {
	l := newLake(t)
	l.days(2)
	source := l.serve(".", Options{Refresh: -1, CacheBytes: 4 * cache.EntryBytes})
	first := l.scan(source).Table()
	if l.scan(source).Table() != first {
		t.Error("an unchanged table got a new snapshot")
	}
	l.must(os.RemoveAll(l.path("t/day=1")))
	l.ids("t/day=3/f.parquet", 30)
	table, err := l.table(source, "t")
	l.must(err)
	l.equal(l.takeOpened(), "[t/day=3/f.parquet]")
	l.equal(l.rows(table.Scan()), "[20/2 21/2 22/2 23/2 30/3]")
}

func BenchmarkManyPartitions(b *testing.B) {
	l := newLake(b)
	content := l.encode(`{"id":1}`, []arrow.Field{bigint.Field("id")})
	for d := range 10_000 {
		l.put(fmt.Sprintf("t/day=%d/f.parquet", d), content)
	}
	source := l.serve(".", Options{})
	l.scan(source)
	b.Run("lookup", func(b *testing.B) {
		for b.Loop() {
			_, err := l.table(source, "t")
			l.must(err)
		}
	})
	b.Run("plan one", func(b *testing.B) {
		for b.Loop() {
			splits, err := l.splits(l.scan(source, is(day, pushdown.Equal, 5000)), pushdown.PlanOptions{})
			l.must(err)
			l.equal(len(splits), "1")
		}
	})
	b.Run("list again", func(b *testing.B) {
		for b.Loop() {
			l.scan(source).Table().Tracker.Expire()
		}
	})
}
