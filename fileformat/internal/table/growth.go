package table

import (
	"context"
	"slices"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/internal/filestore"
	"flightgate/internal/inference"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Footer returns a file's footer as the table's options have it. If the file needs new
// or wider columns, later versions will have them, and grown is all the columns then.
func (t *Table) Footer(ctx context.Context, file storage.Object, counters *pushdown.Counters) (_ filestore.Footer, grown []arrow.Field, err error) {
	read, err := t.Store.Footer(ctx, t.Format, file, counters)
	if err != nil {
		return filestore.Footer{}, nil, err
	}
	return t.viewOf(*read), t.grownBy(file, read.Shape, read.Schema()), nil
}

// CachedFooter opens no file, and finds none unless the file fits the table as it is.
func (t *Table) CachedFooter(file storage.Object) (_ filestore.Footer, found bool) {
	if read, ok := t.Store.CachedFooter(t.Format, file); ok && t.grownBy(file, read.Shape, read.Schema()) == nil {
		return t.viewOf(*read), true
	}
	return filestore.Footer{}, false
}

func (t *Table) viewOf(read filestore.Footer) filestore.Footer {
	read.Footer = read.With(t.Layout)
	return read
}

// grownBy is nil for a fixed schema, which ignores a file's other columns, and leaves it to
// the reader to refuse those that do not fit.
func (t *Table) grownBy(file storage.Object, shape unique.Handle[string], stored *arrow.Schema) (grown []arrow.Field) {
	if t.Merged == nil {
		return nil
	}
	if known, ok := t.grown.Load(shape); ok {
		return known.([]arrow.Field)
	}
	if merged := t.mergedWith(t.Merged, file.Path, stored.Fields()); changes(t.Merged, merged) != nil {
		grown = t.finish(merged)
		t.Tracker.Record(file)
	}
	t.grown.Store(shape, grown)
	return grown
}

func (t *Table) mergedWith(merged []arrow.Field, path string, stored []arrow.Field) []arrow.Field {
	return format.Merge([]format.FileFields{{Fields: merged}, t.comparable(path, stored)})
}

// changes returns the columns that are new or different after a merge.
func changes(before, after []arrow.Field) (changed []arrow.Field) {
	before = inference.Settle(before)
	for i, column := range inference.Settle(after) {
		if i >= len(before) || !IsAlike(before[i], column) {
			changed = append(changed, column)
		}
	}
	return changed
}

// IsAlike reports whether two columns have one type, and both or neither can be read.
func IsAlike(a, b arrow.Field) bool {
	return pushdown.SameType(a, b) && (pushdown.WhyUnreadable(a) == nil) == (pushdown.WhyUnreadable(b) == nil)
}

// Learn looks at all that some files hold, records whatever the table lacks, and returns
// its columns from then on, or nil if they stay. So a query fails once, however many of its
// files differ. Any other fault of a file fails the scan that meets it.
func (t *Table) Learn(ctx context.Context, files []storage.Object) []arrow.Field {
	if t.Merged == nil {
		return nil
	}
	t.Tracker.learning.Lock()
	defer t.Tracker.learning.Unlock()
	const window = 256
	merged, last := t.Merged, []arrow.Field(nil)
	for files := range slices.Chunk(files, window) {
		measured, _ := parallel.Map(ctx, t.Store.Workers(), files, func(file storage.Object) ([]arrow.Field, error) {
			fields, _ := t.Store.Measure(ctx, t.Format, file, 0)
			return fields, nil
		})
		for i, fields := range measured {
			if slices.EqualFunc(fields, last, arrow.Field.Equal) {
				continue
			}
			next := t.mergedWith(merged, files[i].Path, fields)
			if changed := changes(merged, next); changed != nil {
				t.Tracker.Record(files[i], changed...)
			}
			merged, last = next, fields
		}
	}
	if changes(t.Merged, merged) == nil {
		return nil
	}
	return t.finish(merged)
}
