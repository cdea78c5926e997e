package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"
)

// Writers number a dictionary's values in the order they first occur, so the
// first few rows of a row group need only the head of each dictionary. That is
// no rule of the format: if a read fails while peeking, it starts again with
// whole dictionaries.

// peekDictionary returns the head of the current dictionary page and the values
// wholly in it, or no values if the page is better loaded whole.
func (c *cursor) peekDictionary(source *pages, page *[]byte) (values int) {
	g, header := c.group, &source.header
	if !g.peeking || source.chunk.Meta.Codec != format.Snappy || header.Checksum.Valid || source.values() == 0 {
		return 0
	}
	const margin = 4 // for values longer than the average
	size := (int(header.UncompressedSize)/source.values() + 1) * int(g.reader.remaining) * margin
	if size > int(header.UncompressedSize)/margin {
		return 0
	}
	stored := min(int(header.CompressedSize), 2*size+binary.MaxVarintLen32)
	*page = borrow(size)
	*page = (*page)[:snappyHead(*page, source.input.from(source.body, stored)[:stored])]
	if width := c.values.from.width; width > 0 {
		return len(*page) / width
	}
	for rest := *page; len(rest) >= 4 && int(binary.LittleEndian.Uint32(rest)) <= len(rest)-4; values++ {
		rest = rest[4+binary.LittleEndian.Uint32(rest):]
	}
	return values
}

// stopPeeking goes back to row, to read on with whole dictionaries.
func (g *groupReader) stopPeeking(row int64) {
	g.peeking = false
	g.rewind(row)
	for _, s := range g.reader.sources {
		if s.cursor != nil {
			s.cursor.values.dictionary.release()
			s.cursor.values.dictionary = nil
		}
	}
}

// snappyHead decodes the start of a Snappy block, which the library cannot, until
// dst is full or src ends. It returns the bytes decoded.
func snappyHead(dst, src []byte) (n int) {
	const literal, shortCopy, longestTag = 0, 1, 5
	_, skip := binary.Uvarint(src)
	for src = src[max(skip, 0):]; n < len(dst) && len(src) >= longestTag; {
		kind, length := src[0]&3, int(src[0]>>2)+1
		operand := func(bytes int) int {
			value := int(uint64(binary.LittleEndian.Uint32(src[1:])) & (1<<(8*bytes) - 1))
			src = src[1+bytes:]
			return value
		}
		var distance int
		switch kind {
		case literal:
			if bytes := max(0, length-60); bytes > 0 {
				length = operand(bytes) + 1
			} else {
				src = src[1:]
			}
			length = min(length, len(src))
			n, src = n+copy(dst[n:], src[:length]), src[length:]
			continue
		case shortCopy:
			length, distance = int(src[0]>>2&7)+4, int(src[0]>>5)<<8
			distance |= operand(1)
		default:
			distance = operand(2 * int(kind-1))
		}
		if distance == 0 || distance > n {
			damaged("a page cannot be decompressed")
		}
		for end := min(n+length, len(dst)); n < end; n++ {
			dst[n] = dst[n-distance]
		}
	}
	return n
}
