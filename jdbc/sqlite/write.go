package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

func (database) CheckName(table pushdown.TableName, columns []arrow.Field) error {
	if table.Schema != schemaName {
		return pushdown.Errorf(pushdown.NotFound, "a SQLite file has only the schema %s", schemaName)
	}
	for _, name := range dialect.Names(table, columns) {
		if name == "" || strings.Contains(name, "\x00") {
			return pushdown.Errorf(pushdown.InvalidArgument, "%q cannot be a name in SQLite", name)
		}
	}
	return nil
}

// transact runs work on a connection that can write, whose closing rolls back.
func (d database) transact(ctx context.Context, hurry func() func(), work func(*conn) error) (err error) {
	h, err := openHandle(d.path, sqlite3.SQLITE_OPEN_READWRITE)
	if err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	c := &conn{handle: h}
	defer func() { _ = c.Close() }() // the commit has told the outcome
	if err := c.lock(ctx, hurry); err != nil {
		return err
	}
	err = func() error {
		defer c.interruptOn(ctx)()
		return work(c)
	}()
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	return c.run("COMMIT")
}

func (c *conn) run(statements ...string) error {
	for _, statement := range statements {
		if _, err := c.texts(statement); err != nil {
			return err
		}
	}
	return nil
}

// lock begins the transaction with every lock that its commit will need.
func (c *conn) lock(ctx context.Context, hurry func() func()) error {
	for deadline, tries := time.Now().Add(dialect.LockWait), 0; ctx.Err() == nil; tries++ {
		if err := c.run("PRAGMA busy_timeout = 100", "PRAGMA foreign_keys = ON", "BEGIN EXCLUSIVE"); !errors.Is(err, errLocked) {
			return err
		} else if time.Now().After(deadline) {
			return pushdown.Errorf(pushdown.Aborted, "another reader or writer has kept the SQLite file locked for %v; try again, or use journal_mode=WAL", dialect.LockWait)
		}
		if tries == 0 && hurry != nil {
			defer hurry()()
		}
	}
	return context.Cause(ctx)
}

func (d database) Drop(ctx context.Context, table *dialect.Table) error {
	return d.transact(ctx, nil, func(c *conn) error { return c.drop(table.Name.Table) })
}

// drop refuses a table that others refer to, whose rows SQLite might delete too.
func (c *conn) drop(table string) error {
	name := quoteText(table) + " COLLATE NOCASE"
	child, err := c.text(`SELECT s.name FROM sqlite_schema s, pragma_foreign_key_list(s.name) k
		WHERE s.type = 'table' AND k."table" = ` + name + " AND s.name <> " + name + " AND EXISTS (SELECT 1 FROM sqlite_schema WHERE name = " + name + ")")
	if err != nil {
		return err
	} else if child != "" {
		return dialect.Referenced(child)
	}
	return c.run("DROP TABLE IF EXISTS " + quoteName(table))
}

func (d database) Apply(ctx context.Context, change dialect.Change) error {
	return d.transact(ctx, change.Hurry, func(c *conn) error {
		if err := c.record(change); err != nil {
			return err
		}
		if err := d.makeRoom(c, change); err != nil {
			return err
		}
		if err := d.insert(c, change); err != nil {
			return err
		}
		return c.checkReferences()
	})
}

// makeRoom creates the table, or deletes the rows that are replaced.
func (d database) makeRoom(c *conn, change dialect.Change) error {
	table := quoteName(change.Name.Table)
	if change.Replace {
		if err := c.drop(change.Name.Table); err != nil {
			return err
		}
	}
	if change.Table == nil {
		if taken, _ := c.text("SELECT type FROM sqlite_schema WHERE type <> 'trigger' AND name = " + quoteText(change.Name.Table) + " COLLATE NOCASE"); taken != "" {
			return pushdown.Errorf(pushdown.AlreadyExists, "a %s of that name already exists", taken)
		}
		return c.run("CREATE TABLE " + table + " (" + change.List(func(f arrow.Field) string { return quoteName(f.Name) + " " + d.ColumnType(f) }) + ")")
	}
	if err := c.checkSchema(change.Table); err != nil {
		return err
	}
	statements := []string{"PRAGMA defer_foreign_keys = ON"}
	for _, condition := range change.Deletes {
		statements = append(statements, "DELETE FROM "+table+" WHERE "+condition)
	}
	return c.run(statements...)
}

func (d database) insert(c *conn, change dialect.Change) error {
	// OR ABORT overrides a column's own rule, which might skip or replace rows.
	statement, err := c.query("INSERT OR ABORT INTO " + quoteName(change.Name.Table) + " (" +
		change.List(func(f arrow.Field) string { return quoteName(f.Name) }) + ") VALUES (" + change.List(func(arrow.Field) string { return "?" }) + ")")
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	return sqldb.Rows(change, func(field arrow.Field) sqldb.Binder {
		if column := change.Column(field.Name); column != nil {
			return binderFor(pushdown.TypeOf(field), column.RemoteType)
		}
		return binderFor(pushdown.TypeOf(field), d.ColumnType(field))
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
