package dialect

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

// LockWait is how long a write waits for another's lock.
const LockWait = 30 * time.Second

// Writer is the part of a Dialect that changes tables.
type Writer interface {
	// CheckNames refuses a schema that takes no new table, and any name in the table's
	// definition that the database would not keep as it is.
	CheckNames(schema string, names []string) error
	// ColumnType declares a new column, or returns "" if no type can store it.
	ColumnType(field arrow.Field) string
	// Loss says which of a column's values do not survive being read.
	Loss(column *Column) Loss
	// Default spells the DEFAULT of a new column.
	Default(field arrow.Field, value pushdown.Default) (string, error)
	// Begin opens a connection and a transaction, which outlive ctx. The intent is that of a [OneWrite].
	Begin(ctx context.Context, span Span, intent Intent) (Transaction, error)
}

// Copier is a Dialect whose INSERT … SELECT sees the rows that a read in its transaction would.
type Copier interface {
	// Stored spells a value that the column keeps as it would from a batch, or returns "".
	Stored(column *Column, value sqlgen.Term) string
}

// Loss says what reading a column loses. Its conditions never fail, and an empty one never holds.
type Loss struct {
	// Value holds where the gateway reads another value than the one stored.
	Value string
	// Spelling holds where it would store the same value in other bytes.
	Spelling string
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
	// Edit updates, deletes or inserts some rows, and Alter changes the definition.
	Edit
	Alter
)

// Intent is what a [Write] is for.
type Intent struct {
	Name pushdown.TableName
	// Verb is zero if the write changes no table.
	Verb Verb
	// Rewrites says that the rows' query has yet to read the table. In a OneWrite it does
	// so on other connections, and no row may change from the lock until the commit.
	Rewrites bool
	// IsFirst says that the transaction has given no row and changed nothing, so it may
	// start again and take its snapshot after the lock.
	IsFirst bool
	// Reads are then all the database tables that the query reads.
	Reads []pushdown.TableName
	// Hurry makes the gateway's own stalled reads finish and drop their locks,
	// until its result is called.
	Hurry func() (done func())
}

// Write is a transaction as one statement uses it, on the table of an [Intent].
type Write interface {
	Editor
	Alterer
	// BatchTable readies the table in which streams record their batches. A read
	// of it then waits for any other transaction of the stream. It comes before Lock.
	// Without a stream, it only finds the table.
	BatchTable(stream string) (BatchTable, error)
	// Lock keeps the table's definition as it is, and returns its columns.
	Lock() ([]Column, error)
	// Dependencies lists what is attached to the locked table.
	Dependencies() ([]Dependency, error)
	// Obstructs reports whether a read is waiting for a session that in turn waits
	// for this one. If the read is the write's own, the server sees no deadlock.
	Obstructs() (bool, error)
	// Texts runs a statement, and returns a small result with NULL as "".
	Texts(sql string) ([][]string, error)
	// Claim comes before a change to the rows that meet a condition. In [Statements] it fails
	// with Aborted if that change would reach a row which the snapshot does not hold.
	Claim(condition string) error
	Insert(change Change) error
	// Create makes the table and fills it. A database that must give up its lock
	// for that calls relock before the table takes another's place.
	Create(change Change, relock func() error) error
	Drop() error
}

// BatchTableName is the table, one to a schema, that holds each stream's last batch.
const BatchTableName = "_flightgate_streams"

// BatchTable is how to reach one stream's row in [BatchTableName].
type BatchTable struct {
	// From is its quoted name, and Stream and Table are the row's key, as literals.
	From, Stream, Table string
	Exists              bool
	// These clauses end the CREATE TABLE, a SELECT that must wait for the row's
	// writer, and an INSERT that leaves an existing row as it is.
	Options, Lock, OnConflict string
}

// Change is a write's rows, once they have all arrived.
type Change struct {
	Schema *arrow.Schema
	// Types declares each of Schema's columns in the database's terms.
	Types map[string]string
	// Columns are those of the table to add to, or those that its replacement keeps, by name.
	Columns map[string]*Column
	// Constraints are those of new columns. NotNull includes the primary key, and
	// Defaults has each default in the database's terms.
	Constraints pushdown.Constraints
	Defaults    map[string]string
	// Exact says that the database may round no number to fit its column.
	Exact bool
	// Batches lends each batch to use, once.
	Batches func(use func(arrow.RecordBatch) error) error
	// Query, which only a [Copier] is given, selects the rows in place of Batches. Their count goes to Copied.
	Query  *Statement
	Copied *int64
}

// NameOf returns the database's name for one of the rows' columns.
func (c Change) NameOf(field arrow.Field) string {
	if column := c.Columns[field.Name]; column != nil {
		return column.Name
	}
	return field.Name
}

func (c Change) each(spell func(arrow.Field) string) string {
	return Join(c.Schema.Fields(), ", ", spell)
}

// List spells the name of each of the rows' columns, with commas between them.
func (c Change) List(quote func(name string) string) string {
	return c.each(func(field arrow.Field) string { return quote(c.NameOf(field)) })
}

// Definition is the list of columns and keys with which to create a table for the rows.
func (c Change) Definition(quote func(name string) string) string {
	return "(" + strings.Join(c.Elements(quote), ", ") + ")"
}

// Elements declares each column, and then each key.
func (c Change) Elements(quote func(name string) string) (elements []string) {
	for _, field := range c.Schema.Fields() {
		column := quote(c.NameOf(field)) + " " + c.Types[field.Name]
		if slices.Contains(c.Constraints.NotNull, field.Name) {
			column += " NOT NULL"
		}
		if value, ok := c.Defaults[field.Name]; ok {
			column += " DEFAULT " + value
		}
		elements = append(elements, column)
	}
	if key := c.Constraints.PrimaryKey; len(key) > 0 {
		elements = append(elements, "PRIMARY KEY ("+Join(key, ", ", quote)+")")
	}
	for _, key := range c.Constraints.Unique {
		elements = append(elements, "UNIQUE ("+Join(key, ", ", quote)+")")
	}
	return elements
}

// Join spells each item, with a separator between them.
func Join[T any](items []T, separator string, spell func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, separator)
}

// Placeholders is a row of parameters.
func (c Change) Placeholders() string { return "(" + c.List(func(string) string { return "?" }) + ")" }

// StagingName names a table that is not yet, or no longer, in use.
func StagingName() string { return "flightgate_staging_" + strings.ToLower(rand.Text()) }

// ErrChanged says that a table is no longer as it was when the write began.
var ErrChanged = pushdown.Errorf(pushdown.Aborted, "its columns changed during the write; run it again")

// ErrUnknownOutcome starts the error for a commit that got no answer.
var ErrUnknownOutcome = pushdown.Errorf(pushdown.Unavailable, "the outcome of the commit is unknown, so check the table before writing again")

// UnknownOutcome is that error.
func UnknownOutcome(cause error) error {
	return pushdown.Errorf(pushdown.Unavailable, "%w: %w", ErrUnknownOutcome, cause)
}

// Misfit is the error for a value that a column cannot hold.
func Misfit(column string, reason error) error {
	return pushdown.Errorf(pushdown.OutOfRange, "column %q: a value does not fit: %w", column, reason)
}

// MicroDigits is the most digits after the second that any of the databases keeps.
const MicroDigits = 6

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
