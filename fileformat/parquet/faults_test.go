package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

func expectError(t *testing.T, err error, code pushdown.Code, want string) {
	t.Helper()
	if err == nil || pushdown.CodeOf(err) != code || !strings.Contains(err.Error(), want) || errors.Is(err, io.EOF) {
		t.Errorf("got %v (code %d), want code %d and %q", err, pushdown.CodeOf(err), code, want)
	}
}

func TestBadFooters(t *testing.T) {
	good := write(t, oneColumn(integer, 1, 2))
	edited := func(edit func(*pq.FileMetaData)) []byte {
		return patch(t, good, func(stored *pq.FileMetaData, _ *[]byte) { edit(stored) })
	}
	group := pq.SchemaElement{Name: "g", NumChildren: thrift.New[int32](1)}
	for _, c := range []struct {
		data []byte
		code pushdown.Code
		want string
	}{
		{nil, pushdown.DataLoss, "only 0 bytes"},
		{[]byte("id,name\n1,one\n2,two\n"), pushdown.DataLoss, "not a Parquet file"},
		{good[:len(good)-1], pushdown.DataLoss, "truncated"},
		{good[len(good)-40:], pushdown.DataLoss, "footer claims"},
		{slices.Concat(good[:len(good)-4], []byte(meta.EncryptedMagic)), pushdown.Unimplemented, "encrypted"},
		{seal([]byte(meta.Magic), []byte{0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07}), pushdown.DataLoss, "too long"},
		{seal([]byte(meta.Magic), bytes.Repeat([]byte{0xfc}, 1000)), pushdown.DataLoss, "nested too deeply"},
		{edited(func(m *pq.FileMetaData) { m.NumRows++ }), pushdown.DataLoss, "counts 3 rows"},
		{edited(func(m *pq.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = 1 << 40 }), pushdown.DataLoss, "outside the file"},
		{edited(func(m *pq.FileMetaData) {
			m.Schema = append(slices.Repeat([]pq.SchemaElement{group}, 70), m.Schema[1])
		}), pushdown.ResourceExhausted, "64 levels"},
		{edited(func(m *pq.FileMetaData) {
			m.Schema = slices.Repeat(m.Schema[1:], 100_001)
		}), pushdown.ResourceExhausted, "100000 columns"},
	} {
		_, err := meta.ReadFooter(bytes.NewReader(c.data), int64(len(c.data)))
		expectError(t, err, c.code, c.want)
	}
}

// sparseFile is zeros, then a tail.
type sparseFile struct {
	size int64
	tail []byte
}

func (f sparseFile) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	if offset+int64(len(p)) == f.size {
		copy(p[len(p)-len(f.tail):], f.tail)
	}
	return len(p), nil
}

func TestHugeFootersTakeLittleMemory(t *testing.T) {
	const emptyStructs = 3 << 20
	longList := seal([]byte(meta.Magic), slices.Concat(binary.AppendUvarint([]byte{0x29, 0xfc}, emptyStructs), make([]byte, emptyStructs)))
	good := write(t, oneColumn(integer, 1))
	withSchema := func(parents, leaves int, name string) []byte {
		return patch(t, good, func(m *pq.FileMetaData, _ *[]byte) {
			chain := slices.Repeat([]pq.SchemaElement{{Name: name, NumChildren: thrift.New[int32](1)}}, parents)
			chain[parents-1].NumChildren = thrift.New(int32(leaves))
			m.Schema = slices.Concat(chain, slices.Repeat(m.Schema[1:], leaves))
		})
	}
	deep, namesakes := withSchema(90_000, 1, "g"), withSchema(2, 10_000, strings.Repeat("g", 1<<20))
	for want, file := range map[string]interface {
		io.ReaderAt
		Size() int64
	}{
		"limit of 256 MiB": io.NewSectionReader(sparseFile{8 << 30, []byte("\xff\xff\xff\xffPAR1")}, 0, 8<<30),
		"2097152 entries":  bytes.NewReader(longList),
		"64 levels":        bytes.NewReader(deep),
		"of 10000 columns": bytes.NewReader(namesakes),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := meta.ReadFooter(file, file.Size())
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.Contains(err.Error(), want) || used > 64<<20 {
			t.Errorf("got %v after allocating %d bytes, want %q", err, used, want)
		}
	}
}

func TestPagesMustHoldTheFootersRows(t *testing.T) {
	for _, data := range [][]byte{write(t, oneColumn(integer, 1, 2, 3)), nestedFile(t).data} {
		for _, change := range []int64{-1, 1} {
			file := open(t, patch(t, data, func(stored *pq.FileMetaData, _ *[]byte) {
				stored.NumRows += change
				stored.RowGroups[0].NumRows += change
				for i := range stored.RowGroups[0].Columns {
					if c := &stored.RowGroups[0].Columns[i].MetaData; c.NumValues == 3 {
						c.NumValues += change
					}
				}
			}))
			request := everything(file.footer)
			request.Columns = request.Columns[len(request.Columns)-1:]
			_, err := file.try(t, request, false)
			expectError(t, err, pushdown.DataLoss, "the footer counts")
		}
	}
}

