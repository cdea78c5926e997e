package dialect

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Dialect is one database. It is safe for concurrent use. If it is an
// io.Closer, it is closed with the source.
type Dialect interface {
	Syntax
	Writer
	Locating
	DefaultSchema() string
	// Connect opens a connection that only reads. ctx bounds the opening alone.
	Connect(ctx context.Context) (Conn, error)
}

// Conn is one connection, used by one goroutine at a time.
//
// Errors carry a pushdown code and no secret, and the source adds the table's
// name. Unavailable means that the connection is lost: if it had been idle and
// no batch was emitted, the source tries again on a new one. After any error
// but NotFound the source closes the connection, so nothing need be rolled
// back. Cancelling ctx must stop the work on the server too.
type Conn interface {
	Snapshotter
	Lineage
	// Tables lists tables and views.
	Tables(ctx context.Context) ([]pushdown.TableName, error)
	// Describe returns the table spelt exactly so, or a NotFound error. The
	// source then looks among Tables for another case. Results are cached for
	// a few seconds.
	Describe(ctx context.Context, name pushdown.TableName) (*Table, error)
	// Query runs a statement in the open transaction, or else in a read-only one
	// of its own. It hands each batch over to emit, which may block, and which
	// releases it even on failure. It returns nil only once the server has said
	// that the result is complete. A result column of an unexpected type is a
	// FailedPrecondition error.
	Query(ctx context.Context, statement Statement, emit func(arrow.RecordBatch) error) error
	Close() error
}

// Table describes a table or view. It is never changed once returned.
type Table struct {
	Name pushdown.TableName
	// From is the table's quoted, qualified name.
	From    string
	Columns []Column
	// IsView says that the rows are not its own to change.
	IsView bool
	// ForeignPart, if set, is why: a partition or heir that is a foreign table.
	ForeignPart string
	// Rows and Bytes come from statistics, and are zero when unknown. They must
	// not sway what Syntax accepts.
	Rows, Bytes int64
	// Data is the dialect's own.
	Data any
}

// Column describes one column of a table.
type Column struct {
	// Field has the column's name and the type that clients see.
	Field                 arrow.Field
	RemoteType, Collation string
	NotNull               bool
	// Wide says that it is a decimal that is read as DOUBLE.
	Wide bool
	// Indexed says that the column leads an index, and Unique that it is a key
	// on its own. They guide estimates alone.
	Indexed, Unique bool
	// Distinct is the statistics' count of different values, or zero.
	Distinct int64
	// Select is the expression that reads the column.
	Select string
	// Term is the column within pushed work. Its zero value pushes nothing. The
	// source fills in Type and Column.
	Term Term
	// Data is the dialect's own.
	Data any
}

// Statement is a SELECT to run.
type Statement struct {
	SQL   string
	Table *Table
	// Schema describes the batches, and matches the result by position. With no
	// fields, the statement selects the constant 1 and batches only count rows.
	Schema *arrow.Schema
	// Columns has an entry for each field: the column whose Select it is, or nil
	// for the result of [Syntax.Select].
	Columns []*Column
	// Used lists the columns that filters, aggregates and sort keys read.
	Used []*Column
	// Lookup, if set, is one of the statement's conditions, which fixes the
	// indexed column Key to a list of values.
	Lookup string
	Key    *Column
	// NeverNull lists the columns that the sort order takes to be NOT NULL.
	NeverNull []*Column
	// Snapshot, if set, is an [Exporter]'s, to be adopted first.
	Snapshot  string
	Allocator memory.Allocator
	Counters  *pushdown.Counters
}

// Plan is a scan about to be split.
type Plan struct {
	Table *Table
	// SQL is the whole scan as one statement, and Where its condition, if any.
	SQL, Where string
	// Sampled says that the scan draws a sample.
	Sampled bool
	// Lookup says that a filter fixes a unique column to a few values.
	Lookup bool
	// Rows guesses how many rows pass the filters.
	Rows int64
	// Ranges are the parts that a partition_column gives, if any. Split returns
	// these in place of its own.
	Ranges []Part
	// Borrow runs use on a connection, again if that one proves stale.
	Borrow func(ctx context.Context, use func(Conn) error) error
}

// Part is one split. It travels in a sealed ticket, and holds no credential.
type Part struct {
	// Group, Rows and Bytes are pushdown.Split's.
	Group       string `json:"-"`
	Rows, Bytes int64  `json:"-"`
	// From, if set, replaces the table's: a child table, say.
	From string `json:"f,omitempty"`
	// Where, if set, is added to the scan's filters: a range of rows.
	Where string `json:"w,omitempty"`
	// Small parts are read whole, and their connection returned, before a row
	// is emitted.
	Small bool `json:"s,omitempty"`
	// Repeatable parts give the same rows whenever they are read, or fail.
	Repeatable bool `json:"r,omitempty"`
	// Of, if set, is the number of parts that an [Aligner]'s connections share.
	Of int `json:"o,omitempty"`
}
