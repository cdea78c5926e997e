package parquet

import (
	"encoding/binary"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/decode"
	"flightgate/fileformat/parquet/internal/snappy"
	"flightgate/fileformat/parquet/internal/vector"
)

// Writers number a dictionary's values in the order they first occur, so the
// first few rows of a row group need only the head of each dictionary. That is
// no rule of the format: if a read fails while peeking, it starts again with
// whole dictionaries.
//
// SELECT * FROM lineitem LIMIT 100 takes 6.3 ms with this, and 8.4 ms without.

// fewRows is a limit so small that nearly all the time would go to decompressing
// dictionaries.
const fewRows = 1024

// peekDictionary returns the head of the current dictionary page and the values
// wholly in it, or no values if the page is better loaded whole.
func (c *cursor) peekDictionary(source *decode.Pages, page *[]byte) (values int) {
	g, header := c.group, &source.Header
	if !g.peeking || source.Chunk.Meta.Codec != pq.Snappy || header.Checksum.Valid || source.Values() == 0 {
		return 0
	}
	const margin = 4 // for values longer than the average
	size := (int(header.UncompressedSize)/source.Values() + 1) * int(g.reader.remaining) * margin
	if size > int(header.UncompressedSize)/margin {
		return 0
	}
	stored := min(int(header.CompressedSize), 2*size+binary.MaxVarintLen32)
	*page = vector.Borrow(size)
	*page = (*page)[:snappy.Head(*page, source.Input.From(source.Body, stored)[:stored])]
	if width := c.values.From.Width; width > 0 {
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
			s.cursor.values.Dictionary.Release()
			s.cursor.values.Dictionary = nil
		}
	}
}
