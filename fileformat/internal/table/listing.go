package table

import (
	"context"
	"weak"

	"flightgate/fileformat/internal/refresh"
	"flightgate/fileformat/tableformat"
)

// Listing is a table's snapshot as its streams poll it. It needs none of the files to be readable.
type Listing struct {
	snapshots refresh.Value[tableformat.Snapshot]
}

// Listing returns the one that the table's streams share, which lasts for as long as any of them.
func (t *Tracker) Listing() *Listing {
	t.listingMu.Lock()
	defer t.listingMu.Unlock()
	l := t.listing.Value()
	if l != nil {
		return l
	}
	l = &Listing{refresh.Value[tableformat.Snapshot]{Background: t.Set.Background, Period: -1, Polled: true}}
	if t.Set.Store.Local() {
		l.snapshots.Period, l.snapshots.Local = t.Set.Refresh, true
	}
	l.snapshots.Load = func(ctx context.Context) (tableformat.Snapshot, error) {
		return t.Set.List(ctx, t.At, l.snapshots.Cached())
	}
	t.listing = weak.Make(l)
	return l
}

// Current returns a snapshot with every file and commit that was there when it was asked
// for. A remote table is listed each time, and a local one only after a change.
func (l *Listing) Current(ctx context.Context) (tableformat.Snapshot, error) {
	snapshot, err := l.snapshots.Get(ctx)
	if err != nil || !l.snapshots.Local || !snapshot.Outdated(ctx) {
		return snapshot, err
	}
	l.Expire()
	return l.snapshots.Get(ctx)
}

// Expire has the next call list every folder.
func (l *Listing) Expire() { l.snapshots.Expire() }
