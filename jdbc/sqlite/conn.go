package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

type conn struct {
	*handle
	path string
	file os.FileInfo
	// version names the data that the current transaction sees, and checked
	// holds the checks that this data has passed.
	version   string
	checked   map[string]bool
	begun     bool
	relations map[string]relation // by name
}

func connect(path string) (dialect.Conn, error) {
	file, err := os.Stat(path)
	if err != nil {
		return nil, pushdown.Errorf(pushdown.Unavailable, "cannot open the SQLite file: %w", err)
	}
	if !file.Mode().IsRegular() {
		return nil, pushdown.Errorf(pushdown.Unavailable, "%s is not a SQLite file", path)
	}
	h, err := openHandle(path, sqlite3.SQLITE_OPEN_READONLY)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &conn{handle: h, path: path, file: file}, nil
}

func (c *conn) texts(sql string) ([][]string, error) {
	rows, err := c.query(sql)
	if err != nil {
		return nil, err
	}
	return sqldb.TextsOf(rows)
}

// text returns the first value of a result, or "" if there is none.
func (c *conn) text(sql string) (string, error) {
	result, err := c.texts(sql)
	if len(result) == 0 {
		return "", err
	}
	return result[0][0], err
}

func (c *conn) Query(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	return c.transaction(ctx, func() error {
		if err := c.check(statement); err != nil {
			return err
		}
		return c.read(statement, emit)
	})
}

func (c *conn) read(statement dialect.Statement, emit func(arrow.RecordBatch) error) (err error) {
	rows, err := c.query(statement.SQL)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	return sqldb.Batches(rows, statement, func(i int, builder array.Builder) sqldb.Decoder {
		return decoderFor(pushdown.TypeOf(statement.Schema.Field(i)), builder, statement.Columns[i])
	}, mismatch, emit)
}
