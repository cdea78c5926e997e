package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// maxStaged is the most files that one transaction makes.
	maxStaged = 1_000_000
	// cleanupTime bounds work that goes on after its statement is cancelled.
	cleanupTime = 5 * time.Minute
)

// Transaction is one writer's changes to any tables of a store, on their way. Only
// Claim and Create may be called concurrently.
type Transaction struct {
	store storage.Store
	id    string
	// alive ends when others may have come to take the writer for dead.
	alive context.Context
	end   context.CancelCauseFunc
	count atomic.Int64 // of staged files

	mu     sync.Mutex
	claims map[string]*claim // by the table's folder
}

// claim is the writer's marker in one table.
type claim struct {
	release func()
	// inDoubt leaves the marker, so that recovery deals with the last entry.
	inDoubt bool
}

func newID() string { return strings.ToLower(rand.Text()) }

// Begin starts a transaction, which the caller must close. It touches nothing yet.
func Begin(store storage.Store) *Transaction {
	t := &Transaction{store: store, id: newID(), claims: map[string]*claim{}}
	t.alive, t.end = context.WithCancelCause(context.Background())
	return t
}

// Err says why the transaction can no longer commit, or is nil.
func (t *Transaction) Err() error { return context.Cause(t.alive) }

// Bind returns a context that also ends with the transaction.
func (t *Transaction) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.alive, func() { cancel(t.Err()) })
	return ctx, func() { stop(); cancel(nil) }
}

// Claim shows, in a table's folder, that the writer is at work there.
func (t *Transaction) Claim(ctx context.Context, table string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.Err(); err != nil || t.claims[table] != nil {
		return err
	}
	release, err := t.store.Claim(ctx, At(t.store, table).marker(t.id), t.end)
	if err == nil {
		t.claims[table] = &claim{release: release}
	}
	return err
}

// Arrival is a file that a commit puts into a table.
type Arrival struct {
	// Path and From are paths in the store: where it goes, and where it is until then.
	Path, From string
	Size       int64
	// Version is set if From is a file of another table, and no staged one.
	Version string
	// Foreign says that the gateway did not write it.
	Foreign bool
}

func (a Arrival) isStaged() bool { return a.Version == "" }

// StagedFile is a file that is being written. Its Size grows.
type StagedFile struct {
	io.WriteCloser
	Arrival
}

// Create stages a file for a folder within a table that is claimed.
func (t *Transaction) Create(ctx context.Context, table, folder, extension string) (*StagedFile, error) {
	index := t.count.Add(1) - 1
	if index >= maxStaged {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "a transaction may make at most %d files; use fewer partitions", maxStaged)
	}
	// The time keeps a partition's files in the order they were written.
	name := fmt.Sprintf("part-%013d-%06d-%s%s", time.Now().UnixMilli(), index, t.id, extension)
	arrival := Arrival{Path: path.Join(table, folder, name), From: fmt.Sprintf("%s.%d.staged", At(t.store, table).marker(t.id), index)}
	file, err := t.store.Create(ctx, arrival.From)
	if err != nil {
		return nil, err
	}
	return &StagedFile{file, arrival}, nil
}

var stagedName = regexp.MustCompile(`^part-\d{13}-\d{6}-[a-z2-7]{26}\.`)

// HasOwnName reports whether a file is named as [Transaction.Create] names them.
func HasOwnName(file storage.Entry) bool { return stagedName.MatchString(file.Name) }

func (f *StagedFile) Write(data []byte) (int, error) {
	n, err := f.WriteCloser.Write(data)
	f.Size += int64(n)
	return n, err
}

// Discard frees the room of a file that will not arrive after all, if it is a staged one.
func (t *Transaction) Discard(ctx context.Context, file Arrival) {
	if file.isStaged() {
		_ = t.store.Remove(ctx, file.From) // or else Close does
	}
}

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
}

var errEnded = pushdown.Errorf(pushdown.FailedPrecondition, "the transaction has ended")

// Close deletes what is still staged. What it cannot, a later recovery does.
func (t *Transaction) Close() (err error) {
	t.end(errEnded)
	t.mu.Lock()
	defer t.mu.Unlock()
	ctx, cancel := cleanupContext(t.alive)
	defer cancel()
	for table, held := range t.claims {
		held.release()
		err = errors.Join(err, At(t.store, table).leave(ctx, t.id, held.inDoubt))
	}
	clear(t.claims)
	return err
}

func (j Journal) leave(ctx context.Context, writer string, inDoubt bool) error {
	staged, err := j.stagedByWriter(ctx)
	if err == nil {
		err = j.remove(ctx, staged[writer])
	}
	if err != nil || inDoubt {
		return err
	}
	return errors.Join(j.store.Remove(ctx, j.marker(writer)), j.vacate(ctx))
}
