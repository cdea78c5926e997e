package journal

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

const (
	// recoverPatience is short, as whoever holds the lock recovers the table too.
	recoverPatience = time.Second
	workers         = 16
)

// Recover undoes or finishes what dead writers began, and deletes what they
// staged. It leaves live writers alone.
func (j Journal) Recover(ctx context.Context) error {
	unlock, err := j.lock(ctx, recoverPatience)
	if err == nil {
		defer unlock()
		var last head
		if last, err = j.settle(ctx, head{}); err == nil {
			err = errors.Join(j.eraseIfDropped(ctx, last, ""), j.vacate(ctx))
		}
	}
	if errors.Is(err, errBusy) {
		return nil
	}
	return err
}

// settle returns the last entry once nothing is left to do for it, or errBusy.
func (j Journal) settle(ctx context.Context, known head) (head, error) {
	if erased, err := j.resumeErasing(ctx); err != nil {
		return head{}, err
	} else if erased {
		known = head{}
	}
	last, err := j.last(ctx, known)
	if err != nil {
		return head{}, err
	}
	unfinished := true
	if last.Step == prepared {
		last, err = j.answerIfDead(ctx, last)
	} else if unfinished, err = j.unfinished(ctx, last.entry); unfinished {
		err = j.store.Sync(ctx, j.own()) // its writer may have died before this
	}
	if err == nil && unfinished {
		err = cmp.Or(j.finish(ctx, last), j.tellFollowers(ctx, last))
	}
	if err != nil {
		return head{}, err
	}
	_, _ = j.Expire(ctx) // which need not hold up a write
	return last, j.sweep(ctx, last)
}

func (j Journal) answerIfDead(ctx context.Context, begun head) (head, error) {
	release, dead, err := j.store.Seize(ctx, j.marker(begun.Writer))
	switch {
	case err != nil:
		return head{}, err
	case !dead:
		return head{}, errBusy
	}
	defer release()
	if err := j.store.MakeFolder(ctx, j.staging()); err != nil {
		return head{}, err
	}
	// Should the writer be alive after all, it finds nothing more to place.
	staged, err := j.stagedByWriter(ctx)
	if err = errors.Join(err, j.remove(ctx, staged[begun.Writer])); err != nil {
		return head{}, err
	}
	if begun.Leader != nil {
		return j.answerFollower(ctx, begun)
	}
	return j.abort(ctx, begun)
}

// abort answers a prepared entry, and returns the answer that won.
func (j Journal) abort(ctx context.Context, begun head) (head, error) {
	next := begun.entry
	next.Step, next.Time, next.Leader = aborted, time.Now().UTC(), nil
	outcome, err := j.publish(ctx, begun, next)
	if outcome.number == 0 && pushdown.CodeOf(err) == pushdown.ResourceExhausted && j.finish(ctx, begun) == nil {
		return j.publish(ctx, begun, next) // a full disk has room again
	}
	return outcome, err
}

// finish deletes or retires an entry's unwanted files, and the folders that they leave empty.
func (j Journal) finish(ctx context.Context, at head) error {
	identity, err := j.identity(ctx)
	if err != nil {
		return err
	}
	files, retired := at.knownIn(identity, at.unwanted()), j.retiredBy(at.entry)
	if err := j.readyRetired(ctx, at.entry); err != nil {
		return err
	}
	err = parallel.Each(ctx, workers, len(files), func(i int) error {
		found, ok, err := j.store.Probe(ctx, j.pathOf(files[i]))
		if err != nil || ok && !files[i].is(found.Object) { // another tool has used the name since
			return err
		}
		if ok && retired != "" {
			if err := j.retire(ctx, at.Removed[i], retired); err != nil {
				return err
			}
		}
		return j.store.Remove(ctx, j.pathOf(files[i]))
	})
	if err != nil {
		return err
	}
	folders := j.foldersOf(files)
	for _, folder := range slices.Backward(upTo(j.folder, folders)) {
		if folder == j.folder {
			continue
		}
		if err := j.store.RemoveFolder(ctx, folder); err != nil {
			return err
		}
	}
	return j.syncUpwards(ctx, folders...)
}

// sweep deletes the staged files and the markers of dead writers.
func (j Journal) sweep(ctx context.Context, settled head) error {
	staged, err := j.stagedByWriter(ctx)
	for id, files := range staged {
		if err == nil {
			err = j.sweepWriter(ctx, settled, id, files)
		}
	}
	return err
}

