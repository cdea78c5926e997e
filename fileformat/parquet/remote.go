package parquet

import (
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/bloom"

	"flightgate/fileformat/parquet/internal/decode"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

// remoteGroup is what one row group has asked for.
type remoteGroup struct {
	used, tested []*source
	bytes        int64 // of the used chunks
	indexes      *fetch
	chunks       map[*meta.Chunk]*fetch
	all          []*fetch
	probed       bool // a bloom filter may rule the group out
	settled      bool // everything that it needs is wanted
}

// wantIndexes asks for the page indexes that could save reading a page.
func (g *groupReader) wantIndexes(limit int64) {
	if len(g.remote.tested) == 0 && (limit >= g.rows || g.remote.bytes <= smallGroup) {
		return
	}
	for _, s := range g.remote.used {
		c := &g.chunks[s.From.Index]
		prunes := c.ColumnIndexOffset > 0 && slices.Contains(g.remote.tested, s)
		if prunes {
			g.wantIndex(c.ColumnIndexOffset, c.ColumnIndexLength)
		}
		if prunes || g.mayFetchPages(s) {
			g.wantIndex(c.OffsetIndexOffset, c.OffsetIndexLength)
		}
	}
}

func (g *groupReader) mayFetchPages(s *source) bool {
	return s.From.MaxRep == 0 && g.chunks[s.From.Index].Meta.CompressedSize > skippingRead
}

func (g *groupReader) wantIndex(offset int64, length int32) {
	if f := g.remote.indexes; g.hasIndex(offset, length) && f.wanted+int64(length) <= aheadBytes && f.find(offset) < 0 {
		f.want(offset, offset+int64(length))
	}
}

// wantBloom asks for the blocks that e will probe, and reports whether it will.
func (g *groupReader) wantBloom(e pushdown.Expr) (probed bool) {
	if e.Op == pushdown.And || e.Op == pushdown.Or {
		for _, arg := range e.Args {
			probed = g.wantBloom(arg) || probed
		}
		return probed
	}
	c, hashes := g.bloomProbes(e)
	if c == nil {
		return false
	}
	// The header is shorter than a block, so the length places every block. The
	// first block is fetched with it.
	offset, length := c.Meta.BloomOffset, int64(max(c.Meta.BloomLength, 0))
	header := length % bloom.BlockSize
	g.wantIndex(offset, int32(min(header+bloom.BlockSize, g.indexes.Limit-offset)))
	g.wantBloomBlocks(offset+header, length/bloom.BlockSize, hashes)
	return true
}

func (g *groupReader) wantBloomBlocks(bitset, blocks int64, hashes []uint64) {
	for _, hash := range hashes {
		g.wantIndex(bloomBlock(bitset, blocks, hash), bloom.BlockSize)
	}
}

func (g *groupReader) fetchOf(c *meta.Chunk) *fetch {
	remote := g.remote
	if remote.chunks[c] == nil {
		share := aheadBytes * float64(c.Meta.CompressedSize) / float64(remote.bytes)
		remote.chunks[c] = &fetch{file: g.reader.ahead.file, share: max(int64(share)+1, minShare)}
		remote.all = append(remote.all, remote.chunks[c])
	}
	return remote.chunks[c]
}

// wantRows asks for the pages of a source that hold some rows, unless it has
// been asked for already. Nil stands for all rows.
func (g *groupReader) wantRows(s *source, rows []rowRange) {
	c := &g.chunks[s.From.Index]
	f := g.fetchOf(c)
	if f.wanted == 0 && rows != nil && g.mayFetchPages(s) {
		f.locations = g.pageLocations(s.From)
	}
	if rows != nil {
		s.cursor.locations, s.cursor.located = f.locations, true
	}
	switch {
	case f.wanted > 0:
	case len(f.locations) == 0:
		f.want(c.Start(), c.End())
	default:
		wantPages(f, c, rows)
	}
}

// wantPages asks for the dictionary, and each run of pages that hold some rows.
// A header's length is not known beforehand, so a run reaches past its end.
func wantPages(f *fetch, c *meta.Chunk, rows []rowRange) {
	locations := f.locations
	pageAfter := func(row int64) int {
		return sort.Search(len(locations), func(i int) bool { return locations[i].FirstRowIndex > row })
	}
	start, end := c.Start(), c.Start()
	if first := locations[0].Offset; first > start {
		end = min(first+decode.HeaderGuess, c.End())
	}
	for _, r := range rows {
		if first := locations[pageAfter(r.first)-1].Offset; first > end {
			f.want(start, end)
			start = first
		}
		end = c.End()
		if next := pageAfter(r.end - 1); next < len(locations) {
			end = min(locations[next].Offset+decode.HeaderGuess, end)
		}
	}
	f.want(start, end)
}

// fetchCandidates asks for the filters' columns in the rows that the page index
// has left, or without a filter for every column.
func (g *groupReader) fetchCandidates() {
	if g.remote == nil {
		return
	}
	r, sources, rows := g.reader, g.remote.tested, g.ranges
	if g.filter == nil {
		if sources, g.remote.settled = g.remote.used, true; r.only == nil {
			rows = []rowRange{{0, min(g.rows, r.remaining)}}
		}
	} else {
		r.ahead.unpruned = len(rows) == 1 && rows[0] == rowRange{0, g.rows}
		r.ahead.dense = r.ahead.dense && r.ahead.unpruned
	}
	if len(rows) > 0 {
		g.fetchRows(sources, rows)
	}
}

// fetchSurvivors asks for the other columns, given the group's first batch. If
// that is not also its last, every candidate row after it may be needed.
func (g *groupReader) fetchSurvivors(batch selection) {
	if g.remote == nil || g.remote.settled {
		return
	}
	g.remote.settled = true
	a := g.reader.ahead
	if a.dense = a.unpruned && int64(batch.count()) > g.next/denseRows; batch.span == 0 {
		return
	}
	var rows []rowRange
	if batch.picks == nil {
		rows = append(rows, rowRange{batch.first, batch.first + int64(batch.span)})
	}
	for _, pick := range batch.picks {
		rows = append(rows, rowRange{batch.first + int64(pick), batch.first + int64(pick) + 1})
	}
	for _, r := range g.ranges {
		if r.end > g.next && int64(batch.count()) < g.reader.remaining {
			rows = append(rows, rowRange{max(r.first, g.next), r.end})
		}
	}
	others := slices.DeleteFunc(slices.Clone(g.remote.used), func(s *source) bool { return s.filtered })
	g.fetchRows(others, rows)
}

func (g *groupReader) fetchRows(sources []*source, rows []rowRange) {
	for _, s := range sources {
		g.wantRows(s, rows)
	}
	g.reader.planAhead()
}

func (r *remoteGroup) wanted() (total int64) {
	for _, f := range r.all {
		total += f.wanted
	}
	return total
}

// release frees what was read. With drain, it also takes what the file still
// holds for the group, as the file stays open for more.
func (r *remoteGroup) release(drain bool) {
	if r == nil {
		return
	}
	for _, f := range r.all {
		for i := range f.pieces {
			if drain {
				f.discard(i)
			}
			vector.Drop(&f.pieces[i].data)
		}
	}
}
