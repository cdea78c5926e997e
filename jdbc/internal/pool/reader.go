package pool

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/spill"
	"flightgate/pushdown"
)

const (
	// A streaming statement runs this many batches ahead of its consumer.
	batchesAhead = 2
	// StreamMemory is how many bytes of rows a statement holds before it uses a file.
	StreamMemory = 8 << 20
	smallMemory  = 32 << 20
)

// Read is a statement for [Pool.Read].
type Read struct {
	// Run hands the statement's batches over to emit, on a connection of the pool.
	Run func(ctx context.Context, emit func(arrow.RecordBatch) error) error
	// Within is the snapshot whose connection that is, if any.
	Within *Snapshot
	// Small statements end, and so return their connection, before a row is given.
	Small   bool
	Options pushdown.ReadOptions
}

// reader runs a statement in a goroutine of its own. That goroutine waits for
// the consumer only while nobody else wants its connection.
type reader struct {
	Read
	ctx    context.Context
	cancel context.CancelFunc
	pool   *Pool
	queue  *spill.Queue
	// added and taken each hold one wake-up. err is set before done is closed.
	added, taken, done chan struct{}
	err                error
}

// Read starts a statement.
func (p *Pool) Read(ctx context.Context, read Read) pushdown.Reader {
	r := &reader{
		Read: read, pool: p, queue: spill.New(ctx, read.Options.Allocator),
		added: make(chan struct{}, 1), taken: make(chan struct{}, 1), done: make(chan struct{}),
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.done)
		defer pushdown.Recover(&r.err)
		r.err = r.Run(r.ctx, r.add)
	}()
	return r
}

func (r *reader) add(batch arrow.RecordBatch) error {
	defer batch.Release()
	if err := r.awaitRoom(); err != nil {
		return err
	}
	limit := int64(StreamMemory)
	if r.Small {
		limit = smallMemory
	}
	if r.queue.Len() < batchesAhead {
		r.queue.Keep(batch)
	} else if err := r.queue.Push(batch, limit); err != nil {
		return pushdown.Errorf(pushdown.ResourceExhausted, "cannot free a connection for another query, which a higher max_connections would spare: %w", err)
	}
	wake(r.added)
	return nil
}

func (r *reader) awaitRoom() error {
	for r.ctx.Err() == nil && !r.Small && r.queue.Len() >= batchesAhead {
		var turnWanted <-chan struct{}
		if r.Within != nil {
			turnWanted = r.Within.wanted()
		}
		select {
		case <-r.pool.wanted():
			return nil
		case <-turnWanted:
			return nil
		case <-r.taken:
		case <-r.ctx.Done():
		}
	}
	return context.Cause(r.ctx)
}

func wake(waiter chan struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

func (r *reader) Next() (batch arrow.RecordBatch, err error) {
	defer pushdown.Recover(&err)
	for r.ctx.Err() == nil {
		ended := r.hasEnded()
		if ended && r.err != nil {
			return nil, r.err
		}
		if ended || !r.Small {
			if batch, err := r.queue.Pop(); batch != nil || err != nil {
				wake(r.taken)
				return batch, err
			}
		}
		if ended {
			return nil, io.EOF
		}
		select {
		case <-r.added:
		case <-r.done:
		case <-r.ctx.Done():
		}
	}
	return nil, context.Cause(r.ctx)
}

func (r *reader) hasEnded() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *reader) Close() error {
	r.cancel()
	<-r.done
	r.queue.Close()
	return nil
}