func (j Journal) sweepWriter(ctx context.Context, settled head, id string, files []string) error {
	release, dead, err := j.store.Seize(ctx, j.marker(id))
	if err != nil || !dead {
		return err
	}
	defer release()
	if newer, err := j.has(ctx, j.entryPath(settled.number+1)); newer || err != nil {
		return err // that entry may be this writer's, with work left
	}
	if err := j.remove(ctx, files); err != nil {
		return err
	}
	return j.store.Remove(ctx, j.marker(id))
}

// stagedByWriter has a key for each writer, and lists its files but the marker.
func (j Journal) stagedByWriter(ctx context.Context) (map[string][]string, error) {
	entries, err := j.list(ctx, j.staging())
	staged := map[string][]string{}
	for _, file := range entries {
		switch id, _, isFile := strings.Cut(file.Name, "."); {
		case file.Folder || !isWriter(id):
		case isFile:
			staged[id] = append(staged[id], file.Path)
		case staged[id] == nil:
			staged[id] = []string{}
		}
	}
	return staged, err
}

// eraseIfDropped deletes the journal of a dropped table, unless a writer other
// than self still needs it to see the conflict, or the folder has other files, which
// would then pass for a table. That is safe only under a lock.
func (j Journal) eraseIfDropped(ctx context.Context, last head, self string) error {
	if !last.Absent || !j.store.Local() {
		return nil
	}
	staged, err := j.stagedByWriter(ctx)
	if delete(staged, self); err != nil || len(staged) > 0 {
		return err
	}
	left, err := j.list(ctx, j.folder)
	if err != nil || slices.ContainsFunc(left, func(entry storage.Entry) bool { return !partitioning.Hidden(entry.Name) }) {
		return err
	}
	return j.erase(ctx)
}

func (j Journal) erase(ctx context.Context) error {
	if err := j.store.Remove(ctx, j.entryPath(1)); err != nil {
		return err
	}
	_, err := j.resumeErasing(ctx)
	return err
}

// resumeErasing deletes the entries of a journal that has lost its first. It
// goes in order, so that no reader takes an earlier entry for the last.
func (j Journal) resumeErasing(ctx context.Context) (erased bool, err error) {
	if !j.store.Local() {
		return false, nil
	}
	if whole, err := j.has(ctx, j.entryPath(1)); whole || err != nil {
		return false, err
	}
	entries, err := j.list(ctx, j.own())
	entries = slices.DeleteFunc(entries, func(file storage.Entry) bool { return path.Ext(file.Name) != ".json" })
	if len(entries) == 0 {
		return true, err
	}
	slices.SortStableFunc(entries, func(a, b storage.Entry) int { return len(a.Name) - len(b.Name) })
	err = j.store.Sync(ctx, j.own())
	for i := 0; err == nil && i < len(entries); i++ {
		err = j.store.Remove(ctx, entries[i].Path)
	}
	return true, errors.Join(err, j.store.Sync(ctx, j.own()))
}

// vacate removes the folders of a journal without entries, if they are empty.
func (j Journal) vacate(ctx context.Context) error {
	if !j.store.Local() {
		return nil
	}
	used, err := j.has(ctx, j.entryPath(1))
	for _, folder := range []string{j.staging(), j.own(), j.folder} {
		if !used && err == nil {
			err = j.store.RemoveFolder(ctx, folder)
		}
	}
	return err
}

func (j Journal) list(ctx context.Context, folder string) ([]storage.Entry, error) {
	entries, err := j.store.List(ctx, folder)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return nil, nil
	}
	return entries, err
}

func (j Journal) remove(ctx context.Context, files []string) error {
	return parallel.Each(ctx, workers, len(files), func(i int) error { return j.store.Remove(ctx, files[i]) })
}

func (j Journal) syncUpwards(ctx context.Context, folders ...string) error {
	all := upTo(storage.Root, folders)
	return parallel.Each(ctx, workers, len(all), func(i int) error { return j.store.Sync(ctx, all[i]) })
}

// upTo returns some folders and those above them as far as top, outer ones first.
func upTo(top string, folders []string) []string {
	all := map[string]bool{}
	for _, folder := range folders {
		for all[folder] = true; folder != top; all[folder] = true {
			folder = path.Dir(folder)
		}
	}
	return slices.Sorted(maps.Keys(all))
}