func TestChecksumsAreVerified(t *testing.T) {
	var out bytes.Buffer
	check(t, parquetgo.Write(&out, []struct{ Name string }{{"a"}, {"marker"}, {"z"}}))
	file := open(t, bytes.Replace(out.Bytes(), []byte("marker"), []byte("marked"), 1))
	_, err := file.try(t, everything(file.footer), false)
	expectError(t, err, pushdown.DataLoss, `column "Name": damaged Parquet data: a page does not match its checksum`)
}

func TestInvalidTextIsRefused(t *testing.T) {
	for _, items := range [][]any{{"fine", "\xff"}, {"\xc3", "\xa9"}} {
		for _, dictionary := range []bool{false, true} {
			file := open(t, write(t, oneColumn(kind(pushdown.Blob), items...), arrowparquet.WithDictionaryDefault(dictionary)))
			expectRows(t, file.where(t), items[0].(string), items[1].(string))
			_, err := file.try(t, only("a", varchar.Field("a")), true)
			expectError(t, err, pushdown.DataLoss, "UTF-8")
		}
	}
}

func TestAnyDamagedByteGivesEveryRowOrAnError(t *testing.T) {
	words, plain := oneColumn(varchar, slices.Repeat([]any{"ab", nil, "abc", "d"}, 5)...), arrowparquet.WithDictionaryDefault(false)
	for _, good := range []*testFile{
		nestedFile(t), nestedFile(t, plain, arrowparquet.WithDataPageVersion(arrowparquet.DataPageV2)),
		open(t, write(t, words, arrowparquet.WithCompression(compress.Codecs.Snappy))),
		open(t, write(t, words, plain, arrowparquet.WithEncoding(arrowparquet.Encodings.DeltaByteArray))),
	} {
		want := len(good.where(t))
		for i := range 4 * len(good.data) {
			file := &testFile{data: slices.Clone(good.data)}
			file.data[i/4] ^= []byte{0x01, 0x10, 0x80, 0xff}[i%4]
			var rows []string
			var err error
			if file.footer, err = meta.ReadFooter(file, int64(len(file.data))); err == nil && len(file.footer.Units()) > 0 {
				rows, err = file.try(t, everything(file.footer), i%2 == 0)
			}
			if err == nil && len(rows) != want || err != nil && pushdown.CodeOf(err) == pushdown.Internal {
				t.Errorf("damage to byte %d gave %d rows and %v", i/4, len(rows), err)
			}
		}
	}
}

func TestEveryFailedReadIsReported(t *testing.T) {
	file := sortedFile(t, append(slices.Clone(withBloom), arrowparquet.WithPageIndexEnabled(true))...)
	request := everything(file.footer, compare("a", pushdown.In, valuesOf(bigint, 5, 30000, 99999)...))
	file.rows(t, request)
	for n := range file.reads {
		file.failAt = n + 1
		_, err := file.try(t, request, true)
		expectError(t, err, pushdown.Unavailable, errDisk.Error())
	}
	file.failAt, file.data = 0, file.data[:len(file.data)/2]
	_, err := file.try(t, request, false)
	expectError(t, err, pushdown.DataLoss, "truncated")
}

// stingyAllocator refuses one allocation, as a query's budget would.
type stingyAllocator struct {
	*memory.CheckedAllocator
	left int
}

func (a *stingyAllocator) Allocate(size int) []byte {
	if a.left--; a.left == 0 {
		panic(pushdown.Errorf(pushdown.ResourceExhausted, "over budget"))
	}
	return a.CheckedAllocator.Allocate(size)
}

func TestRefusedAllocationsLeakNothing(t *testing.T) {
	file := nestedFile(t)
	request := everything(file.footer)
	request.Columns = append(request.Columns, only("s.y", varchar.Field("y")).Columns[0], format.Column{Field: varchar.Field("p"), Constant: new(text("p"))})
	for n := 1; ; n++ {
		allocator := &stingyAllocator{memory.NewCheckedAllocator(memory.NewGoAllocator()), n}
		err := drain(file, file.footer, request, pushdown.ReadOptions{Allocator: allocator, Dictionaries: true}, func(arrow.RecordBatch) {})
		if allocator.AssertSize(t, 0); allocator.left > 0 {
			check(t, err)
			return
		}
		expectError(t, err, pushdown.ResourceExhausted, "over budget")
	}
}

func TestCancelAndEarlyClose(t *testing.T) {
	file := open(t, write(t, oneColumn(varchar, slices.Repeat([]any{"x"}, 2*pushdown.BatchRows)...)))
	for _, cancels := range []bool{false, true} {
		allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
		ctx, cancel := context.WithCancel(t.Context())
		reader, err := newReader(ctx, file, file.footer, everything(file.footer), pushdown.ReadOptions{Allocator: allocator, Dictionaries: true})
		check(t, err)
		batch, err := reader.Next()
		check(t, err)
		if cancel(); cancels {
			_, err = reader.Next()
			expectError(t, err, pushdown.Canceled, "canceled")
		}
		check(t, reader.Close())
		expectRows(t, []string{render(batch.Column(0), 0)}, "x")
		batch.Release()
		allocator.AssertSize(t, 0)
	}
}
