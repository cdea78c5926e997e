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

// Writer is the part of a Dialect that changes tables. Each change opens a
// connection of its own, happens whole or not at all, and is never repeated.
type Writer interface {
	// CheckName refuses a new table's name, or a column's, that the database
	// would not keep as it is.
	CheckName(table pushdown.TableName, columns []arrow.Field) error
	// ColumnType declares a new column, or returns "" if no type can store it.
	ColumnType(field arrow.Field) string
	Apply(ctx context.Context, change Change) error
	Drop(ctx context.Context, table *Table) error
	// LastBatch reads the [Ledger] once no transaction of the stream is running.
	// hurry is as in [Change].
	LastBatch(ctx context.Context, table pushdown.TableName, stream string, hurry func() (done func())) (Batch, error)
}

// Change is a write whose rows have all arrived.
type Change struct {
	Name pushdown.TableName
	// Table is the one to add to. If it is nil, Schema defines a new one, which
	// with Replace takes the place of any that has the name.
	Table   *Table
	Replace bool
	// Deletes are conditions, whose rows go first.
	Deletes []string
	Schema  *arrow.Schema
	// Stream, if set, is the stream whose Batch the rows are. Table is set too.
	Stream string
	Batch  Batch
	// Batches lends each batch to use, once.
	Batches func(use func(arrow.RecordBatch) error) error
	// Hurry makes the gateway's own stalled reads finish and drop their locks,
	// until its result is called.
	Hurry func() (done func())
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

// Referenced is the error for dropping a table that another depends on.
func Referenced(by string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition, "a foreign key of table %q refers to it; drop that first, or use INSERT OVERWRITE", by)
}

// Names lists all the names in a table's definition.
func Names(table pushdown.TableName, columns []arrow.Field) []string {
	names := []string{table.Schema, table.Table}
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}
