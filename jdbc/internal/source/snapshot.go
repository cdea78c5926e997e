package source

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const (
	// pauseLimit is how long a transaction that runs nothing keeps another query
	// from the pool. It then leaves the pool, and keeps its connection.
	pauseLimit = time.Second
	pauseCheck = 50 * time.Millisecond
	endTimeout = 5 * time.Second
)

// snapshot is one query's open transaction. Its statements take turns on the
// connection, in any order: one that another waits for runs on without its
// consumer, as it does for the pool. No other query waits long for it either,
// since it leaves the pool once it pauses.
type snapshot struct {
	demand
	source *source
	query  *pushdown.Snapshot
	ctx    context.Context
	cancel context.CancelCauseFunc

	start       sync.Once
	begun, left atomic.Bool // left the pool for a lease
	idle        chan *lane
	ended       chan struct{}
}

// lane is a connection that is in the transaction, or at the same instant.
type lane struct {
	conn     dialect.Conn // nil once it has failed
	pooled   bool
	lastUsed time.Time
}

// snapshotOf returns the query's transaction, which begins when it is first used.
func (s *source) snapshotOf(query *pushdown.Snapshot) *snapshot {
	return query.Hold(func() pushdown.Hold {
		h := &snapshot{source: s, query: query, idle: make(chan *lane, cap(s.pool.slots)), ended: make(chan struct{})}
		h.ctx, h.cancel = context.WithCancelCause(context.Background())
		return h
	}).(*snapshot)
}

// begin starts the transaction unless it has started, on as many connections as
// the table's ranges can use.
func (h *snapshot) begin(table *dialect.Table, lanes int) {
	h.start.Do(func() {
		h.begun.Store(true)
		go func() {
			defer close(h.ended)
			conns, err := pushdown.Recovering(func() ([]dialect.Conn, error) { return h.connect(table, lanes) })
			if err != nil {
				h.cancel(err)
			}
			for _, conn := range conns {
				h.idle <- &lane{conn: conn, pooled: true, lastUsed: time.Now()}
			}
			for range h.giveWay(len(conns)) {
				h.end(<-h.idle)
			}
		}()
	})
}

func (h *snapshot) connect(table *dialect.Table, lanes int) ([]dialect.Conn, error) {
	pool := h.source.pool
	if aligner, ok := h.source.dialect.(dialect.Aligner); ok && lanes > 1 {
		var aligned []dialect.Conn
		var err error
		spare := pool.takeSpare(h.ctx, lanes)
		if len(spare) > 1 {
			aligned, err = pushdown.Recovering(func() ([]dialect.Conn, error) { return aligner.BeginTogether(h.ctx, table, spare) })
		}
		for _, conn := range spare {
			if err != nil || !slices.Contains(aligned, conn) {
				pool.giveBack(conn, err == nil)
			}
		}
		if err == nil && len(aligned) > 0 {
			return aligned, nil
		}
	}
	conn, err := pool.take(h.ctx, func(conn dialect.Conn) error { return conn.Begin(h.ctx, h.query) })
	if err != nil {
		return nil, err
	}
	return []dialect.Conn{conn}, nil
}

// giveWay frees the pool's slots while others wait for them, until the snapshot
// ends. It returns how many lanes are still open.
func (h *snapshot) giveWay(open int) int {
	for h.ctx.Err() == nil {
		var l *lane
		select {
		case <-h.source.pool.wanted():
		case <-h.ctx.Done():
			return open
		}
		select {
		case l = <-h.idle:
		case <-h.ctx.Done():
			return open
		}
		if open > 1 {
			h.end(l)
			open--
			continue
		}
		if time.Since(l.lastUsed) >= pauseLimit {
			h.leavePool(l)
		}
		pooled := l.pooled
		if h.idle <- l; !pooled {
			<-h.ctx.Done()
		}
		select {
		case <-time.After(pauseCheck):
		case <-h.ctx.Done():
		}
	}
	return open
}

func (h *snapshot) leavePool(l *lane) {
	if l.pooled {
		l.pooled = false
		<-h.source.pool.slots
	}
}

func (h *snapshot) end(l *lane) {
	defer h.leavePool(l)
	if l.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	if err := attempt(l.conn, func(conn dialect.Conn) error { return conn.End(ctx) }); err == nil {
		h.source.pool.keep(l.conn, l.pooled)
	}
}

func (h *snapshot) Release() {
	h.cancel(pushdown.ErrSnapshotEnded)
	h.start.Do(func() { close(h.ended) })
	<-h.ended
	h.source.leases.remove(h)
}

func (h *snapshot) take(ctx context.Context) (*lane, error) {
	var l *lane
	select {
	case l = <-h.idle:
	default:
		h.addWaiting(1)
		defer h.addWaiting(-1)
		select {
		case l = <-h.idle:
		case <-h.ctx.Done():
			return nil, context.Cause(h.ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if h.ctx.Err() != nil {
		h.idle <- l
		return nil, context.Cause(h.ctx)
	}
	return l, nil
}

// use runs work on a lane that was taken, and puts that back. A failure ends the
// snapshot, so that no later statement can see another instant.
func (h *snapshot) use(l *lane, work func(dialect.Conn) error) error {
	defer func() { h.idle <- l }()
	if err := attempt(l.conn, work); err != nil {
		l.conn = nil
		h.cancel(err)
		return context.Cause(h.ctx)
	}
	l.lastUsed = time.Now()
	return nil
}

func (h *snapshot) borrow(ctx context.Context, work func(dialect.Conn) error) error {
	l, err := h.take(ctx)
	if err != nil {
		return err
	}
	return h.use(l, work)
}

// run is Conn.Query within the transaction. To stop a statement would cost the
// connection, so one that its reader abandons runs on, with its rows dropped,
// until it or the snapshot ends.
func (h *snapshot) run(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	l, err := h.take(ctx)
	if err != nil {
		return err
	}
	batches, abandoned, outcome := make(chan arrow.RecordBatch), make(chan struct{}), make(chan error, 1)
	defer close(abandoned)
	go func() {
		outcome <- h.use(l, func(conn dialect.Conn) error {
			return conn.Query(h.ctx, statement, func(batch arrow.RecordBatch) error {
				select {
				case batches <- batch:
					return nil
				case <-abandoned:
				case <-h.ctx.Done():
				}
				batch.Release()
				return context.Cause(h.ctx)
			})
		})
	}()
	for {
		select {
		case batch := <-batches:
			if err := emit(batch); err != nil {
				return err
			}
		case err := <-outcome:
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
