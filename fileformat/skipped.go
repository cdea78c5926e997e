package fileformat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Skipped is a path that gives no rows to any table, and why.
type Skipped struct{ Path, Reason string }

// Skipped lists every table, and returns what is not served, in order of path.
// Of hidden names it has only those that look like data.
func (s *Source) Skipped(ctx context.Context) ([]Skipped, error) {
	found, err := s.names.get(ctx)
	if err != nil {
		return nil, err
	}
	skipped := slices.Clone(found.skipped)
	for _, at := range found.tables {
		listed, err := newTracker(s, at, at.options).list(ctx)
		if err != nil {
			skipped = append(skipped, Skipped{cmp.Or(at.path, at.name.Table), err.Error()})
			continue
		}
		skipped = append(skipped, listed.skipped...)
		for _, file := range listed.files {
			if file.Err != nil {
				skipped = append(skipped, Skipped{file.Path, file.Err.Error()})
			}
		}
	}
	return byPath(skipped), ctx.Err()
}

// SkippedSoFar is Skipped for the names and tables that were looked up. It lists nothing.
func (s *Source) SkippedSoFar() (skipped []Skipped) {
	if found := s.names.cached(); found != nil {
		skipped = append(skipped, found.skipped...)
	}
	for _, tracked := range s.tables.values() {
		if snapshot := tracked.snapshots.cached(); snapshot != nil {
			skipped = append(skipped, snapshot.listing.skipped...)
		}
	}
	return byPath(skipped)
}

func byPath(skipped []Skipped) []Skipped {
	slices.SortStableFunc(skipped, func(a, b Skipped) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(skipped, func(a, b Skipped) bool { return a.Path == b.Path })
}

// describeSkipped names the first few in one line.
func describeSkipped(skipped []Skipped) string {
	const most = 10
	var parts []string
	for _, skip := range skipped[:min(len(skipped), most)] {
		parts = append(parts, fmt.Sprintf("%q (%s)", skip.Path, skip.Reason))
	}
	if len(skipped) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(skipped)-most))
	}
	return strings.Join(parts, ", ")
}
