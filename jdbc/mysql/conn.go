package mysql

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
)

const (
	connectTimeout = 10 * time.Second
	killTimeout    = 5 * time.Second
)

// session overrides every server default that could change an answer. Only MariaDB reads a /*M! comment.
var session = []string{
	"SET NAMES utf8mb4 COLLATE utf8mb4_bin, sql_mode = '', time_zone = '+00:00', autocommit = 1, sql_auto_is_null = 0," +
		" sql_select_limit = 18446744073709551615," +
		// A slow client of the gateway must not look like a dead one.
		" net_write_timeout = CAST(GREATEST(@@net_write_timeout, 3600) AS UNSIGNED)," +
		// A sort key also holds its length, and a sort needs room for 15 rows.
		fmt.Sprintf(" max_sort_length = %d, sort_buffer_size = CAST(GREATEST(@@sort_buffer_size, 16777216) AS UNSIGNED)", sortableBytes+16) +
		// Long IN lists would become tables, whose rows are merged by collation.
		" /*M!100318 , in_predicate_conversion_threshold = 0 */" +
		// So are the values by which a correlated subquery's results are remembered.
		" /*M! , optimizer_switch = 'subquery_cache=off' */",
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
}

type conn struct {
	server *server
	driver driver.Conn
	// tag starts each statement, so that it can be found in the process list.
	tag string
	// otherwise extends the search to statements without the tag.
	otherwise string
	// isLent says that the connection is a transaction's, and must outlive a statement that is stopped.
	isLent bool
}

func (s *server) Connect(ctx context.Context) (dialect.Conn, error) {
	opening, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	opened, err := s.connector.Connect(opening)
	if err != nil {
		return nil, withTLSAdvice(connectError(ctx, err), err)
	}
	for _, statement := range session {
		if err := execute(opening, opened, statement); err != nil {
			_ = opened.Close()
			return nil, connectError(ctx, err)
		}
	}
	return &conn{server: s, driver: opened, tag: "/* flightgate " + rand.Text() + " */ "}, nil
}

func execute(ctx context.Context, opened driver.Conn, statement string) error {
	_, err := opened.(driver.ExecerContext).ExecContext(ctx, statement, nil)
	return err
}

func (c *conn) Close() error {
	_ = c.driver.Close() // which fails only to say goodbye on a lost connection
	return nil
}

func (c *conn) Query(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	if err := c.checkNeverNull(ctx, statement); err != nil {
		return err
	}
	if c.isLent {
		return c.queryLent(ctx, statement, emit)
	}
	var refused error
	err := c.query(ctx, statement, func(batch arrow.RecordBatch) error {
		refused = emit(batch)
		return refused
	})
	if err == nil {
		return nil
	}
	_ = c.Close()
	stopped := ctx.Err() != nil || refused != nil
	if stopped || errors.As(err, new(valueError)) {
		c.kill(ctx)
	}
	if refused != nil {
		return refused
	}
	return queryError(ctx, err)
}

// query prepares the statement to get binary rows: as text, a FLOAT keeps only six digits. After a
// failure it leaves the rows open, since closing them would read them all.
func (c *conn) query(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	prepared, err := c.driver.(driver.ConnPrepareContext).PrepareContext(ctx, c.tag+statement.SQL)
	if err != nil {
		return err
	}
	rows, err := prepared.(driver.StmtQueryContext).QueryContext(ctx, nil)
	if err != nil {
		return err
	}
	if err := sqldb.Batches(rows, statement, decoderFor, mismatch, emit); err != nil {
		return err
	}
	return errors.Join(rows.Close(), prepared.Close())
}

// kill ends the connection's statement, which the server would run until it had rows to send. It goes
// by the tag, because after a restart or behind a balancer the connection's number may be another's.
func (c *conn) kill(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	killer, err := c.server.connector.Connect(ctx)
	if err != nil {
		return
	}
	defer func() { _ = killer.Close() }()
	running, _ := sqldb.Texts(ctx, killer, "SELECT id FROM information_schema.processlist WHERE info LIKE '"+c.tag+"%'"+c.otherwise)
	for _, row := range running {
		_ = execute(ctx, killer, "KILL QUERY "+row[0]) // it may just have ended
	}
}

func (c *conn) texts(ctx context.Context, statement string) ([][]string, error) {
	running := ctx
	if c.isLent {
		var done func()
		running, done = c.outliving(ctx)
		defer done()
	}
	rows, err := sqldb.Texts(running, c.driver, statement)
	return rows, queryError(ctx, err)
}

func (c *conn) send(ctx context.Context, statement string) error {
	return queryError(ctx, execute(ctx, c.driver, statement))
}
