package dialect

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Passer is a Conn that takes a user's own statement. It is closed after either call, so
// nothing that the statement leaves in its session reaches another.
type Passer interface {
	// DescribeStatement does not run it. It refuses a text that is not one statement with a result.
	DescribeStatement(ctx context.Context, sql string) (*Result, error)
	// QueryStatement is [Conn.Query] for a [Result]'s SQL, in a read-only transaction that is never committed.
	QueryStatement(ctx context.Context, statement Statement, emit func(arrow.RecordBatch) error) error
}

// Result describes the rows of a user's statement.
type Result struct {
	// Columns are in the types that they have if nothing is known of their values.
	Columns []Column
	// Origins has, by position, the Inferred columns that are a table's own.
	Origins map[int]Origin
	// From, if set, follows FROM in a survey of the Inferred columns, which have no usable type without one.
	From string
	// SQL returns the statement that reads the columns, once their types are settled.
	SQL func(columns []*Column) string
}

// Origin is a column of a table.
type Origin struct {
	Table  pushdown.TableName
	Column string
}

// Enclosed puts a statement in parentheses. The line breaks end any comment.
func Enclosed(sql string) string { return "(\n" + sql + "\n)" }

// Selected returns a statement as it is if its columns need no converting, and else a
// SELECT of them from it. Quote spells a column's Name.
func Selected(sql, alias string, columns []*Column, quote func(string) string) string {
	for _, column := range columns {
		if column.Select != quote(column.Name) {
			return "SELECT " + Join(columns, ", ", func(c *Column) string { return c.Select }) + " FROM " + Enclosed(sql) + " AS " + alias
		}
	}
	return sql
}

// ErrNoResult refuses a statement such as COMMIT or SET.
var ErrNoResult = pushdown.Errorf(pushdown.InvalidArgument, "the statement must be a query that returns columns, and that has no parameters")
