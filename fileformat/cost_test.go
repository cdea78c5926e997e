package fileformat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// watchedFiles is enough for a table to be watched.
const watchedFiles = 70

func needsWatches(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has watches")
	}
}

// countingStore counts the entries that are listed, outside journals.
type countingStore struct {
	storage.Store
	listed atomic.Int64
}

func (c *countingStore) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	entries, err := c.Store.List(ctx, folder)
	if folder != storage.Root && !strings.Contains(folder, "_flightgate") {
		c.listed.Add(int64(len(entries)))
	}
	return entries, err
}

func countListed(source *Source) *atomic.Int64 {
	counting := &countingStore{Store: source.store.Store}
	source.store.Store = counting
	return &counting.listed
}

func TestTheIndexStandsInForFooters(t *testing.T) {
	l := newLake(t)
	l.days(9)
	source := l.serve(".", Options{})
	top := pushdown.Limit{Rows: 1, Order: []pushdown.SortKey{{Expr: id, Descending: true}}}
	ask := func(want, opened string) {
		t.Helper()
		all := l.scan(source)
		for _, file := range all.Table().Files {
			source.store.ForgetFooter(file.Object)
		}
		first, _ := all.WithLimit(top)
		found, _ := all.WithFilters([]pushdown.Expr{is(id, pushdown.Equal, 31)})
		l.equal(fmt.Sprint(l.rows(found), l.rows(l.aggregated(all, nil, countRows, measure(pushdown.Max, id))), l.rows(first)), want)
		if got := l.takeOpened(); opened != "" {
			l.equal(got, opened)
		}
	}
	ask("[31/3] [36/93] [92/9 93/9]", "")
	ask("[31/3] [36/93] [92/9 93/9]", "[t/day=3/f.parquet t/day=9/f.parquet]")

	l.ids("t/day=0/new.parquet", 5)
	l.ids("t/day=5/f.parquet", 31, 99)
	l.settle()
	ask("[31/3 31/5] [35/99] [31/5 99/5]", "[t/day=0/new.parquet t/day=3/f.parquet t/day=5/f.parquet]")
	ask("[31/3 31/5] [35/99] [31/5 99/5]", "[t/day=3/f.parquet t/day=5/f.parquet]")
	l.equal(len(source.store.Statistics.Values()), "2") // the files' rows, and id
}

func TestIndexedFilesStillWidenTheTable(t *testing.T) {
	l := newLake(t)
	for n := range 5 {
		l.write(fmt.Sprintf("t/%d.parquet", n), fmt.Sprintf(`{"id":%d}`, n), integer.Field("id"))
	}
	l.ids("t/wide.parquet", 1<<40)
	l.age("t/wide.parquet", 1<<50)
	source := l.serve(".", Options{SchemaFiles: 1})
	l.equal(l.rows(l.aggregated(l.scan(source), nil, countRows)), "[6]")
	l.equal(l.rows(l.aggregated(l.scan(source), nil, measure(pushdown.Max, id))), fmt.Sprint([]int{1 << 40}))
}

// insert appends one row to table t as the gateway does, and returns the columns that it was told of.
func (l *lake) insert(source *Source, n, d int) (columns string, err error) {
	name := pushdown.TableName{Table: "t"}
	seen, err := source.TableToAppend(l.Context(), name)
	if err != nil {
		return "", err
	}
	schema := arrow.NewSchema([]arrow.Field{bigint.Field("id"), integer.Field("day")}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(fmt.Sprintf(`[{"id":%d,"day":%d}]`, n, d)))
	l.must(err)
	defer batch.Release()
	writer, err := source.BeginWrite(l.Context(), pushdown.Write{Table: name, Mode: pushdown.Append, Schema: schema, Seen: seen}, pushdown.ReadOptions{})
	if err != nil {
		return "", err
	}
	return describe(seen.Schema()), errors.Join(writer.Write(batch), writer.Commit(), writer.Close())
}

// appending serves a watched table whose appends have stopped listing it.
func (l *lake) appending() *Source {
	file := l.encode(`{"id":1}`, []arrow.Field{bigint.Field("id")})
	for n := range watchedFiles {
		l.put(fmt.Sprintf("t/day=%d/%d.parquet", n%2, n), file)
	}
	source := l.serve(".", Options{Writable: true})
	listed := countListed(source)
	for n := range 6 {
		if n == 2 { // the first commit has given the table its record
			listed.Store(0)
		}
		_, err := l.insert(source, 2, 5*(n/3))
		l.must(err)
	}
	l.equal(listed.Load(), "0")
	return source
}

