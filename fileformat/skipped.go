package fileformat

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"flightgate/fileformat/tableformat"
)

// Skipped is a path that gives no rows to any table, and why.
type Skipped = tableformat.Skipped

// Skipped lists every table, and returns what is not served, in order of path.
// Of hidden names it has only those that look like data.
func (s *Source) Skipped(ctx context.Context) ([]Skipped, error) {
	found, err := s.names.Get(ctx)
	if err != nil {
		return nil, err
	}
	skipped := slices.Clone(found.skipped)
	for _, at := range found.tables {
		snapshot, err := s.set.List(ctx, at, nil)
		if err != nil {
			skipped = append(skipped, Skipped{Path: cmp.Or(at.Path, at.Name.Table), Reason: err.Error()})
			continue
		}
		skipped = append(skipped, snapshot.Manifest().Skipped...)
		for _, file := range snapshot.Manifest().Files {
			if file.Err != nil {
				skipped = append(skipped, Skipped{Path: file.Path, Reason: file.Err.Error()})
			}
		}
	}
	return byPath(skipped), ctx.Err()
}

// SkippedSoFar is Skipped for the names and tables that were looked up. It lists nothing.
func (s *Source) SkippedSoFar() (skipped []Skipped) {
	if found := s.names.Cached(); found != nil {
		skipped = append(skipped, found.skipped...)
	}
	for _, tracked := range s.set.Trackers.Values() {
		if version := tracked.Cached(); version != nil {
			skipped = append(skipped, version.Skipped...)
		}
	}
	return byPath(skipped)
}

func byPath(skipped []Skipped) []Skipped {
	slices.SortStableFunc(skipped, func(a, b Skipped) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(skipped, func(a, b Skipped) bool { return a.Path == b.Path })
}
