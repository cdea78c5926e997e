package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"flightgate/fileformat/tableformat"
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

// Change is what a commit does to one table.
type Change struct {
	Operation Operation
	// Base is the state that the change was worked out from.
	Base *View
	// Table is the record from then on. Alters says that it has new columns.
	Table   *Table
	Alters  bool
	Added   []Arrival
	Removed []storage.Entry
	// Recheck, if set, is the last look before the commit, while no other writer can
	// make one. It returns the files to remove after all, or refuses the change.
	Recheck func(ctx context.Context) ([]storage.Entry, error)
	// Replaces reports whether the change removes a file, or would have, given
	// its path in the store. Another writer's change to one is a conflict.
	Replaces func(path string) bool
	// Inserts says that rows are added because the table lacked them.
	Inserts bool
	// Lineage, if set, is the table whose streams take the place of this one's.
	Lineage *View
	// Stream, if set, is the stream whose Batch the added files hold.
	Stream string
	Batch  Batch
	// Fault names the table in an error.
	Fault func(error) error
}

// part is a change on its way through its table's journal.
type part struct {
	Change
	Journal
	*claim
	writer string
	begun  head
	added  []File // with their versions, once they are in place
}

// Commit makes the changes, each to another table, visible and durable at once. An error
// means that the tables are unchanged, unless it says otherwise. What is left to do after
// a commit that succeeded is left to recovery.
func (t *Transaction) Commit(ctx context.Context, changes []Change) (err error) {
	ctx, cancel := t.Bind(ctx)
	defer cancel()
	defer func() {
		if errors.Is(err, context.Canceled) {
			err = cmp.Or(t.Err(), err)
		}
	}()
	parts := make([]*part, len(changes))
	for i, change := range changes {
		if parts[i], err = t.newPart(ctx, change); err != nil {
			return change.Fault(err)
		}
	}
	if len(parts) == 0 {
		return cmp.Or(t.Err(), ctx.Err())
	}
	slices.SortFunc(parts, func(a, b *part) int { return strings.Compare(a.folder, b.folder) })
	var unlocks []func()
	defer func() {
		for _, unlock := range unlocks {
			unlock()
		}
	}()
	begin := func(p *part, ctx context.Context) error {
		unlock, err := p.lock(ctx, commitPatience)
		if err != nil {
			return err
		}
		unlocks = append(unlocks, unlock)
		// The marker must outlive a power cut, as it says that work is left.
		if err := p.syncUpwards(ctx, p.staging()); err != nil {
			return err
		}
		return patiently(ctx, commitPatience, func() error { return p.prepare(ctx, parts[0]) })
	}
	// A link to a file looks like a change to it, so adopting comes after rechecking.
	for _, step := range []func(*part, context.Context) error{begin, (*part).place, (*part).recheck, (*part).adopt} {
		for i := 0; err == nil && i < len(parts); i++ {
			err = parts[i].Fault(step(parts[i], ctx))
		}
	}
	return conclude(ctx, parts, cmp.Or(err, ctx.Err()))
}

func (t *Transaction) newPart(ctx context.Context, change Change) (*part, error) {
	p := &part{Change: change, Journal: change.Base.journal, writer: t.id}
	for _, file := range change.Added {
		p.added = append(p.added, File{Path: p.nameOf(file.Path), Size: file.Size, Foreign: file.Foreign})
	}
	for _, folder := range p.foldersOf(slices.Concat(p.added, p.filesOf(change.Removed))) {
		if err := t.store.Direct(folder); err != nil {
			return nil, err
		}
	}
	err := t.Claim(ctx, p.folder)
	p.claim = t.claims[p.folder]
	return p, err
}

// prepare takes the next number, or returns errBusy. With another error it
// still keeps the entry if that may have been published.
func (p *part) prepare(ctx context.Context, leader *part) error {
	last, err := p.settle(ctx, p.Base.head)
	if err == nil {
		err = cmp.Or(p.checkConflicts(ctx, last), last.Streams.admit(p.Change))
	}
	if err != nil {
		return err
	}
	next := entry{
		Step: prepared, Operation: p.Operation, Writer: p.writer, Time: time.Now().UTC(), Added: slices.Clone(p.added),
		Table: last.Table, Absent: p.Operation == Create, Streams: last.Streams,
	}
	if p != leader {
		next.Leader = new(p.linkTo(leader.Journal, leader.begun.number))
	}
	begun, err := p.publish(ctx, last, next)
	if begun.Writer != p.writer {
		return cmp.Or(err, errBusy)
	}
	p.begun = begun
	return err
}

// place moves the staged files into the table, where the journal still hides them.
func (p *part) place(ctx context.Context) error {
	return p.bring(ctx, true, func(i int) error { return p.store.Move(ctx, p.Added[i].From, p.Added[i].Path) })
}

