package source

import (
	"context"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/util"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	// A streaming statement runs this many batches ahead of its consumer.
	batchesAhead = 2
	// Rows held beyond these sizes go to a file.
	streamMemory = 8 << 20
	smallMemory  = 32 << 20
)

// reader runs a statement in a goroutine of its own. That goroutine waits for
// the consumer only while nobody else wants its connection.
type reader struct {
	ctx    context.Context
	cancel context.CancelFunc
	pool   *pool
	within *snapshot // or nil
	small  bool
	spill  spill
	// added and taken each hold one wake-up. err is set before done is closed.
	added, taken, done chan struct{}
	err                error

	mu     sync.Mutex
	queue  []held
	memory int64
}

// held is a batch in memory, or else its place in the spill file.
type held struct {
	batch arrow.RecordBatch
	size  int64
	place extent
}

// read calls ended when the statement has, though its rows may still be held.
func (t *table) read(ctx context.Context, within *snapshot, statement dialect.Statement, small bool, spillDir string, ended func()) *reader {
	r := &reader{
		pool: t.source.pool, within: within, small: small,
		spill: spill{dir: spillDir, schema: statement.Schema, allocator: statement.Allocator},
		added: make(chan struct{}, 1), taken: make(chan struct{}, 1), done: make(chan struct{}),
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.done)
		defer pushdown.Recover(&r.err)
		defer ended()
		r.err = t.runWithin(r.ctx, within, statement, r.add)
	}()
	return r
}

// run hands a statement's batches to emit.
func (t *table) run(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	return t.runWithin(ctx, nil, statement, emit)
}

// runWithin is run in a query's transaction, if it has one.
func (t *table) runWithin(ctx context.Context, within *snapshot, statement dialect.Statement, emit func(arrow.RecordBatch) error) (err error) {
	var rows, bytes int64
	counted := func(batch arrow.RecordBatch) error {
		rows, bytes = rows+batch.NumRows(), bytes+util.TotalRecordSize(batch)
		return emit(batch)
	}
	if within != nil {
		err = within.run(ctx, statement, counted)
	} else {
		err = t.source.pool.borrow(ctx, func(conn dialect.Conn) error {
			err := conn.Query(ctx, statement, counted)
			if err != nil && rows > 0 {
				return final{err}
			}
			return err
		})
	}
	t.source.options.Log.Debug().Str("table", spell(t.Name())).Int64("rows", rows).Int64("bytes", bytes).
		Err(err).Msg("remote statement ended")
	if err == nil || ctx.Err() != nil {
		return err
	}
	t.source.forget(t.Name())
	return t.blame(err)
}

func (r *reader) add(batch arrow.RecordBatch) error {
	if err := r.awaitRoom(); err != nil {
		batch.Release()
		return err
	}
	entry, limit := held{batch: batch, size: util.TotalRecordSize(batch)}, int64(streamMemory)
	if r.small {
		limit = smallMemory
	}
	if count, memory := r.holding(); count >= batchesAhead && memory+entry.size > limit {
		defer batch.Release()
		place, err := r.spill.write(batch)
		if err != nil {
			return err
		}
		entry = held{place: place}
	}
	r.mu.Lock()
	r.queue, r.memory = append(r.queue, entry), r.memory+entry.size
	r.mu.Unlock()
	wake(r.added)
	return nil
}

func (r *reader) awaitRoom() error {
	for r.ctx.Err() == nil {
		if count, _ := r.holding(); r.small || count < batchesAhead {
			return nil
		}
		var turnWanted <-chan struct{}
		if r.within != nil {
			turnWanted = r.within.wanted()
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

func (r *reader) holding() (batches int, memory int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.queue), r.memory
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
		if ended || !r.small {
			if entry, ok := r.take(); ok && entry.batch == nil {
				return r.spill.read(entry.place)
			} else if ok {
				return entry.batch, nil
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

func (r *reader) take() (entry held, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) == 0 {
		return entry, false
	}
	entry, r.queue[0] = r.queue[0], held{}
	r.queue, r.memory = r.queue[1:], r.memory-entry.size
	wake(r.taken)
	return entry, true
}

func (r *reader) Close() error {
	r.cancel()
	<-r.done
	for entry, ok := r.take(); ok; entry, ok = r.take() {
		if entry.batch != nil {
			entry.batch.Release()
		}
	}
	return r.spill.close()
}
