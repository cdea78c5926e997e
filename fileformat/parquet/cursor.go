package parquet

import (
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"flightgate/pushdown"
)

const (
	// stepRows is the most that is decoded at once, so scratch stays in cache.
	stepRows = pushdown.BatchRows
	// farRows is a gap wide enough to be worth reading the offset index for.
	farRows = 512
)

// selection is some of a row group's rows: those of the span from first on
// that are picked. Picks ascend and count from first; nil picks every row.
type selection struct {
	first int64
	span  int
	picks []int32
}

func (s selection) count() int {
	if s.picks == nil {
		return s.span
	}
	return len(s.picks)
}

// column is what a cursor has read for one batch.
type column struct {
	vector
	// The levels are kept, one byte each, only for a nested array to be built.
	keepLevels bool
	defs, reps vector
}

func (c *column) clear() {
	c.reset()
	c.defs.reset()
	c.reps.reset()
}

// cursor reads one leaf of one row group. It touches no page before a row of
// that page is asked for.
type cursor struct {
	group  *groupReader
	pages  pages
	values values

	page       []byte
	defs, reps hybrid
	left       int   // entries left in the page
	row        int64 // rows begun so far
	entries    int64 // in the pages passed so far

	locations []format.PageLocation
	located   bool

	pending pendingLevels
}

func (c *cursor) release() {
	drop(&c.page)
	drop(&c.pending.memory)
	c.values.decoded.reset()
	c.values.dictionary.release()
}

// rewind goes back to the first row.
func (c *cursor) rewind() {
	c.pages.next, c.left, c.row, c.entries = c.pages.chunk.start(), 0, 0, 0
	c.pending.defs, c.pending.reps = nil, nil
}

// read appends rows to dst. They lie past any that were read before.
func (c *cursor) read(dst *column, rows selection) {
	c.group.reader.current = c.values.from
	switch {
	case c.values.from.maxRep > 0:
		c.readRepeated(dst, rows)
	case rows.picks == nil:
		for at := 0; at < rows.span; {
			c.seek(rows.first + int64(at))
			n := min(c.left, stepRows, rows.span-at)
			c.readEntries(dst, n, nil)
			at += n
		}
	default:
		c.readPicked(dst, rows)
	}
}

func (c *cursor) readPicked(dst *column, rows selection) {
	scratch := borrow(4 * stepRows)
	defer giveBack(scratch)
	for picks := rows.picks; len(picks) > 0; {
		at := picks[0]
		c.seek(rows.first + int64(at))
		count, _ := slices.BinarySearch(picks, at+int32(min(c.left, stepRows)))
		local := picks[:count]
		if at > 0 {
			local = shifted(view[int32](scratch), local, -at)
		}
		n := int(local[count-1]) + 1
		if n == count {
			local = nil
		}
		c.readEntries(dst, n, local)
		picks = picks[count:]
	}
}

//go:noinline
func shifted(dst, positions []int32, by int32) []int32 {
	dst = dst[:len(positions)]
	for i, position := range positions {
		dst[i] = position + by
	}
	return dst
}

// readEntries consumes n rows of the page, in a column that is not repeated.
func (c *cursor) readEntries(dst *column, n int, picks []int32) {
	c.left, c.row = c.left-n, c.row+int64(n)
	maxDef := c.values.from.maxDef
	if maxDef == 0 || c.defs.skipIfAll(n, maxDef) {
		c.values.read(&dst.vector, n, picks)
		if dst.keepLevels {
			fill(dst.defs.extend(selection{span: n, picks: picks}.count()), byte(maxDef))
		}
		return
	}
	scratch := borrow(4 * n)
	defer giveBack(scratch)
	c.defs.read(view[int32](scratch))
	c.readDefined(dst, view[int32](scratch), picks)
}

// seek moves to a row of a column that is not repeated, and loads its page.
func (c *cursor) seek(row int64) {
	if row >= c.entries {
		if row-c.entries >= farRows || c.located {
			c.jump(row)
		}
		for row >= c.entries {
			c.nextDataHeader()
		}
		c.loadPage()
		c.row = c.entries - int64(c.left)
	}
	for c.row < row {
		c.readEntries(&column{}, int(min(row-c.row, stepRows)), []int32{})
	}
}

