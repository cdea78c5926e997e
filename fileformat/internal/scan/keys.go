package scan

import (
	"slices"

	"flightgate/fileformat/internal/predicate"
	"flightgate/pushdown"
)

// The most keys that are wanted from a join as a list, for a partition column and for
// each bucket. More keys than that would name every bucket.
const (
	partitionKeys = 100_000
	keysPerBucket = 4
)

// WantsKeys asks for a list where that leaves files unopened.
func (s *Scan) WantsKeys(key pushdown.Expr) int {
	key, ok := s.onTable(key)
	isKey := func(column pushdown.Expr) bool { return slices.Equal(column.Path, key.Path) }
	switch {
	case !ok || s.reduced() || !s.isColumn(key):
	case s.table.isKey(key.Path):
		return partitionKeys
	case slices.ContainsFunc(s.table.bucketColumns(), isKey):
		return keysPerBucket * s.table.Options.Buckets
	}
	return 0
}

// DistinctKeys implements [pushdown.KeySifter], for the stored columns of a format that
// filters. It goes by the footers that are cached.
func (s *Scan) DistinctKeys(key pushdown.Expr) int64 {
	key, ok := s.onTable(key)
	if !ok || s.reduced() || !s.isColumn(key) || !s.table.isStored(key.Path) || !s.table.HasFooters() ||
		s.table.Layout.Fit(pushdown.Predicate(pushdown.IsNotNull, key)) == pushdown.Declined {
		return 0
	}
	const sampleFiles = 8
	var values predicate.Domain
	for i, files := 0, s.table.Files; i < min(sampleFiles, len(files)); i++ {
		file := files[i*(len(files)-1)/max(1, min(sampleFiles, len(files))-1)] // the first and last among them
		if read, ok := s.table.Store.CachedFooter(s.table.Format, file.Object); ok {
			footer := read.With(s.table.Layout)
			for unit := range footer.Units() {
				values.Add(footer.Bounds(unit, key.Path, key.Type), footer.Spread(unit, key.Path))
			}
		}
	}
	rows, _ := s.table.rows()
	return max(1, int64(values.Size(rows)))
}

// WithKeys implements [pushdown.KeySifter].
func (s *Scan) WithKeys(keys *pushdown.KeySet) pushdown.Scan {
	restated := *keys
	restated.Column, _ = s.onTable(keys.Column)
	next := *s
	next.keys = append(slices.Clip(s.keys), &restated)
	return &next
}

// lacksKeys returns a set that rules out a unit, if there is one.
func (f fileScan) lacksKeys(unit int) *pushdown.KeySet {
	for _, keys := range f.keys {
		if !keys.MayMatch(f.units.Bounds(unit, keys.Column.Path, keys.Column.Type)) {
			return keys
		}
	}
	return nil
}
