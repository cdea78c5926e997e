package mysql

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// The server prepares one statement at a time. A text that it prepares both alone and as a
// subquery is a query, with no INTO OUTFILE. A read-only transaction refuses the writes of
// the functions that it calls.

const (
	syntaxError     = 1064
	misplacedInto   = 3954
	readOnlyRefusal = 1792
)

func errorNumber(err error) uint16 {
	if reported, ok := errors.AsType[*gomysql.MySQLError](err); ok {
		return reported.Number
	}
	return 0
}

func (c *conn) DescribeStatement(ctx context.Context, sql string) (*dialect.Result, error) {
	// Neither of these runs it. The second fails for a text that closes the subquery itself.
	_, err := c.driver.(driver.ConnPrepareContext).PrepareContext(ctx, c.tag+"SELECT * FROM "+dialect.Enclosed(sql)+" AS q")
	number := errorNumber(err)
	isQuery := number != syntaxError && number != misplacedInto
	var columns []resultColumn
	if err == nil || !isQuery { // and then the statement's own error is the clearer
		columns, err = c.resultColumns(ctx, c.tag+sql)
	}
	if err != nil {
		return nil, statementError(ctx, err)
	} else if !isQuery {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "the statement must be a query that returns columns, and that could be a subquery")
	}
	result := &dialect.Result{Origins: map[int]dialect.Origin{}, SQL: func(columns []*dialect.Column) string {
		return dialect.Selected(sql, "q", columns, quoteName)
	}}
	for i, described := range columns {
		if described.base == "decimal" && described.precision > widestDecimal {
			described.as = pushdown.Type{Kind: pushdown.Decimal, Precision: widestDecimal, Scale: int32(min(described.scale, widestDecimal))}
		}
		column := described.column(c.server.tinyintsAreBool)
		if result.Columns = append(result.Columns, column); column.Inferred && described.origin.Column != "" {
			result.Origins[i] = described.origin
		}
	}
	return result, nil
}

func statementError(ctx context.Context, err error) error {
	if errorNumber(err) == readOnlyRefusal {
		return pushdown.Errorf(pushdown.PermissionDenied, "%w", queryError(ctx, err))
	}
	return queryError(ctx, err)
}

func (c *conn) QueryStatement(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	if err := c.send(ctx, "START TRANSACTION READ ONLY"); err != nil {
		return err
	}
	var refused error
	var last arrow.RecordBatch // which waits for the warnings, as a reader with a limit would not
	err := c.query(ctx, statement, func(batch arrow.RecordBatch) error {
		if batch, last = last, batch; batch != nil {
			refused = emit(batch)
		}
		return refused
	})
	if err == nil {
		refused = c.checkWhole(ctx)
	}
	if last != nil && err == nil && refused == nil {
		refused = emit(last)
	} else if last != nil {
		last.Release()
	}
	if ctx.Err() != nil || refused != nil || errors.As(err, new(valueError)) {
		_ = c.Close()
		c.kill(ctx)
	}
	if refused != nil {
		return refused
	}
	return statementError(ctx, err)
}

// cutWarnings has the server's settings at which it cuts a result short, and only warns.
var cutWarnings = map[string]string{"1260": "group_concat_max_len", "1301": "max_allowed_packet", "1931": "max_recursive_iterations"}

// checkWhole fails if the server cut the last statement's result.
func (c *conn) checkWhole(ctx context.Context) error {
	warnings, err := c.texts(ctx, "SHOW WARNINGS")
	for _, warning := range warnings {
		if setting, ok := cutWarnings[warning[1]]; ok {
			return pushdown.Errorf(pushdown.ResourceExhausted, "the server cut the result short; ask for less, or raise its %s: MySQL warning %s: %s", setting, warning[1], warning[2])
		}
	}
	return err
}
