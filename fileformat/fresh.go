package fileformat

import (
	"context"
	"path"
	"slices"
	"strings"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A local listing is checked whenever it is used. This file narrows the check to
// the folders that can change one query's answer.

// namesFor returns the source's names, as they are now for one name. Unless inside
// is set it leaves the table's own folder to the table, whose files come and go.
func (s *Source) namesFor(ctx context.Context, name pushdown.TableName, inside bool) (*directory, error) {
	return s.names.within(ctx, func(d *directory, reads *storage.ReadSet) ([]string, bool) {
		at, err := d.find(name)
		if err != nil || inside && at.path == storage.Root {
			return nil, false
		}
		d.indexOnce.Do(func() { d.byPart = indexByPart(reads.Paths()) })
		paths := []string{storage.Root}
		for _, each := range d.byPart[partKey(name.Schema)] {
			if !strings.Contains(each, "/") {
				paths = append(paths, each)
			}
		}
		for _, each := range d.byPart[partKey(name.Table)] {
			if inside || !strings.HasPrefix(each+"/", at.path+"/") {
				paths = append(paths, each)
			}
		}
		return paths, true
	})
}

// partKey is the same for a name and for every file or folder that could have it.
func partKey(name string) string {
	first, _, _ := strings.Cut(name, ".")
	return pushdown.FoldName(first)
}

// indexByPart files each path under the parts that could name a schema or a table.
func indexByPart(paths []string) map[string][]string {
	index := map[string][]string{}
	for _, each := range paths {
		parts := strings.Split(each, "/")
		for _, part := range parts[:min(len(parts), tableDepth)] {
			index[partKey(part)] = append(index[partKey(part)], each)
		}
	}
	return index
}

// hasPlainFolders reports whether any file lies in a sub-folder that could be a table.
func (t *table) hasPlainFolders() bool {
	own := t.tracker.at.path
	return own != "" && slices.ContainsFunc(t.listing.files, func(file storage.Entry) bool {
		first, _, nested := strings.Cut(strings.TrimPrefix(file.Path, own+"/"), "/")
		return nested && isPlainFolder(first)
	})
}

// outline is the paths of a read set, but for the folders that hold a table's
// files and nothing below. No partition comes or goes without a change in one of them.
type outline struct {
	reads *storage.ReadSet
	paths []string
}

// beforePruning is the scope of a query's lookup. If looking at every file would
// cost more than the query, the scan looks at those that its filters leave.
func (t *tracker) beforePruning(last *table, reads *storage.ReadSet) ([]string, bool) {
	most := t.source.options.SchemaFiles // beyond which the schema is of a sample anyway
	if reads.Stats() <= most || len(last.listing.files) <= most || len(last.keys) == 0 || last.listing.delta != nil || t.options.mergeSchema == mergeAll {
		return nil, false
	}
	known := t.outline.Load()
	if known == nil || known.reads != reads {
		leaves, paths := map[string]bool{}, reads.Paths()
		for _, file := range last.listing.files {
			leaves[path.Dir(file.Path)] = true
		}
		for _, each := range paths {
			delete(leaves, path.Dir(each))
		}
		known = &outline{reads, slices.DeleteFunc(paths, func(each string) bool { return leaves[each] })}
		t.outline.Store(known)
	}
	last.unchecked.Store(true)
	return known.paths, true
}

// checked returns the scan, moved to a newer snapshot if a folder that it needs has changed.
func (s *scan) checked(ctx context.Context, evaluate pushdown.Evaluator) (*scan, error) {
	if !s.table.unchecked.Load() {
		return s, nil
	}
	files, err := s.files(ctx, evaluate)
	if err != nil {
		return nil, err
	}
	now, err := s.table.tracker.currentIn(ctx, func(last *table, reads *storage.ReadSet) (folders []string, partial bool) {
		if last != s.table || reads.Stats() <= s.source.options.SchemaFiles { // as when it has come to be watched
			return nil, false
		}
		// Filters on a file's name or bucket also drop files of the partitions that they keep.
		if s.buckets().wanted != nil || s.filtersOn(s.table.isMetadata) != "" {
			return nil, false
		}
		for _, file := range files {
			folders = append(folders, path.Dir(file.Path))
		}
		return slices.Compact(folders), true
	})
	switch {
	case err != nil:
		return nil, inTable(s.table.Name().Table, err)
	case now == s.table:
		return s, nil
	case !now.schema.Equal(s.table.schema) || now.format != s.table.format || now.nested != s.table.nested:
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the columns of table %q changed with its files; run the query again", now.Name().Table)
	}
	next := *s
	next.table, next.kept = now, &keptPartitions{}
	s.kept.successor.Store(&next)
	return &next, nil
}
