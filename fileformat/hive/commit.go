package hive

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

var _ tableformat.Committer = (*Tables)(nil)

// transaction places one write's files in their partitions' folders.
type transaction struct {
	*journal.Transaction
	ctx     context.Context
	tables  *Tables
	table   tableformat.Table
	write   tableformat.Write
	folders *folders
	change  journal.Change
}

// Begin implements [tableformat.Committer].
func (h *Tables) Begin(ctx context.Context, table tableformat.Table, write tableformat.Write) (_ tableformat.Transaction, err error) {
	t := &transaction{ctx: ctx, tables: h, table: table, write: write}
	if t.change.Table, err = newRecord(write.Columns, partitioning.Names(write.Keys)); err != nil {
		return nil, err
	}
	if write.Mode == pushdown.Create || write.Mode == pushdown.Replace {
		err = t.define()
	} else {
		err = t.extend()
	}
	if err == nil {
		t.Transaction, err = h.journalAt(table.Path).Begin(ctx)
	}
	if err != nil {
		return nil, err
	}
	if h.Journals.Local() && len(write.Keys) > 0 { // try the file system on the journal's folder, which exists by now
		_, t.folders.caseless, err = h.Journals.Probe(ctx, path.Join(table.Path, strings.ToUpper(journal.Folder)))
	}
	if err == nil && write.Base == nil {
		err = t.checkVacant()
	}
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// define prepares a write that makes the table anew.
func (t *transaction) define() error {
	t.folders = newFolders(partitioning.Layout{Columns: t.write.Keys}, nil)
	t.folders.NullMarker = t.table.Options.NullMarker
	t.change.Table.Created, t.change.Table.Options = true, t.write.Properties
	if t.change.Operation = journal.Create; t.write.Base == nil {
		return nil
	}
	base := t.write.Base.(*snapshot)
	t.change.Operation, t.change.Base = journal.Replace, base.views[t.table.Path]
	return base.checkOwn(t.ctx, t.table.Path, "replace its rows with INSERT OVERWRITE, or first delete its files with DROP TABLE … PURGE")
}

// extend prepares a write that keeps the table's columns.
func (t *transaction) extend() error {
	base := t.write.Base.(*snapshot)
	t.change.Operation, t.change.Base = journal.Overwrite, base.views[t.table.Path]
	if t.write.Mode == pushdown.Append {
		t.change.Operation = journal.Append
	}
	if seen, ok := t.write.Seen.(*snapshot); ok {
		t.change.Base = seen.views[t.table.Path]
	}
	if base.manifest.Created {
		t.change.Table = base.record.Table
	}
	layout, err := base.layout()
	t.folders = newFolders(layout, t.write.Partitions)
	return err
}

// checkOwn refuses a table unless the gateway made it and wrote all of its files.
func (s *snapshot) checkOwn(ctx context.Context, folder, advice string) error {
	if !s.manifest.Created {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the gateway did not create it; %s", advice)
	}
	foreign, err := s.views[folder].Foreign(ctx, s.manifest.Files)
	if len(foreign) > 0 {
		return pushdown.Errorf(pushdown.FailedPrecondition, "the gateway did not write its file %q, or it was changed or restored since; %s", foreign[0].Path, advice)
	}
	return err
}

// checkVacant makes sure that a new table's folder holds nothing of anyone's, but for
// the skipped files that a dropped table of its name left there.
func (t *transaction) checkVacant() error {
	known, err := t.tables.takeViews(t.ctx, t.table, nil)
	if err != nil {
		return err
	}
	t.change.Base = known[t.table.Path]
	held, err := t.tables.listFolder(t.ctx, t.table.Path, known, nil)
	occupied := func(name string) error {
		return pushdown.Errorf(pushdown.AlreadyExists, "its folder already holds %q; choose another name", name)
	}
	switch {
	case err != nil && pushdown.CodeOf(err) != pushdown.NotFound:
		return err
	case t.change.Base.Table() != nil:
		return tableformat.ErrExists
	case held == nil:
	case len(held.Files) > 0:
		return occupied(held.Files[0].Path)
	case len(held.Skipped) > 0 && !t.change.Base.Absent():
		return occupied(held.Skipped[0].Path)
	}
	return nil
}

func (t *transaction) Create(partition []pushdown.Value, extension string) (io.WriteCloser, error) {
	folder, err := t.folders.of(partition)
	if err != nil {
		return nil, err
	}
	return t.Transaction.Create(folder, extension)
}

// Rewrite refuses a move out of plain folders, whose names no column holds.
func (t *transaction) Rewrite(file string) (keeps func(int, pushdown.Value) bool, _ error) {
	if t.write.Mode == pushdown.Replace { // which has only the gateway's own files, and those store no key
		return func(int, pushdown.Value) bool { return false }, nil
	}
	values, err := t.folders.Values(file)
	if err != nil {
		return nil, err
	}
	folder := path.Join(t.table.Path, t.folders.spelt[partitioning.Key(values)])
	plain := func(folder string) []string {
		return slices.DeleteFunc(strings.Split(folder, "/"), func(name string) bool { return name == storage.Root || partitioning.IsPartition(name) })
	}
	if !slices.Equal(plain(path.Dir(file)), plain(folder)) {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "a rewrite would move its rows to %q, and lose what its folder's name says of them; "+
			"rename such folders to key=value, or copy the rows and their _metadata.file_path with CREATE TABLE … AS SELECT", folder)
	}
	successor := path.Join(folder, path.Base(file))
	return func(key int, stored pushdown.Value) bool { return t.folders.Spells(successor, key, stored) }, nil
}

func (t *transaction) Commit(change tableformat.Change) error {
	if batch := change.Batch; batch != nil {
		t.change.Stream, t.change.Batch = batch.Stream, journal.Batch{ID: batch.ID, Rows: change.Rows}
	}
	if t.write.Base != nil && t.write.Mode != pushdown.Append {
		spared := map[string]bool{}
		for _, each := range t.write.Partitions {
			spared[each.Name] = !change.Replaces(each.Files[0].Path)
		}
		t.change.Removed, t.change.Replaces = change.Removed, change.Replaces
		t.change.Recheck = t.write.Base.(*snapshot).recheck(t.table, change, spared)
	}
	return t.Transaction.Commit(t.change)
}

// recheck lists the table again under the lock of a commit, but for the folders of the
// partitions that are spared, since another tool may have changed its files meanwhile.
func (s *snapshot) recheck(table tableformat.Table, change tableformat.Change, spared map[string]bool) func(context.Context) ([]storage.Entry, error) {
	return func(ctx context.Context) ([]storage.Entry, error) {
		known, err := s.tables.takeViews(ctx, table, s.views)
		if err != nil {
			return nil, err
		}
		now, err := s.tables.listFolder(ctx, table.Path, known, spared)
		if err != nil {
			return nil, err
		}
		return change.Removed, change.Check(now.Files)
	}
}

// LastBatch implements [tableformat.Committer].
func (h *Tables) LastBatch(ctx context.Context, table tableformat.Table, stream string) (id, rows int64, err error) {
	last, err := h.journalAt(table.Path).LastBatch(ctx, stream)
	return last.ID, last.Rows, err
}
