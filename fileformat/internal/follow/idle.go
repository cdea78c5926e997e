package follow

import (
	"context"
	"math"
	"slices"
	"time"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
)

// A remote table that has brought nothing for a while rests for this share of that time, up to maxRest.
const restShare, maxRest = 4, 30 * time.Second

// lastLook is what a stream made of a listing, so that another look at the same one
// costs only as much as it left open.
type lastLook struct {
	snapshot tableformat.Snapshot
	// open are the files that were new, altered or without a sample.
	open []storage.Entry
	// present is kept while any of them waits.
	present presence
	// copiesDue is when the first of the copies expires, in Unix seconds.
	copiesDue int64
}

// look returns the table as it is now, and those of its files that need judging.
func (s *stream) look(ctx context.Context) (_ tableformat.Snapshot, files []storage.Entry, err error) {
	snapshot, err := s.listing.Current(ctx)
	// In a large folder that is not watched, a file can grow without a new listing.
	hasMoved := func(file storage.Entry) bool {
		return file.Err == nil && !tableformat.IsLogged(file.Object) && s.store.HasMoved(ctx, file.Object)
	}
	if err == nil && snapshot == s.last.snapshot && s.store.Local() && slices.ContainsFunc(s.last.open, hasMoved) {
		s.listing.Expire()
		snapshot, err = s.listing.Current(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	if s.last.snapshot == nil || !snapshot.Same(s.last.snapshot) {
		s.last, s.activeAt = lastLook{open: snapshot.Manifest().Files}, time.Now()
	}
	s.last.snapshot = snapshot
	return snapshot, s.last.open, nil
}

// presence returns the listed files, and those that commits have recalled or merged.
func (s *stream) presence(listed *tableformat.Manifest, commits *history) presence {
	isPlain := len(commits.recalled)+len(commits.merged) == 0
	if isPlain && s.last.present != nil {
		return s.last.present
	}
	present := presenceOf(listed.Files)
	for _, file := range commits.recalled {
		present[keyOf(file.Path)] = file.Path
	}
	present.addMerged(s.merged, commits.merged)
	if s.last.present = nil; isPlain {
		s.last.present = present
	}
	return present
}

func (s *stream) firstExpiry() int64 {
	first := int64(math.MaxInt64)
	for _, known := range s.copies {
		first = min(first, known.Until)
	}
	return first
}

// Rest implements [pushdown.Resting]. A look at a local table costs next to nothing.
func (s *stream) Rest() time.Duration {
	if s.store.Local() {
		return 0
	}
	return min(time.Since(s.activeAt)/restShare, maxRest)
}
