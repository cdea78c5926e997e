package tableformat

import (
	"slices"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Change is what a commit does besides adding files.
type Change struct {
	// Removed are files of the table. In an overwrite they are all that Replaces picks, or
	// all of the table if that is nil, and the commit is refused unless they still are.
	Removed  []storage.Entry
	Replaces func(path string) bool
	// Inserts says that rows are added because the table lacked them.
	Inserts bool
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
