package fileformat

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"sync"

	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/tableformat"
	"flightgate/pushdown"
)

var (
	_ pushdown.Transactor = (*Source)(nil)
	_ interface {
		pushdown.Transaction
		pushdown.Definer
		pushdown.Expirer
		pushdown.Alterer
		pushdown.Compactor
		pushdown.SchemaLister
	} = (*transaction)(nil)
)

// transaction keeps each table at the version that it first read, with its own changes.
type transaction struct {
	source  *Source
	options pushdown.TransactionOptions
	drafts  *hive.Transaction
	store   *filestore.Store
	// afterCommit is what is left to do then.
	afterCommit []func(context.Context) error

	mu sync.Mutex
	// folders has the tables that are one plain folder, by its path, and others the rest.
	folders map[string]*pin
	others  map[table.Location]*pin
	defined map[string]table.Location
}

// pin is a table that the transaction has opened.
type pin struct {
	at    table.Location
	draft *hive.Draft // nil unless it is one plain folder
	// snapshot is as of so many of the transaction's changes, and tracker gives its version.
	snapshot tableformat.Snapshot
	changes  int
	tracker  *table.Tracker
	// like is an earlier version, or nil.
	like *table.Table
}

// Begin implements [pushdown.Transactor].
func (s *Source) Begin(_ context.Context, options pushdown.TransactionOptions) (pushdown.Transaction, error) {
	if !s.options.Writable {
		return nil, errReadOnly
	}
	return s.begin(options), nil
}

func (s *Source) begin(options pushdown.TransactionOptions) *transaction {
	drafts := s.plain.Begin(options)
	return &transaction{
		source: s, options: options, drafts: drafts, store: drafts.Store(),
		folders: map[string]*pin{}, others: map[table.Location]*pin{}, defined: map[string]table.Location{},
	}
}

// CanUndo implements [pushdown.Transactor]. A schema is a folder, which has no journal. A compaction
// stands alone, so that a stream knows all of its commit to hold the same rows.
func (s *Source) CanUndo(effect pushdown.Effect) bool {
	return effect != pushdown.ChangesSchemas && effect != pushdown.Compacts
}

func (t *transaction) DefaultSchema() string { return mainSchema }

// Expire does nothing, as no version is newer than the transaction's own.
func (t *transaction) Expire(pushdown.TableName) {}

func (t *transaction) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	found, err := t.source.names.Get(ctx)
	if err != nil {
		return nil, err
	}
	return t.adjust(found).names(), t.Err()
}

// adjust returns the source's names, with the transaction's word on the folders that it has opened.
func (t *transaction) adjust(found *directory) *directory {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.ContainsFunc(slices.Collect(maps.Values(t.folders)), func(p *pin) bool {
		return p.draft.Absent() || !slices.Contains(found.byName[lower(p.at.Name)], p.at)
	}) {
		return found
	}
	own := &directory{ambiguous: found.ambiguous, schemas: found.schemas}
	own.tables = slices.DeleteFunc(slices.Clone(found.tables), func(at table.Location) bool { return t.folders[at.Path] != nil })
	for _, p := range t.folders {
		if !p.draft.Absent() {
			own.tables = append(own.tables, p.at)
		}
	}
	own.index()
	return own
}

func (t *transaction) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	name.Schema = cmp.Or(name.Schema, mainSchema)
	at, err := t.source.find(ctx, name, false, t.adjust)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	isOpen := cmp.Or(t.folders[at.Path], t.others[at]) != nil
	if t.mu.Unlock(); !isOpen && t.source.store.Local() && at.Path != "" {
		// What is in its folder may have made it a schema, which a lookup by name leaves to the table.
		if version, err := t.source.set.Tracker(at).Lookup(ctx); err != nil || version.Nested {
			if at, err = t.source.find(ctx, name, true, t.adjust); err != nil {
				return nil, err
			}
		}
	}
	return t.serve(ctx, at)
}

func (t *transaction) Define(ctx context.Context, definition pushdown.Definition) (_ pushdown.Table, err error) {
	t.mu.Lock()
	at, known := t.defined[spell(definition)]
	if !known {
		if at, err = t.source.locateDefinition(ctx, definition); err == nil {
			t.defined[at.Definition] = at
		}
	}
	if t.mu.Unlock(); err != nil {
		return nil, err
	}
	return t.serve(ctx, at)
}

func (t *transaction) serve(ctx context.Context, at table.Location) (pushdown.Table, error) {
	version, err := t.version(ctx, at)
	return t.source.serve(version, table.Fault(at.Name.Table, err))
}

