package delta

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Table is the way to a table's log.
type Table struct {
	// Log lists the log's folder.
	Log []storage.Entry
	// Read lends one of the log's files to use, and names it in any error.
	Read func(ctx context.Context, file storage.Entry, use func(io.ReaderAt) error) error
	// Locate gives one spelling to a data file's decoded path, which is
	// absolute or relative to the table.
	Locate func(path string) (string, error)
	// MaxFiles bounds the files that the log may speak of.
	MaxFiles int
}

// Snapshot is one version of a table.
type Snapshot struct {
	Version          int64
	Columns          []arrow.Field
	PartitionColumns []string
	// Files are in order of path.
	Files []File
	// Removed are files of earlier versions, which a query that was planned on
	// one may still be reading.
	Removed []File

	last storage.Object // the newest file of the log that was read
}

// File is a data file.
type File struct {
	Path     string
	Size     int64
	Modified time.Time
	// Partition has each partition column's text, which is empty for NULL.
	Partition map[string]string
	// Statistics is for [ParseStatistics].
	Statistics string

	err error // why it cannot be read
}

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
	Table
	files, removed map[string]File
	metadata       *metadata
	protocol       *protocol
}

// Load returns the newest snapshot, which is previous if nothing was committed
// since. Previous may be nil.
func Load(ctx context.Context, table Table, previous *Snapshot) (*Snapshot, error) {
	listed := readListing(table.Log)
	if listed.latest < 0 {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "the Delta log holds no commit yet")
	}
	if newest, ok := listed.commits[listed.latest]; ok && previous != nil &&
		previous.last.Path == newest.Path && previous.last.Version == newest.Version {
		return previous, nil
	}
	// A checkpoint may be half written, and an earlier one serves as well.
	var first error
	for _, start := range append(listed.checkpoints, checkpoint{version: -1}) {
		snapshot, err := table.replayFrom(ctx, listed, start)
		if err == nil {
			return snapshot, nil
		}
		if first = cmp.Or(first, err); !errors.As(err, new(badCheckpoint)) {
			break
		}
	}
	return nil, first
}

type badCheckpoint struct{ error }

func (e badCheckpoint) Unwrap() error { return e.error }

func (t Table) replayFrom(ctx context.Context, listed log, start checkpoint) (*Snapshot, error) {
	commits, err := listed.after(start.version)
	if err != nil {
		return nil, err
	}
	r := replay{Table: t, files: map[string]File{}, removed: map[string]File{}}
	for _, part := range start.parts {
		err := t.Read(ctx, part, func(file io.ReaderAt) error { return readCheckpoint(ctx, file, part.Size, r.restore) })
		if pushdown.CodeOf(err) == pushdown.DataLoss {
			return nil, badCheckpoint{err}
		} else if err != nil {
			return nil, err
		}
	}
	for _, commit := range commits {
		if err := t.Read(ctx, commit, func(file io.ReaderAt) error { return readCommit(ctx, file, commit.Size, r.apply) }); err != nil {
			return nil, err
		}
	}
	return r.finish(listed)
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
			removed.Partition = added.Partition
		}
		delete(r.files, removed.Path)
		r.removed[removed.Path] = removed
	}
	if next.Add != nil {
		added := r.file(next.Add)
		r.files[added.Path] = added
	}
	if len(r.removed) > r.MaxFiles {
		clear(r.removed) // only a courtesy to running queries
	}
	if len(r.files) > r.MaxFiles {
		return pushdown.Errorf(pushdown.ResourceExhausted, "the table has more than %d files; compact it", r.MaxFiles)
	}
	return nil
}

func (r *replay) file(from *fileAction) File {
	file := File{
		Path: from.Path, Size: from.Size, Modified: time.UnixMilli(from.ModificationTime),
		Partition: from.PartitionValues, Statistics: from.Stats,
	}
	decoded, err := url.PathUnescape(from.Path)
	if err != nil || decoded == "" {
		file.err = pushdown.Errorf(pushdown.DataLoss, "the Delta log has the malformed path %q", from.Path)
	} else if located, err := r.Locate(decoded); err != nil {
		file.err = err
	} else {
		file.Path = located
	}
	if from.DeletionVector != nil {
		file.err = unsupported("deletionVectors")
	}
	return file
}

func (r *replay) finish(listed log) (snapshot *Snapshot, err error) {
	if r.protocol == nil || r.metadata == nil {
		return nil, pushdown.Errorf(pushdown.DataLoss, "the Delta log lacks the table's protocol or metadata")
	}
	if err := r.protocol.check(r.metadata); err != nil {
		return nil, err
	}
	snapshot = &Snapshot{Version: listed.latest, PartitionColumns: r.metadata.PartitionColumns, last: listed.commits[listed.latest].Object}
	if snapshot.Columns, err = r.metadata.columns(); err != nil {
		return nil, err
	}
	snapshot.Files = slices.SortedFunc(maps.Values(r.files), func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	for _, file := range snapshot.Files {
		if err := cmp.Or(file.err, snapshot.checkPartition(file)); err != nil {
			return nil, err
		}
	}
	for path, file := range r.removed {
		if _, live := r.files[path]; !live && file.err == nil && snapshot.checkPartition(file) == nil {
			snapshot.Removed = append(snapshot.Removed, file)
		}
	}
	return snapshot, nil
}

// checkPartition also respells a file's keys as the table does.
func (s *Snapshot) checkPartition(file File) error {
columns:
	for _, column := range s.PartitionColumns {
		if _, ok := file.Partition[column]; ok {
			continue
		}
		for key, value := range file.Partition {
			if pushdown.SameName(key, column) {
				file.Partition[column] = value
				continue columns
			}
		}
		return pushdown.Errorf(pushdown.DataLoss, "the Delta log gives %q no value for the partition column %q", file.Path, column)
	}
	return nil
}
