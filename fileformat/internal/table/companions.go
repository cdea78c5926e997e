package table

import (
	"context"
	"sync"

	"flightgate/fileformat/hive"
	"flightgate/pushdown"
)

// companions are the tables of one source that a query reads.
type companions struct {
	mu sync.Mutex
	hive.Company
}

func (*companions) Release() {}

// Join fails if a query, which looks up its tables one after another, has a transaction's
// changes to this one and not to another, or the other way round.
func (t *Table) Join(ctx context.Context, query *pushdown.Snapshot) error {
	if query == nil || !query.Shared || t.Tracker.Pinned() {
		return nil
	}
	c := query.Hold(func() pushdown.Hold { return &companions{} }).(*companions)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Add(ctx, t.Snapshot)
}
