package sqlite

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// A PRAGMA takes effect as it is compiled, and some on the whole process. So SQLite sees a
// user's text only as the body of a common table, where its grammar takes nothing but a
// query, and on a connection that cannot write.

func selectFrom(sql, items string) string {
	const name = `"the statement"`
	return "WITH " + name + " AS " + dialect.Enclosed(sql) + " SELECT " + items + " FROM " + name
}

func (c *conn) DescribeStatement(ctx context.Context, sql string) (result *dialect.Result, err error) {
	err = c.transaction(ctx, func() error {
		whole := selectFrom(sql, "*")
		r, err := c.query(whole)
		if pushdown.CodeOf(err) == pushdown.FailedPrecondition {
			return pushdown.Errorf(pushdown.InvalidArgument, "%w; the statement must be one query", err)
		} else if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		// What follows a semicolon was not compiled.
		if libc.GoString(sqlite3.Xsqlite3_sql(r.tls, r.statement)) != whole || sqlite3.Xsqlite3_stmt_readonly(r.tls, r.statement) == 0 ||
			sqlite3.Xsqlite3_bind_parameter_count(r.tls, r.statement) > 0 {
			return dialect.ErrNoResult
		}
		result = r.describe()
		result.From = dialect.Enclosed(whole)
		result.SQL = func(columns []*dialect.Column) string {
			return selectFrom(sql, dialect.Join(columns, ", ", func(column *dialect.Column) string { return column.Select }))
		}
		return nil
	})
	return result, err
}

// describe has only a table's own columns declared, as a view does.
func (r *rows) describe() *dialect.Result {
	result := &dialect.Result{Origins: map[int]dialect.Origin{}}
	for i := range r.Columns() {
		ask := func(get func(*libc.TLS, uintptr, int32) uintptr) string {
			return libc.GoString(get(r.tls, r.statement, int32(i)))
		}
		d := declaration{name: ask(sqlite3.Xsqlite3_column_name), declared: ask(sqlite3.Xsqlite3_column_decltype)}
		d.stored = d.declared != ""
		column := d.column()
		if table := ask(sqlite3.Xsqlite3_column_table_name); column.Inferred && d.stored && table != "" {
			result.Origins[i] = dialect.Origin{Table: pushdown.TableName{Schema: schemaName, Table: table}, Column: ask(sqlite3.Xsqlite3_column_origin_name)}
		}
		result.Columns = append(result.Columns, column)
	}
	return result
}

func (c *conn) QueryStatement(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	return c.transaction(ctx, func() error { return c.read(statement, emit) })
}