// version returns a table as the transaction has it now.
func (t *transaction) version(ctx context.Context, at table.Location) (*table.Table, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p, err := t.open(ctx, at)
	if err != nil {
		return nil, err
	}
	snapshot := p.snapshot
	if p.draft != nil {
		snapshot, err = p.draft.Snapshot(ctx)
	} else if snapshot == nil || at.Options != nil && at.Options.Defines() && hive.IsListing(snapshot) && p.changes != t.drafts.Changes() {
		snapshot, err = t.listPaths(ctx, at)
	}
	if err != nil {
		return nil, err
	}
	if p.changes = t.drafts.Changes(); p.tracker == nil || p.snapshot != snapshot {
		p.snapshot, p.tracker = snapshot, t.source.set.Pin(p.at, snapshot, t.store, p.like)
	}
	version, err := p.tracker.Current(ctx)
	if err == nil {
		p.like = version
	}
	return version, table.AsConflict(err)
}

// open pins a table, if that is yet to be done. It needs none of its files to be readable.
func (t *transaction) open(ctx context.Context, at table.Location) (_ *pin, err error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	if p := cmp.Or(t.folders[at.Path], t.others[at]); p != nil {
		return p, nil
	}
	p := &pin{at: at}
	if at.Options != nil && at.Options.Defines() && at.Inside == nil {
		t.others[at] = p
		return p, nil
	}
	tracker := t.source.set.Tracker(at)
	if !t.source.store.Local() {
		tracker.Expire()
	}
	if p.like, err = tracker.Current(ctx); err == nil {
		p.snapshot = p.like.Snapshot
	} else if p.snapshot, err = t.source.set.List(ctx, at, nil); err != nil {
		return nil, err
	}
	return p, t.keep(ctx, p)
}

// keep adds a pin that has its snapshot.
func (t *transaction) keep(ctx context.Context, p *pin) (err error) {
	if p.at.IsFile || !hive.IsListing(p.snapshot) {
		t.others[p.at] = p
	} else if p.draft, err = t.drafts.Open(ctx, t.source.set.Describe(p.at), p.snapshot, faultOf(p.at)); err == nil {
		t.folders[p.at.Path] = p
	}
	return err
}

func faultOf(at table.Location) func(error) error {
	return func(err error) error { return table.Fault(at.Name.Table, err) }
}

// listPaths lists a table that paths define. The tables that its files belong to are opened
// too, so that what is read of them here is the version that later changes go by.
func (t *transaction) listPaths(ctx context.Context, at table.Location) (tableformat.Snapshot, error) {
	found, err := t.source.names.Get(ctx)
	if err != nil {
		return nil, err
	}
	unopened := map[string]table.Location{}
	for _, other := range found.tables {
		if !other.IsFile && other.Path != "" && t.folders[other.Path] == nil && (other.Options == nil || !other.Options.Defines()) {
			unopened[other.Path] = other
		}
	}
	// reach opens the table that a path lies in. One that cannot be listed cannot be changed either.
	reach := func(name string) (opened bool, err error) {
		for unopened[name].Path == "" && name != path.Dir(name) {
			name = path.Dir(name)
		}
		owner, ok := unopened[name]
		if delete(unopened, name); ok {
			_, err = t.open(ctx, owner)
		}
		if code := pushdown.CodeOf(err); code == pushdown.FailedPrecondition || code == pushdown.InvalidArgument || code == pushdown.NotFound {
			return false, nil
		}
		return ok, err
	}
	for _, given := range at.Options.Locations() {
		name, _ := t.store.Relative(given) // a bad path fails the listing
		if _, err := reach(name); err != nil {
			return nil, err
		}
	}
	for {
		snapshot, err := t.drafts.Load(ctx, t.source.set.Describe(at))
		if err != nil || !hive.IsListing(snapshot) {
			return snapshot, err
		}
		isFinal := true
		for _, file := range snapshot.Manifest().Files {
			opened, err := reach(file.Path)
			if err != nil {
				return nil, err
			}
			isFinal = isFinal && !opened
		}
		if isFinal {
			return snapshot, nil
		}
	}
}

func (t *transaction) Err() error { return t.drafts.Err() }

func (t *transaction) Commit(ctx context.Context) error {
	defer func() { _ = t.Close() }() // what it leaves, recovery removes
	err := t.drafts.Commit(ctx)
	if pushdown.CodeOf(err) == pushdown.Aborted { // so that the next try starts from a new listing
		for _, p := range t.folders {
			t.source.Expire(p.at.Name)
		}
	}
	if err == nil && t.afterCommit != nil {
		_ = t.drafts.Close() // likewise
		for _, step := range t.afterCommit {
			err = errors.Join(err, step(ctx))
		}
	}
	return err
}

func (t *transaction) Close() error {
	if t.drafts.ChangesNames() || t.afterCommit != nil {
		defer t.source.names.Expire()
	}
	return t.drafts.Close()
}
