package transaction

import (
	"cmp"
	"context"
	"time"

	"flightgate/internal/query"
	"flightgate/internal/write"
	"flightgate/pushdown"
)

// Intent is what a call means to do.
type Intent int

// The intents.
const (
	Reads Intent = iota
	// Changes is for tables, views and streams.
	Changes
	Begins
	Ends
)

var (
	errOpen       = refuse("a transaction is already open; end it with COMMIT or ROLLBACK first")
	errReadOnly   = refuse("the transaction is read-only; end it, and begin one without READ ONLY")
	errUnwritable = refuse("the transaction began when the server could take no writes, as no source was writable or its state folder was full; end it, and begin another")
)

// Call is one call's part in a transaction, or outside any. One goroutine uses it.
type Call struct {
	manager *Manager
	caller  Caller
	place   place
	within  bool
	// held is nil unless the call has its line's turn.
	held *held
}

// Enter finds a call's transaction, and waits for its turn there if that has written or
// is to be changed. Unless it fails, the caller must call [Call.Leave].
func (m *Manager) Enter(ctx context.Context, c Caller, claim Claim, intent Intent) (_ *Call, err error) {
	call := &Call{manager: m, caller: c}
	if call.place, call.within, err = m.find(c, claim, intent); err != nil || !call.within {
		return call, err
	}
	if phase := call.place.record.Phase; intent != Reads || phase == writing || phase == committing {
		err = call.takeTurn(ctx)
	}
	if err = cmp.Or(err, call.place.record.refusal(intent)); err != nil {
		call.Leave()
	}
	return call, err
}

func (c *Call) takeTurn(ctx context.Context) (err error) {
	m, found := c.manager, c.place.record
	if c.held, err = m.await(ctx, c.place.line); err != nil {
		return err
	}
	if c.place, err = m.look(c.place.line); err != nil {
		return err
	}
	if found.Phase != writing {
		c.place.presume(found)
	}
	if now := c.place.record; !now.isOpen() || now.Number != found.Number {
		return errEnded
	}
	c.held.who = c.caller.Who
	err = m.reconcile(c.held, &c.place)
	c.held.connection = c.caller.Connection
	return err
}

// Leave lets the transaction's next call in. It may be called again.
func (c *Call) Leave() {
	if c.held != nil {
		c.held.lastUsed = time.Now()
		c.manager.leave(c.held)
		c.held = nil
	}
}

// IsBegun returns what [Caller.Begun] should be from now on.
func (c *Call) IsBegun() bool {
	if c.place.line != c.caller.line() {
		return c.caller.Begun
	}
	return c.place.record.marksToken()
}

// Holder identifies the transaction's uncommitted writes. It is zero if there are none.
func (c *Call) Holder() uint64 {
	if c.held == nil {
		return 0
	}
	return c.held.holder
}

// Queries returns the service whose queries see those writes.
func (c *Call) Queries() *query.Service {
	if c.Holder() == 0 {
		return c.manager.queries
	}
	return c.held.writes.Queries()
}

// Write runs a statement that changes tables.
func (c *Call) Write(run func(*write.Transaction) (int64, error)) (int64, error) {
	m, h := c.manager, c.held
	if !c.within {
		return run(write.Autocommit(m.queries))
	}
	writes := h.writes
	if writes == nil {
		writes = write.Begin(m.queries, func(holds bool) error {
			switch r := c.place.record; {
			case r.ReadOnly:
				return errReadOnly
			case r.Unwritable:
				return cmp.Or(m.store(&c.place, r), errUnwritable) // which fails if the state folder is still full
			case holds && h.writes == nil:
				return m.hold(h, writes)
			}
			return nil
		})
	}
	rows, err := run(writes)
	next := c.place.record.withImmediate(writes.Immediate())
	switch {
	case writes.HasFailed() && next.Phase == writing:
		next = next.in(lost, byStatement)
	case writes.HasFailed():
		next = next.in(failed, byStatement)
	case writes.Catalog() != "":
		next.Phase, next.Holder = writing, h.holder
	}
	// The record comes before the answer, so no server can take these writes for none.
	unrecorded := c.advance(next)
	if unrecorded != nil || next.Phase != writing {
		m.release(h)
	}
	h.lastUsed = time.Now()
	if err = cmp.Or(err, unrecorded, m.reconcile(h, &c.place), c.place.record.refusal(Reads)); err != nil {
		return 0, err
	}
	return rows, nil
}

