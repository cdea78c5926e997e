package hive

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Transaction is drafts of some of a source's tables, which are committed as one. One
// goroutine changes it at a time, while any number read through its [Transaction.Store].
type Transaction struct {
	tables  *Tables
	journal *journal.Transaction
	instant journal.Instant

	mu      sync.RWMutex      // also guards the drafts' files
	drafts  map[string]*Draft // by folder
	changes int
}

// Begin starts a transaction, which the caller must close.
func (h *Tables) Begin(options pushdown.TransactionOptions) *Transaction {
	return &Transaction{
		tables: h, journal: journal.Begin(h.Journals), instant: journal.Instant{Fixed: !options.OneStatement}, drafts: map[string]*Draft{},
	}
}

// IsListing reports whether a snapshot is of this format.
func IsListing(of tableformat.Snapshot) bool {
	_, ok := of.(*snapshot)
	return ok
}

// Open starts the draft of a table that is one folder, from a listing. It leaves out the
// commits that came after the transaction's instant. fault names the table in an error.
func (t *Transaction) Open(ctx context.Context, table tableformat.Table, listed tableformat.Snapshot, fault func(error) error) (*Draft, error) {
	base := listed.(*snapshot)
	view, undone, err := t.instant.Rewind(ctx, base.views[table.Path])
	if err == nil && len(undone) > 0 {
		base, err = base.before(ctx, table.Path, view, undone)
	}
	if err != nil {
		return nil, err
	}
	d := &Draft{within: t, table: table, fault: fault, base: base, view: view, now: base, record: view.Table()}
	t.add(d)
	return d, nil
}

// before returns the snapshot as of an earlier view.
func (s *snapshot) before(ctx context.Context, folder string, view *journal.View, undone []tableformat.Commit) (*snapshot, error) {
	files := map[string]storage.Entry{}
	for _, file := range s.manifest.Files {
		files[file.Path] = file
	}
	for _, commit := range undone {
		for _, name := range commit.Added {
			delete(files, name)
		}
		for _, file := range commit.Retired {
			kept, _, err := journal.FindRetired(ctx, s.tables.Journals, file)
			if err != nil {
				return nil, err
			}
			file.Modified = kept.Modified
			files[file.Path] = storage.Entry{Object: file, Name: path.Base(file.Path)}
		}
	}
	earlier, err := s.with(slices.Collect(maps.Values(files)), view.Table())
	earlier.views = maps.Clone(s.views)
	earlier.views[folder] = view
	return earlier, err
}

// Reserve starts the draft of a table that does not exist, unless its folder is in use.
func (t *Transaction) Reserve(ctx context.Context, table tableformat.Table, fault func(error) error) (*Draft, error) {
	if d := t.drafts[table.Path]; d != nil { // which the transaction has dropped
		return d, nil
	}
	for folder := range t.drafts {
		if isBelow(folder, table.Path) || isBelow(table.Path, folder) {
			return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the folder %q is a table's until the transaction ends; commit it first", folder)
		}
	}
	paths, err := t.tables.Lister.Resolve(ctx, table)
	if err == nil {
		err = t.journal.Claim(ctx, table.Path)
	}
	if err != nil {
		return nil, err
	}
	d := &Draft{within: t, table: table, fault: fault, absent: true}
	d.now = &snapshot{tables: t.tables, manifest: emptyManifest(), options: table.Options, rules: paths.Rules()}
	if d.view, err = t.tables.checkVacant(ctx, table); err != nil {
		return nil, err
	}
	t.instant.Start()
	t.add(d)
	return d, nil
}

func isBelow(folder, name string) bool {
	return folder == storage.Root && name != folder || strings.HasPrefix(name, folder+"/")
}

func (t *Transaction) add(d *Draft) {
	d.added, d.removed = map[string]member{}, map[string]storage.Entry{}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.drafts[d.table.Path] = d
}

// checkVacant makes sure that a new table's folder holds nothing of anyone's, but for
// the skipped files that a dropped table of its name left there.
func (h *Tables) checkVacant(ctx context.Context, table tableformat.Table) (*journal.View, error) {
	known, err := h.takeViews(ctx, table, nil)
	if err != nil {
		return nil, err
	}
	view := known[table.Path]
	held, err := h.listFolder(ctx, table.Path, known, nil)
	switch {
	case err != nil && pushdown.CodeOf(err) != pushdown.NotFound:
		return nil, err
	case view.Table() != nil:
		return nil, tableformat.ErrExists
	case held == nil:
	case len(held.Files) > 0:
		return nil, occupied(held.Files[0].Path)
	case len(held.Skipped) > 0 && !view.Absent():
		return nil, occupied(held.Skipped[0].Path)
	}
	return view, nil
}

func occupied(name string) error {
	return pushdown.Errorf(pushdown.AlreadyExists, "its folder already holds %q; choose another name", name)
}

// Changes counts those made to the drafts.
func (t *Transaction) Changes() int { return t.changes }

// ChangesNames reports whether a table is created or dropped.
func (t *Transaction) ChangesNames() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.drafts)), func(d *Draft) bool { return d.absent || d.base == nil })
}

// Err says why the transaction can no longer commit, or is nil.
func (t *Transaction) Err() error { return t.journal.Err() }

// Commit makes every draft its table, or none.
func (t *Transaction) Commit(ctx context.Context) error {
	var changes []journal.Change
	for _, d := range t.drafts {
		if change := d.change(); change.Operation != "" {
			if err := cmp.Or(t.Err(), d.checkRoom(ctx, d.added)); err != nil {
				return d.fault(err)
			}
			changes = append(changes, change)
		}
	}
	return t.journal.Commit(ctx, changes)
}

// Close discards whatever was not committed. It may be called again.
func (t *Transaction) Close() error { return t.journal.Close() }
