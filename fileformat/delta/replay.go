package delta

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"net/url"

	"flightgate/fileformat/parquet"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/cache"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// action is one line of a commit, or one row of a checkpoint.
type action struct {
	Add      *fileAction `json:"add"`
	Remove   *fileAction `json:"remove"`
	Metadata *metadata   `json:"metaData"`
	Protocol *protocol   `json:"protocol"`
}

type fileAction struct {
	Path             string            `json:"path"`
	Size             int64             `json:"size"`
	ModificationTime int64             `json:"modificationTime"`
	PartitionValues  map[string]string `json:"partitionValues"`
	Stats            string            `json:"stats"`
	DeletionVector   *struct{}         `json:"deletionVector"`
	DataChange       *bool             `json:"dataChange"`
}

// replay is a table's state as its actions are applied.
type replay struct {
	table          tableformat.Table
	maxFiles       int
	files, removed map[string]*file
	metadata       *metadata
	protocol       *protocol
}

type badCheckpoint struct{ error }

func (e badCheckpoint) Unwrap() error { return e.error }

func (r *replay) run(ctx context.Context, listed log, start checkpoint) error {
	commits, err := listed.after(start.version)
	if err != nil {
		return err
	}
	for _, part := range start.parts {
		err := r.table.Store.Read(ctx, part, func(file io.ReaderAt) error { return readCheckpoint(ctx, file, part.Size, r.restore) })
		if pushdown.CodeOf(err) == pushdown.DataLoss {
			return badCheckpoint{err}
		} else if err != nil {
			return err
		}
	}
	for _, commit := range commits {
		if err := readCommit(ctx, r.table.Store, commit, r.apply); err != nil {
			return err
		}
	}
	return nil
}

// restore applies a checkpoint's action. Those have no order, and a removal
// among them undoes nothing.
func (r *replay) restore(next action) error {
	if next.Remove != nil {
		removed := r.file(next.Remove)
		r.removed[removed.Path], next.Remove = removed, nil
	}
	return r.apply(next)
}

func (r *replay) apply(next action) error {
	r.metadata, r.protocol = cmp.Or(next.Metadata, r.metadata), cmp.Or(next.Protocol, r.protocol)
	if next.Remove != nil {
		removed := r.file(next.Remove)
		if added, ok := r.files[removed.Path]; ok {
			removed.partition = added.partition
		}
		delete(r.files, removed.Path)
		r.removed[removed.Path] = removed
	}
	if next.Add != nil {
		added := r.file(next.Add)
		r.files[added.Path] = added
	}
	if len(r.removed) > r.maxFiles {
		clear(r.removed) // only a courtesy to streams
	}
	if len(r.files) > r.maxFiles {
		return pushdown.Errorf(pushdown.ResourceExhausted, "the table has more than %d files; compact it", r.maxFiles)
	}
	return nil
}

func (r *replay) file(from *fileAction) *file {
	name, err := locate(r.table, from.Path)
	found := &file{Entry: tableformat.LoggedFile(name, from.Size, time.UnixMilli(from.ModificationTime)), partition: from.PartitionValues, encoded: from.Stats}
	if found.Err = err; from.DeletionVector != nil {
		found.Err = unsupported("deletionVectors")
	}
	return found
}

// locate returns a path of the log, which is a URI, as the store spells it. With an error it returns the path as it is.
func locate(table tableformat.Table, logged string) (string, error) {
	name, err := url.PathUnescape(logged)
	if err != nil || name == "" {
		return logged, pushdown.Errorf(pushdown.DataLoss, "the Delta log has the malformed path %q", logged)
	}
	if name, err = table.Store.Within(table.Path, name); err != nil {
		return logged, err
	}
	return name, nil
}

func (r *replay) finish(listed log) (_ tableformat.Snapshot, err error) {
	if r.protocol == nil || r.metadata == nil {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the Delta log lacks the table's protocol or metadata")
	}
	if err := r.protocol.check(r.metadata); err != nil {
		return nil, err
	}
	s := &snapshot{table: r.table, version: listed.latest, last: listed.commits[listed.latest].Object, files: r.files, metadata: r.metadata, protocol: r.protocol}
	s.manifest = tableformat.Manifest{Format: parquet.Format, Log: Format, Folder: r.table.Path}
	if s.columns, s.keys, err = r.metadata.columns(r.table.Options); err != nil {
		return nil, err
	}
	s.bounded = slices.DeleteFunc(slices.Clone(s.columns), r.table.Options.Retypes)
	s.manifest.Files = make([]storage.Entry, 0, len(r.files))
	for _, path := range slices.Sorted(maps.Keys(r.files)) {
		if err := s.admit(r.files[path]); err != nil {
			return nil, err
		}
		s.manifest.Files = append(s.manifest.Files, r.files[path].Entry)
	}
	for path, removed := range r.removed {
		if s.files[path] == nil && s.admit(removed) == nil {
			s.files[path] = removed
		}
	}
	return s, nil
}

// admit respells a file's keys as the table does, and fails if the file cannot be read.
func (s *snapshot) admit(f *file) error {
	if f.Err != nil {
		return f.Err
	}
	for _, key := range s.keys {
		_, found := f.partition[key.Name]
		for name, text := range f.partition {
			if !found && pushdown.SameName(name, key.Name) {
				f.partition[key.Name], found = text, true
			}
		}
		if !found {
			return pushdown.Errorf(pushdown.DataLoss, "the Delta log gives %q no value for the partition column %q", f.Path, key.Name)
		}
	}
	const parsedSize = 8 // of statistics, in times their text
	s.manifest.Memory += int64(3*cache.EntryBytes + parsedSize*len(f.encoded))
	if bounded := s.bounded; f.statistics == nil { // the file outlives the snapshot, and must not hold it
		f.statistics = sync.OnceValue(func() *tableformat.Statistics { return parseStatistics(f.encoded, bounded) })
	}
	return nil
}
