package parquet

import (
	"hash/crc32"

	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

const (
	headerGuess    = 256
	maxHeaderBytes = 16 << 20
	maxPageValues  = 1 << 27
)

// pages walks the pages of one column chunk.
type pages struct {
	chunk  *chunk
	input  *window
	header pageHeader
	body   int64 // offset of the current page's contents
	next   int64 // offset of the next page's header
}

func (p *pages) readHeader() {
	room := p.input.limit - p.next
	if p.next >= p.chunk.end() {
		damaged("the pages hold fewer rows than the footer counts")
	}
	for want := min(headerGuess, p.chunk.end()-p.next); ; {
		data := p.input.from(p.next, int(want))
		p.header = pageHeader{}
		size, err := decodeThrift(data, &p.header)
		if err == nil {
			p.body = p.next + int64(size)
			break
		}
		if int64(len(data)) >= min(room, maxHeaderBytes) {
			damaged("a page header cannot be decoded: %v", err)
		}
		want = min(4*int64(len(data)), room)
	}
	p.checkHeader()
	p.next = p.body + int64(p.header.CompressedSize)
}

func (p *pages) checkHeader() {
	// Small pages are spared the comparison, as not every writer's total is exact.
	const harmless = 4 << 20
	size := int64(p.header.UncompressedSize)
	switch values := p.values(); {
	case p.header.CompressedSize < 0 || size < 0 || size > max(harmless, p.chunk.Meta.UncompressedSize):
		damaged("a page has an invalid size")
	case values < 0 || p.isData() && int64(values) > p.chunk.Meta.Values:
		damaged("a page claims %d values, and the footer counts %d in all", values, p.chunk.Meta.Values)
	case values > maxPageValues:
		fail(pushdown.ResourceExhausted, "a page has %d values, over the limit of %d", values, maxPageValues)
	}
}

func (p *pages) isData() bool {
	return p.header.Type == format.DataPage || p.header.Type == format.DataPageV2
}

// values counts the current page's entries, NULLs included.
func (p *pages) values() int {
	switch p.header.Type {
	case format.DataPage:
		return int(p.header.V1.Values)
	case format.DataPageV2:
		return int(p.header.V2.NumValues)
	case format.DictionaryPage:
		return int(p.header.Dictionary.Values)
	}
	return 0
}

// load replaces *dst with the current page's contents, in borrowed memory.
func (p *pages) load(dst *[]byte) {
	size := int(p.header.CompressedSize)
	// The next header comes along, which saves a read.
	ahead := int(max(min(headerGuess, p.chunk.end()-p.next), 0))
	stored := p.input.from(p.body, size+ahead)[:size]
	if sum := p.header.Checksum; sum.Valid && crc32.ChecksumIEEE(stored) != uint32(sum.V) {
		damaged("a page does not match its checksum")
	}
	drop(dst)
	*dst = borrow(int(p.header.UncompressedSize))
	contents, codec := *dst, p.chunk.Meta.Codec
	if v2 := &p.header.V2; p.header.Type == format.DataPageV2 {
		levels := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		copy(take(&contents, levels), take(&stored, levels))
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = format.Uncompressed
		}
	}
	decompress(codec, contents, stored)
	p.input.discardBefore(p.next)
}
