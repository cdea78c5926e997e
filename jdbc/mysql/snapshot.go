package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// engine is a table's Data: its storage engine, or "" for a view.
type engine string

// Begin takes every table's metadata lock, as a join in one statement would, and
// leaves the snapshot to the first read. RENAME ignores snapshots, so a table
// that was filled and swapped in between two statements would be read as empty.
func (c *conn) Begin(ctx context.Context, query *pushdown.Snapshot) error {
	if err := c.send(ctx, "START TRANSACTION"); err != nil || len(query.Tables) < 2 {
		return err
	}
	touches := make([]string, len(query.Tables))
	for i, name := range query.Tables {
		touches[i] = "SELECT 1 FROM " + qualified(name) + " WHERE FALSE"
	}
	err := c.send(ctx, c.tag+strings.Join(touches, " UNION ALL "))
	if ctx.Err() != nil {
		c.kill(ctx) // it may be waiting for a lock
	}
	return err
}

// End overrides the server's completion_type, which might start the next transaction.
func (c *conn) End(ctx context.Context) error { return c.send(ctx, "COMMIT AND NO CHAIN NO RELEASE") }

// CanAlign refuses other engines, most of which have no snapshots.
func (*server) CanAlign(table *dialect.Table) bool { return table.Data == engine("InnoDB") }

// BeginTogether has the first connection hold a read lock on the table while the
// others begin, so that no change to it commits between them. Without the
// privilege, or while a writer's transaction is open, it begins none.
func (*server) BeginTogether(ctx context.Context, table *dialect.Table, conns []dialect.Conn) (begun []dialect.Conn, _ error) {
	if len(conns) < 3 {
		return nil, nil
	}
	// InnoDB takes its own lock, which waits for open transactions, only without
	// autocommit. MySQL cannot wait for less than a second.
	locker := conns[0].(*conn)
	if err := locker.send(ctx, "SET autocommit = 0, innodb_table_locks = 1, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1"); err != nil {
		return nil, err
	}
	switch err := execute(ctx, locker.driver, "LOCK TABLES "+table.From+" READ /*M! NOWAIT */"); {
	case err == nil:
		begun = conns[1:]
	case !errors.As(err, new(*gomysql.MySQLError)):
		return nil, queryError(ctx, err)
	}
	for _, c := range begun {
		if err := c.(*conn).send(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
			return nil, err
		}
	}
	if err := locker.send(ctx, "UNLOCK TABLES"); err != nil {
		return nil, err
	}
	return begun, locker.send(ctx, "SET autocommit = 1, lock_wait_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT")
}

func (c *conn) checkNeverNull(ctx context.Context, statement dialect.Statement) error {
	if len(statement.NeverNull) == 0 {
		return nil
	}
	nullable, err := c.about(ctx, statement.Table.Name, "column_name", "columns", " AND is_nullable = 'YES'")
	for _, column := range statement.NeverNull {
		if slices.ContainsFunc(nullable, func(row []string) bool { return row[0] == column.Field.Name }) {
			return dialect.NowNullable(column)
		}
	}
	return err
}
