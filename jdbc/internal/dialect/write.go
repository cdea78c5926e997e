package dialect

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// LockWait is how long a write waits for another's lock.
const LockWait = 30 * time.Second

// Writer is the part of a Dialect that changes tables.
type Writer interface {
	// CheckName refuses a new table's name, or a column's, that the database
	// would not keep as it is.
	CheckName(table pushdown.TableName, columns []arrow.Field) error
	// ColumnType declares a new column, or returns "" if no type can store it.
	ColumnType(field arrow.Field) string
	// Loss says which of a column's values do not survive being read.
	Loss(column *Column) Loss
	// Overlaps reports whether two tables can have a row in common.
	Overlaps(a, b *Table) bool
	// Begin opens a connection for one write. Cancelling ctx makes it fail.
	Begin(ctx context.Context, intent Intent) (Transaction, error)
	// LastBatch reads the [Ledger] once no transaction of the stream is running.
	// hurry is as in [Intent].
	LastBatch(ctx context.Context, table pushdown.TableName, stream string, hurry func() (done func())) (Batch, error)
}

// Loss says what reading a column loses. Its conditions never fail, and an empty one never holds.
type Loss struct {
	// Value holds where the gateway reads another value than the one stored.
	Value string
	// Spelling holds where it would store the same value in other bytes.
	Spelling string
	// ExactType is set for decimals that are read as DOUBLE. It declares a column
	// in which they would be decimals again.
	ExactType string
}

// Verb is what a write does to its table. The verbs can be combined as a set.
type Verb int

// The verbs.
const (
	Create Verb = 1 << iota
	Append
	// OverwritePart deletes the rows that meet some conditions, and Overwrite all.
	OverwritePart
	Overwrite
	Replace
	Drop
)

// Intent is what a transaction is for.
type Intent struct {
	Name pushdown.TableName
	Verb Verb
	// Rewrites says that the rows' query has yet to read the table, on other
	// connections. No row may change from the lock until the commit.
	Rewrites bool
	// Reads are then all the database tables that the query reads.
	Reads []pushdown.TableName
	// Hurry makes the gateway's own stalled reads finish and drop their locks,
	// until its result is called.
	Hurry func() (done func())
}

// Transaction is one write, which happens whole or not at all and is never
// repeated. One goroutine uses it at a time, and after an error calls only End.
type Transaction interface {
	// Record enters a stream's batch in the [Ledger]. It comes before Lock.
	Record(stream string, batch Batch) error
	// Lock keeps the table's definition as it is, and returns its columns.
	Lock() ([]Column, error)
	// Ties lists what is attached to the locked table.
	Ties() ([]Tie, error)
	// Obstructs reports whether a read is waiting for a session that in turn waits
	// for this one. If the read is the write's own, the server sees no deadlock.
	Obstructs() (bool, error)
	// Texts runs a statement, and returns a small result with NULL as "".
	Texts(sql string) ([][]string, error)
	// Delete removes the rows that meet any of the conditions.
	Delete(conditions []string) error
	Insert(change Change) error
	// Create makes the table and fills it. A database that must give up its lock
	// for that calls relock before the table takes another's place.
	Create(change Change, relock func() error) error
	Drop() error
	Commit() error
	// End undoes what is not committed and closes the connection. It returns the
	// write's error, if there was one, in the words that a user should see.
	End(failure error) error
}

// Change is a write's rows, once they have all arrived.
type Change struct {
	// Table is the one to add to. If it is nil, Schema defines a new one.
	Table  *Table
	Schema *arrow.Schema
	// Types declares some of the new table's columns, in place of [Writer.ColumnType].
	Types map[string]string
	// Exact says that the database may round no number to fit its column.
	Exact bool
	// Batches lends each batch to use, once.
	Batches func(use func(arrow.RecordBatch) error) error
}

// List spells each of the rows' columns, with commas between them.
func (c Change) List(spell func(arrow.Field) string) string {
	items := make([]string, c.Schema.NumFields())
	for i, field := range c.Schema.Fields() {
		items[i] = spell(field)
	}
	return strings.Join(items, ", ")
}

// Column returns the table's column of that name, or nil if the table is new.
func (c Change) Column(name string) *Column {
	for i := 0; c.Table != nil && i < len(c.Table.Columns); i++ {
		if c.Table.Columns[i].Field.Name == name {
			return &c.Table.Columns[i]
		}
	}
	return nil
}

// Takes reports whether a write can give the column in that type.
func (c Column) Takes(field arrow.Field) bool {
	return pushdown.TypeName(c.Field) == pushdown.TypeName(field) || c.Wide && pushdown.TypeOf(field).Kind == pushdown.Varchar
}

// StagingName names a table that is not yet, or no longer, in use.
func StagingName() string { return "flightgate_staging_" + strings.ToLower(rand.Text()) }

// ErrChanged says that a table is no longer as it was when the write began.
var ErrChanged = pushdown.Errorf(pushdown.Aborted, "its columns changed during the write; run it again")

// UnknownOutcome is the error for a commit that got no answer.
func UnknownOutcome(cause error) error {
	return pushdown.Errorf(pushdown.Unavailable,
		"the outcome of the commit is unknown, so check the table before writing again: %w", cause)
}

// Misfit is the error for a value that a column cannot hold.
func Misfit(column string, reason error) error {
	return pushdown.Errorf(pushdown.OutOfRange, "column %q: a value does not fit: %w", column, reason)
}

// CheckFraction refuses a time with more digits than its column keeps.
func CheckFraction(nanoseconds int64, digits int) error {
	step := int64(time.Second)
	for range digits {
		step /= 10
	}
	if nanoseconds%step != 0 {
		return fmt.Errorf("the column keeps %d digits after the second; round the value first, as with date_trunc", digits)
	}
	return nil
}

// Names lists all the names in a table's definition.
func Names(table pushdown.TableName, columns []arrow.Field) []string {
	names := []string{table.Schema, table.Table}
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}
