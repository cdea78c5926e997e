package fileformat

import (
	"context"
	"path"

	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// DropTable implements [pushdown.Writable].
func (s *Source) DropTable(ctx context.Context, name pushdown.TableName, purge bool) error {
	if err := s.drop(ctx, name, purge); err != nil {
		return inTable(name.Table, err)
	}
	return nil
}

func (s *Source) drop(ctx context.Context, name pushdown.TableName, purge bool) error {
	at, _, err := s.locate(ctx, name, false)
	if err != nil {
		return err
	}
	listed, err := s.listToChange(ctx, at)
	if err != nil {
		return err
	}
	files := listed.files
	if purge {
		files, err = s.allFiles(ctx, at.path, path.Join(at.path, journal.Folder), maxDepth)
	} else if listed.record == nil || !listed.record.Created {
		err = pushdown.Errorf(pushdown.FailedPrecondition, "the gateway did not create it; to delete its files, add PURGE")
	}
	if err != nil {
		return err
	}
	transaction, err := s.journalAt(at.path).Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = transaction.Close() }() // what it leaves, recovery removes
	return s.commit(transaction, journal.Change{Operation: journal.Drop, Base: listed.views[at.path], Removed: filesOf(at, files)})
}

// allFiles includes hidden files and those that are not data.
func (s *Source) allFiles(ctx context.Context, folder, except string, depth int) ([]storage.Entry, error) {
	if depth < 0 {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "%q is more than %d folders deep", folder, maxDepth)
	}
	if err := s.mutable.Direct(folder); err != nil {
		return nil, err
	}
	entries, err := s.store.List(ctx, folder)
	var files []storage.Entry
	if len(entries) == 0 { // a folder is removed with the files that are named in it
		files = append(files, storage.Entry{Object: storage.Object{Path: path.Join(folder, ".empty")}})
	}
	for _, entry := range entries {
		below := []storage.Entry{entry}
		if entry.Path == except || err != nil {
			continue
		}
		if entry.Folder {
			below, err = s.allFiles(ctx, entry.Path, except, depth-1)
			if pushdown.CodeOf(err) == pushdown.NotFound { // some stores still list a prefix that has been emptied
				err = nil
			}
		}
		files = append(files, below...)
	}
	return files, err
}
