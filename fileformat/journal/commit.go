package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"flightgate/internal/parallel"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// commitPatience outlasts the lease of a writer that died on S3.
	commitPatience = 2 * time.Minute
	maxPause       = 50 * time.Millisecond
)

var (
	errBusy  = pushdown.Errorf(pushdown.Aborted, "another writer is still committing to it; run the statement again")
	errTaken = pushdown.Errorf(pushdown.Aborted, "another writer took this one for dead; run the statement again")
)

// Change is what a commit does besides adding the staged files.
type Change struct {
	Operation Operation
	// Base is the state that the change was worked out from.
	Base *View
	// Table is the record from then on.
	Table   *Table
	Removed []storage.Entry
	// Recheck, if set, is the last step before the commit, while no other writer can
	// make one. It returns the files to remove after all, or refuses the change.
	Recheck func(ctx context.Context) ([]storage.Entry, error)
	// Replaces reports whether an overwrite would have removed a file, given by
	// its path in the store. Another writer's change to one is a conflict.
	Replaces func(path string) bool
	// Stream, if set, is the stream whose Batch the added files hold.
	Stream string
	Batch  Batch
}

// Commit makes the change visible and durable. An error means that the table is
// unchanged, unless it says otherwise. What is left to delete after a commit
// that succeeded is left to recovery.
func (t *Transaction) Commit(change Change) (err error) {
	defer func() {
		if errors.Is(err, context.Canceled) {
			err = cmp.Or(context.Cause(t.ctx), err)
		}
	}()
	for _, folder := range t.foldersOf(slices.Concat(t.added, t.filesOf(change.Removed))) {
		if err := t.store.Direct(folder); err != nil {
			return err
		}
	}
	unlock, err := t.lock(t.ctx, commitPatience)
	if err != nil {
		return err
	}
	defer unlock()
	// The marker must outlive a power cut, as it says that work is left.
	if err := t.syncUpwards(t.ctx, t.staging()); err != nil {
		return err
	}
	var begun head
	if err = patiently(t.ctx, commitPatience, func() (err error) { begun, err = t.prepare(change); return err }); err == nil {
		err = t.place()
	}
	if err == nil && change.Recheck != nil {
		change.Removed, err = change.Recheck(t.ctx)
	}
	return t.conclude(begun, change, cmp.Or(err, t.ctx.Err()))
}

// prepare takes the next number, or returns errBusy. With another error it
// still returns the entry if that may have been published.
func (t *Transaction) prepare(change Change) (head, error) {
	last, err := t.settle(t.ctx, change.Base.head)
	if err == nil {
		err = cmp.Or(t.checkConflicts(change, last), last.Streams.admit(change))
	}
	if err != nil {
		return head{}, err
	}
	begun, err := t.publish(t.ctx, last, entry{
		Step: prepared, Operation: change.Operation, Writer: t.id, Added: t.added,
		Table: last.Table, Absent: change.Operation == Create, Streams: last.Streams,
	})
	if begun.Writer != t.id {
		return head{}, cmp.Or(err, errBusy)
	}
	return begun, err
}

func (t *Transaction) checkConflicts(change Change, last head) error {
	base := change.Base.head
	if err := change.Base.checkNotErased(t.ctx); errors.Is(err, errErased) && change.Operation == Create {
		base = head{}
	} else if err != nil {
		return err
	}
	replaced := func(file File) bool { return change.Replaces != nil && change.Replaces(t.pathOf(file)) }
	return t.between(t.ctx, base, last, func(other entry) error {
		if other.Step != committed || change.Operation.keepsTable() && other.Operation.keepsTable() &&
			!slices.ContainsFunc(other.Added, replaced) && !slices.ContainsFunc(other.Removed, replaced) {
			return nil
		}
		return pushdown.Errorf(pushdown.Aborted,
			"another writer's %s was committed first, so nothing was written; run the statement again", other.Operation)
	})
}

