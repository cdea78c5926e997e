package fileformat

import (
	"context"
	"errors"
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
	s.names.expire() // the folder may have become a schema
	at, _, err := s.locate(ctx, name, false)
	if err != nil {
		return err
	}
	dropped := removal{source: s, at: at}
	if dropped.seen, err = s.listToChange(ctx, at); err != nil {
		return err
	}
	if purge {
		return s.purge(ctx, at, dropped.seen)
	}
	if err := dropped.checkOwn(ctx, "to delete its files whoever wrote them, add PURGE"); err != nil {
		return err
	}
	change := journal.Change{Operation: journal.Drop}
	if err := dropped.addTo(ctx, &change); err != nil {
		return err
	}
	return s.commitDrop(ctx, at, change)
}

// purge deletes whatever the folder holds at the commit.
func (s *Source) purge(ctx context.Context, at location, listed listing) (err error) {
	change := journal.Change{Operation: journal.Drop, Base: listed.views[at.path]}
	change.Recheck = func(ctx context.Context) ([]storage.Entry, error) {
		files, err := s.allFiles(ctx, at.path, path.Join(at.path, journal.Folder), maxDepth)
		if err != nil {
			return nil, err
		}
		return files, s.checkNeighbours(ctx, at, listed, files)
	}
	if change.Removed, err = change.Recheck(ctx); err != nil {
		return err
	}
	if err := s.commitDrop(ctx, at, change); !storage.IsFull(err) || pushdown.CodeOf(err) != pushdown.ResourceExhausted {
		return err
	}
	defer s.names.expire()
	if err := s.journalAt(at.path).Purge(ctx); err != nil {
		return pushdown.Errorf(pushdown.Unavailable, "the disk is full, and only some of its files may be deleted; run the statement again: %w", err)
	}
	return nil
}

func (s *Source) commitDrop(ctx context.Context, at location, change journal.Change) error {
	transaction, err := s.journalAt(at.path).Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = transaction.Close() }() // what it leaves, recovery removes
	return s.commit(transaction, change)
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
		if entry.Path != path.Clean(entry.Path) { // an object that no path can name
			return nil, entry.Err
		}
		if errors.Is(entry.Err, storage.ErrDatabase) {
			return nil, pushdown.Errorf(pushdown.FailedPrecondition, "its folder holds %q, which belongs to a SQLite source; move the database first", entry.Path)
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
