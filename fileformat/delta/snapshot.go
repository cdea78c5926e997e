package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Format is Delta Lake.
var Format = &tableformat.Format{Name: "delta", Title: "a Delta Lake table", Marker: "_delta_log"}

func init() { Format.Loader = loader{maxFiles: tableformat.MaxFiles} } // its snapshots name Format

type loader struct{ maxFiles int }

// snapshot is one version of a table.
type snapshot struct {
	table    tableformat.Table
	manifest tableformat.Manifest
	version  int64
	last     storage.Object // the newest file of the log that was read
	metadata *metadata
	protocol *protocol
	columns  []arrow.Field
	bounded  []arrow.Field // those that are read in the types of the log's statistics
	keys     []partitioning.Column
	// files also has those of earlier versions that the log still speaks of, as a stream may have yet to read them.
	files map[string]*file
}

// file is a data file.
type file struct {
	storage.Entry
	// partition has each partition column's text, which is empty for NULL.
	partition  map[string]string
	encoded    string // its statistics
	statistics func() *tableformat.Statistics
}

// Load reads only the commits since previous, unless a checkpoint is newer.
func (l loader) Load(ctx context.Context, table tableformat.Table, previous tableformat.Snapshot) (tableformat.Snapshot, error) {
	listed, err := listLog(ctx, table)
	if err != nil {
		return nil, err
	}
	if listed.latest < 0 {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the Delta log holds no commit yet")
	}
	if earlier, ok := previous.(*snapshot); ok {
		if next := l.resume(ctx, listed, earlier); next != nil {
			return next, nil
		}
	}
	// A checkpoint may be half written, and an earlier one serves as well.
	var first error
	for _, start := range append(listed.checkpoints, checkpoint{version: -1}) {
		r := replay{table: table, maxFiles: l.maxFiles, files: map[string]*file{}, removed: map[string]*file{}}
		if err = r.run(ctx, listed, start); err == nil {
			var loaded tableformat.Snapshot
			if loaded, err = r.finish(listed); err == nil {
				return loaded, nil
			}
		}
		if first = cmp.Or(first, err); !errors.As(err, new(badCheckpoint)) {
			break
		}
	}
	return nil, first
}

// resume returns nil if the table takes a whole replay, which also reports any fault.
func (l loader) resume(ctx context.Context, listed log, earlier *snapshot) tableformat.Snapshot {
	switch last, ok := listed.commits[earlier.version]; {
	case !ok || last.Path != earlier.last.Path || last.Version != earlier.last.Version:
		return nil
	case earlier.version == listed.latest:
		return earlier
	case len(listed.checkpoints) > 0 && listed.checkpoints[0].version > earlier.version: // which forgets old removals
		return nil
	}
	r := replay{
		table: earlier.table, maxFiles: l.maxFiles, metadata: earlier.metadata, protocol: earlier.protocol,
		files: make(map[string]*file, len(earlier.files)), removed: maps.Clone(earlier.files),
	}
	for _, live := range earlier.manifest.Files {
		r.files[live.Path] = earlier.files[live.Path]
		delete(r.removed, live.Path)
	}
	// The files are shared with the earlier snapshot, and are known in its columns.
	if r.run(ctx, listed, checkpoint{version: earlier.version}) != nil || r.metadata != earlier.metadata {
		return nil
	}
	next, _ := r.finish(listed)
	return next
}

func (s *snapshot) Manifest() *tableformat.Manifest      { return &s.manifest }
func (s *snapshot) Same(other tableformat.Snapshot) bool { return other == s }

// Outdated is false, as a commit shows in the listing of the log.
func (s *snapshot) Outdated(context.Context) bool { return false }

func (s *snapshot) Schema() (*tableformat.Schema, error) {
	return &tableformat.Schema{Columns: s.columns, Origin: fmt.Sprintf("from version %d of the Delta log", s.version), Keys: s.keys, Partitioner: s}, nil
}

func (s *snapshot) Statistics(path string) *tableformat.Statistics {
	if known := s.files[path]; known != nil {
		return known.statistics()
	}
	return nil
}

// Partition implements [tableformat.Partitioner].
func (s *snapshot) Partition(path string) string {
	var name []byte
	for i := 0; i < len(s.keys) && s.files[path] != nil; i++ {
		name = strconv.AppendQuote(name, s.files[path].partition[s.keys[i].Name])
	}
	return string(name)
}

// Values implements [tableformat.Partitioner].
func (s *snapshot) Values(path string) ([]pushdown.Value, error) {
	values := make([]pushdown.Value, len(s.keys))
	for i, key := range s.keys {
		if s.files[path] == nil {
			return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the Delta log no longer gives the partition of file %q; run the query again", path)
		}
		text, ok := s.files[path].partition[key.Name], true
		if values[i] = pushdown.NullValue(key.Type); text != "" {
			values[i], ok = partitioning.Parse(text, key.Type)
		}
		if !ok {
			return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the partition column %q is declared %s, but is %q for %q", key.Name, key.Type, text, path)
		}
	}
	return values, nil
}

// Changes implements [tableformat.History], up to the snapshot's version.
func (s *snapshot) Changes(ctx context.Context, after tableformat.Positions, knowsFiles bool) (tableformat.Changes, error) {
	key := strconv.Quote(s.table.Path)
	changes := tableformat.Changes{Reached: tableformat.Positions{key: {Number: s.version}}}
	if !knowsFiles {
		return changes, nil
	}
	from, known := after[key]
	if !known || from.Number > s.version { // the table was converted, or made anew
		from.Number = -1
	}
	listed, err := listLog(ctx, s.table)
	for version := from.Number + 1; err == nil && version <= s.version; version++ {
		entry, ok := listed.commits[version]
		if !ok {
			changes.Commits, changes.Gap = nil, pushdown.Errorf(pushdown.DataLoss, "the Delta log no longer has every commit after version %d", from.Number)
			break
		}
		commit := tableformat.Commit{SameRows: true}
		err = readCommit(ctx, s.table.Store, entry, func(next action) error {
			s.note(&commit, next)
			return nil
		})
		changes.Commits = append(changes.Commits, commit)
	}
	return changes, err
}

func (s *snapshot) note(commit *tableformat.Commit, next action) {
	name := func(of *fileAction) string {
		commit.SameRows = commit.SameRows && of.DataChange != nil && !*of.DataChange
		path, _ := locate(s.table, of.Path) // as in the snapshot
		return path
	}
	if next.Add != nil {
		commit.Added = append(commit.Added, name(next.Add))
	}
	if next.Remove != nil {
		path := name(next.Remove)
		if commit.Removed = append(commit.Removed, path); s.files[path] != nil {
			commit.Retained = append(commit.Retained, path)
		}
	}
}
