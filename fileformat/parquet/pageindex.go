package parquet

import (
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/pushdown"
)

// rowRange is the rows from first up to, but not including, end.
type rowRange struct{ first, end int64 }

// pageBounds describes the rows from first to the next page.
type pageBounds struct {
	first int64
	pushdown.Bounds
}

func (g *groupReader) hasIndex(offset int64, length int32) bool {
	return offset > 0 && length > 0 && length <= meta.MaxFooterBytes && int64(length) <= g.indexes.Limit-offset
}

// readIndex reports whether the index exists and can be decoded. The data can
// be read without it, so one that cannot is no error.
func (g *groupReader) readIndex(offset int64, length int32, into any) bool {
	if !g.hasIndex(offset, length) {
		return false
	}
	_, err := meta.DecodeThrift(g.indexes.From(offset, int(length))[:length], into)
	return err == nil
}

// pageLocations returns nil unless the chunk has a plausible offset index.
func (g *groupReader) pageLocations(l *meta.Leaf) []pq.PageLocation {
	c := &g.chunks[l.Index]
	var index pq.OffsetIndex
	if !g.readIndex(c.OffsetIndexOffset, c.OffsetIndexLength, &index) {
		return nil
	}
	previous := pq.PageLocation{Offset: c.Start() - 1, FirstRowIndex: -1}
	for i, page := range index.PageLocations {
		if page.Offset <= previous.Offset || page.Offset >= c.End() || i == 0 && page.FirstRowIndex != 0 ||
			page.FirstRowIndex <= previous.FirstRowIndex || page.FirstRowIndex >= g.rows {
			return nil
		}
		previous = page
	}
	return index.PageLocations
}

// readPageBounds returns nil unless the page index is of use and consistent.
func (g *groupReader) readPageBounds(c *meta.Conversion) []pageBounds {
	stored := &g.chunks[c.From.Index]
	if stored.ColumnIndexOffset <= 0 {
		return nil
	}
	locations := g.pageLocations(c.From)
	var index pq.ColumnIndex
	n := len(locations)
	if n < 2 || !g.readIndex(stored.ColumnIndexOffset, stored.ColumnIndexLength, &index) ||
		len(index.NullPages) != n || len(index.MinValues) != n || len(index.MaxValues) != n {
		return nil
	}
	bounds := make([]pageBounds, n)
	for i, page := range locations {
		rows := g.rows - page.FirstRowIndex
		if i+1 < n {
			rows = locations[i+1].FirstRowIndex - page.FirstRowIndex
		}
		var stats meta.Statistics
		if len(index.NullCounts) == n {
			stats.Nulls = thrift.New(index.NullCounts[i])
			if index.NullPages[i] != (stats.Nulls.V == rows) {
				return nil
			}
		}
		if !index.NullPages[i] {
			stats.Min, stats.Max = index.MinValues[i], index.MaxValues[i]
		}
		bounds[i] = pageBounds{page.FirstRowIndex, c.Bounds(&stats, rows)}
	}
	return bounds
}

// candidateRanges returns the rows that the page index cannot rule out. Columns
// break their pages at different rows, so it judges each stretch between breaks.
func (g *groupReader) candidateRanges(filter pushdown.Expr) (ranges []rowRange) {
	indexes := map[*source][]pageBounds{}
	breaks := []int64{0, g.rows}
	for _, path := range filter.Columns() {
		s := g.reader.sourceAt(path)
		indexes[s] = g.readPageBounds(s.Conversion)
		for _, page := range indexes[s] {
			breaks = append(breaks, page.first)
		}
	}
	slices.Sort(breaks)
	breaks = slices.Compact(breaks)
	for i, first := range breaks[:len(breaks)-1] {
		left := simplify(filter, func(path pushdown.Path) pushdown.Bounds {
			index := indexes[g.reader.sourceAt(path)]
			if index == nil {
				return g.bounds(path)
			}
			return index[sort.Search(len(index), func(i int) bool { return index[i].first > first })-1].Bounds
		})
		switch last := len(ranges) - 1; {
		case isFalse(left):
		case last >= 0 && ranges[last].end == first:
			ranges[last].end = breaks[i+1]
		default:
			ranges = append(ranges, rowRange{first, breaks[i+1]})
		}
	}
	return ranges
}
