package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// unspiltKiB is how much a transaction may change in a file without WAL while others still read it.
// Beyond that its pages go to the file, which takes the lock from them.
const unspiltKiB = 64 << 10

// transaction has the whole file's lock, so it meets no conflict. It is rolled back by closing its connection.
type transaction struct {
	dialect.Intent
	conn *conn
}

func (d database) Begin(ctx context.Context, span dialect.Span, intent dialect.Intent) (dialect.Transaction, error) {
	h, err := openHandle(d.path, sqlite3.SQLITE_OPEN_READWRITE)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.path, err)
	}
	t := &transaction{Intent: intent, conn: &conn{handle: h, begun: true, checked: map[string]bool{}}}
	lock := []string{fmt.Sprint("PRAGMA cache_size = -", unspiltKiB), "BEGIN IMMEDIATE"}
	if span == dialect.OneWrite && !intent.Rewrites { // whose query has read all that it needs
		lock = []string{"BEGIN EXCLUSIVE"}
	}
	if err = t.await(ctx, append([]string{"PRAGMA foreign_keys = ON"}, lock...)...); err == nil {
		// Pages that cannot be spilt past a reader stay in memory, with no wait for each.
		err = t.run("PRAGMA busy_timeout = 0")
	}
	if err == nil && span == dialect.OneWrite {
		err = t.run(deferKeys)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// await runs statements of which the last needs a lock.
func (t *transaction) await(ctx context.Context, statements ...string) error {
	statements = slices.Insert(statements, 0, "PRAGMA busy_timeout = 100")
	for deadline, tries := time.Now().Add(dialect.LockWait), 0; ctx.Err() == nil; tries++ {
		if err := t.run(statements...); !errors.Is(err, errLocked) {
			return err
		} else if time.Now().After(deadline) {
			return pushdown.Errorf(pushdown.Aborted, "another reader or writer has kept the SQLite file locked for %v; try again, or use journal_mode=WAL", dialect.LockWait)
		}
		if tries == 0 {
			defer t.Hurry()()
		}
	}
	return context.Cause(ctx)
}

func (t *transaction) Texts(sql string) ([][]string, error) { return t.conn.texts(sql) }

func (t *transaction) run(statements ...string) error {
	for _, statement := range statements {
		if _, err := t.Texts(statement); err != nil {
			return err
		}
	}
	return nil
}

// Read may be interrupted, as SQLite rolls back only for a statement that writes.
func (t *transaction) Read(_ context.Context, use func(dialect.Conn) error) error { return use(t.conn) }

const deferKeys = "PRAGMA defer_foreign_keys = ON"

func (t *transaction) Write(ctx context.Context, intent dialect.Intent, use func(dialect.Write) error) (err error) {
	t.Intent = intent
	defer clear(t.conn.checked)
	isDeferred, err := t.deferChecks()
	if err != nil {
		return err
	} else if isDeferred {
		defer func() { err = cmp.Or(err, t.conn.checkReferences(), t.run("PRAGMA defer_foreign_keys = OFF")) }()
	}
	defer t.conn.interruptOn(ctx)()
	return use(t)
}

// deferChecks has foreign keys checked at the end of a write that adds its rows one at a time. It does not if
// a key is declared as deferred, whose pending violations SQLite would forget with the others.
func (t *transaction) deferChecks() (bool, error) {
	if t.Verb&(dialect.Append|dialect.Overwrite|dialect.OverwritePart) == 0 {
		return false, nil
	}
	rows, err := t.Texts("SELECT 'DEFERRED' FROM pragma_defer_foreign_keys WHERE defer_foreign_keys UNION ALL" +
		" SELECT sql FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%deferred%'")
	if err != nil || slices.ContainsFunc(rows, func(row []string) bool { return firstKeyword(row[0], "DEFERRED") != "" }) {
		return false, err
	}
	return true, t.run(deferKeys)
}

func (t *transaction) IsIntact() bool {
	return sqlite3.Xsqlite3_get_autocommit(t.conn.tls, t.conn.db) == 0
}

func (t *transaction) Commit(ctx context.Context) error {
	if err := t.conn.checkReferences(); err != nil {
		return err
	}
	return t.await(ctx, "COMMIT")
}

func (t *transaction) Close() { _ = t.conn.Close() } // the commit has told the outcome

// checkReferences names the foreign key for which the commit would fail.
func (c *conn) checkReferences() error {
	counts := c.tls.Alloc(8)
	defer c.tls.Free(8)
	sqlite3.Xsqlite3_db_status(c.tls, c.db, sqlite3.SQLITE_DBSTATUS_DEFERRED_FKS, counts, counts+4, 0)
	if slices.Max(libc.GoBytes(counts, 4)) == 0 {
		return nil
	}
	key, err := c.text(`SELECT broken."table" || ' (' || group_concat(k."from", ', ') || ') to ' || k."table"
		FROM (SELECT * FROM pragma_foreign_key_check LIMIT 1) broken, pragma_foreign_key_list(broken."table") k WHERE k.id = broken.fkid`)
	return cmp.Or(err, pushdown.Errorf(pushdown.InvalidArgument, "the rows violate the foreign key from %s", key))
}
