package text

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"

	"flightgate/fileformat/format"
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
	want, err := new(csvTable(plain)).read(t)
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
	csvTable("a,b\n1,\""+long+long).refuse(t, pushdown.ResourceExhausted, "line 2", "16 MiB", "max_record_size")
	object := `{"a":"` + long + long + `"}`
	jsonTable(object).refuse(t, pushdown.ResourceExhausted, "16 MiB", "max_record_size")
	jsonTable(object).with("maximum_object_size", "40000000").expect(t, "a VARCHAR\n"+long+long)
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
	file := format.File{Name: "a*'.csv", Size: int64(len(content)), Open: func(context.Context) (format.Content, error) { meter.open.Add(1); return meter, nil }}

	if got, err := readRows(t, file, layout, wanted{Columns: []string{"n"}, Limit: 3}); err != nil || strings.Join(got, "") != "012" || meter.bytes.Load() > 256<<10 {
		t.Errorf("a limit gave %q and %v, from %d bytes", got, err, meter.bytes.Load())
	}
	all, err := readRows(t, file, layout, wanted{Columns: []string{"n"}})
	must(t, err)
	for i := range rows {
		if len(all) != rows || all[i] != fmt.Sprint(i) {
			t.Fatalf("row %d of %d is out of order", i, len(all))
		}
	}

	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	ctx, cancel := context.WithCancel(t.Context())
	reader, err := layout.Open(ctx, file, wanted{Columns: []string{"s"}}.of(layout), pushdown.ReadOptions{Allocator: allocator})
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
	if _, err := readRows(t, file, layout, wanted{}); pushdown.CodeOf(err) != pushdown.FailedPrecondition || meter.open.Load() != 0 {
		t.Errorf("a file that shrank gave %v, and left %d open", err, meter.open.Load())
	}
}

func TestBadOptions(t *testing.T) {
	for name, value := range map[string]string{
		"delim": "", "quote": "ab", "header": "maybe", "skip": "-1", "encoding": "klingon", "dateformat": "%Q", "mode": "permissive",
		"names": "a,A", "sample_size": "0", "compression": "lzo", "max_record_size": "2GiB",
	} {
		csvTable(clean).with(name, value).refuse(t, bad, name)
	}
	csvTable(clean).with("mode", "failfast", "ignore_errors", "true").refuse(t, bad, "disagree")
	csvTable(clean).with("header", "false", "header_rows", "2").refuse(t, bad, "header_rows")
	if slices.Contains(JSON.Driver.OptionNames(), "delim") || slices.Contains(Lines.Driver.OptionNames(), "header") {
		t.Error("a format takes an option that it would ignore")
	}
	if name, _ := CSV.Driver.ParseOption("nosuch", "1"); name != "" {
		t.Errorf("nosuch is taken for the option %s", name)
	}
}
