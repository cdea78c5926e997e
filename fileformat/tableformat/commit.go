package tableformat

import (
	"context"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// Committer is a [Loader] whose tables can be changed.
type Committer interface {
	// Begin starts a write that no reader sees before its commit. Cancelling ctx
	// makes it fail. The caller closes the transaction.
	Begin(ctx context.Context, table Table, write Write) (Transaction, error)
	// Drop deletes a table, provided that allow accepts the files that go. Without
	// purge, it deletes only those of base, and none that the gateway did not write.
	Drop(ctx context.Context, table Table, base Snapshot, purge bool, allow func([]storage.Entry) error) error
	// LastBatch returns the last of a stream's batches that a table holds, or the id -1.
	LastBatch(ctx context.Context, table Table, stream string) (id, rows int64, err error)
}

// Write describes a change before its rows are known.
type Write struct {
	Mode pushdown.WriteMode
	// Base is the table that is changed, and is nil for a new one. Seen, if set, is from
	// before the rows' query was planned, and conflicts count from there.
	Base, Seen Snapshot
	// Partitions are those of Base, if the write keeps them.
	Partitions []Partition
	// The rest describe the table after the write.
	Columns    []arrow.Field
	Keys       []partitioning.Column
	Properties map[string]string
}

// Transaction stages the files of one write.
type Transaction interface {
	// Create starts a file in a partition. One call runs at a time.
	Create(partition []pushdown.Value, extension string) (io.WriteCloser, error)
	// Rewrite is asked about a file whose rows the write stores anew, and fails if the
	// move would lose something. Its result says whether the rows' new partition
	// gives back a value that the file stores for a key.
	Rewrite(path string) (keeps func(key int, stored pushdown.Value) bool, err error)
	// Commit makes the staged files and the change visible and durable.
	Commit(change Change) error
	// Cancel makes the transaction fail, so that closing its files stores nothing.
	Cancel()
	// Close discards whatever was not committed.
	Close() error
}

// Change is what a commit does besides adding files.
type Change struct {
	// Removed are files of the base. The commit is refused unless they are still all
	// that Replaces picks, or all of the table if that is nil.
	Removed  []storage.Entry
	Replaces func(path string) bool
	// Batch, if set, is stored with the commit, and has so many Rows.
	Batch *pushdown.StreamBatch
	Rows  int64
}

// Among returns the files that the change replaces.
func (c Change) Among(files []storage.Entry) []storage.Entry {
	return slices.DeleteFunc(slices.Clone(files), func(file storage.Entry) bool { return c.Replaces != nil && !c.Replaces(file.Path) })
}

// Check fails unless the change would remove the same files from another manifest's.
func (c Change) Check(files []storage.Entry) error {
	before, now := c.Removed, c.Among(files)
	for i := range max(len(before), len(now)) {
		switch {
		case i == len(before) || i < len(now) && now[i].Path < before[i].Path:
			return Conflict(now[i], "added")
		case i == len(now) || now[i].Path != before[i].Path:
			return Conflict(before[i], "removed")
		case now[i].Key() != before[i].Key():
			return Conflict(now[i], "changed")
		}
	}
	return nil
}

// Conflict is the error for a file that someone else changed during a write.
func Conflict(file storage.Entry, how string) error {
	return pushdown.Errorf(pushdown.Aborted, "file %q was %s meanwhile, so the table was left as it is; run the statement again", file.Path, how)
}

// ErrExists refuses a new table.
var ErrExists = pushdown.Errorf(pushdown.AlreadyExists, "it already exists; use CREATE OR REPLACE, or drop it first")
