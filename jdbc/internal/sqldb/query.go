package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"flightgate/pushdown"
)

// Query starts a statement without parameters. The driver must return an error
// from Next, and not io.EOF, if the result is cut short.
func Query(ctx context.Context, conn driver.Conn, sql string) (driver.Rows, error) {
	queryer, ok := conn.(driver.QueryerContext)
	if !ok {
		return nil, pushdown.Errorf(pushdown.Internal, "driver %T cannot run a query directly", conn)
	}
	return queryer.QueryContext(ctx, sql, nil)
}

// each calls visit with every row, which is valid only during the call. It
// leaves rows open.
func each(rows driver.Rows, visit func(row []driver.Value) error) error {
	row := make([]driver.Value, len(rows.Columns()))
	for {
		if err := rows.Next(row); err == io.EOF { //nolint:errorlint // a wrapped EOF is a lost connection
			return nil
		} else if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}

// Texts returns a small result as text, with NULL as the empty string.
func Texts(ctx context.Context, conn driver.Conn, sql string) ([][]string, error) {
	rows, err := Query(ctx, conn, sql)
	if err != nil {
		return nil, err
	}
	return TextsOf(rows)
}

// TextsOf is Texts for a statement already started, and closes it.
func TextsOf(rows driver.Rows) ([][]string, error) {
	var result [][]string
	err := each(rows, func(row []driver.Value) error {
		texts := make([]string, len(row))
		for i, value := range row {
			if data, ok := value.([]byte); ok {
				texts[i] = string(data)
			} else if value != nil {
				texts[i] = fmt.Sprint(value)
			}
		}
		result = append(result, texts)
		return nil
	})
	return result, errors.Join(err, rows.Close())
}
