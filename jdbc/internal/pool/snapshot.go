package pool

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

// Snapshot is one query's open transaction. Its statements take turns on the
// connection, in any order: one that another waits for runs on without its
// consumer, as it does for the pool. No other query waits long for it either,
// since it leaves the pool once it pauses.
type Snapshot struct {
	demand
	pool   *Pool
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

// Snapshot returns the query's transaction, which begins when it is first used.
func (p *Pool) Snapshot(query *pushdown.Snapshot) *Snapshot {
	return query.Hold(func() pushdown.Hold {
		s := &Snapshot{pool: p, query: query, idle: make(chan *lane, cap(p.slots)), ended: make(chan struct{})}
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
		return s
	}).(*Snapshot)
}

// IsPooled reports whether the transaction is open on one of the pool's connections.
func (s *Snapshot) IsPooled() bool { return s.begun.Load() && !s.left.Load() && s.ctx.Err() == nil }

// Begin starts the transaction unless it has started, on as many connections as
// the table's ranges can use.
func (s *Snapshot) Begin(table *dialect.Table, lanes int) {
	s.start.Do(func() {
		s.begun.Store(true)
		go func() {
			defer close(s.ended)
			conns, err := pushdown.Recovering(func() ([]dialect.Conn, error) { return s.connect(table, lanes) })
			if err != nil {
				s.cancel(err)
			}
			for _, conn := range conns {
				s.idle <- &lane{conn: conn, pooled: true, lastUsed: time.Now()}
			}
			for range s.yieldSlots(len(conns)) {
				s.end(<-s.idle)
			}
		}()
	})
}

func (s *Snapshot) connect(table *dialect.Table, lanes int) ([]dialect.Conn, error) {
	if aligner, ok := s.pool.dialect.(dialect.Aligner); ok && lanes > 1 {
		var aligned []dialect.Conn
		var err error
		spare := s.pool.takeSpare(s.ctx, lanes)
		if len(spare) > 1 {
			aligned, err = pushdown.Recovering(func() ([]dialect.Conn, error) { return aligner.BeginTogether(s.ctx, table, spare) })
		}
		for _, conn := range spare {
			if err != nil || !slices.Contains(aligned, conn) {
				s.pool.giveBack(conn, err == nil)
			}
		}
		if err == nil && len(aligned) > 0 {
			return aligned, nil
		}
	}
	conn, err := s.pool.take(s.ctx, func(conn dialect.Conn) error { return conn.Begin(s.ctx, s.query) })
	if err != nil {
		return nil, err
	}
	return []dialect.Conn{conn}, nil
}

// yieldSlots frees the pool's slots while others wait for them, until the snapshot
// ends. It returns how many lanes are still open.
func (s *Snapshot) yieldSlots(open int) int {
	for s.ctx.Err() == nil {
		var l *lane
		select {
		case <-s.pool.wanted():
		case <-s.ctx.Done():
			return open
		}
		select {
		case l = <-s.idle:
		case <-s.ctx.Done():
			return open
		}
		if open > 1 {
			s.end(l)
			open--
			continue
		}
		if time.Since(l.lastUsed) >= pauseLimit {
			s.leavePool(l)
		}
		pooled := l.pooled
		if s.idle <- l; !pooled {
			<-s.ctx.Done()
		}
		select {
		case <-time.After(pauseCheck):
		case <-s.ctx.Done():
		}
	}
	return open
}

func (s *Snapshot) leavePool(l *lane) {
	if l.pooled {
		l.pooled = false
		<-s.pool.slots
	}
}

func (s *Snapshot) end(l *lane) {
	defer s.leavePool(l)
	if l.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	if err := attempt(l.conn, func(conn dialect.Conn) error { return conn.End(ctx) }); err == nil {
		s.pool.keep(l.conn, l.pooled)
	}
}

// Release implements [pushdown.Hold].
func (s *Snapshot) Release() {
	s.cancel(pushdown.ErrSnapshotEnded)
	s.start.Do(func() { close(s.ended) })
	<-s.ended
	s.pool.leases.remove(s)
}

func (s *Snapshot) take(ctx context.Context) (*lane, error) {
	var l *lane
	select {
	case l = <-s.idle:
	default:
		s.addWaiting(1)
		defer s.addWaiting(-1)
		select {
		case l = <-s.idle:
		case <-s.ctx.Done():
			return nil, context.Cause(s.ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	if s.ctx.Err() != nil {
		s.idle <- l
		return nil, context.Cause(s.ctx)
	}
	return l, nil
}

// use runs work on a lane that was taken, and puts that back. A failure ends the
// snapshot, so that no later statement can see another instant.
func (s *Snapshot) use(l *lane, work func(dialect.Conn) error) error {
	defer func() { s.idle <- l }()
	if err := attempt(l.conn, work); err != nil {
		l.conn = nil
		s.cancel(err)
		return context.Cause(s.ctx)
	}
	l.lastUsed = time.Now()
	return nil
}

// Borrow runs work within the transaction.
func (s *Snapshot) Borrow(ctx context.Context, work func(dialect.Conn) error) error {
	l, err := s.take(ctx)
	if err != nil {
		return err
	}
	return s.use(l, work)
}

// Query is [dialect.Conn.Query] within the transaction. To stop a statement would cost the
// connection, so one that its reader abandons runs on, with its rows dropped,
// until it or the snapshot ends.
func (s *Snapshot) Query(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	l, err := s.take(ctx)
	if err != nil {
		return explained(ctx, err)
	}
	batches, abandoned, outcome := make(chan arrow.RecordBatch), make(chan struct{}), make(chan error, 1)
	defer close(abandoned)
	go func() {
		outcome <- s.use(l, func(conn dialect.Conn) error {
			return blamed(statement, conn.Query(s.ctx, statement, func(batch arrow.RecordBatch) error {
				select {
				case batches <- batch:
					return nil
				case <-abandoned:
				case <-s.ctx.Done():
				}
				batch.Release()
				return context.Cause(s.ctx)
			}))
		})
	}()
	for {
		select {
		case batch := <-batches:
			if err := emit(batch); err != nil {
				return err
			}
		case err := <-outcome:
			return explained(ctx, err)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
