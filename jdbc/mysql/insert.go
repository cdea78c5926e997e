package mysql

import (
	"context"
	"database/sql/driver"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

// A statement is sent once it has this many values or bytes.
const (
	insertValues = 8000
	insertBytes  = 1 << 20
)

// lossWarnings say that a value was changed, which even strict mode may allow.
var lossWarnings = []string{"1264", "1265", "1292", "1366", "1406"}

// inserter gathers rows into statements.
type inserter struct {
	conn      *conn
	head, row string
	width     int
	values    []driver.NamedValue
	bytes     int
	// prepared takes preparedFor values.
	prepared    driver.Stmt
	preparedFor int
}

// insert stores the rows, in a session that is ahead of UTC by offset.
func (c *conn) insert(ctx context.Context, table string, change dialect.Change, offset time.Duration) error {
	in := &inserter{
		conn: c, width: change.Schema.NumFields(), row: change.Placeholders(),
		head: c.tag + "INSERT INTO " + table + " (" + change.List(quoteName) + ") VALUES ",
	}
	defer func() {
		if in.prepared != nil {
			_ = in.prepared.Close() // which fails only on a lost connection
		}
	}()
	declarations := make([]declaration, in.width)
	for i, field := range change.Schema.Fields() {
		if column := change.Columns[field.Name]; column != nil {
			declarations[i] = column.Data.(declaration)
		}
	}
	if err := sqldb.Rows(change, func(field arrow.Field) sqldb.Binder {
		return declarations[change.Schema.FieldIndices(field.Name)[0]].binder(pushdown.TypeOf(field), offset)
	}, func(row []driver.Value) error {
		for i, value := range row {
			if text, ok := value.(string); ok {
				in.bytes += len(text)
			} else if d := &declarations[i]; value == nil && d.notNull && d.base == "timestamp" { // which would become the present
				return pushdown.Errorf(pushdown.InvalidArgument, "column %q cannot be NULL", d.name)
			}
			in.values = append(in.values, driver.NamedValue{Ordinal: len(in.values) + 1, Value: value})
		}
		if len(in.values) < insertValues && in.bytes < insertBytes {
			return nil
		}
		return in.flush(ctx)
	}); err != nil || len(in.values) == 0 {
		return err
	}
	return in.flush(ctx)
}

func (in *inserter) flush(ctx context.Context) error {
	if err := in.prepare(ctx); err != nil {
		return err
	}
	if _, err := in.prepared.(driver.StmtExecContext).ExecContext(ctx, in.values); err != nil {
		return err
	}
	in.values, in.bytes = in.values[:0], 0
	return in.conn.checkWarnings(ctx)
}

// checkWarnings fails if the last statement changed a value to store it.
func (c *conn) checkWarnings(ctx context.Context) error {
	warnings, err := sqldb.Texts(ctx, c.driver, "SHOW WARNINGS")
	for _, warning := range warnings {
		if slices.Contains(lossWarnings, warning[1]) {
			return pushdown.Errorf(pushdown.OutOfRange, "a value does not fit: MySQL warning %s: %s", warning[1], warning[2])
		}
	}
	return err
}

func (in *inserter) prepare(ctx context.Context) (err error) {
	if in.preparedFor == len(in.values) {
		return nil
	}
	if in.prepared != nil {
		if err := in.prepared.Close(); err != nil {
			return err
		}
	}
	in.preparedFor = len(in.values)
	sql := in.head + in.row + strings.Repeat(","+in.row, len(in.values)/in.width-1)
	in.prepared, err = in.conn.driver.(driver.ConnPrepareContext).PrepareContext(ctx, sql)
	return err
}
