package fileformat

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/scan"
	"flightgate/pushdown"
)

type memoryLog struct {
	entries [][]byte
	written int // bytes
}

func (m *memoryLog) Entries() ([][]byte, error) { return slices.Clone(m.entries), nil }

func (m *memoryLog) Append(entry []byte) error {
	m.entries, m.written = append(m.entries, entry), m.written+len(entry)
	return nil
}

func (m *memoryLog) Replace(entries [][]byte) error {
	m.entries, m.written = entries, m.written+len(slices.Concat(entries...))
	return nil
}

// consumer reads table t as the gateway does.
type consumer struct {
	*lake
	source  *Source
	stream  pushdown.Stream
	log     memoryLog
	skip    bool
	repeat  bool
	losses  []pushdown.Loss
	at, end pushdown.Offset
}

func (l *lake) consume(skip bool) *consumer {
	c := &consumer{lake: l, skip: skip}
	c.restart("")
	return c
}

func (c *consumer) restart(location string) {
	c.Helper()
	c.source = c.serve(location, Options{})
	table, err := c.table(c.source, "t")
	c.must(err)
	c.stream, err = table.(pushdown.Streamer).OpenStream(c.Context(), pushdown.StreamOptions{
		Log: &c.log, SkipLost: c.skip, Repeat: c.repeat, Committed: c.at,
		OnLoss: func(losses []pushdown.Loss) error {
			c.losses = append(c.losses, losses...)
			return nil
		},
	})
	c.must(err)
}

func (c *consumer) begin() (err error) {
	c.end, err = c.stream.Latest(c.Context())
	return err
}

// finish plans with the batch's table, and reads with the whole one.
func (c *consumer) finish() ([]string, error) {
	batch, err := c.stream.Between(c.Context(), c.at, c.end)
	if err != nil {
		return nil, err
	}
	splits, err := c.splits(batch.Scan(), pushdown.PlanOptions{})
	c.must(err)
	whole := c.scan(c.source)
	c.equal(describe(whole.Schema()), describe(batch.Schema()))
	rows, err := c.read(whole, splits, nil)
	c.must(err)
	c.at = c.end
	return rows, c.stream.Commit(c.Context(), c.end)
}

func (c *consumer) next(want string) {
	c.Helper()
	c.must(c.begin())
	rows, err := c.finish()
	c.must(err)
	c.equal(rows, want)
}

func (l *lake) age(name string, by time.Duration) {
	l.must(os.Chtimes(l.path(name), time.Time{}, time.Now().Add(-by)))
}

func (l *lake) content(name string) []byte {
	content, err := os.ReadFile(l.path(name))
	l.must(err)
	return content
}

const skipOption = "on_data_loss = 'skip'"

func TestStreamReadsEachFileOnce(t *testing.T) {
	l := newLake(t)
	l.ids("t/day=1/a.parquet", 1)
	c := l.consume(false)
	c.next("[1/1]")
	c.next("[]")
	l.ids("t/day=x/late.parquet", 2)
	l.age("t/day=x/late.parquet", 1000*24*time.Hour)
	c.next("[2/x]")

	l.age("t/day=1/a.parquet", time.Hour)
	c.next("[]")
	content := l.content("t/day=1/a.parquet")
	l.must(os.Remove(l.path("t/day=1/a.parquet")))
	c.next("[]")
	c.restart("")
	l.put("t/day=1/a.parquet", content[:9])
	c.next("[]")
	l.put("t/day=1/a.parquet", content)
	l.put("t/day=1/copy.parquet", content)
	l.must(os.Rename(l.path("t/day=x/late.parquet"), l.path("t/day=x/renamed.parquet")))
	c.next("[1/1]")

	c.restart("")
	l.must(os.Rename(l.path("t/day=1/copy.parquet"), l.path("t/day=1/moved.parquet")))
	c.next("[]")

	l.ids("t/day=1/b.parquet", 3)
	l.must(c.begin())
	l.age("t/day=1/b.parquet", time.Hour)
	l.ids("t/day=1/c.parquet", 4)
	c.restart("")
	rows, err := c.finish()
	l.must(err)
	l.equal(rows, "[3/1]")
	c.next("[4/1]")

	l.must(os.RemoveAll(l.path("t")))
	_, err = c.stream.Latest(t.Context())
	l.fails(err, pushdown.NotFound, "has gone")
	l.must(os.Mkdir(l.path("t"), 0o700))
	l.must(c.begin())
	empty, err := c.stream.Between(t.Context(), c.at, c.end)
	l.must(err)
	l.equal(describe(empty.Schema()), "id BIGINT, day VARCHAR")
	l.equal(l.rows(empty.Scan()), "[]")
}

