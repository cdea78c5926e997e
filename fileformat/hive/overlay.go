package hive

import (
	"context"
	"path"
	"slices"
	"sort"
	"strings"

	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// overlay is a store for reading, in which each draft's folder holds the draft's last snapshot.
type overlay struct {
	storage.Store
	of *Transaction
}

// Store returns the source's files as the transaction sees them.
func (t *Transaction) Store() *filestore.Store {
	store := *t.tables.Lister.Store
	store.Store = overlay{store.Store, t}
	return &store
}

// Load lists a table that paths define, through [Transaction.Store].
func (t *Transaction) Load(ctx context.Context, table tableformat.Table) (tableformat.Snapshot, error) {
	for _, d := range t.drafts {
		if _, err := d.current(ctx); err != nil {
			return nil, err
		}
	}
	lister := *t.tables.Lister
	lister.Store = t.Store()
	table.Store = lister.Store
	return (&Tables{Lister: &lister, Journals: t.tables.Journals, drafts: t.drafts}).Load(ctx, table, nil)
}

// draftOf returns the draft whose folder is a path or holds it, or nil.
func (t *Transaction) draftOf(name string) *Draft {
	for t.drafts[name] == nil && name != path.Dir(name) {
		name = path.Dir(name)
	}
	return t.drafts[name]
}

// stored returns where a file is until the commit.
func (o overlay) stored(object storage.Object) storage.Object {
	o.of.mu.RLock()
	defer o.of.mu.RUnlock()
	if d := o.of.draftOf(object.Path); d != nil {
		if file, ok := d.added[object.Path]; ok {
			object.Path = file.From
		}
	}
	return object
}

func (o overlay) Open(ctx context.Context, object storage.Object) (storage.File, error) {
	return o.Store.Open(ctx, o.stored(object))
}

func (o overlay) Check(ctx context.Context, object storage.Object) error {
	return o.Store.Check(ctx, o.stored(object))
}

// governs reports whether a draft, and not the store, says what is at a path.
func (t *Transaction) governs(name string) bool {
	d := t.draftOf(name)
	if d == nil || slices.ContainsFunc(strings.Split(name, "/"), partitioning.HiddenFolder) && name != storage.Root {
		return false
	}
	return d.absent || !slices.ContainsFunc(d.now.manifest.Skipped, func(skipped tableformat.Skipped) bool { return skipped.Path == name })
}

// drafted returns the entries that the drafts give a folder, and whether they make it exist.
func (t *Transaction) drafted(folder string) (entries []storage.Entry, exists bool) {
	prefix := strings.TrimPrefix(folder+"/", storage.Root+"/")
	add := func(entry storage.Entry) {
		if name, _, isDeeper := strings.Cut(strings.TrimPrefix(entry.Path, prefix), "/"); isDeeper || entry.Folder {
			entry = storage.Entry{Object: storage.Object{Path: prefix + name}, Name: name, Folder: true}
		}
		if len(entries) == 0 || entries[len(entries)-1].Path != entry.Path {
			entries = append(entries, entry)
		}
	}
	if d := t.draftOf(folder); d != nil {
		files := d.now.manifest.Files
		at := sort.Search(len(files), func(i int) bool { return files[i].Path >= prefix })
		for ; !d.absent && at < len(files) && strings.HasPrefix(files[at].Path, prefix); at++ {
			add(files[at])
		}
		return entries, len(entries) > 0 || !d.absent && folder == d.table.Path
	}
	for name, d := range t.drafts {
		if !d.absent && isBelow(folder, name) {
			add(storage.Entry{Object: storage.Object{Path: name}, Folder: true})
		}
	}
	return entries, len(entries) > 0
}

func (o overlay) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	stored, err := o.Store.List(ctx, folder)
	if err != nil && pushdown.CodeOf(err) != pushdown.NotFound || slices.Contains(strings.Split(folder, "/"), journal.Folder) {
		return stored, err
	}
	o.of.mu.RLock()
	defer o.of.mu.RUnlock()
	entries, exists := o.of.drafted(folder)
	if !exists && o.of.governs(folder) {
		return nil, notDrafted(folder)
	} else if !exists && err != nil {
		return nil, err
	}
	for _, entry := range stored {
		if !o.of.governs(entry.Path) {
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b storage.Entry) bool { return a.Name == b.Name && a.Folder == b.Folder }), nil
}

func (o overlay) Stat(ctx context.Context, name string) (storage.Entry, error) {
	if entry, known, err := o.of.stat(name); known {
		return entry, err
	}
	return o.Store.Stat(ctx, name)
}

func (t *Transaction) stat(name string) (entry storage.Entry, known bool, _ error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if _, exists := t.drafted(name); exists {
		return storage.Entry{Object: storage.Object{Path: name}, Name: path.Base(name), Folder: true}, true, nil
	}
	if !t.governs(name) {
		return entry, false, nil
	}
	d := t.draftOf(name)
	if entry, found := d.now.manifest.Find(name); found && !d.absent {
		return entry, true, nil
	}
	return entry, true, notDrafted(name)
}

func notDrafted(name string) error {
	return pushdown.Errorf(pushdown.NotFound, "cannot read %q: the transaction has no such file or folder", name)
}
