package hive

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"flightgate/fileformat/formats"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Draft is one folder's table as a transaction has it: a base, and the sum of its changes.
type Draft struct {
	within *Transaction
	table  tableformat.Table
	fault  func(error) error
	// base is nil if there was no table. Conflicts count from view.
	base *snapshot
	view *journal.View

	absent  bool
	record  *journal.Table
	added   map[string]member        // by path
	removed map[string]storage.Entry // of the base, or beside its files
	// now is the last snapshot that was made of all that.
	now     *snapshot
	isStale bool

	did map[journal.Operation]bool
	// overwritten pick the files that overwrites would have removed, had they been there.
	overwritten []func(path string) bool
	lineage     *journal.View // as in a [journal.Change]
	stream      string
	batch       journal.Batch
	// purge, if set, says that all else in the folder goes too, provided that it accepts the files.
	purge func(context.Context, []storage.Entry) error
}

// member is a file that a draft adds.
type member struct {
	journal.Arrival
	// listed is how a listing will show it, but for its path. It is nil until a staged file is read.
	listed *storage.Entry
	// isSkipped says that it only lies beside the table's files.
	isSkipped bool
}

func emptyManifest() *tableformat.Manifest { return &tableformat.Manifest{Format: formats.Default} }

// Absent reports that the table is dropped, or not created yet.
func (d *Draft) Absent() bool { return d.absent }

// CountFrom has conflicts count from another view of the table's journal, unless that is nil.
func (d *Draft) CountFrom(view *journal.View) { d.view = cmp.Or(view, d.view) }

// ViewOf returns the view of a folder's journal that a snapshot has, or nil.
func ViewOf(listed tableformat.Snapshot, folder string) *journal.View {
	if s, ok := listed.(*snapshot); ok {
		return s.views[folder]
	}
	return nil
}

// apply makes one statement's change.
func (d *Draft) apply(operation journal.Operation, change func()) {
	d.within.mu.Lock()
	defer d.within.mu.Unlock()
	if d.did == nil {
		d.did = map[journal.Operation]bool{}
	}
	d.did[operation], d.isStale = true, true
	d.within.changes++
	change()
}

// remove takes files out, and returns those of them that the draft had added.
func (d *Draft) remove(files []storage.Entry) (own []journal.Arrival) {
	for _, file := range files {
		if added, ok := d.added[file.Path]; ok {
			own = append(own, added.Arrival)
			delete(d.added, file.Path)
		} else {
			d.removed[file.Path] = file
		}
	}
	return own
}

// Snapshot returns the table with its changes so far: the same one until the next.
func (d *Draft) Snapshot(ctx context.Context) (tableformat.Snapshot, error) {
	if d.absent {
		return nil, pushdown.Errorf(pushdown.NotFound, "it does not exist")
	}
	return d.current(ctx)
}

func (d *Draft) current(ctx context.Context) (*snapshot, error) {
	if !d.isStale {
		return d.now, nil
	}
	added := slices.DeleteFunc(slices.Collect(maps.Values(d.added)), func(file member) bool { return file.isSkipped })
	store := d.within.tables.Lister.Store
	files, err := parallel.Map(ctx, store.Workers(), added, func(file member) (entry storage.Entry, err error) {
		if file.listed != nil {
			entry = *file.listed
		} else if entry, err = store.Stat(ctx, file.From); err != nil {
			return entry, err
		}
		entry.Path, entry.Name = file.Path, path.Base(file.Path)
		return entry, nil
	})
	if err != nil {
		return nil, err
	}
	d.within.mu.Lock()
	defer d.within.mu.Unlock()
	for i, file := range added {
		file.listed = new(files[i])
		d.added[file.Path] = file
	}
	for _, file := range d.baseFiles() {
		if _, gone := d.removed[file.Path]; !gone {
			files = append(files, file)
		}
	}
	now, err := d.now.with(files, d.record)
	if err == nil {
		d.now, d.isStale = now, false
	}
	return now, err
}

func (d *Draft) baseFiles() []storage.Entry {
	if d.base == nil {
		return nil
	}
	return d.base.manifest.Files
}

