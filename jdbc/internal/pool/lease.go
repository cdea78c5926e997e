package pool

import (
	"context"
	"slices"
	"sync"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// leases bounds the snapshots that are exported. Each holds a connection outside
// the pool, and runs no statement of its query: pooled connections adopt it.
type leases struct {
	limit int

	mu     sync.Mutex
	held   []*Snapshot // oldest first
	closed bool
}

// Export returns a name under which any connection can adopt the snapshot, or ""
// if no lease is free.
func (s *Snapshot) Export(ctx context.Context) (name string, err error) {
	if !s.pool.leases.reserve(s) {
		return "", nil
	}
	s.Begin(nil, 1)
	l, err := s.take(ctx)
	if err == nil {
		err = s.use(l, func(conn dialect.Conn) (err error) {
			if name, err = conn.(dialect.Exporter).Export(ctx); name != "" {
				s.leavePool(l)
				s.left.Store(true)
			}
			return err
		})
	}
	if name == "" {
		s.pool.leases.remove(s)
	}
	return name, err
}

// isLost reports whether the transaction has ended, as at a restart of the server.
func (s *Snapshot) isLost() bool {
	select {
	case l := <-s.idle:
		defer func() { s.idle <- l }()
		return l.conn == nil || l.conn.(dialect.Exporter).IsLost()
	default:
		return false
	}
}

func (all *leases) reserve(s *Snapshot) bool {
	all.mu.Lock()
	if isHeld := slices.Contains(all.held, s); isHeld || all.closed {
		all.mu.Unlock()
		return isHeld
	}
	var replaced *Snapshot
	if at := all.leastNeeded(); at >= 0 {
		replaced = all.held[at]
		all.held = slices.Delete(all.held, at, at+1)
	}
	isFree := len(all.held) < all.limit
	if isFree {
		all.held = append(all.held, s)
	}
	all.mu.Unlock()
	if replaced != nil {
		replaced.Release()
	}
	return isFree
}

// leastNeeded returns the lease that gives way to a new one, or -1. Spare ones
// do so early, or a run of quick queries would hold all of a small pooler's
// connections.
func (all *leases) leastNeeded() int {
	with := func(need pushdown.Need) int {
		return slices.IndexFunc(all.held, func(s *Snapshot) bool { return s.query.Need() == need })
	}
	if at := with(pushdown.Spare); at >= 0 && 2*len(all.held) >= all.limit {
		return at
	}
	if len(all.held) < all.limit {
		return -1
	}
	if at := slices.IndexFunc(all.held, (*Snapshot).isLost); at >= 0 {
		return at
	}
	return with(pushdown.Retained)
}

func (all *leases) remove(s *Snapshot) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.held = slices.DeleteFunc(all.held, func(other *Snapshot) bool { return other == s })
}

func (all *leases) close() {
	all.mu.Lock()
	all.closed = true
	held := slices.Clone(all.held)
	all.mu.Unlock()
	for _, s := range held {
		s.Release()
	}
}
