package parquet

import (
	"math"
	"slices"

	"flightgate/fileformat/parquet/internal/meta"
)

const (
	// aheadBytes bounds what is announced and not yet read. As much again may be
	// read and not yet freed.
	aheadBytes  = 32 << 20
	aheadGroups = 32
	minShare    = 256 << 10 // of aheadBytes, for each column
	// A row group of up to smallGroup is cheaper to fetch whole than in steps.
	smallGroup = 128 << 10
	// With a survivor in every denseRows, nearly every page has one.
	denseRows = 1024
)

// lookahead plans the reads of a remote file's next row groups.
type lookahead struct {
	file   prefetcher
	groups []*groupReader // the first of those not yet opened
	// The last filtered row group predicts the next: whether the page index ruled
	// out nothing, and whether survivors were then everywhere.
	unpruned, dense bool
}

// nextGroup returns the reader of the first row group not yet opened.
func (r *reader) nextGroup() *groupReader {
	a := r.ahead
	if a == nil {
		return r.newGroup(r.groups[0])
	}
	r.planAhead()
	next := a.groups[0]
	a.groups = a.groups[1:]
	return next
}

// planAhead announces what the coming row groups are sure or likely to need.
func (r *reader) planAhead() {
	a := r.ahead
	var bytes, rows int64
	if r.group != nil {
		bytes, rows = r.group.remote.wanted(), r.group.rows
	}
	for i := 0; i < min(len(r.groups), aheadGroups) && rows < r.remaining; i++ {
		if i == len(a.groups) {
			a.groups = append(a.groups, r.newRemoteGroup(r.groups[i]))
		}
		g := a.groups[i]
		likely := g.likelySources(r.remaining - rows)
		bytes += g.remote.indexes.wanted + g.bytesOf(likely)
		if bytes > aheadBytes && (i > 0 || r.group != nil) {
			break
		}
		g.wantIndexes(r.remaining - rows)
		for _, s := range likely {
			g.wantRows(s, nil)
		}
		if !isFalse(g.condition) {
			rows += g.rows
		}
	}
	r.announce()
}

func (r *reader) newRemoteGroup(index int) *groupReader {
	g := r.newGroup(index)
	indexes := &fetch{file: r.ahead.file, share: math.MaxInt64}
	g.remote = &remoteGroup{indexes: indexes, all: []*fetch{indexes}, chunks: map[*meta.Chunk]*fetch{}}
	g.indexes.File, g.indexes.MinRead = indexes, 0
	if !isFalse(g.condition) {
		g.remote.used, g.remote.tested = g.usedSources(), g.testedSources()
		g.remote.bytes = g.bytesOf(g.remote.used)
		g.remote.probed = g.wantBloom(g.condition)
	}
	return g
}

// announce tells the file, in one step, of all that is newly wanted.
func (r *reader) announce() {
	var due [][2]int64
	for _, g := range append([]*groupReader{r.group}, r.ahead.groups...) {
		if g != nil {
			for _, f := range g.remote.all {
				due = f.appendDue(due)
			}
		}
	}
	if len(due) > 0 {
		r.ahead.file.Prefetch(due)
	}
}

func (g *groupReader) bytesOf(sources []*source) (total int64) {
	for _, s := range sources {
		total += g.chunks[s.From.Index].Meta.CompressedSize
	}
	return total
}

// likelySources returns those to fetch whole without waiting for an index.
func (g *groupReader) likelySources(limit int64) []*source {
	a, remote := g.reader.ahead, g.remote
	indexed := slices.ContainsFunc(remote.tested, func(s *source) bool { return g.chunks[s.From.Index].ColumnIndexOffset > 0 })
	switch {
	case remote.bytes <= smallGroup, limit >= g.rows && (len(remote.tested) == 0 || a.dense && !remote.probed):
		return remote.used
	case !remote.probed && (!indexed || a.unpruned):
		return remote.tested
	}
	return nil
}
