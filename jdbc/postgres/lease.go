package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"flightgate/jdbc/internal/dialect"
)

// The server ends a lease by itself this long after it is due, should the
// gateway hang or lose its network.
const leaseGrace = time.Minute

// lease is an open transaction that keeps one query's snapshot alive.
type lease struct {
	query string
	// ready is closed once conn and snapshot, or else err, are set.
	ready    chan struct{}
	conn     *conn
	snapshot snapshot
	err      error

	// The rest is guarded by leases.mu.
	expiry   *time.Timer
	planners int
	issued   int
	unserved map[int]bool
}

func (l *lease) isServed() bool { return l.planners == 0 && len(l.unserved) == 0 }

// isLost reports whether the server has ended the transaction, as at a restart.
// Its parts can then never be served.
func (l *lease) isLost() bool {
	if l.planners > 0 {
		return false
	}
	_ = l.conn.socket.SetReadDeadline(time.Now().Add(time.Millisecond))
	_, err := l.conn.in.Peek(readBufferBytes) // past any parting message
	_ = l.conn.socket.SetReadDeadline(time.Time{})
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// leases holds a bounded number of them, on connections outside the read pool.
type leases struct {
	limit   int
	connect func(context.Context) (*conn, error)
	log     zerolog.Logger

	mu     sync.Mutex
	held   []*lease // oldest first
	closed bool
}

func newLeases(limit int, connect func(context.Context) (*conn, error), log zerolog.Logger) *leases {
	return &leases{limit: limit, connect: connect, log: log}
}

// acquire returns the query's lease, or nil if none can be had. The caller must
// pass a lease to issue.
func (s *leases) acquire(ctx context.Context, query string, expires time.Time) *lease {
	l, isNew, replaced := s.reserve(query, expires)
	if l == nil {
		return nil
	}
	if isNew {
		s.open(ctx, l, replaced, expires)
	}
	if <-l.ready; l.err != nil {
		s.end(l)
		if ctx.Err() == nil {
			s.log.Warn().Err(l.err).Msg("cannot export a snapshot, so the table is read by one statement")
		}
		return nil
	}
	return l
}

func (s *leases) reserve(query string, expires time.Time) (l *lease, isNew bool, replaced *lease) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.held, func(l *lease) bool { return l.query == query }); at >= 0 && query != "" {
		s.held[at].planners++
		return s.held[at], false, nil
	}
	if s.closed {
		return nil, false, nil
	}
	if len(s.held) >= s.limit {
		at := slices.IndexFunc(s.held, (*lease).isServed)
		if at < 0 {
			at = slices.IndexFunc(s.held, (*lease).isLost)
		}
		if at < 0 {
			return nil, false, nil
		}
		replaced = s.held[at]
		s.remove(replaced)
	}
	l = &lease{query: query, ready: make(chan struct{}), planners: 1, unserved: map[int]bool{}}
	l.expiry = time.AfterFunc(time.Until(expires), func() { s.end(l) })
	s.held = append(s.held, l)
	return l, true, replaced
}

// open starts l's transaction, on the connection of the lease it replaces if
// that still works.
func (s *leases) open(ctx context.Context, l, replaced *lease, expires time.Time) {
	defer close(l.ready)
	if replaced != nil {
		if l.err = l.export(ctx, replaced.conn, expires, command{sql: "ROLLBACK"}); l.err == nil {
			return
		}
	}
	var fresh *conn
	if fresh, l.err = s.connect(ctx); l.err == nil {
		l.err = l.export(ctx, fresh, expires)
	}
}

// export keeps c for the lease, or closes it.
func (l *lease) export(ctx context.Context, c *conn, expires time.Time, first ...command) error {
	var rows [][]string
	idle := min(max(0, time.Until(expires))+leaseGrace, 24*24*time.Hour) // the setting's maximum
	if err := c.run(ctx, append(first,
		command{sql: begin},
		command{sql: fmt.Sprint("SET LOCAL idle_in_transaction_session_timeout = ", idle.Milliseconds())},
		collect(&rows, "SELECT pg_export_snapshot(), "+snapshotDigest),
	)...); err != nil {
		_ = c.Close()
		return err
	}
	l.conn, l.snapshot = c, snapshot{Name: rows[0][0], Digest: rows[0][1]}
	return nil
}

// issue binds parts to the lease. A lease that nothing was ever bound to ends.
func (s *leases) issue(l *lease, parts []dialect.Part) {
	s.mu.Lock()
	for i := range parts {
		l.issued++
		l.unserved[l.issued] = true
		parts[i].Data, _ = json.Marshal(partData{l.snapshot, l.issued}) // plain data
	}
	l.planners--
	unused := l.issued == 0 && l.planners == 0 && s.remove(l)
	s.mu.Unlock()
	if unused {
		l.hangUp()
	}
}

// served notes that parts have been read. Those of another gateway's lease are
// ignored, and that lease lasts until it expires.
func (s *leases) served(parts []dialect.Part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range parts {
		var data partData
		if json.Unmarshal(part.Data, &data) != nil {
			continue
		}
		for _, l := range s.held {
			if l.issued > 0 && l.snapshot == data.snapshot {
				delete(l.unserved, data.Serial)
			}
		}
	}
}

// remove reports whether l was held, which makes its connection the caller's.
func (s *leases) remove(l *lease) bool {
	at := slices.Index(s.held, l)
	if at >= 0 {
		l.expiry.Stop()
		s.held = slices.Delete(s.held, at, at+1)
	}
	return at >= 0
}

func (s *leases) end(l *lease) {
	s.mu.Lock()
	removed := s.remove(l)
	s.mu.Unlock()
	if removed {
		l.hangUp()
	}
}

func (l *lease) hangUp() {
	if <-l.ready; l.conn != nil {
		_ = l.conn.Close()
	}
}

func (s *leases) close() {
	s.mu.Lock()
	s.closed = true
	held := slices.Clone(s.held)
	s.mu.Unlock()
	for _, l := range held {
		s.end(l)
	}
}
