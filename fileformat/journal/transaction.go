package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"time"

	"flightgate/pushdown"
)

const (
	// maxAdded is the most files that one change adds.
	maxAdded = 1_000_000
	// cleanupTime bounds work that goes on after its statement is cancelled.
	cleanupTime = 5 * time.Minute
)

// Transaction is one change on its way. Only Create may be called concurrently.
type Transaction struct {
	Journal
	ctx     context.Context
	cancel  context.CancelCauseFunc
	id      string
	release func()
	// inDoubt leaves the marker, so that recovery deals with the last entry.
	inDoubt bool
	placed  []File // those added, with their versions

	mu    sync.Mutex
	added []File
}

func newID() string { return strings.ToLower(rand.Text()) }

// Begin starts a change. The caller must close it.
func (j Journal) Begin(ctx context.Context) (_ *Transaction, err error) {
	t := &Transaction{Journal: j, id: newID()}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	if t.release, err = j.store.Claim(t.ctx, j.marker(t.id), t.cancel); err != nil {
		t.cancel(nil)
		return nil, err
	}
	return t, nil
}

// staged is where the file with this index waits for the commit.
func (t *Transaction) staged(index int) string {
	return fmt.Sprintf("%s.%d.staged", t.marker(t.id), index)
}

// Create stages a file that the commit puts in a folder of the table.
func (t *Transaction) Create(folder, extension string) (io.WriteCloser, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	index := len(t.added)
	if index == maxAdded {
		return nil, pushdown.Errorf(pushdown.ResourceExhausted, "a write may make at most %d files; use fewer partitions", maxAdded)
	}
	// The time keeps a partition's files in the order they were written.
	name := fmt.Sprintf("part-%013d-%06d-%s%s", time.Now().UnixMilli(), index, t.id, extension)
	t.added = append(t.added, File{Path: Name(path.Join(folder, name))})
	file, err := t.store.Create(t.ctx, t.staged(index))
	if err != nil {
		return nil, err
	}
	return &stagedFile{WriteCloser: file, transaction: t, index: index}, nil
}

type stagedFile struct {
	io.WriteCloser
	transaction *Transaction
	index       int
	size        int64
}

func (f *stagedFile) Write(data []byte) (int, error) {
	n, err := f.WriteCloser.Write(data)
	f.size += int64(n)
	return n, err
}

func (f *stagedFile) Close() error {
	f.transaction.mu.Lock()
	f.transaction.added[f.index].Size = f.size
	f.transaction.mu.Unlock()
	return f.WriteCloser.Close()
}

// Cancel makes the transaction fail, so that closing its files stores nothing.
func (t *Transaction) Cancel() { t.cancel(nil) }

func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
}

// Close deletes what is still staged. What it cannot, a later recovery does.
func (t *Transaction) Close() error {
	if t.release == nil {
		return nil
	}
	t.Cancel()
	t.release()
	t.release = nil
	ctx, cancel := cleanupContext(t.ctx)
	defer cancel()
	staged, err := t.stagedByWriter(ctx)
	if err == nil {
		err = t.remove(ctx, staged[t.id])
	}
	if err != nil || t.inDoubt {
		return err
	}
	return errors.Join(t.store.Remove(ctx, t.marker(t.id)), t.vacate(ctx))
}
