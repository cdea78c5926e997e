package delta

import (
	"context"
	"io"
)

// Change is what one commit did to a table's files.
type Change struct {
	Added, Removed []string
	// SameRows says that the commit only moved rows between files.
	SameRows bool
}

// ReadChanges returns the commits after one version, up to another. It reports
// false if the log no longer has them all.
func ReadChanges(ctx context.Context, table Table, after, last int64) (changes []Change, found bool, err error) {
	listed, paths := readListing(table.Log), replay{Table: table}
	for version := after + 1; version <= last; version++ {
		commit, ok := listed.commits[version]
		if !ok {
			return nil, false, nil
		}
		change := Change{SameRows: true}
		note := func(file *fileAction, list *[]string) {
			if file != nil {
				*list = append(*list, paths.file(file).Path)
				change.SameRows = change.SameRows && file.DataChange != nil && !*file.DataChange
			}
		}
		err := table.Read(ctx, commit, func(file io.ReaderAt) error {
			return readCommit(ctx, file, commit.Size, func(next action) error {
				note(next.Add, &change.Added)
				note(next.Remove, &change.Removed)
				return nil
			})
		})
		if err != nil {
			return nil, false, err
		}
		changes = append(changes, change)
	}
	return changes, true, nil
}
