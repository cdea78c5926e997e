package fileformat

import (
	"cmp"
	"context"
	"errors"

	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/edit"
	"flightgate/fileformat/internal/scan"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/internal/write"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

var _ interface {
	pushdown.Writable
	pushdown.Appender
	pushdown.Expirer
	pushdown.BatchRecorder
} = (*Source)(nil)

var oneStatement = pushdown.TransactionOptions{OneStatement: true}

// TableToAppend implements [pushdown.Appender]. It lists no folder that only appends have changed.
func (s *Source) TableToAppend(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	name.Schema = cmp.Or(name.Schema, mainSchema)
	if s.store.Local() {
		if at, err := s.find(ctx, name, false, asFound); err == nil {
			if version, view := s.set.Tracker(at).Appendable(ctx); version != nil {
				return served{scan.Table{Table: version}, s, view}, nil
			}
		}
	}
	return s.Table(ctx, name)
}

// BeginWrite implements [pushdown.Writable], as a transaction of one statement.
func (s *Source) BeginWrite(ctx context.Context, change pushdown.Write, _ pushdown.ReadOptions) (pushdown.Writer, error) {
	t := s.begin(oneStatement)
	writer, err := t.beginWrite(ctx, change, t.openAsSeen)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return loneWrite{writer, ctx, t}, nil
}

// loneWrite is a write that is all of its transaction.
type loneWrite struct {
	*write.Writer
	ctx    context.Context
	within *transaction
}

func (w loneWrite) Commit() error {
	if err := w.Writer.Commit(); err != nil {
		return err
	}
	return w.within.Commit(w.ctx)
}

func (w loneWrite) Close() error { return errors.Join(w.Writer.Close(), w.within.Close()) }

func (t *transaction) BeginWrite(ctx context.Context, change pushdown.Write, _ pushdown.ReadOptions) (pushdown.Writer, error) {
	writer, err := t.beginWrite(ctx, change, func(ctx context.Context, at table.Location, change pushdown.Write) (*table.Table, error) {
		version, err := t.version(ctx, at)
		if change.Mode == pushdown.Replace { // which is how a table that cannot be read is mended
			return version, ctx.Err()
		}
		return version, err
	})
	if err != nil {
		return nil, err
	}
	return writer, nil
}

// beginWrite has open find the version of a table that exists.
func (t *transaction) beginWrite(ctx context.Context, change pushdown.Write,
	open func(context.Context, table.Location, pushdown.Write) (*table.Table, error),
) (_ *write.Writer, err error) {
	defer func() { err = table.Fault(change.Table.Table, err) }()
	at, exists, err := t.source.locate(ctx, change.Table, change.Mode == pushdown.Create || change.Mode == pushdown.Replace, t.adjust)
	if exists && change.Mode == pushdown.Create {
		return nil, tableformat.ErrExists
	} else if err != nil {
		return nil, err
	}
	target := t.target(at)
	if !exists {
		target.Draft, err = t.reserve(ctx, at)
	} else if target.Table, err = open(ctx, at, change); err == nil {
		target.Draft, err = t.draft(ctx, at)
	}
	if err != nil {
		return nil, err
	}
	return write.Begin(ctx, target, change)
}

func (t *transaction) target(at table.Location) write.Target {
	return write.Target{Set: t.source.set, At: at, Allow: func(ctx context.Context, own *tableformat.Manifest, removed []storage.Entry) error {
		return t.source.checkNeighbours(ctx, at, own, removed)
	}}
}

// openAsSeen is for a write whose query read the source itself. One that removes rows goes by the
// version that its statement saw: the rows may come from that, and later files are not its to delete.
func (t *transaction) openAsSeen(ctx context.Context, at table.Location, change pushdown.Write) (version *table.Table, err error) {
	var seen *table.Table
	var seenAt, appended *journal.View
	if given, ok := change.Seen.(served); ok && given.source == t.source && given.Tracker.At.Path == at.Path {
		seen, seenAt = given.Table.Table, cmp.Or(given.appended, hive.ViewOf(given.Snapshot, at.Path))
	}
	switch tracker := t.source.set.Tracker(at); {
	case change.Mode == pushdown.Append:
		if version, appended = tracker.Appendable(ctx); version == nil {
			version, err = tracker.Current(ctx)
		}
	case seen != nil:
		version = seen
	case change.Mode == pushdown.Replace:
		return nil, nil //nolint:nilnil // it need not be readable
	default:
		tracker.Expire()
		version, err = tracker.Current(ctx)
	}
	if err != nil {
		return nil, err
	}
	p := &pin{at: at, snapshot: version.Snapshot}
	if err = t.keep(ctx, p); p.draft != nil {
		p.draft.CountFrom(cmp.Or(seenAt, appended))
	}
	return version, err
}

// draft opens a table that exists, and refuses one that cannot be changed.
func (t *transaction) draft(ctx context.Context, at table.Location) (*hive.Draft, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p, err := t.open(ctx, at)
	if err != nil {
		return nil, err
	}
	snapshot := p.snapshot
	if p.draft != nil {
		if snapshot, err = p.draft.Snapshot(ctx); err != nil {
			return nil, err
		}
	}
	return p.draft, write.CheckChangeable(snapshot.Manifest())
}

// reserve opens a table that does not exist.
func (t *transaction) reserve(ctx context.Context, at table.Location) (*hive.Draft, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	draft, err := t.drafts.Reserve(ctx, t.source.set.Describe(at), faultOf(at))
	if err == nil {
		t.folders[at.Path] = &pin{at: at, draft: draft}
	}
	return draft, cmp.Or(err, t.Err())
}

// existing opens a table for a change that needs its columns.
func (t *transaction) existing(ctx context.Context, name pushdown.TableName) (target write.Target, err error) {
	at, _, err := t.source.locate(ctx, name, false, t.adjust)
	if target = t.target(at); err == nil {
		target.Draft, err = t.draft(ctx, at)
	}
	if err == nil {
		target.Table, err = t.version(ctx, at)
	}
	return target, err
}

func (t *transaction) BeginEdit(ctx context.Context, name pushdown.TableName, options pushdown.EditOptions) (pushdown.Editor, error) {
	revision, err := t.revise(ctx, name, journal.Edit)
	if err != nil {
		return nil, err
	}
	editor, err := edit.Begin(ctx, revision, options)
	if err != nil {
		return nil, errors.Join(err, revision.Close())
	}
	return editor, nil
}

func (t *transaction) BeginCompaction(ctx context.Context, name pushdown.TableName, options pushdown.CompactionOptions) (pushdown.Compaction, error) {
	if !t.options.OneStatement || t.drafts.Changes() > 0 {
		return nil, errStandsAlone
	}
	revision, err := t.revise(ctx, name, journal.Compact)
	if err != nil {
		return nil, err
	}
	compaction, err := edit.Compact(ctx, revision, options)
	if err != nil {
		return nil, errors.Join(err, revision.Close())
	}
	t.afterCommit = append(t.afterCommit, func(context.Context) error {
		t.source.watchRetired(revision.Table().Tracker.At.Path)
		return nil
	})
	return compaction, nil
}

var errStandsAlone = pushdown.Errorf(pushdown.FailedPrecondition, "this statement cannot be undone, so it must be all of its transaction")

func (t *transaction) revise(ctx context.Context, name pushdown.TableName, operation journal.Operation) (write.Revision, error) {
	target, err := t.existing(ctx, name)
	if err != nil {
		return nil, table.Fault(name.Table, err)
	}
	revision, err := write.Revise(ctx, target, operation)
	return revision, table.Fault(name.Table, err)
}

// DropTable implements [pushdown.Writable], as a transaction of one statement.
func (s *Source) DropTable(ctx context.Context, name pushdown.TableName, purge bool) error {
	t := s.begin(oneStatement)
	defer func() { _ = t.Close() }() // what it leaves, recovery removes
	draft, err := t.drop(ctx, name, purge)
	if err != nil {
		return err
	}
	if err = t.Commit(ctx); purge && storage.IsFull(err) && pushdown.CodeOf(err) == pushdown.ResourceExhausted {
		return draft.PurgeInPlace(ctx)
	}
	return err
}

func (t *transaction) DropTable(ctx context.Context, name pushdown.TableName, purge bool) error {
	_, err := t.drop(ctx, name, purge)
	return err
}

func (t *transaction) drop(ctx context.Context, name pushdown.TableName, purge bool) (_ *hive.Draft, err error) {
	defer func() { err = table.Fault(name.Table, err) }()
	at, draft, err := t.leaving(ctx, name)
	if err != nil {
		return nil, err
	}
	return draft, draft.Drop(ctx, purge, t.target(at).Allow)
}

// leaving opens a table that is about to lose its name.
func (t *transaction) leaving(ctx context.Context, name pushdown.TableName) (table.Location, *hive.Draft, error) {
	t.source.names.Expire() // the folder may have become a schema
	at, _, err := t.source.locate(ctx, name, false, t.adjust)
	if err != nil {
		return at, nil, err
	}
	draft, err := t.draft(ctx, at)
	return at, draft, err
}

// LastBatch implements [pushdown.BatchRecorder]. A missing table holds no batch.
func (s *Source) LastBatch(ctx context.Context, name pushdown.TableName, stream string) (id, rows int64, err error) {
	at, _, err := s.locate(ctx, name, false, asFound)
	if id = -1; err == nil {
		var last journal.Batch
		last, err = journal.At(s.plain.Journals, at.Path).LastBatch(ctx, stream)
		id, rows = last.ID, last.Rows
	} else if pushdown.CodeOf(err) == pushdown.NotFound {
		err = nil
	}
	return id, rows, table.Fault(name.Table, err)
}

// Expire implements [pushdown.Expirer]. A table that paths define may have the same files.
func (s *Source) Expire(name pushdown.TableName) {
	name.Schema = cmp.Or(name.Schema, mainSchema)
	if !s.names.Local {
		s.names.Expire()
	}
	for _, each := range s.set.Trackers.Values() {
		if each.Options.Defines() || lower(each.At.Name) == lower(name) {
			each.Expire()
		}
	}
}
