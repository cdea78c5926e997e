package table

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/statistics"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/cache"
	"flightgate/internal/inference"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Table is one version of a table, or some of its files.
type Table struct {
	tableformat.Manifest
	*tableformat.Index
	*Columns
	Tracker  *Tracker
	Snapshot tableformat.Snapshot
	Store    *filestore.Store
	Options  *tableformat.Options
	// Whole is the version that this is a part of, or itself.
	Whole *Table
	Bytes int64
	// Analyzed is the count of rows, after ANALYZE.
	Analyzed atomic.Pointer[int64]
	// Unfinished are the files that were left out of the sample while they were
	// being written, by path. Each has the error, if any, that a query of it gets.
	Unfinished map[string]error
	// Nested says that it has files in sub-folders that could be tables.
	Nested bool

	// Findings are those of its files as they are now, out of all that were recorded.
	Findings []Finding
	recorded []inference.Finding

	slots statistics.Slots
	// settled says that no file could change unnoticed after it was read.
	settled bool
	// unchecked says that a lookup has left some folders for the scan to look at.
	unchecked atomic.Bool
	footprint atomic.Pointer[pushdown.Footprint] // once a policy has asked
}

func newTable(ctx context.Context, of *Tracker, snapshot tableformat.Snapshot, recorded []inference.Finding) (*Table, error) {
	t := &Table{Manifest: *snapshot.Manifest(), Tracker: of, Snapshot: snapshot, Store: of.store, Options: of.Options, recorded: recorded}
	t.Findings = t.currentFindings()
	t.Whole, t.Nested = t, t.hasPlainFolders()
	t.settled = !slices.ContainsFunc(t.Files, func(file storage.Entry) bool { return !file.Settled() })
	if err := t.checkOptions(); err != nil {
		return nil, err
	}
	given, err := snapshot.Schema()
	if err != nil {
		return nil, err
	}
	t.Columns = &Columns{Given: given}
	if err := t.findColumns(ctx, of.latest); err != nil {
		return nil, err
	}
	t.number(of.latest)
	var keys []string
	for _, key := range given.Keys {
		keys = append(keys, t.schema.Field(pushdown.FindColumn(t.schema, key.Name)).Name)
	}
	return t, t.index(keys)
}

func (t *Table) index(keys []string) (err error) {
	for _, file := range t.Files {
		t.Bytes += file.Size
	}
	t.Index, err = tableformat.NewIndex(t.Snapshot, t.Files, t.Given.Partitioner, keys)
	return err
}

// Only returns a table of some files, in order of path, with this one's columns.
func (t *Table) Only(files []storage.Entry) (*Table, error) {
	part := &Table{Manifest: t.Manifest, Columns: t.Columns, Tracker: t.Tracker, Snapshot: t.Snapshot, Store: t.Store, Options: t.Options, Whole: t}
	part.Files = files
	return part, part.index(t.Keys)
}

// checkOptions refuses an option that the table would ignore.
func (t *Table) checkOptions() error {
	o, name, ignored := t.Options, t.Format.Name, map[string]bool{}
	if t.Log != nil { // which says all this itself
		name, ignored = t.Log.Name, map[string]bool{
			"base_path": o.BasePath != "", "null_marker": o.NullMarker != "", "partitions": o.Partitions != nil,
			"schema": o.Schema != nil, "bucket_by": o.Buckets > 0,
		}
	}
	for option := range o.FileOptions {
		ignored[option] = !slices.Contains(t.Format.Driver.OptionNames(), option)
	}
	for _, option := range slices.Sorted(maps.Keys(ignored)) {
		if ignored[option] {
			return pushdown.Errorf(pushdown.InvalidArgument, "the option %s does not apply to the format %s", option, name)
		}
	}
	return nil
}

func (t *Table) hasPlainFolders() bool {
	own := t.Tracker.At.Path
	return own != "" && slices.ContainsFunc(t.Files, func(file storage.Entry) bool {
		first, _, nested := strings.Cut(strings.TrimPrefix(file.Path, own+"/"), "/")
		return nested && partitioning.IsPlain(first)
	})
}

// memory is roughly the bytes that a version holds.
func (t *Table) memory() int64 {
	entries := len(t.Files) + len(t.Partitions) + len(t.Sample)
	if t.Store.Local() {
		entries += len(t.Files)/2 + len(t.Partitions) // the read set's
	}
	return int64(entries*cache.EntryBytes+len(t.Tracker.At.Definition)) + t.Memory
}

// Name is as the source spells it.
func (t *Table) Name() pushdown.TableName { return t.Tracker.At.Name }

// PartitionColumns implements [pushdown.Partitioned].
func (t *Table) PartitionColumns() []string { return t.Keys }

// HasFooters reports whether the files list their columns and units.
func (t *Table) HasFooters() bool { return filestore.HasFooters(t.Format) }

// Failed reports a problem with one of the table's files. The listing may be
// what is wrong, so the next query makes a new one.
func (t *Table) Failed(ctx context.Context, err error) error {
	if ctx.Err() == nil && pushdown.CodeOf(err) != pushdown.ResourceExhausted {
		t.Tracker.Expire()
	}
	if t.Tracker.Pinned() {
		t.Tracker.Shared().Expire()
		return AsConflict(err)
	}
	return err
}

// AsConflict is for an error within a transaction, which can never read a file that has changed.
func AsConflict(err error) error {
	if changed, ok := errors.AsType[storage.ChangedError](err); ok {
		return pushdown.Errorf(pushdown.Aborted, "another writer has changed or removed file %q since the transaction read its table; run the transaction again", changed.Path)
	}
	return err
}