func TestStreamCutsAndPrunes(t *testing.T) {
	l := newLake(t)
	l.days(4)
	l.age("t/day=4/f.parquet", time.Hour)
	c := l.consume(false)
	l.must(c.begin())
	for limit, want := range map[pushdown.ReadLimit]string{{}: "4", {Files: 3}: "3", {Rows: 1}: "1", {Rows: 11}: "2", {Rows: 12, Files: 4}: "3"} {
		cut, err := c.stream.Cut(t.Context(), nil, c.end, limit)
		l.must(err)
		l.equal(cut["files"], want)
	}
	batch, err := c.stream.Between(t.Context(), nil, pushdown.Offset{"files": 2})
	l.must(err)
	filtered, _ := batch.Scan().(pushdown.Filterer).WithFilters([]pushdown.Expr{is(day, pushdown.Greater, 1)})
	l.takeOpened()
	l.equal(l.rows(filtered), "[40/4 41/4 42/4 43/4]")
	l.equal(l.takeOpened(), "[t/day=4/f.parquet]")
	l.must(c.begin())
	l.equal(l.takeOpened(), "[]")
}

func TestStreamWaitsForParquet(t *testing.T) {
	l := newLake(t)
	l.ids("t/a.parquet", 1)
	whole := l.encode(`{"id":2}`, []arrow.Field{bigint.Field("id")})
	l.put("t/half.parquet", whole[:len(whole)-3])
	l.put("t/empty.parquet", nil)
	c := l.consume(false)
	c.next("[1]")
	_, err := l.try(l.scan(c.source), pushdown.PlanOptions{})
	l.fails(err, pushdown.DataLoss, "empty.parquet")
	l.put("t/half.parquet", whole)
	c.next("[2]")
	l.age("t/empty.parquet", time.Hour)
	l.fails(c.begin(), pushdown.DataLoss, "empty.parquet", skipOption)
	l.consume(true).next("[1 2]")
}

func TestStreamWaitsForText(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte("id,on\n2,2024-01-02\n"))
	_ = writer.Close()
	for name, content := range map[string]string{
		"b.csv": "id,on\n2,2024-01-02\n", "b.csv.gz": zipped.String(), "b.json": "[\n{\"id\":2,\n\"on\":\"2024-01-02\"}\n]",
	} {
		for cut := range len(content) {
			if name == "b.csv" && cut == len("id,on\n") {
				continue // only its writer's descriptor tells this from a whole file
			}
			l := newLake(t)
			if name == "b.json" {
				l.put("t/a.json", []byte(`{"id":1,"on":"2024-01-01"}`))
			} else {
				l.put("t/a.csv", []byte("id,on\n1,2024-01-01\n"))
			}
			l.put("t/"+name, []byte(content[:cut]))
			c := l.consume(false)
			c.next("[1/2024-01-01]")
			l.equal(describe(l.scan(c.source).Schema()), "id BIGINT, on DATE")
			if _, err := l.try(l.scan(c.source), pushdown.PlanOptions{}); err == nil && name != "b.csv" && cut > 2 {
				t.Errorf("a query read %s, cut at %d", name, cut)
			}
			l.put("t/"+name, []byte(content))
			c.next("[2/2024-01-02]")
		}
	}
}

func TestStreamWaitsForWriter(t *testing.T) {
	l := newLake(t)
	l.put("t/a.csv", []byte("id\n1\n"))
	l.put("t/b.csv", []byte("id\n2\n"))
	l.put("t/c.csv", []byte("id\n4"))
	file, err := os.OpenFile(l.path("t/b.csv"), os.O_WRONLY|os.O_APPEND, 0)
	l.must(err)
	l.age("t/b.csv", time.Hour)
	c := l.consume(false)
	c.next("[1]")
	_, err = file.WriteString("3\n")
	l.must(err)
	l.must(file.Close())
	l.age("t/c.csv", time.Minute)
	c.next("[2 3 4]")
	_, err = c.stream.Cut(t.Context(), c.at, c.at, pushdown.ReadLimit{Rows: 5})
	l.fails(err, pushdown.InvalidArgument, "max_files")
}

