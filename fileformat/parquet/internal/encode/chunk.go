package encode

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"
	"sync"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

const (
	maxPageRows     = 16_384
	targetPageBytes = 1 << 20
	// maxPageBytes leaves room in a header's 32 bits for levels and compression.
	maxPageBytes = 1 << 30
)

// chunk is one column of a row group, encoded. Offsets count from its start.
type chunk struct {
	leaf *leaf
	// Its pages are data, or else those of an old file.
	data      []byte
	copyOf    *io.SectionReader
	meta      chunkMeta
	locations []pq.PageLocation
	index     pageIndex
}

// page is a run of whole rows of a column.
type page struct {
	column
	count int // of its values
}

// encoder turns columns into chunks with parquet-go's encodings and codecs.
type encoder struct {
	*leaf
	codec                            codec
	encoding                         pq.Encoding
	dictionary                       dictionary
	pages, body, scratch, compressed []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func encodeChunk(l *leaf, codec codec, from column, rows int) *chunk {
	e := encoders.Get().(*encoder)
	e.leaf, e.codec = l, codec
	count := l.count(from.defs)
	e.encoding = e.choose(from.values, count)
	c := &chunk{leaf: l, data: e.pages[:0], meta: chunkMeta{
		Type: l.physical, Path: l.path, Encodings: []pq.Encoding{pq.RLE, e.encoding},
		ChunkMetadata: meta.ChunkMetadata{Codec: codec.CompressionCodec(), Values: int64(len(from.defs))},
	}}
	if e.encoding == pq.RLEDictionary {
		e.writeDictionary(c)
	}
	c.meta.DataOffset = int64(len(c.data))
	pageRows := min(maxPageRows, max(1, rows*targetPageBytes/(len(from.values)+len(from.defs))))
	for row, done := 0, 0; row < rows; row += pageRows {
		p := l.cutPage(&from, pageRows)
		start := len(c.data)
		e.writeData(c, p, done)
		c.locations = append(c.locations, pq.PageLocation{
			Offset: int64(start), CompressedPageSize: int32(len(c.data) - start), FirstRowIndex: int64(row),
		})
		done += p.count
	}
	c.meta.CompressedSize, c.meta.Statistics = int64(len(c.data)), c.index.statistics(l)
	e.pages, c.data = c.data, bytes.Clone(c.data)
	encoders.Put(e)
	return c
}

func (l *leaf) count(defs []byte) int { return bytes.Count(defs, []byte{l.maxDef}) }

// cutPage takes up to some rows off the front of a column.
func (l *leaf) cutPage(from *column, rows int) (p page) {
	end := min(rows, len(from.defs))
	if l.maxRep > 0 {
		for end = 0; end < len(from.reps) && (from.reps[end] > 0 || rows > 0); end++ {
			if from.reps[end] == 0 {
				rows--
			}
		}
		p.reps, from.reps = from.reps[:end], from.reps[end:]
	}
	p.defs, from.defs = from.defs[:end], from.defs[end:]
	p.count = l.count(p.defs)
	rest := from.values[p.count*l.width:]
	if l.width == 0 {
		for range p.count {
			_, rest = nextValue(rest)
		}
	}
	p.values, from.values = from.values[:len(from.values)-len(rest)], rest
	return p
}

func (e *encoder) choose(values []byte, count int) pq.Encoding {
	switch {
	case e.dictionary.build(e.leaf, values, count):
		return pq.RLEDictionary
	case count < minDictionaryValues:
	case e.physical == pq.Int32 && within(vector.View[int32](values), 1<<29),
		e.physical == pq.Int64 && within(vector.View[int64](values), 1<<54):
		return pq.DeltaBinaryPacked
	}
	return pq.Plain
}

// within keeps deltas clear of overflow, on which readers disagree.
func within[T int32 | int64](values []T, limit T) bool {
	for _, value := range values {
		if value >= limit || value <= -limit {
			return false
		}
	}
	return true
}

func (e *encoder) writeDictionary(c *chunk) {
	e.checkText(e.dictionary.values)
	c.meta.Encodings = append(c.meta.Encodings, pq.Plain)
	e.writePage(c, e.dictionary.values, meta.PageHeader{
		Type:       pq.DictionaryPage,
		Dictionary: pq.DictionaryPageHeader{NumValues: int32(e.dictionary.size), Encoding: pq.Plain},
	})
}

// writeData adds a page whose values follow the first done of the chunk.
func (e *encoder) writeData(c *chunk, p page, done int) {
	e.body = e.body[:0]
	e.appendLevels(p.reps, e.maxRep)
	e.appendLevels(p.defs, e.maxDef)
	distinct := p.values
	if e.encoding == pq.RLEDictionary {
		indexes := e.dictionary.indexes[done : done+p.count]
		e.scratch = must(parquet.RLEDictionary.EncodeInt32(e.scratch, indexes))
		e.body = append(e.body, e.scratch...)
		if e.width == 0 {
			e.scratch = e.dictionary.used(e.leaf, e.scratch[:0], indexes)
			distinct = e.scratch
		}
	} else {
		e.appendValues(p.values)
	}
	c.index.add(e.leaf, distinct, len(p.defs)-p.count)
	e.writePage(c, e.body, meta.PageHeader{
		Type: pq.DataPage,
		V1:   meta.DataHeader{Values: int32(len(p.defs)), Encoding: e.encoding, DefEncoding: pq.RLE, RepEncoding: pq.RLE},
	})
}

func (e *encoder) appendLevels(levels []byte, highest byte) {
	if highest > 0 {
		e.scratch = must((&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(e.scratch, levels))
		e.body = append(binary.LittleEndian.AppendUint32(e.body, uint32(len(e.scratch))), e.scratch...)
	}
}

func (e *encoder) appendValues(values []byte) {
	switch {
	case e.physical == pq.Boolean:
		e.scratch, _ = extend[byte](e.scratch[:0], (len(values)+7)/8)
		clear(e.scratch)
		for i, value := range values {
			e.scratch[i/8] |= value << (i % 8)
		}
	case e.encoding == pq.Plain:
		e.checkText(values)
		e.body = append(e.body, values...)
		return
	case e.physical == pq.Int32:
		e.scratch = must(parquet.DeltaBinaryPacked.EncodeInt32(e.scratch, vector.View[int32](values)))
	default:
		e.scratch = must(parquet.DeltaBinaryPacked.EncodeInt64(e.scratch, vector.View[int64](values)))
	}
	e.body = append(e.body, e.scratch...)
}

// checkText keeps out of a table what would make its readers fail.
func (l *leaf) checkText(values []byte) {
	if l.width > 0 || l.logical.Kind == pushdown.Blob || vector.IsASCII(values) {
		return
	}
	for len(values) > 0 {
		var value []byte
		if value, values = nextValue(values); !utf8.Valid(value) {
			fail(pushdown.InvalidArgument, "column %q has text that is not valid UTF-8; correct it, or write it as BLOB", l.name)
		}
	}
}

func (e *encoder) writePage(c *chunk, body []byte, header meta.PageHeader) {
	if len(body) > maxPageBytes {
		fail(pushdown.ResourceExhausted, "column %q has values too large for a Parquet page, whose limit is 1 GiB", e.name)
	}
	e.compressed = must(e.codec.Encode(e.compressed[:0], body))
	header.UncompressedSize, header.CompressedSize = int32(len(body)), int32(len(e.compressed))
	header.Checksum = thrift.New(int32(crc32.ChecksumIEEE(e.compressed)))
	head := marshal(&header)
	c.data = append(append(c.data, head...), e.compressed...)
	c.meta.UncompressedSize += int64(len(head) + len(body))
}
