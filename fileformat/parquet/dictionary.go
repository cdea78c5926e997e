package parquet

import (
	"encoding/binary"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/decode"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
)

// dictionaryPage is read when an entry is first needed. A lookup or a small limit would spend
// nearly all its time on dictionaries, so it decompresses each only up to the last entry that
// it needs, and converts no other.
type dictionaryPage struct {
	decode.Pages
	cursor *cursor
}

// openDictionary takes pages that are at the dictionary's header.
func (c *cursor) openDictionary(pages decode.Pages) {
	if encoding := pages.Header.Dictionary.Encoding; encoding != pq.Plain && encoding != decode.LegacyDictionary {
		fault.Damaged("a dictionary has the encoding %s", encoding)
	}
	c.values.Dictionary = vector.NewDictionary(c.values.Width, pages.Values(), &dictionaryPage{pages, c})
	// A remote file's bytes are let go as the cursor moves on, and a full scan has them at hand.
	if c.group.remote != nil || c.group.readsAll() {
		c.values.Dictionary.Entries()
	}
}

func (d *dictionaryPage) IsLastUse() bool { return d.cursor.group.lastBatch }

func (d *dictionaryPage) Read(dst *vector.Vector, indexes []int32) {
	entries, count := decode.Values{Conversion: d.cursor.values.Conversion}, d.Values()
	defer entries.Decoded.Reset()
	d.cursor.group.reader.current = entries.From
	var page []byte
	defer vector.Drop(&page)
	if indexes != nil {
		count = int(indexes[len(indexes)-1]) + 1
	}
	if !d.loadHead(&page, count) {
		d.Load(&page)
	}
	entries.Start(pq.Plain, page, count)
	entries.Read(dst, count, indexes)
}

// loadHead reports whether it loaded so many entries for less than the whole page costs.
func (d *dictionaryPage) loadHead(page *[]byte, count int) bool {
	const slack = 1024 // for strings longer than the average
	whole, width := int(d.Header.UncompressedSize), d.cursor.values.From.Width
	size := count * width
	if width == 0 {
		size = whole/max(d.Values(), 1)*(count+count/8) + count + slack
	}
	if size > whole-whole/8 {
		return false
	}
	d.LoadHead(page, size)
	if width > 0 {
		return len(*page) >= size
	}
	for rest := *page; count > 0 && len(rest) >= 4 && int(binary.LittleEndian.Uint32(rest)) <= len(rest)-4; count-- {
		rest = rest[4+binary.LittleEndian.Uint32(rest):]
	}
	return count == 0
}
