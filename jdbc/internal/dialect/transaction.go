package dialect

import (
	"context"
	"time"

	"flightgate/pushdown"
)

// Span says how much a transaction does.
type Span int

// The spans.
const (
	// OneWrite reads nothing, and acts on the newest rows.
	OneWrite Span = iota
	// OneStatement pushes a change to the newest rows, and stages one from a snapshot.
	OneStatement
	// Statements reads one snapshot, and changes only its rows.
	Statements
)

// RecoveryWait bounds the stopping of a read, or a rollback. The connection is then given up.
const RecoveryWait = 10 * time.Second

// Transaction is a connection that may write. Its changes happen whole or not at all,
// and are never repeated. One goroutine uses it at a time.
type Transaction interface {
	// Read lends the connection, which then sees the transaction's own changes. If
	// a read fails or is cancelled, the transaction goes on.
	Read(ctx context.Context, use func(Conn) error) error
	// Write lends it for a step of a statement, and returns any error in the words
	// that a user should see. Cancelling ctx makes the step fail.
	Write(ctx context.Context, intent Intent, use func(Write) error) error
	// IsIntact reports, after a failure, whether the transaction still has its changes and takes more.
	IsIntact() bool
	Commit(ctx context.Context) error
	// Close undoes what is not committed.
	Close()
}

// ErrConflict says that a change would reach rows that are newer than the transaction's snapshot.
var ErrConflict = pushdown.Errorf(pushdown.Aborted, "another connection changed its rows after the transaction began; run the transaction again")

// Alterer is the part of a [Write] that changes definitions. A method that fails has changed nothing.
type Alterer interface {
	// AddColumn adds the one column of a change that has no rows.
	AddColumn(column Change) error
	// DropColumn refuses to take along, or break, anything that is not the column's alone.
	DropColumn(column string) error
	RenameColumn(column, to string) error
	RenameTable(to string) error
	// These act on the schema of the [Intent].
	CreateSchema() error
	// DropSchema refuses one that holds more than these tables, which are locked.
	DropSchema(tables []pushdown.TableName) error
}

// SharedWith is the error for a column that something else of the database needs.
func SharedWith(column, other string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition, "column %q is part of %s, which would be changed too; drop or change that in the database first", column, other)
}

// AutoCommitter is a Dialect whose database commits each change of definition by itself.
type AutoCommitter interface {
	CommitsDefinitions()
}
