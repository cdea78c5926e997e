package parquet

import (
	"math"
	"slices"
	"sort"

	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/decode"
	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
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
	vector.Vector
	// The levels are kept, one byte each, only for a nested array to be built.
	keepLevels bool
	defs, reps vector.Vector
}

func (c *column) clear() {
	c.Reset()
	c.defs.Reset()
	c.reps.Reset()
}

// begins marks the entries that are the first of a slot at some depth.
func (c *column) begins(mask []byte, d meta.Depth) {
	vector.Between(mask, c.defs.Data, byte(d.Def), math.MaxUint8)
	if c.reps.N > 0 {
		shallow := vector.Borrow(len(mask))
		defer vector.GiveBack(shallow)
		vector.Between(shallow, c.reps.Data, 0, byte(d.Rep))
		vector.And(mask, shallow)
	}
}

// cursor reads one leaf of one row group. It touches no page before a row of
// that page is asked for.
type cursor struct {
	group  *groupReader
	pages  decode.Pages
	values decode.Values

	page       []byte
	defs, reps decode.Hybrid
	left       int   // entries left in the page
	row        int64 // rows begun so far
	entries    int64 // in the pages passed so far

	locations []pq.PageLocation
	located   bool

	pending pendingLevels
}

func (c *cursor) release() {
	vector.Drop(&c.page)
	vector.Drop(&c.pending.memory)
	c.values.Decoded.Reset()
	c.values.Dictionary.Release()
}

// rewind goes back to the first row.
func (c *cursor) rewind() {
	c.pages.Next, c.left, c.row, c.entries = c.pages.Chunk.Start(), 0, 0, 0
	c.pending = pendingLevels{memory: c.pending.memory}
}

// read appends rows to dst. They lie past any that were read before.
func (c *cursor) read(dst *column, rows selection) {
	c.group.reader.current = c.values.From
	switch {
	case c.values.From.MaxRep > 0:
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
	scratch := vector.Borrow(4 * stepRows)
	defer vector.GiveBack(scratch)
	for picks := rows.picks; len(picks) > 0; {
		at := picks[0]
		c.seek(rows.first + int64(at))
		count, _ := slices.BinarySearch(picks, at+int32(min(c.left, stepRows)))
		local := picks[:count]
		if at > 0 {
			local = shifted(vector.View[int32](scratch), local, -at)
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
	maxDef := c.values.From.MaxDef
	if maxDef == 0 || c.defs.SkipIfAll(n, maxDef) {
		c.values.Read(&dst.Vector, n, picks)
		if dst.keepLevels {
			vector.Fill(dst.defs.Extend(selection{span: n, picks: picks}.count()), byte(maxDef))
		}
		return
	}
	scratch := vector.Borrow(n)
	defer vector.GiveBack(scratch)
	c.defs.ReadLevels(scratch)
	c.readDefined(dst, scratch, picks)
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
		c.locations, c.located = c.group.pageLocations(c.values.From), true
	}
	page := sort.Search(len(c.locations), func(i int) bool { return c.locations[i].FirstRowIndex > row }) - 1
	if page >= 0 && c.locations[page].FirstRowIndex > c.entries {
		c.pages.Next, c.entries = c.locations[page].Offset, c.locations[page].FirstRowIndex
	}
}

// nextDataHeader moves to the next data page, without loading it.
func (c *cursor) nextDataHeader() {
	c.group.reader.checkContext()
	offset := c.pages.Next
	for c.pages.ReadHeader(); !c.pages.IsData(); c.pages.ReadHeader() {
		switch {
		case c.pages.Header.Type != pq.DictionaryPage:
		case offset != c.pages.Chunk.Start():
			fault.Damaged("a dictionary is not the first page")
		case c.values.Dictionary == nil:
			c.openDictionary(c.pages)
		}
		offset = c.pages.Next
	}
	c.entries += int64(c.pages.Values())
	if c.entries > c.pages.Chunk.Meta.Values {
		fault.Damaged("the pages hold more values than the footer counts")
	}
	next := sort.Search(len(c.locations), func(i int) bool { return c.locations[i].Offset > offset })
	if next < len(c.locations) && c.locations[next].Offset == c.pages.Next && c.locations[next].FirstRowIndex != c.entries {
		fault.Damaged("the page index disagrees with the pages")
	}
}

func (c *cursor) loadPage() {
	c.group.countAsRead()
	c.pages.Load(&c.page)
	c.left = c.pages.Values()
	data, from, header := c.page, c.values.From, &c.pages.Header
	encoding := header.V1.Encoding
	if header.Type == pq.DataPageV2 {
		encoding = header.V2.Encoding
		c.reps = decode.Hybrid{Data: decode.Take(&data, int(header.V2.RepetitionLevelsByteLength)), Width: decode.LevelWidth(from.MaxRep)}
		c.defs = decode.Hybrid{Data: decode.Take(&data, int(header.V2.DefinitionLevelsByteLength)), Width: decode.LevelWidth(from.MaxDef)}
	} else {
		c.reps = takeLevels(&data, header.V1.RepEncoding, from.MaxRep, c.left)
		c.defs = takeLevels(&data, header.V1.DefEncoding, from.MaxDef, c.left)
	}
	c.values.Start(encoding, data, c.left)
	if c.values.Form == decode.DictionaryIndexes && c.values.Dictionary == nil {
		first := decode.Pages{Chunk: c.pages.Chunk, Input: c.pages.Input, Next: c.pages.Chunk.Start()}
		if first.ReadHeader(); first.Header.Type != pq.DictionaryPage {
			fault.Damaged("a page refers to a missing dictionary")
		}
		c.openDictionary(first)
	}
}

func takeLevels(data *[]byte, encoding pq.Encoding, maxLevel int32, n int) decode.Hybrid {
	width := decode.LevelWidth(maxLevel)
	switch {
	case maxLevel == 0:
		return decode.Hybrid{}
	case encoding == pq.BitPacked:
		return decode.LegacyLevels(decode.Take(data, (n*width+7)/8), width, n)
	case encoding != pq.RLE:
		fault.Damaged("levels have the encoding %s", encoding)
	}
	return decode.Hybrid{Data: decode.TakePrefixed(data), Width: width}
}
