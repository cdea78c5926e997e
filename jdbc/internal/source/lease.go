package source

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
	held   []*snapshot // oldest first
	closed bool
}

// export returns a name under which any connection can adopt the snapshot, or ""
// if no lease is free.
func (h *snapshot) export(ctx context.Context) (name string, err error) {
	if !h.source.leases.reserve(h) {
		return "", nil
	}
	h.begin(nil, 1)
	l, err := h.take(ctx)
	if err == nil {
		err = h.use(l, func(conn dialect.Conn) (err error) {
			if name, err = conn.(dialect.Exporter).Export(ctx); name != "" {
				h.leavePool(l)
				h.left.Store(true)
			}
			return err
		})
	}
	if name == "" {
		h.source.leases.remove(h)
	}
	return name, err
}

// isLost reports whether the transaction has ended, as at a restart of the server.
func (h *snapshot) isLost() bool {
	select {
	case l := <-h.idle:
		defer func() { h.idle <- l }()
		return l.conn == nil || l.conn.(dialect.Exporter).IsLost()
	default:
		return false
	}
}

func (s *leases) reserve(h *snapshot) bool {
	s.mu.Lock()
	if isHeld := slices.Contains(s.held, h); isHeld || s.closed {
		s.mu.Unlock()
		return isHeld
	}
	var replaced *snapshot
	if at := s.leastNeeded(); at >= 0 {
		replaced = s.held[at]
		s.held = slices.Delete(s.held, at, at+1)
	}
	isFree := len(s.held) < s.limit
	if isFree {
		s.held = append(s.held, h)
	}
	s.mu.Unlock()
	if replaced != nil {
		replaced.Release()
	}
	return isFree
}

// leastNeeded returns the lease that gives way to a new one, or -1. Spare ones
// do so early, or a run of quick queries would hold all of a small pooler's
// connections.
func (s *leases) leastNeeded() int {
	with := func(need pushdown.Need) int {
		return slices.IndexFunc(s.held, func(h *snapshot) bool { return h.query.Need() == need })
	}
	if at := with(pushdown.Spare); at >= 0 && 2*len(s.held) >= s.limit {
		return at
	}
	if len(s.held) < s.limit {
		return -1
	}
	if at := slices.IndexFunc(s.held, (*snapshot).isLost); at >= 0 {
		return at
	}
	return with(pushdown.Retained)
}

func (s *leases) remove(h *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = slices.DeleteFunc(s.held, func(other *snapshot) bool { return other == h })
}

func (s *leases) close() {
	s.mu.Lock()
	s.closed = true
	held := slices.Clone(s.held)
	s.mu.Unlock()
	for _, h := range held {
		h.Release()
	}
}
