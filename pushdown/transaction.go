package pushdown

import "context"

// Effect is the kind of change that a statement makes.
type Effect int

// The effects.
const (
	WritesRows    Effect = iota // INSERT, an overwrite, or an edit
	CreatesTable                // with or without rows
	ReplacesTable               // CREATE OR REPLACE
	DropsTable
	PurgesTable
	AltersColumns
	RenamesTable
	ChangesSchemas // CREATE or DROP SCHEMA
	Compacts
)

// Transactor is a [Writable] that can make several changes as one.
type Transactor interface {
	// Begin starts a transaction, which outlives ctx.
	Begin(ctx context.Context, options TransactionOptions) (Transaction, error)
	// CanUndo reports whether a rollback undoes an effect. One that it does not is
	// made only by the source itself, or by a transaction of one statement.
	CanUndo(effect Effect) bool
}

// TransactionOptions say what a transaction is for.
type TransactionOptions struct {
	// OneStatement says that the commit follows the first change at once, so that
	// change may wait for other writers and go on from their rows.
	OneStatement bool
}

// Transaction is its source as of one instant, with its own changes, which no one
// else sees before Commit. The Commit of a [Writer] or an [Editor] only adds to it. A
// change never removes or alters a row that is not in that view: if someone else has
// changed or added a row that it would, it or the commit fails with Aborted.
//
// It runs one statement at a time, whose scans are read concurrently, in this process,
// and end with it. A call that fails or is cancelled either leaves the transaction as it
// was, or breaks it. After the failure of a Writer or an Editor it is only closed.
//
// It is also a [Definer] and a [SchemaLister] if its source is, and may be an
// [Alterer] and a [Compactor].
type Transaction interface {
	// Source's Close undoes whatever was not committed. It may be called again.
	Source
	Writable
	// BeginEdit opens a table, to change its rows. Cancelling ctx makes the edit fail.
	BeginEdit(ctx context.Context, table TableName, options EditOptions) (Editor, error)
	// Err returns why the transaction is broken, or nil. A broken one fails every call.
	Err() error
	// Commit makes all of the changes visible and durable, or none of them,
	// whenever the process is killed.
	Commit(ctx context.Context) error
}

// Compactor is a [Transaction] that can store the rows of small files in fewer.
type Compactor interface {
	// BeginCompaction chooses the files. Its Commit changes no row, so a stream over the
	// table neither repeats nor loses one, and queries that are under way finish.
	BeginCompaction(ctx context.Context, table TableName, options CompactionOptions) (Compaction, error)
}

// CompactionOptions say which files to merge.
type CompactionOptions struct {
	ReadOptions
	// Where chooses partitions. A filter on any other column is an InvalidArgument error.
	Where    []Expr
	Evaluate Evaluator
	// Sorts says that the rows come back in a new order, so no file is left for its size.
	Sorts bool
}

// Compaction is a Writer that takes every row of Rows, once, in the same schema. Its
// Commit fails if it was given another number of them.
type Compaction interface {
	Writer
	// Rows is a [Partitioned] table of the chosen files, or nil if there is nothing to do.
	Rows() Table
}