// jump uses the offset index, if there is one, to pass over pages unread.
func (c *cursor) jump(row int64) {
	if !c.located {
		c.locations, c.located = c.group.pageLocations(c.values.from), true
	}
	page := sort.Search(len(c.locations), func(i int) bool { return c.locations[i].FirstRowIndex > row }) - 1
	if page >= 0 && c.locations[page].FirstRowIndex > c.entries {
		c.pages.next, c.entries = c.locations[page].Offset, c.locations[page].FirstRowIndex
	}
}

// nextDataHeader moves to the next data page, without loading it.
func (c *cursor) nextDataHeader() {
	c.group.reader.checkContext()
	offset := c.pages.next
	for c.pages.readHeader(); !c.pages.isData(); c.pages.readHeader() {
		switch {
		case c.pages.header.Type != format.DictionaryPage:
		case offset != c.pages.chunk.start():
			damaged("a dictionary is not the first page")
		case c.values.dictionary == nil:
			c.loadDictionary(&c.pages)
		}
		offset = c.pages.next
	}
	c.entries += int64(c.pages.values())
	if c.entries > c.pages.chunk.Meta.Values {
		damaged("the pages hold more values than the footer counts")
	}
	next := sort.Search(len(c.locations), func(i int) bool { return c.locations[i].Offset > offset })
	if next < len(c.locations) && c.locations[next].Offset == c.pages.next && c.locations[next].FirstRowIndex != c.entries {
		damaged("the page index disagrees with the pages")
	}
}

func (c *cursor) loadPage() {
	c.group.countAsRead()
	c.pages.load(&c.page)
	c.left = c.pages.values()
	data, from, header := c.page, c.values.from, &c.pages.header
	encoding := header.V1.Encoding
	if header.Type == format.DataPageV2 {
		encoding = header.V2.Encoding
		c.reps = hybrid{data: take(&data, int(header.V2.RepetitionLevelsByteLength)), width: levelWidth(from.maxRep)}
		c.defs = hybrid{data: take(&data, int(header.V2.DefinitionLevelsByteLength)), width: levelWidth(from.maxDef)}
	} else {
		c.reps = takeLevels(&data, header.V1.RepEncoding, from.maxRep, c.left)
		c.defs = takeLevels(&data, header.V1.DefEncoding, from.maxDef, c.left)
	}
	c.values.start(encoding, data, c.left)
	if c.values.form == dictionaryIndexes && c.values.dictionary == nil {
		first := pages{chunk: c.pages.chunk, input: c.pages.input, next: c.pages.chunk.start()}
		if first.readHeader(); first.header.Type != format.DictionaryPage {
			damaged("a page refers to a missing dictionary")
		}
		c.loadDictionary(&first)
	}
}

func takeLevels(data *[]byte, encoding format.Encoding, maxLevel int32, n int) hybrid {
	width := levelWidth(maxLevel)
	switch {
	case maxLevel == 0:
		return hybrid{}
	case encoding == format.BitPacked:
		return legacyLevels(take(data, (n*width+7)/8), width, n)
	case encoding != format.RLE:
		damaged("levels have the encoding %s", encoding)
	}
	return hybrid{data: takePrefixed(data), width: width}
}

func (c *cursor) loadDictionary(source *pages) {
	if encoding := source.header.Dictionary.Encoding; encoding != format.Plain && encoding != legacyDictionary {
		damaged("a dictionary has the encoding %s", encoding)
	}
	var page []byte
	defer drop(&page)
	count := c.peekDictionary(source, &page)
	if count == 0 {
		source.load(&page)
		count = source.values()
	}
	entries := values{conversion: c.values.conversion}
	defer entries.decoded.reset()
	entries.start(format.Plain, page, count)
	loaded := &dictionary{vector: vector{width: entries.width}}
	entries.read(&loaded.vector, count, nil)
	c.values.dictionary = loaded
}
