package transaction

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/state"
	"flightgate/internal/write"
)

// checkEvery is how soon a transaction that cannot commit gives up its locks.
const checkEvery = 200 * time.Millisecond

// Manager keeps a server's transactions. It is safe for concurrent use.
type Manager struct {
	queries  *query.Service
	tracker  *limits.Tracker
	register state.Register
	log      zerolog.Logger
	draining atomic.Bool

	mu   sync.Mutex
	held map[line]*held
	// writers counts each principal's transactions that hold a source's.
	writers map[string]int
}

// held is a line that a call is changing, or that has writes in this process.
type held struct {
	line line
	// users, which the manager's lock guards, counts the calls that have or await the turn, and one for the writes.
	users int
	// turn has room for one token. Whoever put it there may use the other fields.
	turn chan struct{}

	writes *write.Transaction // or nil
	holder uint64
	// These are of the last call.
	who        auth.Principal
	connection *Connection
	lastUsed   time.Time
}

// NewManager starts nothing.
func NewManager(queries *query.Service, tracker *limits.Tracker, register state.Register, log zerolog.Logger) *Manager {
	return &Manager{queries: queries, tracker: tracker, register: register, log: log, held: map[line]*held{}, writers: map[string]int{}}
}

// Count returns how many transactions have uncommitted writes here.
func (m *Manager) Count() (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, own := range m.writers {
		count += own
	}
	return count
}

// Begin starts a transaction that calls name by the id that it returns. It is the
// session's, unless that has one open. ADBC begins one to connect, and so this
// fails for no limit and no full disk. begun is what [Caller.Begun] should be from now on.
func (m *Manager) Begin(c Caller) (_ []byte, begun bool, _ error) {
	p, err := m.inSession(c)
	if err != nil {
		return nil, c.Begun, err
	} else if p.record.isOpen() && p.record.BySQL {
		return nil, true, errOpen
	}
	next := record{Number: newNumber(), Phase: reading, Unwritable: !m.queries.Catalog().HasWritable()}
	if c.Session == "" || p.record.isOpen() || m.store(&p, next) != nil {
		var random [lineBytes / 2]byte
		_, _ = rand.Read(random[:]) // never fails
		p = place{line: line{c.Who.ID(), hex.EncodeToString(random[:])}}
		if err := m.store(&p, next); err != nil {
			m.log.Warn().Err(err).Msg("a transaction can only read")
			next.Unwritable = true
		}
	}
	named := id{ownerOf(c.Who), [lineBytes]byte([]byte(p.line.id)), next.Number, next.Unwritable}
	if p.line == c.line() {
		return named.encode(), next.marksToken(), nil
	} else if c.Connection != nil {
		c.Connection.latest.Store(&apart{c.line(), named})
	}
	return named.encode(), c.Begun, nil
}

// CloseSession rolls back the session's transaction, if it has one.
func (m *Manager) CloseSession(ctx context.Context, c Caller) error {
	if p, err := m.inSession(c); err != nil || !p.record.isOpen() {
		return err
	}
	h, err := m.await(ctx, c.line())
	if err != nil {
		return err
	}
	defer m.leave(h)
	switch p, err := m.look(h.line); {
	case err != nil:
		return err
	case p.record.Phase == reading:
		return m.store(&p, p.record.in(rolledBack, noLoss))
	case p.record.Phase == writing:
		return m.lose(h, &p, byClose)
	}
	return nil
}

// Drain rolls back every transaction, each as soon as it has no call running.
func (m *Manager) Drain() { m.draining.Store(true) }

// Close returns once all are rolled back. No call may be running.
func (m *Manager) Close() {
	m.Drain()
	m.mu.Lock()
	all := slices.Collect(maps.Values(m.held))
	m.mu.Unlock()
	for _, h := range all {
		h.turn <- struct{}{}
		m.check(h)
		<-h.turn
	}
}

