package mysql

import (
	"context"
	"errors"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/jdbc/internal/dialect"
)

// engine is a table's Data: its storage engine, or "" for a view.
type engine string

func (c *conn) send(ctx context.Context, statement string) error {
	if err := execute(ctx, c.driver, statement); err != nil {
		return queryError(ctx, err)
	}
	return nil
}

func (c *conn) Begin(ctx context.Context, _ time.Time) error {
	return c.send(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT")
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
		if err := c.Begin(ctx, time.Time{}); err != nil {
			return nil, err
		}
	}
	if err := locker.send(ctx, "UNLOCK TABLES"); err != nil {
		return nil, err
	}
	return begun, locker.send(ctx, "SET autocommit = 1, lock_wait_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT")
}
