package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// idleLife is how long a source keeps its connections once nothing uses it.
const idleLife = 5 * time.Minute

// demand counts those who wait for a connection.
type demand struct {
	wantMu  sync.Mutex
	waiting int
	want    chan struct{} // closed while waiting > 0
}

// wanted returns a channel that is closed once someone waits.
func (d *demand) wanted() <-chan struct{} {
	d.wantMu.Lock()
	defer d.wantMu.Unlock()
	return d.channel()
}

func (d *demand) channel() chan struct{} {
	if d.want == nil {
		d.want = make(chan struct{})
	}
	return d.want
}

func (d *demand) addWaiting(n int) {
	d.wantMu.Lock()
	defer d.wantMu.Unlock()
	if d.waiting == 0 {
		close(d.channel())
	}
	if d.waiting += n; d.waiting == 0 {
		d.want = nil
	}
}

// Pool is safe for concurrent use.
type Pool struct {
	demand
	dialect dialect.Dialect
	leases  leases
	slots   chan struct{}
	// lend, if set, gives the only connection, which is not the pool's to close.
	lend func(context.Context, func(dialect.Conn) error) error

	mu     sync.Mutex
	idle   []dialect.Conn
	expiry *time.Timer
	closed bool
}

// New returns a pool of so many connections, and so many more for exported
// snapshots. It does not connect.
func New(d dialect.Dialect, connections, snapshots int) *Pool {
	p := &Pool{dialect: d, slots: make(chan struct{}, connections), leases: leases{limit: snapshots}}
	p.expiry = time.AfterFunc(idleLife, func() { _ = p.closeIdle() }) // nobody is left to tell
	return p
}

// Sharing returns a pool whose borrowers take turns on the connection that lend gives. It
// has no snapshots, and need not be closed.
func Sharing(lend func(context.Context, func(dialect.Conn) error) error) *Pool {
	return &Pool{slots: make(chan struct{}, 1), lend: lend}
}

// InTurn runs work in place of a borrower, so a shared connection is its alone.
func (p *Pool) InTurn(ctx context.Context, work func() error) (err error) {
	if err := p.acquire(ctx); err != nil {
		return err
	}
	defer func() { <-p.slots }()
	defer pushdown.Recover(&err)
	return work()
}

// final marks an error after which the work must not be tried again.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// Borrow runs use on a connection, and again on a new one if an idle one
// proves to be dead.
func (p *Pool) Borrow(ctx context.Context, use func(dialect.Conn) error) error {
	if p.lend != nil {
		return p.InTurn(ctx, func() error { return p.lend(ctx, use) })
	}
	conn, err := p.take(ctx, use)
	if err == nil {
		p.giveBack(conn, true)
	}
	return err
}

// Query is [dialect.Conn.Query] on a borrowed connection. It is not tried again
// once it has emitted rows.
func (p *Pool) Query(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	err := p.Borrow(ctx, func(conn dialect.Conn) error {
		emitted := false
		err := conn.Query(ctx, statement, func(batch arrow.RecordBatch) error {
			emitted = true
			return emit(batch)
		})
		if err != nil && emitted {
			return final{err}
		}
		return err
	})
	return explained(ctx, blamed(statement, err))
}

// failure is a statement's error. It ends the statement's snapshot, so the query's other
// statements report it too, and any of them may be the first.
type failure struct {
	error
	explain func(context.Context, error) error
}

func (f failure) Unwrap() error { return f.error }

func blamed(statement dialect.Statement, err error) error {
	if err == nil || statement.Explain == nil {
		return err
	}
	return failure{err, statement.Explain}
}

func explained(ctx context.Context, err error) error {
	if f, ok := errors.AsType[failure](err); ok {
		return f.explain(ctx, f.error)
	}
	return err
}

// Hurry has reads go on without their consumers, as if a connection were wanted,
// so that they end and drop their locks.
func (p *Pool) Hurry() (done func()) {
	p.addWaiting(1)
	return func() { p.addWaiting(-1) }
}

// take is Borrow for a caller that keeps the connection, and its slot.
func (p *Pool) take(ctx context.Context, use func(dialect.Conn) error) (conn dialect.Conn, err error) {
	if err := p.acquire(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if err == nil {
			return
		}
		if <-p.slots; ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	defer pushdown.Recover(&err)
	if conn, err = p.takeIdle(); err != nil {
		return nil, err
	}
	if conn != nil {
		err := attempt(conn, use)
		if err == nil || pushdown.CodeOf(err) != pushdown.Unavailable || errors.As(err, new(final)) || ctx.Err() != nil {
			return conn, err
		}
	}
	if conn, err = p.dialect.Connect(ctx); err != nil {
		return nil, err
	}
	return conn, attempt(conn, use)
}

// takeSpare returns connections that nobody waits for, at most so many.
func (p *Pool) takeSpare(ctx context.Context, most int) (conns []dialect.Conn) {
	for len(conns) < most {
		select {
		case p.slots <- struct{}{}:
		default:
			return conns
		}
		conn, err := p.takeIdle()
		if err == nil && conn == nil {
			conn, err = p.dialect.Connect(ctx)
		}
		if err != nil {
			<-p.slots
			break
		}
		conns = append(conns, conn)
	}
	return conns
}

func (p *Pool) giveBack(conn dialect.Conn, sound bool) {
	if sound {
		p.keep(conn, true)
	} else {
		_ = conn.Close() // it has already failed
	}
	<-p.slots
}

func (p *Pool) acquire(ctx context.Context) error {
	select {
	case p.slots <- struct{}{}:
		return nil
	default:
	}
	defer p.Hurry()()
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *Pool) takeIdle() (conn dialect.Conn, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, pushdown.Errorf(pushdown.Unavailable, "the source is closed")
	}
	if last := len(p.idle) - 1; last >= 0 {
		conn, p.idle = p.idle[last], p.idle[:last]
	}
	return conn, nil
}

// attempt runs use, and closes the connection if that leaves its state unknown.
func attempt(conn dialect.Conn, use func(dialect.Conn) error) (err error) {
	defer func() {
		if err != nil {
			_ = conn.Close() // the work's own outcome is what matters
		}
	}()
	defer pushdown.Recover(&err)
	return use(conn)
}

// keep makes a connection idle, or closes one that has no slot and finds no room.
func (p *Pool) keep(conn dialect.Conn, hasSlot bool) {
	p.mu.Lock()
	kept := !p.closed && (hasSlot || len(p.idle)+len(p.slots) < cap(p.slots))
	if kept {
		p.idle = append(p.idle, conn)
		p.expiry.Reset(idleLife)
	}
	p.mu.Unlock()
	if !kept {
		_ = conn.Close() // nothing is lost with it
	}
}

func (p *Pool) closeIdle() (err error) {
	defer pushdown.Recover(&err)
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, conn := range idle {
		err = errors.Join(err, conn.Close())
	}
	return err
}

// Close closes idle connections now, and the others as they come back.
func (p *Pool) Close() error {
	p.leases.close()
	p.mu.Lock()
	p.closed = true
	p.expiry.Stop()
	p.mu.Unlock()
	return p.closeIdle()
}
