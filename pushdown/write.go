package pushdown

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// WriteMode says what a write does to the table and the rows it has.
type WriteMode int

// The modes. The first two define the table; the others need it to exist.
const (
	// Create makes the table, or fails with AlreadyExists.
	Create WriteMode = iota
	// Replace makes the table, in place of any that has the name.
	Replace
	// Append adds rows.
	Append
	// Overwrite replaces the rows that match Write.Where, or all of them.
	Overwrite
	// OverwriteWritten replaces the partitions that the new rows fall in.
	OverwriteWritten
)

// Write is one statement's change to a table.
type Write struct {
	Table TableName
	Mode  WriteMode
	// Schema is that of the batches. For a table that exists it has some of the
	// table's columns, with their names and types and in their order. The others
	// get their default, or NULL.
	Schema *arrow.Schema
	// PartitionBy names columns of Schema. It partitions a new table; for
	// OverwriteWritten it is the columns that the statement named.
	PartitionBy []string
	// Where gives partition columns a value each, which may be NULL. Every
	// batch has those values.
	Where map[string]Value
	// Options are a new table's, with lower-case names.
	Options map[string]string
	// Constraints are a new table's. Only a [Constrainer] is given any.
	Constraints Constraints
	// Seen, if set, is a snapshot of the table from before the rows' query was
	// planned. A change since then that this write would undo is a conflict.
	Seen Table
	// Batch, if set on an Append to a [BatchRecorder], is stored in the same commit
	// as the rows. If the table already holds that ID of the stream or a higher
	// one, the write fails with Aborted.
	Batch *StreamBatch
}

// Writable is a Source whose tables can be changed.
type Writable interface {
	// BeginWrite starts a write that no reader sees before its commit. The rows
	// may come from a query on the same table, which is read meanwhile.
	// Cancelling ctx makes the write fail.
	BeginWrite(ctx context.Context, write Write, options ReadOptions) (Writer, error)
	// DropTable removes a table, or fails with NotFound. Without purge it
	// deletes no file that the gateway did not write.
	DropTable(ctx context.Context, table TableName, purge bool) error
}

// Expirer is a Writable for which a listing that is slightly old matters only
// to a write that removes rows.
type Expirer interface {
	// Expire makes the next snapshot of a table, under any name, a new one.
	Expire(table TableName)
}

// Appender is a Writable for which a table's columns cost less than a snapshot of its rows.
type Appender interface {
	// TableToAppend is Table for a write that removes no rows. The result serves as
	// Write.Seen, but may lack the latest rows and must not be scanned.
	TableToAppend(ctx context.Context, table TableName) (Table, error)
}

// Partitioned is a Table whose own partition columns, named or not, choose what
// OverwriteWritten replaces.
type Partitioned interface {
	PartitionColumns() []string
}

// Untyped is a Table with columns that have held only NULLs, and whose types are a guess.
type Untyped interface {
	// IsUntyped reports whether that is so of a column, or of any part of it.
	IsUntyped(column string) bool
}

// Inferred is a Table with columns that store more than the types that they are read
// in, which were taken from their values.
type Inferred interface {
	// WriteField returns the type in which a Write should give a column values of another.
	WriteField(column, given arrow.Field) arrow.Field
}

// Rewriter is a Writer that must know what its rows' query reads, as that may be
// the very table whose rows it replaces.
type Rewriter interface {
	// BeforeRead is given the scans of each run of the query, of any source,
	// before they list their splits and so before they take a snapshot.
	BeforeRead(scans []Scan) error
}

// Writer takes one write's rows. One goroutine uses it at a time.
type Writer interface {
	// Write borrows a batch, and retains it to keep it.
	Write(batch arrow.RecordBatch) error
	// Commit makes all of the write visible and durable, or none of it. A
	// concurrent change that it cannot follow is an Aborted error.
	Commit() error
	// Close frees the writer, and undoes the write unless it was committed.
	Close() error
}
