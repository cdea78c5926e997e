package hive

import (
	"context"
	"errors"
	"path"
	"slices"

	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// Allow may refuse to remove some files from the folder of a table that has a manifest.
type Allow func(ctx context.Context, own *tableformat.Manifest, removed []storage.Entry) error

// Drop deletes the table. Without purge it deletes only the table's files, and none that the
// gateway did not write. With it, it deletes whatever the folder holds at the commit.
func (d *Draft) Drop(ctx context.Context, purge bool, allow Allow) error {
	now, err := d.current(ctx)
	if err != nil {
		return err
	}
	files := now.manifest.Files
	if !purge {
		err = d.checkOwn(ctx, now, "to delete its files whoever wrote them, add PURGE")
	} else if d.base != nil {
		files, err = d.allFiles(ctx)
	}
	if err == nil {
		err = allow(ctx, now.manifest, files)
	}
	if err != nil {
		return err
	}
	for _, file := range d.drop(now.manifest.Files) {
		d.within.journal.Discard(ctx, file)
	}
	if purge {
		d.purge = func(ctx context.Context, files []storage.Entry) error { return allow(ctx, now.manifest, files) }
	}
	return nil
}

// drop removes some files, and returns those of them that the draft had added.
func (d *Draft) drop(files []storage.Entry) (own []journal.Arrival) {
	d.apply(journal.Drop, func() {
		own, d.absent, d.record, d.lineage = d.remove(files), true, nil, &journal.View{}
		d.added = map[string]member{}
	})
	return own
}

// recheckPurge lets rows that came meanwhile go with the rest only if no statement can have missed them.
func (d *Draft) recheckPurge(ctx context.Context, replaces func(path string) bool) ([]storage.Entry, error) {
	if d.within.instant.Fixed {
		if err := d.recheck(ctx, replaces); err != nil {
			return nil, err
		}
	}
	files, err := d.allFiles(ctx)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file storage.Entry) bool {
		_, isNew := d.added[file.Path]
		return isNew
	})
	return files, d.purge(ctx, files)
}

// PurgeInPlace deletes a table whose purge found no room on the disk for its commit.
func (d *Draft) PurgeInPlace(ctx context.Context) error {
	if err := d.within.tables.journalAt(d.table.Path).Purge(ctx); err != nil {
		return d.fault(pushdown.Errorf(pushdown.Unavailable, "the disk is full, and only some of its files may be deleted; run the statement again: %w", err))
	}
	return nil
}

func (d *Draft) allFiles(ctx context.Context) ([]storage.Entry, error) {
	return d.within.tables.allFiles(ctx, d.table.Path, path.Join(d.table.Path, journal.Folder), listing.MaxDepth)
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
