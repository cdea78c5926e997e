package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/snappy"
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
	*page = (*page)[:snappy.Head(*page, source.input.from(source.body, stored)[:stored])]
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
