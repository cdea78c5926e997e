package table

import (
	"context"
	"path"
	"slices"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A local listing is checked whenever it is used. For a large table that would cost more
// than most queries, so the check comes in two steps: the lookup checks the folders by
// which partitions come and go, and the scan those of the partitions that it keeps.

// outline is the paths of a read set, but for the folders that hold a table's
// files and nothing below. No partition comes or goes without a change in one of them.
type outline struct {
	reads *storage.ReadSet
	paths []string
}

// Lookup is Current for a query, whose scan must call [Table.Recheck].
func (t *Tracker) Lookup(ctx context.Context) (*Table, error) {
	version, err := t.currentIn(ctx, t.beforePruning)
	return version, Fault(t.At.Name.Table, err)
}

// beforePruning is the scope of a query's lookup. If looking at every file would
// cost more than the query, the scan looks at those that its filters leave.
func (t *Tracker) beforePruning(last *Table, reads *storage.ReadSet) ([]string, bool) {
	most := t.Set.SchemaFiles // beyond which the schema is of a sample anyway
	if reads.Stats() <= most || len(last.Files) <= most || len(last.Keys) == 0 || last.Log != nil || t.Options.MergeSchema == tableformat.MergeAll {
		return nil, false
	}
	known := t.outline.Load()
	if known == nil || known.reads != reads {
		leaves, paths := map[string]bool{}, reads.Paths()
		for _, file := range last.Files {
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

// Unchecked reports whether a lookup has left folders for Recheck.
func (t *Table) Unchecked() bool { return t.unchecked.Load() }

// Recheck returns the table, or a newer version if a folder that a scan needs has changed.
func (t *Table) Recheck(ctx context.Context, needed func() (folders []string, only bool)) (*Table, error) {
	now, err := t.Tracker.currentIn(ctx, func(last *Table, reads *storage.ReadSet) ([]string, bool) {
		if last != t || reads.Stats() <= t.Tracker.Set.SchemaFiles { // as when it has come to be watched
			return nil, false
		}
		return needed()
	})
	switch {
	case err != nil:
		return nil, Fault(t.Name().Table, err)
	case now != t && (!now.schema.Equal(t.schema) || now.Format != t.Format || now.Nested != t.Nested):
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the columns of table %q changed with its files; run the query again", t.Name().Table)
	}
	return now, nil
}

// MarkStreamed keeps half-written files out of the table's sample from now on.
func (t *Table) MarkStreamed() {
	if _, before := t.Tracker.Set.streamed.LoadOrStore(t.Tracker.At.key(), true); !before && !t.HasFooters() {
		t.Tracker.Shared().Distrust()
	}
}

// Covering returns a version whose columns allow for some files that were just listed.
func (t *Tracker) Covering(ctx context.Context, files []storage.Entry) (*Table, error) {
	version, err := t.Current(ctx)
	if err == nil && !version.lists(files) {
		t.Expire()
		version, err = t.Current(ctx)
	}
	objects := make([]storage.Object, len(files))
	for i, file := range files {
		objects[i] = file.Object
	}
	if err == nil && version.Learn(ctx, objects) != nil {
		return t.Current(ctx)
	}
	return version, err
}

func (t *Table) lists(files []storage.Entry) bool {
	return !slices.ContainsFunc(files, func(file storage.Entry) bool {
		listed, found := t.Find(file.Path)
		_, unfinished := t.Unfinished[file.Path]
		return !found || unfinished || listed.Version != file.Version
	})
}
