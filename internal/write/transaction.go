package write

import (
	"context"
	"errors"

	"flightgate/catalog"
	"flightgate/internal/query"
	"flightgate/pushdown"
)

// Transaction makes the writes of several statements one. It holds nothing until the
// first. One goroutine uses it at a time.
type Transaction struct {
	base *query.Service
	// autocommits says that each statement stands alone.
	autocommits bool

	// These are set by the first write.
	catalog string
	source  pushdown.Transaction
	within  *query.Service

	// failure is why it can only be rolled back, and hasLost says that it had written by then.
	failure error
	hasLost bool
	// immediate names the first change that took effect at once.
	immediate string
}

// Begin returns a transaction that ends with Commit or Rollback.
func Begin(s *query.Service) *Transaction { return &Transaction{base: s} }

// Autocommit returns one in which each statement commits by itself.
func Autocommit(s *query.Service) *Transaction { return &Transaction{base: s, autocommits: true} }

// Catalog names the source in which the transaction has uncommitted writes, if any.
func (t *Transaction) Catalog() string { return t.catalog }

// Queries returns the service whose queries see those writes.
func (t *Transaction) Queries() (*query.Service, error) {
	switch {
	case t.hasLost:
		return nil, t.failed()
	case t.source != nil:
		return t.within, nil
	}
	return t.base, nil
}

// NoteImmediate records a change that no rollback undoes.
func (t *Transaction) NoteImmediate(what string) {
	if t.immediate == "" {
		t.immediate = what
	}
}

// Commit ends the transaction, whether or not it fails.
func (t *Transaction) Commit(ctx context.Context) error {
	defer t.release()
	switch {
	case t.failure != nil:
		return pushdown.Errorf(pushdown.Aborted, "the transaction was rolled back, not committed: %w", t.failure)
	case t.source == nil:
		return nil
	}
	return t.source.Commit(ctx)
}

// Rollback ends the transaction, and fails if a change of it stays.
func (t *Transaction) Rollback() error {
	if t.release(); t.immediate != "" {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"%s took effect at once, and cannot be undone; the rest of the transaction is rolled back", t.immediate)
	}
	return nil
}

// Fail rolls the transaction back. Its later statements and its commit give the cause.
func (t *Transaction) Fail(cause error) {
	if t.failure == nil {
		t.failure, t.hasLost = cause, t.source != nil
	}
	t.release()
}

func (t *Transaction) failed() error {
	return pushdown.Errorf(pushdown.Aborted, "the transaction was rolled back, so end it with ROLLBACK and run it again: %w", t.failure)
}

func (t *Transaction) release() {
	if t.source != nil {
		_ = t.source.Close() // what it cannot undo now, the source's recovery does
	}
	t.catalog, t.source, t.within = "", nil, nil
}

// halfDone is the failure of a statement that had begun to write. As in DuckDB, it
// fails its transaction: the statements after it may count on its rows.
type halfDone struct{ error }

func (h halfDone) Unwrap() error { return h.error }

// step is one statement's work on a source.
type step struct {
	target catalog.Target
	effect pushdown.Effect
	// verb names the statement.
	verb string
	// standsAlone says that outside a transaction the source does it without one, which is then nil.
	standsAlone bool
	work        func(s *query.Service, source pushdown.Transaction) error
}

func (t *Transaction) run(ctx context.Context, next step) error {
	transactor, ok := next.target.Source.(pushdown.Transactor)
	canUndo := ok && transactor.CanUndo(next.effect)
	switch {
	case t.failure != nil:
		return t.failed()
	case t.source != nil && t.catalog != next.target.Catalog:
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"the transaction has written to source %s, and cannot write to %s too; commit it first", t.catalog, next.target.Catalog)
	case t.source != nil && !canUndo:
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"in source %s, %s commits by itself, so it cannot follow a transaction's writes; commit those first", t.catalog, pushdown.Public(next.verb))
	case t.autocommits:
		return t.runAlone(ctx, next)
	}
	var err error
	if canUndo {
		err = t.runWithin(ctx, transactor, next)
	} else if err = t.runAlone(ctx, next); err == nil {
		t.NoteImmediate(next.verb + " " + next.target.String())
	}
	if errors.As(err, new(halfDone)) || pushdown.CodeOf(err) == pushdown.Aborted {
		t.Fail(err)
	}
	return err
}

func (t *Transaction) runWithin(ctx context.Context, transactor pushdown.Transactor, next step) error {
	isFirst := t.source == nil
	if isFirst {
		source, err := transactor.Begin(ctx, pushdown.TransactionOptions{SpillDir: t.base.Runner().SpillDir()})
		if err != nil {
			return err
		}
		t.catalog, t.source, t.within = next.target.Catalog, source, t.base.Within(next.target.Catalog, source)
	}
	_, err := pushdown.Recovering(func() (struct{}, error) { return struct{}{}, next.work(t.within, t.source) })
	if err != nil && isFirst {
		t.release()
	} else if err != nil && t.source.Err() != nil {
		t.Fail(err)
	}
	return err
}

func (t *Transaction) runAlone(ctx context.Context, next step) (err error) {
	defer pushdown.Recover(&err)
	if next.standsAlone {
		return next.work(t.base, nil)
	}
	transactor, ok := next.target.Source.(pushdown.Transactor)
	if !ok {
		return next.unsupported()
	}
	source, err := transactor.Begin(ctx, pushdown.TransactionOptions{OneStatement: true, SpillDir: t.base.Runner().SpillDir()})
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // as in release
	if err := next.work(t.base.Within(next.target.Catalog, source), source); err != nil {
		return err
	}
	return source.Commit(ctx)
}

func (s step) unsupported() error {
	return pushdown.Errorf(pushdown.Unimplemented, "source %s is of a kind that does not take %s", s.target.Catalog, pushdown.Public(s.verb))
}
