package journal

import (
	"context"
	"errors"
	"path"
	"strings"

	"flightgate/internal/storage"
)

// purgedPrefix starts the hidden name of a table's folder that is being deleted.
const purgedPrefix = ".flightgate-purged-"

// Purge deletes a local table's folder without writing anything, for a disk that
// has no room for an entry. Renaming the folder takes the table from readers in
// one step. Where even that fails, its files are deleted in place.
func (j Journal) Purge(ctx context.Context) error {
	unlock, err := j.lock(ctx, commitPatience)
	if err != nil {
		return err
	}
	defer unlock()
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if last, err := j.last(ctx, head{}); err != nil {
		return err
	} else if err := j.tellFollowers(ctx, last); err != nil {
		return err
	}
	if hidden := purgedPrefix + newID(); j.folder != storage.Root && j.store.Move(ctx, j.folder, hidden) == nil {
		if err := j.syncUpwards(ctx, path.Dir(j.folder)); err != nil {
			return err
		}
		return j.removeTree(ctx, hidden, "")
	}
	err = j.removeTree(ctx, j.folder, j.own())
	if err == nil {
		err = j.erase(ctx)
	}
	if err == nil {
		err = j.removeTree(ctx, j.folder, "")
	}
	return errors.Join(err, j.syncUpwards(ctx, j.folder))
}

// ResumePurges deletes the folders that a [Journal.Purge] renamed before it died.
func ResumePurges(ctx context.Context, store storage.Store) error {
	if !store.Local() {
		return nil
	}
	top := At(store, storage.Root)
	entries, err := top.list(ctx, storage.Root)
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name, purgedPrefix); ok && isWriter(id) && top.isRealFolder(entry) {
			err = errors.Join(err, top.removeTree(ctx, entry.Path, ""))
		}
	}
	return err
}

func (j Journal) isRealFolder(entry storage.Entry) bool {
	return entry.Folder && j.store.Direct(entry.Path) == nil
}

// removeTree deletes links, and not what they lead to.
func (j Journal) removeTree(ctx context.Context, folder, except string) error {
	entries, err := j.list(ctx, folder)
	for i := 0; err == nil && i < len(entries); i++ {
		switch entry := entries[i]; {
		case entry.Path == except:
		case j.isRealFolder(entry):
			err = j.removeTree(ctx, entry.Path, except)
		default:
			err = j.store.Remove(ctx, entry.Path)
		}
	}
	if err != nil {
		return err
	}
	return j.store.RemoveFolder(ctx, folder)
}