func TestAppendsListNothing(t *testing.T) {
	needsWatches(t)
	l := newLake(t)
	source, other := l.appending(), l.serve(".", Options{Writable: true})
	listed := countListed(source)
	for n, gateway := range []*Source{other, source, other, source} {
		_, err := l.insert(gateway, 2, 6+n/2)
		l.must(err)
	}
	_, err := source.Tables(t.Context())
	l.equal(fmt.Sprint(listed.Load(), err), "0 <nil>")
	l.equal(l.rows(l.aggregated(l.scan(source), []pushdown.Expr{day}, countRows)), "[0/38 1/35 5/3 6/2 7/2]")
}

func TestAnAppendSeesEveryOtherChange(t *testing.T) {
	needsWatches(t)
	const wider = "id BIGINT, more BIGINT, day INTEGER"
	widen := func(name string) func(*lake) {
		return func(l *lake) { l.write(name, `{"id":1,"more":2}`, bigint.Field("id"), bigint.Field("more")) }
	}
	for name, c := range map[string]struct {
		change func(*lake)
		want   string
	}{
		"a new file":                   {widen("t/day=0/new.parquet"), wider},
		"a rewrite":                    {widen("t/day=0/0.parquet"), wider},
		"a file in an append's folder": {widen("t/day=5/new.parquet"), wider},
		"a file in a new folder":       {widen("t/day=9/new.parquet"), wider},
		"a file that is moved in": {func(l *lake) {
			widen("../new")(l)
			l.must(os.Rename(l.path("../new"), l.path("t/day=0/new.parquet")))
		}, wider},
		"a log":     {func(l *lake) { l.must(os.Mkdir(l.path("t/_delta_log"), 0o700)) }, "Delta"},
		"a bucket":  {func(l *lake) { l.ids("t/day=0/part-0-x_00001.c000.parquet", 1) }, "bucketed"},
		"a removal": {func(l *lake) { l.must(os.Rename(l.path("t"), l.path("u"))) }, "does not exist"},
		"a new column": {func(l *lake) {
			change, err := l.serve(".", Options{Writable: true}).Begin(l.Context(), oneStatement)
			l.must(err)
			l.must(change.(pushdown.Alterer).AddColumn(l.Context(), pushdown.TableName{Table: "t"}, bigint.Field("more"), pushdown.Constraints{}))
			l.must(change.Commit(l.Context()))
		}, "more BIGINT"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			source := l.appending()
			c.change(l)
			if got := fmt.Sprintln(l.insert(source, 3, 0)); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnIdleStreamListsAndOpensNothing(t *testing.T) {
	needsWatches(t)
	l := newLake(t)
	l.days(watchedFiles)
	l.put("t/day=1/unfinished.parquet", []byte("PAR1"))
	c := l.consume(false)
	listed := countListed(c.source)
	c.must(c.begin())
	_, err := c.finish()
	l.must(err)
	c.must(c.begin())
	listed.Store(0)
	l.takeOpened()
	for range 3 {
		c.must(c.begin())
	}
	l.equal(fmt.Sprint(listed.Load(), l.takeOpened(), c.stream.(pushdown.Resting).Rest()), "0 [] 0s")

	l.ids("t/day=1/unfinished.parquet", 1)
	c.next("[1/1]")
	l.ids("t/day=0/new.parquet", 2)
	c.next("[2/0]")
	l.ids("t/day=2/f.parquet", 3)
	l.fails(c.begin(), pushdown.DataLoss, "changed after the stream had found it")
}

// remoteStore passes a folder off as a bucket.
type remoteStore struct{ storage.Store }

func (remoteStore) Local() bool { return false }

func TestARemoteStreamRestsLongerUntilFilesCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		l.ids("t/a.parquet", 1)
		c := &consumer{lake: l}
		var err error
		c.source, err = Open(l.root, Options{})
		l.must(err)
		defer func() { l.must(c.source.Close()) }()
		c.source.store.Store = remoteStore{c.source.store.Store}
		table, err := l.table(c.source, "t")
		l.must(err)
		c.stream, err = table.(pushdown.Streamer).OpenStream(t.Context(), pushdown.StreamOptions{Log: &c.log})
		l.must(err)
		var rests []time.Duration
		look := func(after time.Duration) {
			time.Sleep(after)
			l.must(c.begin())
			rests = append(rests, c.stream.(pushdown.Resting).Rest().Round(time.Second))
		}
		for _, after := range []time.Duration{time.Second, 8 * time.Second, 32 * time.Second, time.Hour} {
			look(after)
		}
		l.ids("t/b.parquet", 2)
		look(time.Second)
		l.equal(fmt.Sprint(rests, c.end), "[0s 2s 10s 30s 0s] map[files:2]")
	})
}