// adopt does so with the files of another table, which keeps them until the commit.
func (p *part) adopt(ctx context.Context) error {
	return p.bring(ctx, false, func(i int) error {
		file := p.Added[i]
		err := p.store.Copy(ctx, file.From, file.Path, fmt.Sprintf("%s.%d.copied", p.marker(p.writer), i))
		if now, _, failure := p.store.Probe(ctx, file.From); failure != nil {
			return cmp.Or(err, failure)
		} else if now.Version != file.Version {
			return tableformat.Conflict(storage.Entry{Object: storage.Object{Path: file.From}}, "changed or removed")
		}
		return err
	})
}

// bring puts either the staged files in place or the others, durably.
func (p *part) bring(ctx context.Context, staged bool, put func(index int) error) error {
	var chosen []int
	var files []File
	for i, file := range p.Added {
		if file.isStaged() == staged {
			chosen, files = append(chosen, i), append(files, p.added[i])
		}
	}
	folders := p.foldersOf(files)
	for _, folder := range folders {
		if err := p.store.MakeFolder(ctx, folder); err != nil {
			return err
		}
	}
	err := parallel.Each(ctx, workers, len(chosen), func(n int) error {
		i := chosen[n]
		if err := put(i); err != nil {
			return err
		}
		found, _, err := p.store.Probe(ctx, p.Added[i].Path)
		p.added[i].Version = found.Version
		return err
	})
	if err != nil {
		return err
	}
	return p.syncUpwards(ctx, folders...)
}

func (p *part) recheck(ctx context.Context) (err error) {
	if p.Recheck != nil {
		p.Removed, err = p.Recheck(ctx)
	}
	return err
}

// conclude commits what was begun, or aborts it after a failure. It ignores a
// cancel, so as to learn which of the two happened.
func conclude(ctx context.Context, parts []*part, failure error) error {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.begun.number == 0 })
	if len(parts) == 0 {
		return failure
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	for _, p := range parts {
		p.inDoubt = true
	}
	leader, attempted := parts[0], failure == nil
	var outcome head
	var err error
	if attempted {
		outcome, err = leader.publish(ctx, leader.begun, jointEntry(parts))
		failure = leader.Fault(err)
	}
	if outcome.number == 0 {
		outcome, err = leader.abort(ctx, leader.begun)
	}
	if err == nil {
		wrapUp(ctx, parts, outcome)
	}
	switch {
	case outcome.Step == committed && err == nil:
		return nil
	case outcome.Step == committed, attempted && outcome.number == 0 && !leader.store.Local():
		return leader.Fault(pushdown.Errorf(pushdown.Unavailable, "the write may or may not last; check the table before running it again: %w", err))
	}
	return cmp.Or(failure, leader.Fault(errTaken))
}

// wrapUp gives the followers the leader's answer, and deletes what it leaves unwanted.
func wrapUp(ctx context.Context, parts []*part, decision head) {
	leader := parts[0]
	isDone := leader.finish(ctx, decision) == nil
	for i, p := range parts[1:] {
		var outcome head
		var err error
		if decision.Step == committed {
			outcome, err = p.publish(ctx, p.begun, decision.Followers[i].Commit)
			isDone = isDone && err == nil
		} else {
			outcome, err = p.abort(ctx, p.begun)
		}
		p.inDoubt = err != nil || p.finish(ctx, outcome) != nil || p.eraseIfDropped(ctx, outcome, p.writer) != nil
	}
	leader.inDoubt = !isDone || leader.eraseIfDropped(ctx, decision, leader.writer) != nil
}

func jointEntry(parts []*part) entry {
	now := time.Now().UTC()
	joint := parts[0].commitEntry(now)
	for _, p := range parts[1:] {
		joint.Followers = append(joint.Followers, follower{parts[0].linkTo(p.Journal, p.begun.number), p.commitEntry(now)})
	}
	return joint
}

func (p *part) commitEntry(now time.Time) entry {
	next := p.begun.entry
	next.Step, next.Time, next.Leader, next.Place = committed, now, nil, p.Base.identity
	next.Added, next.Removed, next.Absent = p.added, p.filesOf(p.Removed), p.Operation == Drop
	if !p.Operation.keepsTable() || !gainedColumns(p.Base.Table(), next.Table) {
		next.Table = p.Table
	}
	if p.Operation == Compact {
		next.RetiredUntil = now.Add(Retention + retentionStep).Truncate(retentionStep)
	}
	next.Streams = next.Streams.after(p.Change)
	next.Version = next.leastVersion()
	return next
}

// publish tries to follow an entry, and returns whichever entry does, or the
// zero value if it finds none. An error beside an entry means it is not synced.
func (j Journal) publish(ctx context.Context, after head, next entry) (head, error) {
	next.Version = next.leastVersion()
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
		if parallel.Sleep(ctx, pause/2+rand.N(pause)) != nil {
			return ctx.Err()
		}
	}
}

func (j Journal) nameOf(path string) Name { return Name(strings.TrimPrefix(path, j.folder+"/")) }

func (j Journal) filesOf(entries []storage.Entry) []File {
	files := make([]File, len(entries))
	for i, entry := range entries {
		files[i] = File{Path: j.nameOf(entry.Path), Size: entry.Size, Version: entry.Version}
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
