package hive

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Write describes a statement's change before its rows are known.
type Write struct {
	// Operation is Replace for any write that defines the table.
	Operation journal.Operation
	// Partitions are those of the draft, if the write keeps them.
	Partitions []tableformat.Partition
	// The rest describe the table after the write.
	Columns    []arrow.Field
	Keys       []partitioning.Column
	Properties map[string]string
}

// Stage holds one statement's new files, each bound for its partition's folder.
type Stage struct {
	draft  *Draft
	ctx    context.Context
	cancel context.CancelFunc
	write  Write
	record *journal.Table

	mu      sync.Mutex
	folders *folders
	files   []*journal.StagedFile
}

// Stage starts a write. Cancelling ctx makes it fail, and the caller cancels it in the end.
func (d *Draft) Stage(ctx context.Context, write Write) (_ *Stage, err error) {
	s := &Stage{draft: d, write: write}
	if s.record, err = newRecord(write.Columns, partitioning.Names(write.Keys)); err != nil {
		return nil, err
	}
	now, err := d.current(ctx)
	switch {
	case err != nil:
	case write.Operation == journal.Replace:
		err = s.define(ctx, now)
	default:
		err = s.extend(now)
	}
	if err == nil {
		err = d.within.journal.Claim(ctx, d.table.Path)
	}
	if tables := d.within.tables; err == nil && tables.Journals.Local() && len(write.Keys) > 0 {
		s.folders.caseless, err = tables.isCaseless(ctx, d.table.Path)
	}
	if err != nil {
		return nil, err
	}
	s.ctx, s.cancel = d.within.journal.Bind(ctx)
	return s, nil
}

// define prepares a write that makes the table anew.
func (s *Stage) define(ctx context.Context, now *snapshot) error {
	s.folders = &folders{Layout: partitioning.Layout{Columns: s.write.Keys}}
	s.folders.NullMarker = s.draft.table.Options.NullMarker
	if s.record.Created, s.record.Options = true, s.write.Properties; s.draft.absent {
		return nil
	}
	return s.draft.checkOwn(ctx, now, "replace its rows with INSERT OVERWRITE, or first delete its files with DROP TABLE … PURGE")
}

// extend prepares a write that keeps the table's columns.
func (s *Stage) extend(now *snapshot) error {
	if now.manifest.Created {
		s.record = now.record.Table
	} else if now.record != nil {
		s.record.Added = now.record.Added
	}
	layout, err := now.layout()
	now.speltOnce.Do(func() { now.spelt = spellFolders(layout, s.write.Partitions) })
	s.folders = &folders{Layout: layout, spelt: now.spelt}
	return err
}

// Create starts a file in a partition.
func (s *Stage) Create(partition []pushdown.Value, extension string) (io.WriteCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	folder, err := s.folders.of(partition)
	if err != nil {
		return nil, err
	}
	file, err := s.draft.within.journal.Create(s.ctx, s.draft.table.Path, folder, extension)
	if err != nil {
		return nil, err
	}
	s.files = append(s.files, file)
	return file, nil
}

// Rewrite is asked about a file whose rows the write stores anew. It refuses a move out of
// plain folders, whose names no column holds. Its result says whether the rows' new
// partition gives back a value that the file stores for a key.
func (s *Stage) Rewrite(file string) (keeps func(key int, stored pushdown.Value) bool, _ error) {
	if s.write.Operation == journal.Replace { // which has only the gateway's own files, and those store no key
		return func(int, pushdown.Value) bool { return false }, nil
	}
	values, err := s.folders.Values(file)
	if err != nil {
		return nil, err
	}
	folder := path.Join(s.draft.table.Path, s.folders.spelt[partitioning.Key(values)])
	plain := func(folder string) []string {
		return slices.DeleteFunc(strings.Split(folder, "/"), func(name string) bool { return name == storage.Root || partitioning.IsPartition(name) })
	}
	if !slices.Equal(plain(path.Dir(file)), plain(folder)) {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "a rewrite would move its rows to %q, and lose what its folder's name says of them; "+
			"rename such folders to key=value, or copy the rows and their _metadata.file_path with CREATE TABLE … AS SELECT", folder)
	}
	successor := path.Join(folder, path.Base(file))
	return func(key int, stored pushdown.Value) bool { return s.folders.Spells(successor, key, stored) }, nil
}

// Commit adds the files, which are closed, and the change to the draft.
func (s *Stage) Commit(change tableformat.Change) error {
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	d, operation := s.draft, s.write.Operation
	if change.Inserts {
		operation = journal.Merge
	}
	var discarded []journal.Arrival
	d.apply(operation, func() {
		d.absent, d.record, discarded = false, s.record, d.remove(change.Removed)
		for _, file := range s.files {
			d.added[file.Path] = member{Arrival: file.Arrival}
		}
		if operation == journal.Overwrite {
			d.overwritten = append(d.overwritten, change.Replaces)
		}
		if change.Batch != nil {
			d.stream, d.batch = change.Batch.Stream, journal.Batch{ID: change.Batch.ID, Rows: change.Rows}
		}
	})
	for _, file := range discarded {
		d.within.journal.Discard(s.ctx, file)
	}
	return nil
}

// Cancel makes the stage fail, so that closing its files stores nothing. What it
// has staged and not committed goes when the transaction ends.
func (s *Stage) Cancel() { s.cancel() }
