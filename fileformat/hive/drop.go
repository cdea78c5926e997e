package hive

import (
	"context"
	"errors"
	"path"

	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Drop implements [tableformat.Committer].
func (h *Tables) Drop(ctx context.Context, table tableformat.Table, base tableformat.Snapshot, purge bool, allow func([]storage.Entry) error) error {
	seen := base.(*snapshot)
	change := journal.Change{Operation: journal.Drop, Base: seen.views[table.Path], Removed: seen.manifest.Files}
	if purge {
		return h.purge(ctx, table.Path, change, allow)
	}
	if err := seen.checkOwn(ctx, table.Path, "to delete its files whoever wrote them, add PURGE"); err != nil {
		return err
	}
	if err := allow(change.Removed); err != nil {
		return err
	}
	change.Recheck = seen.recheck(table, tableformat.Change{Removed: change.Removed}, nil)
	return h.commitDrop(ctx, table.Path, change)
}

// purge deletes whatever the folder holds at the commit.
func (h *Tables) purge(ctx context.Context, folder string, change journal.Change, allow func([]storage.Entry) error) (err error) {
	change.Recheck = func(ctx context.Context) ([]storage.Entry, error) {
		files, err := h.allFiles(ctx, folder, path.Join(folder, journal.Folder), listing.MaxDepth)
		if err != nil {
			return nil, err
		}
		return files, allow(files)
	}
	if change.Removed, err = change.Recheck(ctx); err != nil {
		return err
	}
	if err := h.commitDrop(ctx, folder, change); !storage.IsFull(err) || pushdown.CodeOf(err) != pushdown.ResourceExhausted {
		return err
	}
	if err := h.journalAt(folder).Purge(ctx); err != nil {
		return pushdown.Errorf(pushdown.Unavailable, "the disk is full, and only some of its files may be deleted; run the statement again: %w", err)
	}
	return nil
}

func (h *Tables) commitDrop(ctx context.Context, folder string, change journal.Change) error {
	transaction, err := h.journalAt(folder).Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = transaction.Close() }() // what it leaves, recovery removes
	return transaction.Commit(change)
}

// allFiles includes hidden files and those that are not data.
func (h *Tables) allFiles(ctx context.Context, folder, except string, depth int) ([]storage.Entry, error) {
	if depth < 0 {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "%q is more than %d folders deep", folder, listing.MaxDepth)
	}
	if err := h.Journals.Direct(folder); err != nil {
		return nil, err
	}
	entries, err := h.Lister.Store.List(ctx, folder)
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
			below, err = h.allFiles(ctx, entry.Path, except, depth-1)
			if pushdown.CodeOf(err) == pushdown.NotFound { // some stores still list a prefix that has been emptied
				err = nil
			}
		}
		files = append(files, below...)
	}
	return files, err
}