func (c *Call) advance(next record) error {
	if next == c.place.record {
		return nil
	}
	return c.manager.store(&c.place, next)
}

// MayChange refuses a lasting change to views or streams after BEGIN READ ONLY.
func (c *Call) MayChange() error {
	if c.within && c.place.record.ReadOnly {
		return errReadOnly
	}
	return nil
}

// NoteImmediate records a change that no rollback undoes.
func (c *Call) NoteImmediate(what string) error {
	if !c.within {
		return nil
	}
	if err := c.advance(c.place.record.withImmediate(what)); err != nil {
		return pushdown.Errorf(pushdown.CodeOf(err), "%s took effect, but: %w", what, err)
	}
	return nil
}

// Begin is the statement BEGIN. Within a transaction that has an id, as all of an ADBC
// connection's statements are, it only confirms that nothing has been written.
func (c *Call) Begin(readOnly bool) error {
	r := c.place.record
	switch {
	case c.within && (r.BySQL || r.Phase != reading || r.immediate() != ""):
		return errOpen
	case c.within:
		r.ReadOnly = readOnly
		return c.advance(r)
	case c.caller.Session == "":
		return refuse("the transaction would not last, because this call carried no session; use the driver's own call to begin one, " +
			"or return this response's cookie or authorization header and repeat the statement")
	}
	return c.advance(record{Number: newNumber(), Phase: reading, BySQL: true, ReadOnly: readOnly})
}

// End commits or rolls back, and ends the transaction even if that fails. With keepsID, as
// for the statements COMMIT and ROLLBACK, any id that it has goes on to name a new one.
func (c *Call) End(ctx context.Context, commit, keepsID bool) (err error) {
	r := c.place.record
	switch {
	case c.within:
	case !commit && r.Phase == endFailed && r.Loss != noLoss: // as a program does after any failure
		return c.advance(r.in(endFailed, noLoss))
	default:
		return refuse("no transaction is open, and outside one each statement commits by itself; start one with BEGIN")
	}
	next := r.in(rolledBack, noLoss)
	switch {
	case r.Phase == committing:
		err = errUnknownOutcome
	case commit:
		next.Phase, err = committed, c.commit(ctx)
	case r.immediate() != "":
		err = pushdown.Errorf(pushdown.FailedPrecondition,
			"%s took effect at once, and cannot be undone; the rest of the transaction is rolled back", r.immediate())
	}
	c.manager.release(c.held)
	if !keepsID {
		c.caller.Connection.forget(r)
	}
	switch {
	case keepsID && !r.BySQL:
		next = record{Number: r.Number, Phase: reading, Unwritable: r.Unwritable}
	case pushdown.CodeOf(err) == pushdown.Aborted && r.immediate() == "":
		next = r.in(endFailed, byStatement)
	case err != nil:
		next.Phase = endFailed
	}
	// A commit that has happened is not reported as a failure, and a transaction that
	// began on a full disk has no record to end.
	if unrecorded := c.advance(next); !r.Unwritable && (!commit || r.Phase != writing) {
		err = cmp.Or(err, unrecorded)
	}
	return err
}

func (c *Call) commit(ctx context.Context) error {
	r := c.place.record
	switch r.Phase {
	case reading:
		return nil
	case writing:
		r.Phase = committing
		if err := c.advance(r); err != nil {
			return pushdown.Errorf(pushdown.Aborted, "the transaction was rolled back, not committed: %w", err)
		}
		return c.held.writes.Commit(ctx)
	}
	return r.aborted("nothing of it was committed, so run it again")
}
