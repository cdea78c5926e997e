package parquet

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// fewRows is a batch so small that nearly all its time goes to decompressing
// each column's dictionary and first page.
const fewRows = 1024

// seekTogether brings the large columns that are still unread to the first of a
// few rows, on several cores. A lookup or a small LIMIT has only this one batch,
// so nothing else would use them.
func (g *groupReader) seekTogether(rows selection) {
	if rows.count() > fewRows {
		return
	}
	row := rows.first
	if rows.picks != nil {
		row += int64(rows.picks[0])
	}
	var cursors []*cursor
	for _, s := range g.reader.sources {
		if c := s.cursor; c != nil && c.entries == 0 && s.from.maxRep == 0 && g.reader.filterSources[s.from] != s &&
			c.pages.chunk.Meta.CompressedSize > smallChunk {
			cursors = append(cursors, c)
		}
	}
	if len(cursors) < 2 {
		return
	}
	// What the cursors share is used here, before they part.
	g.countAsRead()
	for _, c := range cursors {
		if g.reader.current = c.values.from; row >= farRows {
			c.jump(row)
		}
	}
	failures := make([]error, len(cursors))
	var next atomic.Int32
	work := func() {
		for i := int(next.Add(1)) - 1; i < len(cursors); i = int(next.Add(1)) - 1 {
			failures[i] = attempt(func() { cursors[i].seek(row) })
		}
	}
	var others sync.WaitGroup
	for range min(len(cursors), runtime.GOMAXPROCS(0)) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	for i, err := range failures {
		if err != nil {
			g.reader.current = cursors[i].values.from
			panic(failure{err})
		}
	}
}
