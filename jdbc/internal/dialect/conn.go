package dialect

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// Dialect is one database. It is safe for concurrent use.
type Dialect interface {
	sqlgen.Joiner
	Typer
	Writer
	// Realm is a [pushdown.Realm]'s prefix. It ends with a slash, and is the same for
	// any two URLs that may lead to one database.
	Realm() string
	DefaultSchema() string
	// Connect opens a connection that only reads. ctx bounds the opening alone.
	Connect(ctx context.Context) (Conn, error)
}

// Sampler is a Dialect that can sample.
type Sampler interface {
	// Sample returns a clause to follow the table's name, or a condition.
	Sample(table *Table, sample pushdown.Sample) (clause, condition string, ok bool)
}

// Conn is one connection, used by one goroutine at a time.
//
// Errors carry a pushdown code and no secret, and the source adds the table's
// name. Unavailable means that the connection is lost: if it had been idle and
// no batch was emitted, the source tries again on a new one. After any error the
// source closes the connection, so nothing need be rolled back, unless a [Transaction] lent it.
// Cancelling ctx must stop the work on the server too.
type Conn interface {
	// Tables lists tables and views.
	Tables(ctx context.Context) ([]pushdown.TableName, error)
	// Schemas lists those that may hold tables.
	Schemas(ctx context.Context) ([]string, error)
	// Describe returns the table spelt exactly so, or nil. The source then looks
	// among Tables for another case. Results are cached for a few seconds.
	Describe(ctx context.Context, name pushdown.TableName) (*Table, error)
	// Survey sums up the values of Inferred columns, and counts the rows. From is all that
	// follows FROM in a statement that selects those rows.
	Survey(ctx context.Context, columns []*Column, from string) (seen []Seen, rows int, err error)
	// Keys returns a row of text for each column of a key: its position; its
	// key, schema, table and column; the same four for what it refers to, empty
	// in a primary key; and the rules for update and delete.
	Keys(ctx context.Context, name pushdown.TableName) ([][]string, error)
	// Relations lists all tables and views, and names the server within its realm.
	Relations(ctx context.Context) (server string, relations []Relation, err error)
	// Begin starts a read-only transaction whose snapshot every Query shares
	// until End. A server that ends idle transactions should wait until the
	// query's snapshot expires.
	Begin(ctx context.Context, query *pushdown.Snapshot) error
	End(ctx context.Context) error
	// Query runs a statement in the open transaction, or else in a read-only one
	// of its own. It hands each batch over to emit, which may block, and which
	// releases it even on failure. It returns nil only once the server has said
	// that the result is complete. A result column of an unexpected type is a
	// FailedPrecondition error.
	Query(ctx context.Context, statement Statement, emit func(arrow.RecordBatch) error) error
	// Costs asks the planner about a tree's statement, and then those that read each of its tables.
	Costs(ctx context.Context, statements []Weighed) ([]Cost, error)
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
	// Descendants are its partitions and heirs, whose rows a scan of it includes.
	Descendants []pushdown.TableName
	// ForeignPart, if set, is one of them that is a foreign table.
	ForeignPart string
	// Rows and Bytes come from statistics, and are zero when unknown. They must
	// not sway what work is accepted.
	Rows, Bytes int64
	// Data is the dialect's own.
	Data any
}

// Column describes one column of a table.
type Column struct {
	// Field has the name and the type that clients see, and Name is the database's.
	Field            arrow.Field
	Name, RemoteType string
	NotNull          bool
	// Inferred says that its type depends on its values. Its Term must then fail on a value
	// beyond that type, wherever the result could differ from that of a wider one.
	Inferred bool
	// Takes, if set, returns the type in which a write should give it values of some type,
	// as it stores more than the type that it is read in.
	Takes func(given arrow.Field) arrow.Field
	// Unfit, if set, is a condition that holds for the values that its type cannot hold, and
	// UnfitValue describes them. They explain a failure of pushed work.
	Unfit, UnfitValue string
	// Unenforced says that it may hold values of any type, which [Conn.Query] looks for in [Statement.Used].
	Unenforced bool
	// Text, if set, is the type in which the database gives it, for the source to convert.
	Text *arrow.Field
	// Indexed says that the column leads an index, and Unique that it is a key
	// on its own. They guide estimates alone.
	Indexed, Unique bool
	// Distinct is the statistics' count of different values, or zero.
	Distinct int64
	// Select is the expression that reads the column.
	Select string
	// Term is the column within pushed work. Its zero value pushes nothing. The
	// source fills in Type, Column and NotNull.
	Term sqlgen.Term
	// Data is the dialect's own.
	Data any
}

// Relation is a table or a view, and what it takes its rows from.
type Relation struct {
	Name pushdown.TableName
	// Parents are the tables that it is a partition or an heir of.
	Parents []pushdown.TableName
	// Derived says that its rows are computed from those of Reads or, if it is
	// Opaque, from those of any table.
	Derived, Opaque bool
	Reads           []pushdown.TableName
}

// Statement is a SELECT to run.
type Statement struct {
	SQL   string
	Table *Table
	// Schema describes the batches, and matches the result by position. With no
	// fields, the statement selects the constant 1 and batches only count rows.
	Schema *arrow.Schema
	// Columns has an entry for each field: the column whose Select it is, or nil
	// for the result of [sqlgen.Dialect.Output].
	Columns []*Column
	// Used lists the columns that filters, aggregates and sort keys read.
	Used []*Column
	// Reads, if the table is a tree, has in its place a statement for each table that it reads. They are not run.
	Reads []Statement
	// Lookup, if set, is one of the statement's conditions, which fixes the
	// indexed column Key to a list of values.
	Lookup string
	Key    *Column
	// NeverNull lists the columns that the sort order takes to be NOT NULL.
	NeverNull []*Column
	// Snapshot, if set, is an [Exporter]'s, to be adopted first.
	Snapshot string
	// Explain, if set, restates the statement's failure, once its connection is closed.
	Explain   func(ctx context.Context, failure error) error
	Allocator memory.Allocator
	Counters  *pushdown.Counters
}

// NowNullable is the error for one of [Statement.NeverNull] that has lost its NOT NULL
// since it was described. The statement would sort its NULLs to the wrong end.
func NowNullable(column *Column) error {
	return pushdown.Errorf(pushdown.FailedPrecondition, "column %q may now be NULL; run the query again", column.Field.Name)
}

// NamesOf reads rows that start with a schema and a table.
func NamesOf(rows [][]string) []pushdown.TableName {
	names := make([]pushdown.TableName, len(rows))
	for i, row := range rows {
		names[i] = pushdown.TableName{Schema: row[0], Table: row[1]}
	}
	return names
}
