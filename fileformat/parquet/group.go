package parquet

import (
	"bytes"
	"cmp"
	"slices"

	"flightgate/fileformat/parquet/internal/decode"
	"flightgate/fileformat/parquet/internal/meta"
	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

const (
	// Chunks up to smallChunk that touch are read together, up to maxJoinedRead.
	smallChunk    = 64 << 10
	maxJoinedRead = 1 << 20
	// A full scan reads further ahead than one that may skip or stop.
	scanRead, skippingRead, indexRead = 128 << 10, 8 << 10, 2 << 10

	// targetBatchBytes sizes batches from the footer. A column that still passes
	// maxColumnBytes has its batch read again with fewer rows.
	targetBatchBytes = 8 << 20
	maxColumnBytes   = 32 << 20
	// maxSpan keeps the picks of a batch within int32.
	maxSpan = 1 << 30
)

// groupReader reads one row group.
type groupReader struct {
	reader         *reader
	chunks         []meta.Chunk
	rows, firstRow int64
	indexes        decode.Window // page indexes and bloom filters
	inputs         []*decode.Window
	remote         *remoteGroup  // nil unless the file is remote
	condition      pushdown.Expr // what statistics leave of the filter
	filter         *filter       // nil if every row matches
	sieves         []*sieve      // but for one that is in the filter
	ranges         []rowRange    // that may match
	next           int64         // the first row not yet considered
	batchRows      int
	counted        bool
	lastBatch      bool // is being built
}

func (r *reader) newGroup(index int) *groupReader {
	f := r.footer
	g := &groupReader{
		reader: r, chunks: f.Chunks[index], rows: f.Units()[index].Rows, firstRow: f.FirstRows[index],
		indexes: decode.Window{File: r.file, End: f.DataEnd, Limit: f.DataEnd, MinRead: indexRead},
	}
	g.condition = simplify(r.filter, g.bounds)
	if r.only != nil {
		from, _ := slices.BinarySearch(r.only, g.firstRow)
		to, _ := slices.BinarySearch(r.only, g.firstRow+g.rows)
		for _, position := range r.only[from:to] {
			g.ranges = append(g.ranges, rowRange{position - g.firstRow, position - g.firstRow + 1})
		}
		g.counted = true // by whoever chose the rows
	}
	if g.rows == 0 || r.only != nil && g.ranges == nil {
		g.condition = pushdown.Predicate(pushdown.Or)
	}
	g.chooseSieves()
	return g
}

// open rules out what it can, and readies a cursor for each source.
func (g *groupReader) open() {
	r, remaining := g.reader, g.condition
	switch {
	case !g.bloomAllows(remaining):
		return
	case r.only != nil:
	case len(remaining.Args) == 0:
		g.ranges = []rowRange{{0, g.rows}}
	default:
		g.ranges, g.filter = g.candidateRanges(remaining), r.compile(remaining)
	}
	used := g.usedSources()
	g.openSieves()
	g.openCursors(used)
	g.fetchCandidates()
	var size float64
	for _, s := range used {
		size += float64(g.chunks[s.From.Index].Meta.UncompressedSize)
	}
	g.setBatchRows(int(min(targetBatchBytes*float64(g.rows)/max(size, 1), pushdown.BatchRows)))
}

// usedSources leaves out those of filters that statistics have settled.
func (g *groupReader) usedSources() []*source {
	r, tested := g.reader, g.testedSources()
	return slices.DeleteFunc(slices.Clone(r.sources), func(s *source) bool {
		return r.filterSources[s.From] == s && !s.wanted && !slices.Contains(tested, s)
	})
}

func (g *groupReader) testedSources() (tested []*source) {
	for _, path := range g.condition.Columns() {
		tested = append(tested, g.reader.sourceAt(path))
	}
	for _, s := range g.sieves {
		tested = append(tested, s.source)
	}
	return tested
}

func (g *groupReader) bounds(path pushdown.Path) pushdown.Bounds {
	s := g.reader.sourceAt(path)
	if s == nil {
		return pushdown.Bounds{AllNull: true}
	}
	if s.boundsOf != g { // a long OR asks once for each term
		s.boundsOf, s.bounds = g, s.Bounds(&g.chunks[s.From.Index].Meta.Statistics, g.rows)
	}
	return s.bounds
}

func (g *groupReader) openCursors(sources []*source) {
	slices.SortFunc(sources, func(a, b *source) int {
		return cmp.Compare(g.chunks[a.From.Index].Start(), g.chunks[b.From.Index].Start())
	})
	for _, s := range sources {
		c := &g.chunks[s.From.Index]
		s.cursor = &cursor{group: g, pages: decode.Pages{Chunk: c, Input: g.inputFor(c)}, values: decode.Values{Conversion: s.decoding}}
		s.cursor.rewind()
	}
}

// inputFor takes chunks in file order.
func (g *groupReader) inputFor(c *meta.Chunk) *decode.Window {
	if g.remote != nil {
		g.inputs = append(g.inputs, &decode.Window{File: g.fetchOf(c), Offset: c.Start(), End: c.End(), Limit: g.indexes.Limit})
		return g.inputs[len(g.inputs)-1]
	}
	isSmall := c.Meta.CompressedSize <= smallChunk && (g.filter == nil || c.Meta.CompressedSize <= skippingRead)
	if n := len(g.inputs); isSmall && n > 0 {
		if last := g.inputs[n-1]; last.Whole && c.Start() <= last.End && c.End()-last.Offset <= maxJoinedRead {
			last.End = max(last.End, c.End())
			return last
		}
	}
	input := &decode.Window{
		File: g.reader.file, Offset: c.Start(), End: c.End(), Limit: g.indexes.Limit,
		MinRead: scanRead, Whole: isSmall,
	}
	if !g.readsAll() {
		input.MinRead = skippingRead
	}
	g.inputs = append(g.inputs, input)
	return input
}

func (g *groupReader) readsAll() bool {
	return g.filter == nil && g.reader.screen.Screen == nil && g.reader.remaining >= g.rows
}

func (g *groupReader) setBatchRows(rows int) {
	g.batchRows = max(rows, 1)
	limit := maxColumnBytes
	if g.batchRows == 1 {
		limit = vector.MaxBytes
	}
	for _, s := range g.reader.sources {
		s.batch.Limit, s.batch.defs.Limit, s.window.Limit = limit, limit, limit
	}
}

// retrySmaller goes back to row, to read on from there in smaller batches.
func (g *groupReader) retrySmaller(row int64) {
	g.setBatchRows(g.batchRows / 8)
	g.rewind(row)
}

func (g *groupReader) rewind(row int64) {
	g.next, g.lastBatch = row, false
	for _, s := range g.reader.sources {
		s.batch.clear()
		s.window.clear()
		if s.cursor != nil {
			s.cursor.rewind()
		}
	}
}

func (g *groupReader) countAsRead() {
	if !g.counted {
		g.counted = true
		g.reader.options.Counters.Add(pushdown.RowGroupsRead, 1)
	}
}

func (g *groupReader) isExhausted() bool {
	return len(g.ranges) == 0 || g.next >= g.ranges[len(g.ranges)-1].end
}

// nextWindow takes up to n of the rows that may match.
func (g *groupReader) nextWindow(n int) selection {
	at, _ := slices.BinarySearchFunc(g.ranges, g.next+1, func(r rowRange, end int64) int { return cmp.Compare(r.end, end) })
	if at == len(g.ranges) {
		return selection{}
	}
	first := max(g.next, g.ranges[at].first)
	g.next = min(first+int64(n), g.ranges[at].end)
	return selection{first: first, span: int(g.next - first)}
}

// nextRows selects up to limit matching rows for a batch, or none at the end of
// the group. It filters window after window until the batch is nearly full.
func (g *groupReader) nextRows(limit int64, batchRows int, picks *vector.Vector) selection {
	if g.filter == nil && g.reader.only == nil {
		return g.nextWindow(int(min(int64(batchRows), limit)))
	}
	var rows selection
	for int64(picks.N) < limit && 4*picks.N < 3*batchRows {
		g.reader.checkContext()
		window := g.nextWindow(g.batchRows)
		if window.span == 0 {
			break
		}
		if picks.N == 0 {
			rows.first = window.first
		} else if window.first-rows.first > maxSpan {
			g.next = window.first
			break
		}
		if shift := int32(window.first - rows.first); g.filter == nil {
			vector.View[int32](picks.Extend(1))[0] = shift // a chosen row is a window of its own
		} else {
			g.filterWindow(picks, window, shift, limit-int64(picks.N))
		}
	}
	if picks.N > 0 {
		rows.picks = vector.View[int32](picks.Data)
		if rows.span = int(rows.picks[picks.N-1]) + 1; rows.span == picks.N {
			rows.picks = nil
		}
	}
	return rows
}

// filterWindow appends the positions of up to limit survivors, plus shift, to
// picks. Their values in the filtered columns go to the batch.
func (g *groupReader) filterWindow(picks *vector.Vector, window selection, shift int32, limit int64) {
	mask, scratch := vector.Borrow(window.span), vector.Borrow(4*window.span)
	defer vector.GiveBack(mask)
	defer vector.GiveBack(scratch)
	g.filter.run(mask, window)
	var survivors []int32
	if bytes.IndexByte(mask, 1) >= 0 {
		survivors = vector.Positions(vector.View[int32](scratch), mask)
		survivors = survivors[:min(int64(len(survivors)), limit)]
	}
	for _, s := range g.reader.sources {
		if s.filtered && s.wanted && len(survivors) > 0 {
			s.batch.AppendRows(s.decodeWindow(window), survivors)
		}
		s.window.clear()
	}
	shifted(vector.View[int32](picks.Extend(len(survivors))), survivors, shift)
}

// narrow keeps some of a batch's rows, in the columns that filters have read too. It may
// overwrite survivors, and the picks that it returns lie in the given vector.
func (g *groupReader) narrow(rows selection, survivors []int32, picks *vector.Vector) selection {
	for _, source := range g.reader.filterSources {
		source.batch.keep(survivors)
	}
	if len(survivors) == 0 {
		return selection{}
	}
	if rows.picks != nil {
		vector.Gather(survivors, rows.picks, survivors)
	}
	picks.Reset()
	rows.picks = vector.View[int32](picks.Extend(len(survivors)))
	copy(rows.picks, survivors)
	rows.span = int(survivors[len(survivors)-1]) + 1
	return rows
}

// keep drops the other rows of a column that has been read.
func (c *column) keep(picks []int32) {
	all := c.Vector
	defer all.Reset()
	if c.Vector = (vector.Vector{Width: all.Width, Limit: all.Limit}); all.N > 0 && len(picks) > 0 {
		c.AppendRows(&all, picks)
	}
}

func (g *groupReader) close() {
	for _, s := range g.reader.sources {
		if s.cursor != nil {
			s.cursor.release()
		}
		s.cursor, s.filtered = nil, false
		s.batch.clear()
		s.window.clear()
	}
	for _, input := range g.inputs {
		input.Release()
	}
	g.indexes.Release()
	g.remote.release(g.reader.err == nil && len(g.reader.groups) > 0)
	if g.filter != nil {
		g.filter.release()
	}
	for _, s := range g.reader.sieves {
		vector.Drop(&s.answers)
	}
}
