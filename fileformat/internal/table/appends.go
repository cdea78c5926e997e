package table

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/hive"
	"flightgate/fileformat/journal"
	"flightgate/internal/inference"
	"flightgate/internal/storage"
)

// appends follows the last load of a table.
type appends struct {
	mu    sync.Mutex
	reads *storage.ReadSet
	since *hive.Appends // or nil
}

// Appendable returns the last version and the journal as it is now, if the version lacks
// only files that gateways have appended. It then serves an append as a new one would,
// but no scan. Otherwise both are nil.
func (t *Tracker) Appendable(ctx context.Context) (*Table, *journal.View) {
	last, reads := t.versions.Unchecked()
	isUntyped := func(column arrow.Field) bool { return inference.HoldsUntyped(column.Type) }
	if reads == nil || last.Nested || last.lacksFindings() || slices.ContainsFunc(last.Merged, isUntyped) {
		return nil, nil
	}
	a := &t.appends
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reads != reads {
		a.reads, a.since = reads, hive.FollowAppends(last.Snapshot, last.schema.Fields(), reads)
	}
	if a.since != nil {
		if view := a.since.CatchUp(ctx); view != nil {
			return last, view
		}
	}
	return nil, nil
}

// forget lets go of a load that another is about to replace.
func (a *appends) forget() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reads, a.since = nil, nil
}
