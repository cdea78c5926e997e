package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/parquet/internal/fault"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/internal/arrays"
	"flightgate/pushdown"
)

// ScreenedRows counts the rows that a screen kept a chore from reading.
const ScreenedRows pushdown.Metric = "rows_screened_out"

// Each question to a screen costs as much as some ten thousand rows. So while it passes under
// one row in mostStretch, it is asked about that many batches at once, up to screenBytes.
const mostStretch, screenBytes = 8, 2 << 20

// screening is a reader's use of a [pushdown.Screen].
type screening struct {
	pushdown.Screen
	passesFew bool
	// misjudged says that a stretch has passed more rows than a batch holds.
	misjudged bool
}

// chooseStretch returns how many batches' rows to screen next, or zero if that would not pay.
func (g *groupReader) chooseStretch() int {
	r := g.reader
	if r.screen.Screen == nil {
		return 0
	}
	var own, others int64
	for i, o := range r.outputs {
		if slices.Contains(r.screen.Columns(), i) {
			own += g.sizeOf(o.shape)
		} else {
			others += g.sizeOf(o.shape)
		}
	}
	switch {
	case others <= own || !r.screen.Wanted():
		return 0
	case !r.screen.passesFew || r.screen.misjudged:
		return 1
	}
	return int(max(1, min(mostStretch, screenBytes*float64(g.rows)/float64(own+1)/float64(g.batchRows))))
}

// sizeOf is the uncompressed size of a column's chunks.
func (g *groupReader) sizeOf(s *shape) (size int64) {
	for _, child := range s.children {
		size += g.sizeOf(child)
	}
	if len(s.children) == 0 && s.source != nil {
		size = max(0, g.chunks[s.source.From.Index].Meta.UncompressedSize)
	}
	return size
}

// screen builds the screen's columns, and narrows those and the rows to what it passes. The
// picks that it returns lie in the given vector.
func (g *groupReader) screen(rows selection, picks *vector.Vector, columns []arrow.Array) selection {
	r, n := g.reader, rows.count()
	var own []arrow.Array
	for _, i := range r.screen.Columns() {
		columns[i] = r.outputs[i].array(g, rows)
		own = append(own, columns[i])
	}
	passed := r.screen.Pass(own)
	if r.screen.passesFew = len(passed)*mostStretch < n; len(passed) > 2*g.batchRows {
		r.screen.misjudged = true
		g.rewind(rows.first)
		return selection{}
	} else if len(passed) == n {
		return rows
	}
	r.options.Counters.Add(ScreenedRows, int64(n-len(passed)))
	for _, i := range r.screen.Columns() {
		kept, err := arrays.Take(r.options.Allocator, columns[i], passed)
		if err != nil {
			fault.Raise(err)
		}
		columns[i].Release()
		columns[i] = kept
	}
	return g.narrow(rows, passed, picks)
}
