package write

import (
	"cmp"
	"context"
	"errors"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/query"
	"flightgate/pushdown"
)

// Transaction makes the writes of several statements one. It holds nothing until the
// first. One goroutine uses it at a time.
type Transaction struct {
	base *query.Service
	// autocommits says that each statement stands alone.
	autocommits bool
	admit       func(holds bool) error

	// These are set by the first write.
	catalog string
	source  pushdown.Transaction
	within  *query.Service
	written map[pushdown.TableName]catalog.Target

	hasFailed bool
	immediate string
}

// Begin returns a transaction that ends with Commit or Close. admit may refuse a write
// that would be its first, which either holds its source or takes effect at once.
func Begin(s *query.Service, admit func(holds bool) error) *Transaction {
	return &Transaction{base: s, admit: admit}
}

// Autocommit returns one in which each statement commits by itself.
func Autocommit(s *query.Service) *Transaction { return &Transaction{base: s, autocommits: true} }

// Catalog names the source in which the transaction has uncommitted writes, if any.
func (t *Transaction) Catalog() string { return t.catalog }

// Queries returns the service whose queries see those writes.
func (t *Transaction) Queries() *query.Service { return cmp.Or(t.within, t.base) }

// NoteImmediate records a change that no rollback undoes.
func (t *Transaction) NoteImmediate(what string) { t.immediate = cmp.Or(t.immediate, what) }

// Immediate names the first change that took effect at once, if any did.
func (t *Transaction) Immediate() string { return t.immediate }

// HasFailed reports whether a statement's failure has rolled the transaction back. It takes no more.
func (t *Transaction) HasFailed() bool { return t.hasFailed }

// IsBroken reports whether the source has given the transaction up.
func (t *Transaction) IsBroken() bool { return t.source != nil && t.source.Err() != nil }

// IsGranted reports whether who could still make the uncommitted writes.
func (t *Transaction) IsGranted(who auth.Principal) bool {
	for _, target := range t.written {
		if !t.base.Catalog().StillTakes(who, target) {
			return false
		}
	}
	return true
}

// Commit ends a transaction that has uncommitted writes, whether or not it fails.
func (t *Transaction) Commit(ctx context.Context) (err error) {
	defer t.Close()
	defer pushdown.Recover(&err)
	return t.source.Commit(ctx)
}

// Close undoes the uncommitted writes. It may be called again.
func (t *Transaction) Close() {
	if source := t.source; source != nil {
		// What it cannot undo now, the source's recovery does.
		_, _ = pushdown.Recovering(func() (any, error) { return nil, source.Close() })
	}
	t.catalog, t.source, t.within, t.written = "", nil, nil, nil
}

func (t *Transaction) fail() {
	t.hasFailed = true
	t.Close()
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
	case t.hasFailed:
		return pushdown.Errorf(pushdown.Aborted, "the transaction was rolled back because one of its statements failed")
	case t.source != nil && t.catalog != next.target.Catalog:
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"the transaction has written to source %s, and cannot write to %s too; commit it first", t.catalog, next.target.Catalog)
	case t.source != nil && !canUndo:
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"in source %s, %s commits by itself, so it cannot follow a transaction's writes; commit those first", t.catalog, pushdown.Public(next.verb))
	case t.autocommits:
		return t.runAlone(ctx, next)
	case t.source == nil:
		if err := t.admit(canUndo); err != nil {
			return err
		}
	}
	var err error
	if canUndo {
		err = t.runWithin(ctx, transactor, next)
	} else if err = t.runAlone(ctx, next); err == nil {
		t.NoteImmediate(next.verb + " " + next.target.String())
	}
	if errors.As(err, new(halfDone)) || pushdown.CodeOf(err) == pushdown.Aborted {
		t.fail()
	}
	return err
}

func (t *Transaction) runWithin(ctx context.Context, transactor pushdown.Transactor, next step) error {
	isFirst := t.source == nil
	if isFirst {
		source, err := pushdown.Recovering(func() (pushdown.Transaction, error) {
			return transactor.Begin(ctx, pushdown.TransactionOptions{})
		})
		if err != nil {
			return err
		}
		t.catalog, t.source, t.within = next.target.Catalog, source, t.base.Within(next.target.Catalog, source)
		t.written = map[pushdown.TableName]catalog.Target{}
	}
	hasReturned := false
	_, err := pushdown.Recovering(func() (any, error) {
		err := next.work(t.within, t.source)
		hasReturned = true
		return nil, err
	})
	switch {
	case err == nil:
		if _, known := t.written[next.target.Name]; !known {
			t.written[next.target.Name] = next.target
		}
	case isFirst:
		t.Close()
	case !hasReturned || t.IsBroken():
		t.fail()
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
	source, err := transactor.Begin(ctx, pushdown.TransactionOptions{OneStatement: true})
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // as in Close
	if err := next.work(t.base.Within(next.target.Catalog, source), source); err != nil {
		return err
	}
	return source.Commit(ctx)
}

func (s step) unsupported() error {
	return pushdown.Errorf(pushdown.Unimplemented, "source %s is of a kind that does not take %s", s.target.Catalog, pushdown.Public(s.verb))
}