// await returns a line once it is the call's turn there.
func (m *Manager) await(ctx context.Context, at line) (*held, error) {
	m.mu.Lock()
	h := m.held[at]
	if h == nil {
		h = &held{line: at, turn: make(chan struct{}, 1)}
		m.held[at] = h
	}
	h.users++
	m.mu.Unlock()
	allowed := m.tracker.Limits().Get().QueueTime
	select {
	case h.turn <- struct{}{}:
		return h, nil
	case <-ctx.Done():
		m.unuse(h)
		return nil, context.Cause(ctx)
	case <-time.After(allowed):
		m.unuse(h)
		return nil, limits.QueueTime.Refuse("the call waited for %s behind another of its transaction; let that end, or cancel it", allowed)
	}
}

func (m *Manager) leave(h *held) {
	<-h.turn
	m.unuse(h)
}

func (m *Manager) unuse(h *held) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.users--; h.users == 0 {
		delete(m.held, h.line)
	}
}

// hold keeps a transaction's writes in its line, if its user may have one more.
func (m *Manager) hold(h *held, writes *write.Transaction) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if open := m.writers[h.line.principal]; open >= m.tracker.Limits().Get().Transactions {
		return limits.Transactions.Refuse("you already have %d transactions with uncommitted writes, which is the limit; end one first", open)
	}
	m.writers[h.line.principal]++
	h.users++
	h.writes, h.holder = writes, newNumber()
	m.watch(h, h.holder)
	return nil
}

// release undoes whatever a line's writes have not committed.
func (m *Manager) release(h *held) {
	if h.writes == nil {
		return
	}
	h.writes.Close()
	h.writes, h.holder = nil, 0
	m.mu.Lock()
	if m.writers[h.line.principal]--; m.writers[h.line.principal] == 0 {
		delete(m.writers, h.line.principal)
	}
	m.mu.Unlock()
	m.unuse(h)
}

// watch checks a line between its calls, for as long as it has these writes.
func (m *Manager) watch(h *held, holder uint64) {
	time.AfterFunc(checkEvery, func() {
		h.turn <- struct{}{}
		defer func() { <-h.turn }()
		if h.holder != holder {
			return
		}
		if m.tracker.IsReading(holder) {
			h.lastUsed = time.Now()
		}
		if m.check(h); h.holder == holder {
			m.watch(h, holder)
		}
	})
}

func (m *Manager) check(h *held) {
	switch p, err := m.look(h.line); {
	case err != nil:
		m.discard(h, byForgetting)
	case h.writes != nil && p.record.Holder == h.holder:
		_ = m.reconcile(h, &p) // the record of writes that no one holds is as good as that of their loss
	default:
		m.discard(h, byAbsence)
	}
}

// reconcile makes a line's record and its writes agree, and rolls back those that cannot go on.
func (m *Manager) reconcile(h *held, p *place) error {
	if p.record.Holder != h.holder {
		m.discard(h, byAbsence)
	}
	switch {
	case p.record.Phase != writing:
		return nil
	case h.writes == nil:
		return m.lose(h, p, byAbsence)
	case m.draining.Load():
		return m.lose(h, p, byShutdown)
	case h.connection.isClosed():
		return m.lose(h, p, byDisconnect)
	case time.Since(h.lastUsed) > m.tracker.Limits().Get().TransactionIdle:
		return m.lose(h, p, byIdling)
	case !h.writes.IsGranted(h.who):
		return m.lose(h, p, byReload)
	case h.writes.IsBroken():
		return m.lose(h, p, bySource)
	}
	return nil
}

func (m *Manager) lose(h *held, p *place, cause loss) error {
	m.discard(h, cause)
	return m.store(p, p.record.in(lost, cause))
}

// discard is release for writes that their client has not given up.
func (m *Manager) discard(h *held, cause loss) {
	if h.writes != nil {
		m.log.Warn().Str("user", limits.Summary{Who: h.who}.User()).Str("source", h.writes.Catalog()).Str("cause", lossTexts[cause]).
			Msg("rolled back a transaction with uncommitted writes")
	}
	m.release(h)
}
