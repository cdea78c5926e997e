package parquet

import (
	"cmp"
	"slices"

	"flightgate/fileformat/parquet/internal/vector"
	"flightgate/pushdown"
)

const (
	// A sieve is of no use if more than uselessShare of the rows pass it, which it
	// judges once it has tested trialRows.
	uselessShare = 0.9
	trialRows    = pushdown.BatchRows
	// leadingShare is the most that a sieve passes, to be worth decoding its column first.
	leadingShare = 0.6
)

// sieve drops the rows whose key a join will not find.
type sieve struct {
	keys           *pushdown.KeySet
	source         *source // nil if the file lacks the column
	tested, passed int64

	// These are for the current row group.
	share   float64
	answers []byte // for each entry of the dictionary
}

func (r *reader) planSieves(keys []*pushdown.KeySet) {
	for _, set := range keys {
		r.planFilter(set.Range())
		r.sieves = append(r.sieves, &sieve{keys: set, source: r.sourceAt(set.Column.Path)})
		r.options.Counters.Add(set.Dropped, 0)
	}
}

func (s *sieve) isUseless() bool {
	return s.tested >= trialRows && float64(s.passed) > uselessShare*float64(s.tested)
}

// chooseSieves keeps those that are likely to drop rows.
func (g *groupReader) chooseSieves() {
	for _, s := range g.reader.sieves {
		if s.source != nil && s.source.wanted && !s.isUseless() {
			g.sieves = append(g.sieves, s)
		}
	}
}

// openSieves rules out pages by the keys, and lets the keenest sieve join the filter.
func (g *groupReader) openSieves() {
	for _, s := range g.sieves {
		if s.share = s.keys.Share(g.bounds(s.keys.Column.Path), float64(g.rows)); s.tested >= trialRows {
			s.share = float64(s.passed) / float64(s.tested)
		}
		g.ranges = g.pagesWithKeys(s)
	}
	slices.SortStableFunc(g.sieves, func(a, b *sieve) int { return cmp.Compare(a.share, b.share) })
	if len(g.sieves) > 0 && g.sieves[0].share <= leadingShare {
		keenest := g.sieves[0]
		both := &filter{children: []*filter{{sieve: keenest, bytes: g.chunks[keenest.source.From.Index].Meta.UncompressedSize}}}
		if g.filter != nil {
			both.children = append(both.children, g.filter)
		}
		g.filter, g.sieves, keenest.source.filtered = both, g.sieves[1:], true
	}
}

// pagesWithKeys returns the part of the group's ranges that the page index cannot rule out.
func (g *groupReader) pagesWithKeys(s *sieve) (kept []rowRange) {
	pages := g.readPageBounds(s.source.Conversion)
	if pages == nil {
		return g.ranges
	}
	var dropped int64
	at := 0
	for _, r := range g.ranges {
		for first := r.first; first < r.end; {
			for at+1 < len(pages) && pages[at+1].first <= first {
				at++
			}
			end := r.end
			if at+1 < len(pages) {
				end = min(end, pages[at+1].first)
			}
			switch last := len(kept) - 1; {
			case !s.keys.MayMatch(pages[at].Bounds):
				dropped += end - first
			case last >= 0 && kept[last].end == first:
				kept[last].end = end
			default:
				kept = append(kept, rowRange{first, end})
			}
			first = end
		}
	}
	g.reader.options.Counters.Add(s.keys.Dropped, dropped)
	return kept
}

// run sets mask for the rows of a window.
func (s *sieve) run(mask []byte, window selection) {
	s.mark(mask, s.source.decodeWindow(window))
	s.count(len(mask), vector.Count(mask))
}

func (s *sieve) count(tested, passed int) {
	s.tested, s.passed = s.tested+int64(tested), s.passed+int64(passed)
	s.source.cursor.group.reader.options.Counters.Add(s.keys.Dropped, int64(tested-passed))
}

// sift puts a batch's rows through the other sieves. Each decodes its column for
// the rows that are left. The picks that it returns lie in the given vector.
func (g *groupReader) sift(rows selection, picks *vector.Vector) selection {
	for _, s := range g.sieves {
		if rows.span > 0 && !s.isUseless() {
			rows = g.siftBy(s, rows, picks)
		}
	}
	return rows
}

func (g *groupReader) siftBy(s *sieve, rows selection, picks *vector.Vector) selection {
	n := rows.count()
	mask, scratch := vector.Borrow(n), vector.Borrow(4*n)
	defer vector.GiveBack(mask)
	defer vector.GiveBack(scratch)
	if s.source.batch.N == 0 {
		s.source.cursor.read(&s.source.batch, rows)
	}
	s.mark(mask, &s.source.batch.Vector)
	survivors := vector.Positions(vector.View[int32](scratch), mask)
	if s.count(n, len(survivors)); len(survivors) == n {
		return rows
	}
	return g.narrow(rows, survivors, picks)
}

func (s *sieve) mark(mask []byte, values *vector.Vector) {
	if d := values.Dictionary; d == nil {
		s.markValues(mask, values)
	} else {
		if s.answers == nil {
			s.answers = vector.Borrow(d.Size)
			s.markValues(s.answers, d.Entries())
		}
		vector.Gather(mask, s.answers, vector.View[int32](values.Data))
	}
	vector.SetNulls(mask, values.Valid, 0)
}

func (s *sieve) markValues(mask []byte, values *vector.Vector) {
	scratch := vector.Borrow(8 * len(mask))
	defer vector.GiveBack(scratch)
	codes := vector.View[int64](scratch)
	switch t := s.keys.Column.Type; {
	case t.Kind.IsBytes():
		for i := range codes {
			codes[i] = pushdown.BytesCode(values.At(i))
		}
	case t.Kind == pushdown.Float:
		floatCodes(codes, vector.View[float32](values.Data))
	case t.Kind == pushdown.Double:
		floatCodes(codes, vector.View[float64](values.Data))
	case values.Width == 16:
		for i, halves := range vector.View[[2]int64](values.Data) {
			codes[i] = halves[0]
		}
	case values.Width == 8:
		codes = vector.View[int64](values.Data)
	default:
		sortKeys(codes, values, t.Kind)
	}
	s.keys.Mark(mask, codes)
}

func floatCodes[T float32 | float64](codes []int64, values []T) {
	for i, value := range values {
		codes[i] = pushdown.FloatCode(float64(value))
	}
}