// place moves the staged files into the table, where the journal still hides them.
func (t *Transaction) place() error {
	folders := t.foldersOf(t.added)
	for _, folder := range folders {
		if err := t.store.MakeFolder(t.ctx, folder); err != nil {
			return err
		}
	}
	t.placed = slices.Clone(t.added)
	err := parallel.Each(t.ctx, workers, len(t.added), func(i int) error {
		name := t.pathOf(t.added[i])
		if err := t.store.Move(t.ctx, t.staged(i), name); err != nil {
			return err
		}
		found, _, err := t.store.Probe(t.ctx, name)
		t.placed[i].Version = found.Version
		return err
	})
	if err != nil {
		return err
	}
	return t.syncUpwards(t.ctx, folders...)
}

// conclude commits what was begun, or aborts it after a failure. It ignores a
// cancel, so as to learn which of the two happened.
func (t *Transaction) conclude(begun head, change Change, failure error) error {
	if begun.number == 0 {
		return failure
	}
	ctx, cancel := cleanupContext(t.ctx)
	defer cancel()
	t.inDoubt = true
	var outcome head
	var err error
	attempted := failure == nil
	if attempted {
		outcome, failure = t.publish(ctx, begun, t.commitEntry(begun, change))
		err = failure
	}
	if outcome.number == 0 {
		outcome, err = t.abort(ctx, begun)
	}
	if err == nil {
		t.inDoubt = t.finish(ctx, outcome) != nil || t.eraseIfDropped(ctx, outcome, t.id) != nil
	}
	switch {
	case outcome.Step == committed && err == nil:
		return nil
	case outcome.Step == committed, attempted && outcome.number == 0 && !t.store.Local():
		return pushdown.Errorf(pushdown.Unavailable, "the write may or may not last; check the table before running it again: %w", err)
	}
	return cmp.Or(failure, errTaken)
}

func (t *Transaction) commitEntry(begun head, change Change) entry {
	next := begun.entry
	next.Step, next.Removed, next.Absent = committed, t.filesOf(change.Removed), change.Operation == Drop
	next.Added, next.Place = t.placed, change.Base.identity
	next.Table, next.Streams = change.Table, next.Streams.after(change)
	return next
}

// publish tries to follow an entry, and returns whichever entry does, or the
// zero value if it finds none. An error beside an entry means it is not synced.
func (j Journal) publish(ctx context.Context, after head, next entry) (head, error) {
	next.Version, next.Time = plainVersion, time.Now().UTC()
	if len(next.Streams) > 0 {
		next.Version = formatVersion
	}
	content, err := json.Marshal(next)
	if err != nil {
		return head{}, err
	}
	failure := j.store.CreateIfAbsent(ctx, j.entryPath(after.number+1), j.marker(newID())+".entry", append(content, '\n'))
	published := head{entry: next, number: after.number + 1}
	if failure != nil { // which does not prove that the entry is another's, or missing
		if published, err = j.read(ctx, published.number); err != nil && pushdown.CodeOf(failure) == pushdown.AlreadyExists {
			return head{}, errBusy
		} else if err != nil {
			return head{}, failure
		}
	}
	return published, j.store.Sync(ctx, j.own())
}

func (j Journal) lock(ctx context.Context, patience time.Duration) (unlock func(), err error) {
	err = patiently(ctx, patience, func() (err error) {
		var ok bool
		if unlock, ok, err = j.store.Lock(j.folder); err == nil && !ok {
			return errBusy
		}
		return err
	})
	return unlock, err
}

// patiently repeats a step for as long as another writer is in its way.
func patiently(ctx context.Context, patience time.Duration, step func() error) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, maxPause) {
		if err := step(); !errors.Is(err, errBusy) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

func (j Journal) filesOf(entries []storage.Entry) []File {
	files := make([]File, len(entries))
	for i, entry := range entries {
		files[i] = File{Path: Name(strings.TrimPrefix(entry.Path, j.folder+"/")), Size: entry.Size, Version: entry.Version}
	}
	return files
}

func (j Journal) foldersOf(files []File) []string {
	folders := make([]string, len(files))
	for i, file := range files {
		folders[i] = path.Dir(j.pathOf(file))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
