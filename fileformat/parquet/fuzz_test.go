package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"flightgate/fileformat/format"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

// fuzzSeeds are small files, split into their pages and their footer.
func fuzzSeeds(t tester) (bodies, footers [][]byte) {
	point := arrow.StructOf(kind(pushdown.Boolean).Field("x"), varchar.Field("y"))
	schema := arrow.NewSchema([]arrow.Field{
		bigint.Field("a"), varchar.Field("s"), double.Field("f"), decimal(20, 2).Field("n"), kind(pushdown.Date).Field("d"),
		nested("l", arrow.ListOf(point)), nested("m", arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int16)),
	}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[
		{"a": 1, "s": "é", "f": 1.5, "n": "1.25", "d": "1500-01-01", "l": [{"x": true, "y": "b"}, null], "m": [{"key": "k", "value": 1}]},
		{"a": 2, "l": []}, {"s": "abc", "f": -2, "l": [{}]}, {"a": 9, "s": "abd", "n": "-7", "m": []}]`))
	check(t, err)
	plain, encodings := arrowparquet.WithDictionaryDefault(false), arrowparquet.Encodings
	for _, layout := range [][]arrowparquet.WriterProperty{
		nil,
		{plain, arrowparquet.WithDataPageVersion(arrowparquet.DataPageV2)},
		{arrowparquet.WithCompression(compress.Codecs.Snappy)},
		{
			plain, arrowparquet.WithEncodingFor("a", encodings.DeltaBinaryPacked), arrowparquet.WithEncodingFor("s", encodings.DeltaByteArray),
			arrowparquet.WithEncodingFor("f", encodings.ByteStreamSplit),
		},
		{
			plain, arrowparquet.WithPageIndexEnabled(true), arrowparquet.WithDataPageSize(1), arrowparquet.WithBatchSize(2),
			arrowparquet.WithBloomFilterEnabledFor("a", true), arrowparquet.WithMaxBloomFilterBytes(32),
		},
	} {
		data := writeBatch(t, batch, layout...)
		end := len(data) - 8 // the footer's length, and the magic
		start := end - int(binary.LittleEndian.Uint32(data[end:]))
		bodies, footers = append(bodies, data[:start]), append(footers, data[start:end])
	}
	return bodies, footers
}

func FuzzPages(f *testing.F) {
	bodies, footers := fuzzSeeds(f)
	for i, body := range bodies {
		f.Add(uint8(i), body)
	}
	f.Fuzz(func(t *testing.T, seed uint8, body []byte) {
		i := int(seed) % len(bodies)
		fitted := slices.Clone(bodies[i])
		copy(fitted, body)
		expectSoundOrRefused(t, seal(fitted, footers[i]))
	})
}

func FuzzFooter(f *testing.F) {
	bodies, footers := fuzzSeeds(f)
	for i, footer := range footers {
		f.Add(uint8(i), footer)
	}
	f.Fuzz(func(t *testing.T, seed uint8, footer []byte) {
		expectSoundOrRefused(t, seal(bodies[int(seed)%len(bodies)], footer))
	})
}

// expectSoundOrRefused accepts valid Arrow arrays with every row, or an error
// that blames the file.
func expectSoundOrRefused(t *testing.T, data []byte) {
	file := &testFile{data: data}
	footer, err := meta.ReadFooter(bytes.NewReader(data), int64(len(data)))
	if err == nil {
		footer = footer.With(meta.Reading{Calendar: meta.Calendar{DatetimeRebase: "legacy", Int96Rebase: "legacy"}})
		var want, got int64
		for i, group := range footer.Units() {
			want += group.Rows
			for _, field := range openFields(footer) {
				footer.Exact(i, pushdown.Path{field.Name}, pushdown.TypeOf(field))
			}
		}
		request := everything(footer)
		request.Limit = 1 << 16
		if got, err = readSoundly(t, file, footer, request); err == nil && got != min(want, request.Limit) {
			t.Fatalf("got %d of %d rows", got, want)
		}
		if request.Filters = []pushdown.Expr{compare("a", pushdown.In, valuesOf(bigint, 2, 9)...)}; want < request.Limit {
			_, filterErr := readSoundly(t, &remoteFile{testFile: file, held: map[[2]int64]int{}}, footer, request)
			err = errors.Join(err, filterErr)
		}
	}
	if err != nil && pushdown.CodeOf(err) == pushdown.Internal {
		t.Fatal(err)
	}
}

func readSoundly(t *testing.T, file io.ReaderAt, footer *meta.Footer, request format.Request) (rows int64, err error) {
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer allocator.AssertSize(t, 0)
	options := pushdown.ReadOptions{Allocator: allocator, Dictionaries: request.Filters != nil}
	err = drain(file, footer, request, options, func(batch arrow.RecordBatch) {
		rows += batch.NumRows()
		for _, column := range batch.Columns() {
			check(t, array.ValidateFull(column))
		}
	})
	return rows, err
}
