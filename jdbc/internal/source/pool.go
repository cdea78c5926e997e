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

// pool bounds a source's connections. It cannot deadlock, because no borrower
// waits for a second connection, or for long on a consumer while the pool is wanted.
type pool struct {
	demand
	connect func(context.Context) (dialect.Conn, error)
	slots   chan struct{}

	mu     sync.Mutex
	idle   []dialect.Conn
	expiry *time.Timer
	closed bool
}

func newPool(connect func(context.Context) (dialect.Conn, error), size int) *pool {
	p := &pool{connect: connect, slots: make(chan struct{}, size)}
	p.expiry = time.AfterFunc(idleLife, func() { _ = p.closeIdle() }) // nobody is left to tell
	return p
}

// final marks an error after which the work must not be tried again.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// borrow runs use on a connection, and again on a new one if an idle one
// proves to be dead.
func (p *pool) borrow(ctx context.Context, use func(dialect.Conn) error) error {
	var missing error // which leaves the connection sound
	conn, err := p.take(ctx, func(conn dialect.Conn) error {
		err := use(conn)
		if err != nil && pushdown.CodeOf(err) == pushdown.NotFound {
			missing, err = err, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	p.giveBack(conn, true)
	return missing
}

// take is borrow for a caller that keeps the connection, and its slot.
func (p *pool) take(ctx context.Context, use func(dialect.Conn) error) (conn dialect.Conn, err error) {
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
	if conn, err = p.connect(ctx); err != nil {
		return nil, err
	}
	return conn, attempt(conn, use)
}

// takeSpare returns connections that nobody waits for, at most so many.
func (p *pool) takeSpare(ctx context.Context, most int) (conns []dialect.Conn) {
	for len(conns) < most {
		select {
		case p.slots <- struct{}{}:
		default:
			return conns
		}
		conn, err := p.takeIdle()
		if err == nil && conn == nil {
			conn, err = p.connect(ctx)
		}
		if err != nil {
			<-p.slots
			break
		}
		conns = append(conns, conn)
	}
	return conns
}

func (p *pool) giveBack(conn dialect.Conn, sound bool) {
	if sound {
		p.keep(conn, true)
	} else {
		_ = conn.Close() // it has already failed
	}
	<-p.slots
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
func (p *pool) keep(conn dialect.Conn, hasSlot bool) {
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
