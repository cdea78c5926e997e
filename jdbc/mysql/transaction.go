package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

// writeSession amends session. Conflicts are found by [transaction.claim], alike on every server.
var writeSession = []string{
	"SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', sql_notes = 1, sql_safe_updates = 0," +
		" foreign_key_checks = 1, unique_checks = 1, sql_quote_show_create = 1, autocommit = 0," +
		fmt.Sprintf(" lock_wait_timeout = %[1]d, innodb_lock_wait_timeout = %[1]d", int(dialect.LockWait.Seconds())) +
		" /*M!110602 , innodb_snapshot_isolation = 0 */",
	"SET SESSION TRANSACTION READ WRITE",
}

// markIntact sets a savepoint that is lost if the server rolls the transaction back, as for a deadlock.
const markIntact = "SAVEPOINT intact"

type transaction struct {
	dialect.Intent
	ctx  context.Context
	conn *conn
	span dialect.Span
	// described has the columns of each table that is locked.
	described map[pushdown.TableName][]dialect.Column
	// cascades has the keys that act on a delete from each table.
	cascades map[pushdown.TableName][]cascade
	// digest stands for the rows that a replacement's query read.
	digest []string
	// committed says that a commit or a change of definition has decided the transaction.
	committed bool
	// leftovers are tables to drop at the end.
	leftovers []string
}

func (*server) CommitsDefinitions() {}

func (s *server) Begin(ctx context.Context, span dialect.Span, _ dialect.Intent) (dialect.Transaction, error) {
	return s.begin(ctx, span)
}

func (s *server) begin(ctx context.Context, span dialect.Span) (*transaction, error) {
	opened, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := opened.(*conn)
	t := &transaction{ctx: ctx, conn: c, span: span, described: map[pushdown.TableName][]dialect.Column{}, cascades: map[pushdown.TableName][]cascade{}}
	// The process list shows a trigger's statements untagged, so a named lock marks the connection.
	if c.isLent = true; t.run("DO GET_LOCK('"+c.tag+"', 0)") == nil {
		c.otherwise = " OR id = IS_USED_LOCK('" + c.tag + "')"
	}
	if err = t.run(writeSession...); err == nil && span == dialect.Statements {
		err = t.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	}
	if err == nil && span != dialect.OneWrite {
		err = t.run(markIntact)
	}
	if err != nil {
		defer t.Close()
		return nil, t.explain(err)
	}
	return t, nil
}

func (t *transaction) Read(_ context.Context, use func(dialect.Conn) error) error { return use(t.conn) }

func (t *transaction) Write(ctx context.Context, intent dialect.Intent, use func(dialect.Write) error) error {
	t.ctx, t.Intent = ctx, intent
	return t.explain(use(t))
}

func (t *transaction) explain(failure error) error {
	switch {
	case failure == nil || pushdown.CodeOf(failure) == pushdown.Unavailable:
		return failure
	case t.ctx.Err() != nil:
		t.conn.kill(t.ctx)
		return context.Cause(t.ctx)
	}
	return t.conn.explainRefusal(t.ctx, t.Name, failure)
}

// promptly runs statements that no cancel may stop.
func (t *transaction) promptly(statements ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), dialect.RecoveryWait)
	defer cancel()
	return queryError(ctx, t.conn.run(ctx, statements...))
}

func (t *transaction) IsIntact() bool { return t.promptly("RELEASE "+markIntact, markIntact) == nil }

func (t *transaction) Commit(ctx context.Context) error {
	// A connection that was lost while it waited has certainly not committed.
	if t.ctx = ctx; t.span == dialect.Statements {
		if err := t.promptly("RELEASE " + markIntact); err != nil {
			return err
		}
	}
	if t.committed {
		return nil
	}
	return t.explain(t.decide("COMMIT"))
}

func (t *transaction) Close() {
	if !t.committed {
		_ = t.promptly("ROLLBACK") // so that the locks are gone; closing does it otherwise
	}
	_ = t.conn.Close()
	t.dropLeftovers()
}

func (t *transaction) run(statements ...string) error { return t.conn.run(t.ctx, statements...) }

// Texts leaves the server's errors as they are, for explain to word.
func (t *transaction) Texts(sql string) ([][]string, error) {
	return sqldb.Texts(t.ctx, t.conn.driver, t.conn.tag+sql)
}

func (c *conn) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := execute(ctx, c.driver, c.tag+statement); err != nil {
			return err
		}
	}
	return nil
}

// decide runs the statement that decides a write. A cancel during it could not
// say what became of the write.
func (t *transaction) decide(statement string) error {
	if t.ctx.Err() != nil {
		return t.ctx.Err()
	}
	ctx := context.WithoutCancel(t.ctx)
	err := t.conn.run(ctx, statement)
	if pushdown.CodeOf(queryError(ctx, err)) == pushdown.Unavailable {
		return dialect.UnknownOutcome(err)
	}
	t.committed = err == nil
	return err
}

// outliving returns the context for a read on a lent connection, which the driver would close at
// a cancel. Once ctx ends the read is killed instead, until done is called.
func (c *conn) outliving(ctx context.Context) (_ context.Context, done func()) {
	const patience = 50 * time.Millisecond // in which most reads end by themselves
	running, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	ended, killed := make(chan struct{}), make(chan bool, 1)
	stop := context.AfterFunc(ctx, func() {
		hasKilled := false
		defer func() { killed <- hasKilled }()
		for deadline := time.Now().Add(dialect.RecoveryWait); time.Now().Before(deadline); hasKilled = true {
			select {
			case <-ended:
				return
			case <-time.After(patience):
				c.kill(ctx)
			}
		}
		giveUp()
	})
	return running, func() {
		defer giveUp()
		if close(ended); !stop() && <-killed {
			_ = execute(running, c.driver, "DO 0") // which takes a kill that came too late
		}
	}
}

// queryLent is Query for a lent connection. It reads a result to its end, however it fails.
func (c *conn) queryLent(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	wanted, abandon := context.WithCancel(ctx)
	defer abandon()
	running, done := c.outliving(wanted)
	defer done()
	prepared, err := c.driver.(driver.ConnPrepareContext).PrepareContext(running, c.tag+statement.SQL)
	if err != nil {
		return queryError(ctx, err)
	}
	defer func() { _ = prepared.Close() }() // which fails only on a lost connection
	rows, err := prepared.(driver.StmtQueryContext).QueryContext(running, nil)
	if err != nil {
		return queryError(ctx, err)
	}
	isRead := false
	defer func() {
		if !isRead {
			abandon()
			_ = sqldb.Each(rows, func([]driver.Value) error { return nil })
		}
		_ = rows.Close() // nothing is left to fail
	}()
	var refused error
	err = sqldb.Batches(rows, statement, decoderFor, mismatch, func(batch arrow.RecordBatch) error {
		refused = emit(batch)
		return refused
	})
	isRead = err == nil
	return cmp.Or(refused, queryError(ctx, err))
}
