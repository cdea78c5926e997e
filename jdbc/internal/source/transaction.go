package source

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/internal/cache"
	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/pool"
	"flightgate/pushdown"
)

var (
	_ pushdown.Transactor   = (*source)(nil)
	_ pushdown.SchemaLister = (*transaction)(nil)
	_ pushdown.Constrainer  = (*transaction)(nil)
)

var errEnded = pushdown.Errorf(pushdown.FailedPrecondition, "the transaction has ended")

// transaction is the one way to change a database. Its reads and its steps take turns on its connection.
type transaction struct {
	// view is base with that connection for a pool, and with caches of its own.
	base, view *source
	span       dialect.Span
	conn       dialect.Transaction
	findings   privateFindings
	// life ends with the reason why the transaction takes no more work.
	life context.Context
	end  context.CancelCauseFunc
	// release closes the connection once.
	release func()
	// isUsed says that rows were read or changed, so the snapshot and the locks must stay.
	isUsed, hasChanged atomic.Bool
	// edited has the columns of the table that the last change edited, which is locked and checked.
	edited map[pushdown.TableName][]dialect.Column
}

func (s *source) Begin(ctx context.Context, options pushdown.TransactionOptions) (pushdown.Transaction, error) {
	span := dialect.Statements
	if options.OneStatement {
		span = dialect.OneStatement
	}
	t, err := s.begin(ctx, span, dialect.Intent{})
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (s *source) CanUndo(effect pushdown.Effect) bool {
	_, commitsAtOnce := s.dialect.(dialect.AutoCommitter)
	return effect == pushdown.WritesRows || !commitsAtOnce
}

func (s *source) begin(ctx context.Context, span dialect.Span, intent dialect.Intent) (*transaction, error) {
	leave, err := s.admit(ctx, span)
	if err != nil {
		return nil, err
	}
	intent.Hurry = s.pool.Hurry
	conn, err := pushdown.Recovering(func() (dialect.Transaction, error) { return s.dialect.Begin(ctx, span, intent) })
	if err != nil {
		leave()
		return nil, err
	}
	t := &transaction{base: s, span: span, conn: conn, findings: newPrivateFindings(s.findings), edited: map[pushdown.TableName][]dialect.Column{}}
	t.life, t.end = context.WithCancelCause(context.Background())
	t.view = &source{
		dialect: s.dialect, options: s.options, pool: pool.Sharing(t.lend), within: t, weighed: s.weighed,
		sampled: cache.New[string, time.Time](1 << 20), tables: map[pushdown.TableName]*table{},
	}
	t.release = sync.OnceFunc(func() {
		defer leave()
		defer s.forgetAll() // even a failure may show that a description is old
		_ = t.view.pool.InTurn(context.Background(), func() error { conn.Close(); return nil })
	})
	return t, nil
}

// admit bounds the connections that write. A statement waits for another to end. A transaction
// does not, as the others last as long as their clients like.
func (s *source) admit(ctx context.Context, span dialect.Span) (leave func(), _ error) {
	if span == dialect.Statements {
		select {
		case s.open <- struct{}{}:
			return func() { <-s.open }, nil
		default:
			return nil, pushdown.Errorf(pushdown.ResourceExhausted,
				"the source has %d transactions with uncommitted writes, which is its limit; end one, or raise max_connections", cap(s.open))
		}
	}
	select {
	case s.writing <- struct{}{}:
		return func() { <-s.writing }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// use runs work in the caller's turn, and breaks the transaction if it has not survived.
func (t *transaction) use(ctx context.Context, work func() error) error {
	if err := cmp.Or(t.Err(), context.Cause(ctx)); err != nil {
		return err
	}
	err := guarded(work)
	if err != nil && ctx.Err() != nil && !errors.Is(err, dialect.ErrUnknownOutcome) {
		err = context.Cause(ctx)
	}
	if err != nil && !t.conn.IsIntact() {
		t.end(err)
	}
	return err
}

func guarded(work func() error) (err error) {
	defer pushdown.Recover(&err)
	return work()
}

func (t *transaction) lend(ctx context.Context, read func(dialect.Conn) error) error {
	return t.use(ctx, func() error {
		return t.conn.Read(ctx, func(conn dialect.Conn) error { return guarded(func() error { return read(conn) }) })
	})
}

// step runs a part of a statement that changes nothing if it fails.
func (t *transaction) step(ctx context.Context, intent dialect.Intent, work func(dialect.Write) error) error {
	if intent.Hurry, intent.IsFirst = t.base.pool.Hurry, !t.isUsed.Load(); intent.IsFirst {
		clear(t.edited)
	}
	if intent.Verb&(dialect.Drop|dialect.Alter) != 0 {
		defer intent.Hurry()()
	}
	return t.view.pool.InTurn(ctx, func() error {
		return t.use(ctx, func() error { return t.conn.Write(ctx, intent, work) })
	})
}

// change runs a part of a statement whose failure may leave it half done.
func (t *transaction) change(ctx context.Context, intent dialect.Intent, work func(dialect.Write) error) error {
	err := t.step(ctx, intent, work)
	if err != nil {
		t.end(err)
	}
	t.noteChange(intent)
	return err
}

func (t *transaction) noteChange(intent dialect.Intent) {
	t.isUsed.Store(true)
	t.hasChanged.Store(true)
	clear(t.edited)
	if t.findings.keep(intent.Name); intent.Verb != dialect.Edit {
		t.view.forgetAll()
		t.view.lineage.Store(nil)
	}
}

// noteView is told of a view before its values are looked at, as they may be uncommitted.
func (t *transaction) noteView(name pushdown.TableName) {
	if t.hasChanged.Load() {
		t.findings.keep(name)
	}
}

func (t *transaction) Err() error { return context.Cause(t.life) }

func (t *transaction) Commit(ctx context.Context) error {
	defer t.release()
	defer t.end(errEnded)
	return t.view.pool.InTurn(ctx, func() error {
		if err := t.Err(); err != nil {
			return err
		}
		if err := t.conn.Commit(ctx); err != nil {
			return err
		}
		t.base.lineage.Store(nil)
		t.findings.publish()
		return nil
	})
}

func (t *transaction) Close() error {
	t.end(errEnded)
	t.release()
	return nil
}

func (t *transaction) DefaultSchema() string { return t.view.DefaultSchema() }
func (*transaction) KeepsConstraints()       {}

func (t *transaction) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	return t.view.Tables(ctx)
}

func (t *transaction) EmptySchemas(ctx context.Context) ([]string, error) {
	return t.view.EmptySchemas(ctx)
}

func (t *transaction) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	return t.view.Table(ctx, name)
}

func (t *transaction) BeginWrite(ctx context.Context, write pushdown.Write, options pushdown.ReadOptions) (pushdown.Writer, error) {
	return t.view.BeginWrite(ctx, write, options)
}

func (t *transaction) DropTable(ctx context.Context, name pushdown.TableName, purge bool) error {
	return t.view.DropTable(ctx, name, purge)
}
