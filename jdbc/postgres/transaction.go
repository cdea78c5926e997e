package postgres

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// transaction keeps all of its state within the server's transaction, so it works behind a pooler.
type transaction struct {
	dialect.Intent
	ctx  context.Context
	conn *conn
	span dialect.Span
	// hasSnapshot says that it is REPEATABLE READ, where the server itself finds conflicts.
	hasSnapshot bool
	// sealed is a table that was locked against writers before the snapshot was taken.
	sealed pushdown.TableName
	// described has the columns of each table that is locked, as the server would take binary
	// values for any type of their size. columns are those of the intent's.
	described map[pushdown.TableName][]attribute
	columns   []attribute
}

func (d *database) Begin(ctx context.Context, span dialect.Span, _ dialect.Intent) (dialect.Transaction, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	t := &transaction{conn: c, span: span, hasSnapshot: span == dialect.Statements, described: map[pushdown.TableName][]attribute{}}
	if err := c.run(ctx, t.start()...); err != nil {
		t.Close()
		return nil, err
	}
	c.begun, c.check = true, checkUnchangedSinceBegin
	return t, nil
}

// start has no SELECT, which would take the snapshot.
func (t *transaction) start() []command {
	level := "READ COMMITTED"
	if t.hasSnapshot {
		level = "REPEATABLE READ"
	}
	commands := []command{{sql: "BEGIN ISOLATION LEVEL " + level + " READ WRITE"}, {sql: fmt.Sprint("SET LOCAL lock_timeout = ", dialect.LockWait.Milliseconds())}}
	for _, setting := range pinned {
		commands = append(commands, command{sql: "SET LOCAL " + setting[0] + " = " + quoteText(setting[1])})
	}
	return commands
}

// Read runs under a savepoint, since any error would otherwise end the transaction.
func (t *transaction) Read(_ context.Context, use func(dialect.Conn) error) error {
	if err := t.promptly(command{sql: "SAVEPOINT reading"}, command{sql: "SET LOCAL transaction_read_only = on"}); err != nil {
		return err
	}
	err := use(t.conn)
	undone := t.promptly(command{sql: "ROLLBACK TO reading"}, command{sql: "RELEASE reading"})
	if undone != nil {
		t.conn.status = 0
	}
	return cmp.Or(err, undone)
}

// promptly runs commands that no cancel may stop, once the server has finished with the last.
func (t *transaction) promptly(commands ...command) error {
	if err := t.conn.settle(); err != nil {
		return lostError(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), dialect.RecoveryWait)
	defer cancel()
	return t.conn.run(ctx, commands...)
}

func (t *transaction) Write(ctx context.Context, intent dialect.Intent, use func(dialect.Write) error) error {
	t.ctx, t.Intent, t.columns = ctx, intent, t.described[intent.Name]
	err := use(t)
	t.described[intent.Name] = t.columns
	return t.conn.database.explainRefusal(ctx, err)
}

func (t *transaction) run(commands ...command) error { return t.conn.run(t.ctx, commands...) }

func (t *transaction) Texts(sql string) (rows [][]string, err error) {
	err = t.run(collect(&rows, sql))
	return rows, err
}

func (t *transaction) IsIntact() bool { return !t.conn.busy && t.conn.status == 'T' }

func (t *transaction) Commit(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// A connection that was lost while it waited has certainly not committed.
	if t.span == dialect.Statements {
		if err := t.promptly(command{sql: "SELECT"}); err != nil {
			return err
		}
	}
	// A cancel now could not say what became of the write.
	_ = t.conn.socket.SetDeadline(time.Time{})
	err := t.conn.run(context.WithoutCancel(ctx), command{sql: "COMMIT"})
	if err != nil && t.conn.busy {
		return dialect.UnknownOutcome(err)
	}
	return t.conn.database.explainRefusal(ctx, err)
}

func (t *transaction) Close() {
	if !t.conn.busy && t.conn.status != 'I' { // so that the locks are gone, and a pooler can keep the connection
		_ = t.promptly(command{sql: "ROLLBACK"})
	}
	_ = t.conn.Close()
}