// with returns the snapshot with other files, in any order, and another record.
func (s *snapshot) with(files []storage.Entry, table *journal.Table) (*snapshot, error) {
	next, manifest := &snapshot{tables: s.tables, options: s.options, rules: s.rules, views: s.views}, *s.manifest
	next.manifest, manifest.Files = &manifest, files
	slices.SortFunc(files, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	return next, next.setRecord(table)
}

// operation sums up the statements, and is empty if they come to nothing.
func (d *Draft) operation() journal.Operation {
	switch edited := d.did[journal.Edit] && len(d.removed) > 0; {
	case d.base == nil && d.absent:
		return ""
	case d.base == nil:
		return journal.Create
	case d.absent:
		return journal.Drop
	case d.did[journal.Replace] || d.did[journal.Drop]:
		return journal.Replace
	case d.did[journal.Merge] || edited && d.did[journal.Overwrite]:
		return journal.Merge
	case edited:
		return journal.Edit
	case d.did[journal.Overwrite]:
		return journal.Overwrite
	case d.did[journal.Compact] && len(d.removed) > 0:
		return journal.Compact
	case len(d.added) > 0 || d.stream != "":
		return journal.Append
	case d.did[journal.Alter]:
		return journal.Alter
	}
	return ""
}

func (d *Draft) change() journal.Change {
	change := journal.Change{
		Operation: d.operation(), Base: d.view, Table: d.record, Alters: d.did[journal.Alter], Inserts: d.did[journal.Merge],
		Lineage: d.lineage, Stream: d.stream, Batch: d.batch, Fault: d.fault,
	}
	for _, name := range slices.Sorted(maps.Keys(d.added)) {
		change.Added = append(change.Added, d.added[name].Arrival)
	}
	for _, name := range slices.Sorted(maps.Keys(d.removed)) {
		change.Removed = append(change.Removed, d.removed[name])
	}
	isWhole := change.Operation == journal.Replace || change.Operation == journal.Drop
	if d.base == nil || !isWhole && len(d.removed)+len(d.overwritten) == 0 {
		return change
	}
	change.Replaces = func(path string) bool {
		_, removed := d.removed[path]
		return isWhole || removed || slices.ContainsFunc(d.overwritten, func(picks func(string) bool) bool { return picks(path) })
	}
	removed := change.Removed
	change.Recheck = func(ctx context.Context) ([]storage.Entry, error) {
		if d.purge != nil {
			return d.recheckPurge(ctx, change.Replaces)
		}
		return removed, d.recheck(ctx, change.Replaces)
	}
	return change
}

// recheck lists the table again under the lock of a commit, but for the folders of the
// partitions that are spared, since another tool may have changed its files meanwhile.
func (d *Draft) recheck(ctx context.Context, replaces func(path string) bool) error {
	change, spared := tableformat.Change{Replaces: replaces}, map[string]bool{}
	change.Removed = change.Among(d.baseFiles())
	for _, file := range d.baseFiles() {
		spared[d.base.rules.Partition(file.Path)] = true
	}
	for _, file := range change.Removed {
		delete(spared, d.base.rules.Partition(file.Path))
	}
	known, err := d.within.tables.takeViews(ctx, d.table, d.base.views)
	if err != nil {
		return err
	}
	now, err := d.within.tables.listFolder(ctx, d.table.Path, known, spared)
	if err != nil {
		return err
	}
	return change.Check(now.Files)
}

// foreign returns the files that the gateway did not write, of a table that it created.
func (d *Draft) foreign(ctx context.Context, files []storage.Entry) ([]storage.Entry, error) {
	var own, others []storage.Entry
	for _, file := range files {
		if added, ok := d.added[file.Path]; !ok {
			others = append(others, file)
		} else if added.Foreign {
			own = append(own, file)
		}
	}
	others, err := d.view.Foreign(ctx, others)
	return append(own, others...), err
}

// checkOwn refuses a table unless the gateway made it and wrote all of its files.
func (d *Draft) checkOwn(ctx context.Context, now *snapshot, advice string) error {
	if !now.manifest.Created {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the gateway did not create it; %s", advice)
	}
	foreign, err := d.foreign(ctx, now.manifest.Files)
	if len(foreign) > 0 {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the gateway did not write its file %q, or it was changed or restored since; %s", foreign[0].Path, advice)
	}
	return err
}
