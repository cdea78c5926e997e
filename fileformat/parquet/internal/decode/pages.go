package decode

import (
	"hash/crc32"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

const (
	HeaderGuess    = 256
	maxHeaderBytes = 16 << 20
	maxPageValues  = 1 << 27
)

// Pages walks the pages of one column chunk.
type Pages struct {
	Chunk  *meta.Chunk
	Input  *Window
	Header meta.PageHeader
	Body   int64 // offset of the current page's contents
	Next   int64 // offset of the next page's header
}

func (p *Pages) ReadHeader() {
	room := p.Input.Limit - p.Next
	if p.Next >= p.Chunk.End() {
		fault.Damaged("the pages hold fewer rows than the footer counts")
	}
	for want := min(HeaderGuess, p.Chunk.End()-p.Next); ; {
		data := p.Input.From(p.Next, int(want))
		p.Header = meta.PageHeader{}
		size, err := meta.DecodeThrift(data, &p.Header)
		if err == nil {
			p.Body = p.Next + int64(size)
			break
		}
		if int64(len(data)) >= min(room, maxHeaderBytes) {
			fault.Damaged("a page header cannot be decoded: %v", err)
		}
		want = min(4*int64(len(data)), room)
	}
	p.checkHeader()
	p.Next = p.Body + int64(p.Header.CompressedSize)
}

func (p *Pages) checkHeader() {
	// Small pages are spared the comparison, as not every writer's total is exact.
	const harmless = 4 << 20
	size := int64(p.Header.UncompressedSize)
	switch values := p.Values(); {
	case p.Header.CompressedSize < 0 || size < 0 || size > max(harmless, p.Chunk.Meta.UncompressedSize):
		fault.Damaged("a page has an invalid size")
	case values < 0 || p.IsData() && int64(values) > p.Chunk.Meta.Values:
		fault.Damaged("a page claims %d values, and the footer counts %d in all", values, p.Chunk.Meta.Values)
	case values > maxPageValues:
		fault.Fail(pushdown.ResourceExhausted, "a page has %d values, over the limit of %d", values, maxPageValues)
	}
}

func (p *Pages) IsData() bool {
	return p.Header.Type == pq.DataPage || p.Header.Type == pq.DataPageV2
}

// Values counts the current page's entries, NULLs included.
func (p *Pages) Values() int {
	switch p.Header.Type {
	case pq.DataPage:
		return int(p.Header.V1.Values)
	case pq.DataPageV2:
		return int(p.Header.V2.NumValues)
	case pq.DictionaryPage:
		return int(p.Header.Dictionary.NumValues)
	}
	return 0
}

// Load replaces *dst with the current page's contents, in borrowed memory.
func (p *Pages) Load(dst *[]byte) {
	size := int(p.Header.CompressedSize)
	// The next header comes along, which saves a read.
	ahead := int(max(min(HeaderGuess, p.Chunk.End()-p.Next), 0))
	stored := p.Input.From(p.Body, size+ahead)[:size]
	if sum := p.Header.Checksum; sum.Valid && crc32.ChecksumIEEE(stored) != uint32(sum.V) {
		fault.Damaged("a page does not match its checksum")
	}
	vector.Drop(dst)
	*dst = vector.Borrow(int(p.Header.UncompressedSize))
	contents, codec := *dst, p.Chunk.Meta.Codec
	if v2 := &p.Header.V2; p.Header.Type == pq.DataPageV2 {
		levels := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		copy(Take(&contents, levels), Take(&stored, levels))
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = pq.Uncompressed
		}
	}
	decompress(codec, contents, stored)
	p.Input.discardBefore(p.Next)
}

// LoadHead is Load for about the first size bytes of a dictionary page. It may give fewer or
// none, as it does of a page whose checksum needs all of it.
func (p *Pages) LoadHead(dst *[]byte, size int) {
	if vector.Drop(dst); !p.Header.Checksum.Valid {
		*dst = decompressHead(p.Chunk.Meta.Codec, size, func(most int) []byte {
			most = min(most, int(p.Header.CompressedSize))
			return p.Input.From(p.Body, most)[:most]
		})
	}
}
