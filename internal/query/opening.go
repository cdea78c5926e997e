package query

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// openings follows which splits a task's last statement has yet to open. A source
// can then end its transaction, and free its locks, long before a slow client has
// the last row.
type openings struct {
	mu       sync.Mutex
	unopened map[*pushdown.Snapshot]map[[2]int]bool // by scan and split
	// repeats says that a recursive or inlined CTE may open a split again at any
	// time. Whatever else DuckDB reads twice, it reads before it has answered.
	repeats, answered bool
}

var withClause = regexp.MustCompile(`(?i)\bWITH\b`)

func newOpenings(scans []openScan, sides []smallSide, sql string) *openings {
	o := &openings{
		unopened: map[*pushdown.Snapshot]map[[2]int]bool{},
		repeats:  withClause.MatchString(strings.ReplaceAll(sql, "WITH TIME ZONE", "")),
	}
	for i, open := range scans {
		if !open.Shared { // then it has no transaction to share
			continue
		}
		if o.unopened[open.snapshot] == nil {
			o.unopened[open.snapshot] = map[[2]int]bool{}
		}
		uses := func(sql string) int {
			return strings.Count(sql, scanCall(i)) + strings.Count(sql, engine.FilteredScan(i))
		}
		o.repeats = o.repeats || uses(sql) > 1
		if uses(sql) == 0 && slices.ContainsFunc(sides, func(side smallSide) bool { return uses(side.SQL) > 0 }) {
			continue // its rows are held
		}
		for split := range open.Splits {
			o.unopened[open.snapshot][[2]int{i, split}] = true
		}
	}
	return o
}

// watch notes each split of a scan that is opened.
func (o *openings) watch(input engine.Input, scan int, snapshot *pushdown.Snapshot) engine.Input {
	open := input.Open
	input.Open = func(ctx context.Context, split int) (pushdown.Reader, error) {
		defer o.note(func() { delete(o.unopened[snapshot], [2]int{scan, split}) })
		return open(ctx, split)
	}
	return input
}

func (o *openings) noteAnswer() { o.note(func() { o.answered = true }) }

func (o *openings) note(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	need := pushdown.Retained
	if o.answered && !o.repeats {
		need = pushdown.Spare
	}
	for snapshot, unopened := range o.unopened {
		if len(unopened) == 0 {
			snapshot.SetNeed(need)
		}
	}
}
