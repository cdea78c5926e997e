package encode

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"flightgate/fileformat/parquet/internal/meta"
)

// pageIndex collects the statistics of a chunk's pages.
type pageIndex struct {
	pages pq.ColumnIndex
	// extremes are the pages' bounds in full, as gathered values.
	extremes []byte
	nulls    int64
	// unbounded says that some page has no bounds, so the chunk has no index.
	unbounded bool
}

func (x *pageIndex) add(l *leaf, values []byte, nulls int) {
	x.nulls += int64(nulls)
	low, high := []byte{}, []byte{}
	if l.bounds == nil {
		x.unbounded = true
	} else if len(values) > 0 {
		least, greatest := l.bounds(values)
		x.extremes = l.appendValue(l.appendValue(x.extremes, least), greatest)
		low, high = l.shorten(least, greatest)
		x.unbounded = x.unbounded || high == nil
	}
	x.pages.NullPages, x.pages.NullCounts = append(x.pages.NullPages, len(values) == 0), append(x.pages.NullCounts, int64(nulls))
	x.pages.MinValues, x.pages.MaxValues = append(x.pages.MinValues, low), append(x.pages.MaxValues, high)
}

// statistics sums up the pages, once all are added.
func (x *pageIndex) statistics(l *leaf) meta.Statistics {
	summary := meta.Statistics{Nulls: thrift.New(x.nulls)}
	extremes := x.extremes
	if x.extremes = nil; x.unbounded || len(extremes) == 0 {
		return summary
	}
	least, greatest := l.bounds(extremes)
	summary.Min, summary.Max = l.shorten(least, greatest)
	summary.MinExact, summary.MaxExact = thrift.New(len(least) <= maxBoundBytes), thrift.New(len(greatest) <= maxBoundBytes)
	if l.logical.Kind.IsFloat() {
		summary.NaNs = thrift.New[int64](0)
	}
	return summary
}