func TestStreamReportsLostRows(t *testing.T) {
	for _, skip := range []bool{false, true} {
		l := newLake(t)
		l.put("t/a.csv", []byte("id\n1\n"))
		c := l.consume(skip)
		c.next("[1]")
		for _, content := range []string{"id\n7\n", "id\n1\n8\n", "id\n"} {
			l.put("t/a.csv", []byte(content))
			if l.age("t/a.csv", time.Hour); skip {
				c.next("[]")
			} else {
				l.fails(c.begin(), pushdown.DataLoss, "t/a.csv", skipOption)
			}
		}
		l.put("t/a.csv", []byte("id\n1\n"))
		l.put("t/b.csv", []byte("id\n2\n"))
		l.put("t/c.csv", []byte("id\n3\n"))
		l.must(c.begin())
		l.must(os.Remove(l.path("t/b.csv")))
		if rows, err := c.finish(); skip {
			l.must(err)
			l.equal(rows, "[3]")
		} else {
			l.fails(err, pushdown.DataLoss, "t/b.csv", skipOption)
		}
	}
}

func TestStreamFollowsOnlyItsOwnTable(t *testing.T) {
	l := newLake(t)
	l.ids("t/a.parquet", 1)
	c := l.consume(false)
	c.next("[1]")
	l.ids("other/t/z.parquet", 9)
	c.restart("other")
	l.fails(c.begin(), pushdown.FailedPrecondition, "no longer where")
	l.put("other/t/a.parquet", l.content("t/a.parquet"))
	c.next("[9]")
}

func TestStreamCompactsItsLog(t *testing.T) {
	const batches = 600
	l := newLake(t)
	l.ids("t/kept.parquet", 0)
	c := l.consume(false)
	c.next("[0]")
	for i := 1; i < batches; i++ {
		name := fmt.Sprintf("t/%d.parquet", i)
		l.ids(name, i)
		c.next(fmt.Sprint([]int{i}))
		l.must(os.Remove(l.path(name)))
	}
	if entries, each := len(c.log.entries), c.log.written/batches; entries > batches/3 || each > 900 {
		t.Errorf("the log has %d entries, and took %d bytes a batch", entries, each)
	}
	c.restart("")
	l.ids("t/1.parquet", 1)
	l.ids("t/new.parquet", -1)
	c.next("[-1]")

	c.log.entries = slices.Delete(c.log.entries, 1, 2)
	_, err := served{Table: scan.Table{Table: l.scan(c.source).Table()}, source: c.source}.OpenStream(t.Context(), pushdown.StreamOptions{Log: &c.log})
	l.fails(err, pushdown.DataLoss, "damaged")
}

func TestStreamFollowsDeltaCommits(t *testing.T) {
	for _, skip := range []bool{false, true} {
		l, version := newLake(t), 0
		text := `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}` + "\n" + `{"metaData":{"format":{"provider":"parquet"},"partitionColumns":[],` +
			`"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}"}}` + "\n"
		commit := func(changes bool, added string, ids []int, removed ...string) {
			l.ids("t/"+added, ids...)
			text += fmt.Sprintf(`{"add":{"path":%q,"size":%d,"dataChange":%t}}`+"\n", added, len(l.content("t/"+added)), changes)
			for _, name := range removed {
				text += fmt.Sprintf(`{"remove":{"path":%q,"dataChange":%t}}`+"\n", name, changes)
			}
			l.put(fmt.Sprintf("t/_delta_log/%020d.json", version), []byte(text))
			text, version = "", version+1
		}
		commit(true, "a", []int{1})
		c := l.consume(skip)
		c.next("[1]")
		commit(true, "b", []int{2})
		commit(false, "ab", []int{1, 2}, "a", "b")
		commit(true, "c", []int{3})
		c.next("[2 3]")
		c.restart("")
		commit(false, "abc", []int{1, 2, 3}, "ab", "c")
		c.next("[]")
		commit(true, "updated", []int{1, 2, 30}, "abc")
		if commit(true, "d", []int{4}); skip {
			c.next("[4]")
		} else {
			l.fails(c.begin(), pushdown.DataLoss, "t/abc", "t/updated", skipOption)
		}
	}
}
