package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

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
	version string
	checked map[string]bool
	begun   bool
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
		if err := c.checkSchema(statement.Table); err != nil {
			return err
		}
		for _, column := range statement.Used {
			if err := c.checkColumn(statement, column); err != nil {
				return err
			}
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
	return sqldb.Batches(rows, statement, func(i int, builder array.Builder) (sqldb.Decoder, error) {
		field, column := statement.Schema.Field(i), statement.Columns[i]
		decode := decoderFor(pushdown.TypeOf(field), builder, column == nil)
		return func(value driver.Value) error {
			if decode(value) {
				return nil
			}
			return mismatch(field, column, value)
		}, nil
	}, emit)
}

func (c *conn) checkSchema(table *dialect.Table) error {
	columns, err := c.texts(columnsSQL(table.Name.Table))
	if err == nil && !slices.EqualFunc(columns, table.Data.([][]string), slices.Equal) {
		return pushdown.Errorf(pushdown.FailedPrecondition, "its columns have changed; run the query again")
	}
	return err
}

// checkColumn fails if a column that pushed work reads holds a value of another
// type, which that work might otherwise skip or misplace.
func (c *conn) checkColumn(statement dialect.Statement, column *dialect.Column) error {
	traits := column.Data.(columnTraits)
	all := "SELECT " + column.Select + " FROM " + statement.Table.From
	if traits.enforced || c.checked[all] {
		return nil
	}
	check := func(sql string) error {
		return c.read(dialect.Statement{
			SQL: sql, Schema: arrow.NewSchema([]arrow.Field{column.Field}, nil),
			Columns: []*dialect.Column{column}, Allocator: statement.Allocator,
		}, func(batch arrow.RecordBatch) error { batch.Release(); return nil })
	}
	if statement.Key == nil {
		err := check(all)
		c.checked[all] = err == nil
		return err
	}
	// A lookup must not cost a scan. It checks the rows that it finds, and the
	// ends of its index, where other storage classes sort.
	if column == statement.Key {
		key := traits.indexed
		for _, direction := range []string{"ASC", "DESC"} {
			if err := check(all + " WHERE " + key + " IS NOT NULL ORDER BY " + key + " " + direction + " LIMIT 1"); err != nil {
				return err
			}
		}
	}
	return check(all + " WHERE " + statement.Lookup)
}

func mismatch(field arrow.Field, column *dialect.Column, value driver.Value) error {
	if column == nil {
		return pushdown.Errorf(pushdown.OutOfRange, "a value computed by SQLite does not fit %s", pushdown.TypeName(field))
	}
	// The value itself may be one that the user is not allowed to see.
	class := strings.NewReplacer("int64", "an integer", "float64", "a real", "string", "a text", "[]uint8", "a blob").Replace(fmt.Sprintf("%T", value))
	return pushdown.Errorf(pushdown.InvalidArgument,
		"type error: column %s is declared %s, but holds %s value that is not a valid %s; correct it, or read it through a view that casts it",
		pushdown.QuoteName(field.Name), column.RemoteType, class, pushdown.TypeName(field))
}
