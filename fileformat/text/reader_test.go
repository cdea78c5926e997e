package text

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"

	"flightgate/pushdown"
)

func numbered(rows int) string {
	var content strings.Builder
	content.WriteString("n,s\n")
	for i := range rows {
		fmt.Fprintf(&content, "%d,%0100d\n", i, i)
	}
	return content.String()
}

func TestArchives(t *testing.T) {
	plain := numbered(2000)
	want, err := csvTable(plain).read(t)
	must(t, err)
	for extension, packed := range map[string]string{
		".csv.gz":  compress(t, plain, gzip.NewWriter),
		".CSV.ZST": compress(t, plain, func(w io.Writer) *zstd.Encoder { e, _ := zstd.NewWriter(w); return e }),
	} {
		table{extension: extension, contents: []string{packed}}.expect(t, want)
		flipped := []byte(packed)
		flipped[len(flipped)-2] ^= 1
		for _, damaged := range []string{"", packed[:1], packed[:6], packed[:len(packed)/2], packed[:len(packed)-1], string(flipped), packed + "junk", plain} {
			table{extension: extension, contents: []string{packed, damaged}}.refuse(t, pushdown.DataLoss, "b"+extension)
		}
	}
}

func TestLines(t *testing.T) {
	table{extension: ".txt", contents: []string{"a,\"b\r\n\r\n01\rlast"}}.expect(t, "value VARCHAR\na,\"b\n\n01\nlast")
}

func TestLimits(t *testing.T) {
	long := strings.Repeat("x", maxRecordBytes-100)
	csvTable("a,b\n1,"+long+"\n").expect(t, "a BIGINT, b VARCHAR\n1|"+long)
	csvTable("a,b\n1,\""+long+long).refuse(t, pushdown.ResourceExhausted, "line 2", "16 MiB")
	csvTable(strings.Repeat("a,", 100000)).refuse(t, pushdown.ResourceExhausted, "limit of 4096")
}

// metered counts what is read of a file.
type metered struct {
	io.ReaderAt
	bytes, open atomic.Int64
}

func (m *metered) ReadAt(into []byte, offset int64) (int, error) {
	m.bytes.Add(int64(len(into)))
	return m.ReaderAt.ReadAt(into, offset)
}

func (m *metered) Close() error { m.open.Add(-1); return nil }

func TestReadersTakeLittleAndFreeAll(t *testing.T) {
	const rows = 200000
	content := numbered(rows)
	_, layout, err := csvTable(content).sniff(t)
	must(t, err)
	meter := &metered{ReaderAt: strings.NewReader(content)}
	file := File{"a*'.csv", int64(len(content)), func(context.Context) (Content, error) { meter.open.Add(1); return meter, nil }}

	if got, err := readRows(t, file, layout, Request{[]string{"n"}, 3}); err != nil || strings.Join(got, "") != "012" || meter.bytes.Load() > 256<<10 {
		t.Errorf("a limit gave %q and %v, from %d bytes", got, err, meter.bytes.Load())
	}
	all, err := readRows(t, file, layout, Request{Columns: []string{"n"}})
	must(t, err)
	for i := range rows {
		if len(all) != rows || all[i] != fmt.Sprint(i) {
			t.Fatalf("row %d of %d is out of order", i, len(all))
		}
	}

	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	ctx, cancel := context.WithCancel(t.Context())
	reader, err := NewReader(ctx, file, layout, Request{Columns: []string{"s"}}, pushdown.ReadOptions{Allocator: allocator})
	must(t, err)
	for range 8 {
		batch, err := reader.Next()
		must(t, err)
		batch.Release()
	}
	cancel()
	if _, err := reader.Next(); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
	must(t, reader.Close())
	allocator.AssertSize(t, 0)

	file.Size++
	if _, err := readRows(t, file, layout, Request{}); pushdown.CodeOf(err) != pushdown.FailedPrecondition || meter.open.Load() != 0 {
		t.Errorf("a file that shrank gave %v, and left %d open", err, meter.open.Load())
	}
}

func TestParseColumns(t *testing.T) {
	fields, err := ParseColumns("a INT, `b \"c` STRING, \"d;\" STRUCT(x TEXT)[], e ARRAY<STRUCT<y: DECIMAL(5,2)>>")
	must(t, err)
	const want = `STRUCT("a" INTEGER, "b ""c" VARCHAR, "d;" STRUCT("x" VARCHAR)[], "e" STRUCT("y" DECIMAL(5,2))[])`
	if got := pushdown.TypeName(arrow.Field{Type: arrow.StructOf(fields...)}); got != want {
		t.Errorf("got %s", got)
	}
	for _, ddl := range []string{"", "a", "a NOSUCH", "a INT, A INT", "a INT[3]", "a BIT", "a INT)), (SELECT (1", "a INT; SELECT 1", "a INT --", `"a INT`} {
		if _, err := ParseColumns(ddl); err == nil || pushdown.CodeOf(err) != bad {
			t.Errorf("%q gave %v", ddl, err)
		}
	}
}

func TestBadOptions(t *testing.T) {
	for name, value := range map[string]string{
		"delim": "", "quote": "ab", "header": "maybe", "skip": "-1", "encoding": "klingon", "dateformat": "%Q", "mode": "permissive", "nosuch": "1",
	} {
		csvTable(clean).with(name, value).refuse(t, bad, name)
	}
}
