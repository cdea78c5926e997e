package source

import (
	"context"
	"errors"
	"sync"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// idleLife is how long a source keeps its connections once nothing uses it.
const idleLife = 5 * time.Minute

// pool bounds a source's connections. It cannot deadlock, because no borrower
// asks for a second connection, or waits on a consumer while the pool is wanted.
type pool struct {
	connect func(context.Context) (dialect.Conn, error)
	slots   chan struct{}

	mu      sync.Mutex
	idle    []dialect.Conn
	expiry  *time.Timer
	closed  bool
	waiting int
	want    chan struct{} // closed while waiting > 0
}

func newPool(connect func(context.Context) (dialect.Conn, error), size int) *pool {
	p := &pool{connect: connect, slots: make(chan struct{}, size), want: make(chan struct{})}
	p.expiry = time.AfterFunc(idleLife, func() { _ = p.closeIdle() }) // nobody is left to tell
	return p
}

// wanted returns a channel that is closed once someone waits for a connection.
func (p *pool) wanted() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.want
}

// final marks an error after which the work must not be tried again.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// borrow runs use on a connection, and again on a new one if an idle one
// proves to be dead.
func (p *pool) borrow(ctx context.Context, use func(dialect.Conn) error) (err error) {
	if err := p.acquire(ctx); err != nil {
		return err
	}
	defer func() {
		<-p.slots
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	conn, err := p.takeIdle()
	if err != nil {
		return err
	}
	if conn != nil {
		err := p.lend(conn, use)
		if pushdown.CodeOf(err) != pushdown.Unavailable || errors.As(err, new(final)) || ctx.Err() != nil {
			return err
		}
	}
	if conn, err = p.connect(ctx); err != nil {
		return err
	}
	return p.lend(conn, use)
}

func (p *pool) acquire(ctx context.Context) error {
	select {
	case p.slots <- struct{}{}:
		return nil
	default:
	}
	p.addWaiting(1)
	defer p.addWaiting(-1)
	select {
	case p.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (p *pool) addWaiting(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting == 0 {
		close(p.want)
	}
	if p.waiting += n; p.waiting == 0 {
		p.want = make(chan struct{})
	}
}

func (p *pool) takeIdle() (conn dialect.Conn, err error) {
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

// lend runs use, and keeps the connection only if its state is known.
func (p *pool) lend(conn dialect.Conn, use func(dialect.Conn) error) (err error) {
	defer func() {
		if sound := err == nil || pushdown.CodeOf(err) == pushdown.NotFound; !sound || !p.keep(conn) {
			_ = conn.Close() // the work's own outcome is what matters
		}
	}()
	defer pushdown.Recover(&err)
	return use(conn)
}

func (p *pool) keep(conn dialect.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.idle = append(p.idle, conn)
		p.expiry.Reset(idleLife)
	}
	return !p.closed
}

func (p *pool) closeIdle() (err error) {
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

// close closes idle connections now, and the others as they come back.
func (p *pool) close() error {
	p.mu.Lock()
	p.closed = true
	p.expiry.Stop()
	p.mu.Unlock()
	return p.closeIdle()
}
