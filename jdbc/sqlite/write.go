package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

func (database) CheckNames(schema string, names []string) error {
	if schema != schemaName {
		return pushdown.Errorf(pushdown.NotFound, "a SQLite file has only the schema %s", schemaName)
	}
	for _, name := range names {
		if name == "" || strings.Contains(name, "\x00") {
			return pushdown.Errorf(pushdown.InvalidArgument, "%q cannot be a name in SQLite", name)
		}
	}
	return nil
}

// transaction has the whole file's lock, and is rolled back by closing its connection.
type transaction struct {
	dialect.Intent
	ctx  context.Context
	conn *conn
	// shield keeps a cancel from interrupting what follows.
	shield func()
}

func (d database) Begin(ctx context.Context, intent dialect.Intent) (dialect.Transaction, error) {
	h, err := openHandle(d.path, sqlite3.SQLITE_OPEN_READWRITE)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.path, err)
	}
	t := &transaction{Intent: intent, ctx: ctx, conn: &conn{handle: h}, shield: func() {}}
	lock := "BEGIN EXCLUSIVE"
	if intent.Rewrites { // which lets its query read
		lock = "BEGIN IMMEDIATE"
	}
	if err = t.await("PRAGMA foreign_keys = ON", lock); err == nil {
		// Pages that cannot be spilt past a reader stay in memory, with no wait for each.
		err = t.run("PRAGMA busy_timeout = 0", "PRAGMA defer_foreign_keys = ON")
	}
	if err != nil {
		return nil, t.End(err)
	}
	t.shield = sync.OnceFunc(h.interruptOn(ctx))
	return t, nil
}

// await runs statements of which the last needs a lock.
func (t *transaction) await(statements ...string) error {
	statements = slices.Insert(statements, 0, "PRAGMA busy_timeout = 100")
	for deadline, tries := time.Now().Add(dialect.LockWait), 0; t.ctx.Err() == nil; tries++ {
		if err := t.run(statements...); !errors.Is(err, errLocked) {
			return err
		} else if time.Now().After(deadline) {
			return pushdown.Errorf(pushdown.Aborted, "another reader or writer has kept the SQLite file locked for %v; try again, or use journal_mode=WAL", dialect.LockWait)
		}
		if tries == 0 {
			defer t.Hurry()()
		}
	}
	return context.Cause(t.ctx)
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

func (t *transaction) Commit() error {
	if err := t.conn.checkReferences(); err != nil {
		return err
	}
	t.shield()
	return t.await("COMMIT")
}

func (t *transaction) End(failure error) error {
	t.shield()
	_ = t.conn.Close() // the commit has told the outcome
	if failure == nil {
		return nil
	}
	return cmp.Or(context.Cause(t.ctx), failure)
}

// BatchTable needs no lock of its own, as a transaction has the whole file's.
func (t *transaction) BatchTable(stream string) (dialect.BatchTable, error) {
	found, err := t.conn.text("SELECT name FROM sqlite_schema WHERE name = " + quoteText(dialect.BatchTableName))
	return dialect.BatchTable{
		From: quoteName(dialect.BatchTableName), Stream: quoteText(stream), Table: quoteText(t.Name.Table),
		Exists: found != "", OnConflict: "ON CONFLICT DO NOTHING",
	}, err
}

func (t *transaction) Lock() ([]dialect.Column, error) {
	if kind, err := t.conn.text("SELECT type FROM sqlite_schema WHERE type = 'table' AND name = " + quoteText(t.Name.Table)); kind == "" {
		return nil, cmp.Or(err, pushdown.Errorf(pushdown.NotFound, "it no longer exists"))
	}
	if err := t.checkOwner(); err != nil {
		return nil, err
	}
	table, err := t.conn.describe(t.Name, false)
	if err != nil {
		return nil, err
	}
	return table.Columns, nil
}

// Obstructs is never so, as a writer that waits for the file holds up no reader.
func (*transaction) Obstructs() (bool, error) { return false, nil }

func (t *transaction) Drop() error { return t.run("DROP TABLE " + quoteName(t.Name.Table)) }

func (t *transaction) Create(change dialect.Change, _ func() error) error {
	if t.Verb == dialect.Replace {
		if err := t.Drop(); err != nil {
			return err
		}
	}
	if taken, _ := t.conn.text("SELECT type FROM sqlite_schema WHERE type <> 'trigger' AND name = " + quoteText(t.Name.Table) + " COLLATE NOCASE"); taken != "" {
		return pushdown.Errorf(pushdown.AlreadyExists, "a %s of that name already exists", taken)
	}
	if err := t.run("CREATE TABLE " + quoteName(t.Name.Table) + " " + change.Definition(quoteName)); err != nil {
		return err
	}
	return t.Insert(change)
}

func (t *transaction) Insert(change dialect.Change) error {
	definition, err := t.conn.text("SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = " + quoteText(t.Name.Table))
	if err != nil {
		return err
	}
	// OR ABORT overrides a constraint's ON CONFLICT, which might skip or replace rows.
	// It is left out otherwise, as it also overrides the statements of triggers.
	verb := "INSERT INTO "
	if firstKeyword(definition, "CONFLICT") != "" && firstKeyword(definition, "IGNORE", "REPLACE") != "" {
		verb = "INSERT OR ABORT INTO "
	}
	statement, err := t.conn.query(verb + quoteName(t.Name.Table) + " (" + change.List(quoteName) + ") VALUES " + change.Placeholders())
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	return sqldb.Rows(change, func(field arrow.Field) sqldb.Binder {
		d := declaration{declared: change.Types[field.Name]}
		if column := change.Columns[field.Name]; column != nil {
			d = column.Data.(reading).declaration
		}
		return binderFor(pushdown.TypeOf(field), d)
	}, statement.run)
}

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
