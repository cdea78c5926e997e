package engine

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/pushdown"
)

// Executor is a DuckDB instance lent to one query, so that its memory limit and its
// crash are that query's. The query's endpoints may all run in it at once.
type Executor interface {
	// Run streams a query's result to output, in memory from allocator. It returns
	// nil only when the result is complete, and closes every reader first.
	Run(ctx context.Context, query Query, inputs Inputs, output Output, allocator memory.Allocator) error
	// Allocator gives memory from which an input's batches reach the executor without a
	// copy, and else that of heap. All of it is freed before Return.
	Allocator(heap memory.Allocator) memory.Allocator
	// Resident is the memory that the executor really takes, whether or not DuckDB counts it.
	Resident() int64
	// Usage may be asked while queries run.
	Usage() (Usage, error)
	// Resize changes the memory limit, spilling what no longer fits. It fails, and
	// changes nothing, if too much is in use right now.
	Resize(memory int64) error
	// Return ends the loan. Nothing may be running.
	Return()
}

// Threads says how an executor runs.
type Threads bool

// OneThread is the caller's own. It suits work that cannot be divided, where
// waking DuckDB's threads costs more than a small query does.
const (
	AllThreads Threads = false
	OneThread  Threads = true
)

// Usage is bytes in memory and spilled to disk.
type Usage struct{ Memory, Spill int64 }

// Query is SQL that the gateway printed, and all that it runs with.
type Query struct {
	SQL    string
	Inputs []Input
	// Schema is the result's, as the binder described it. If it is nil, the
	// result keeps its own types, or fails if Arrow has none that reads back
	// the same.
	Schema    *arrow.Schema
	TimeZone  string
	Constants []Constant
	// OneOfMany marks an endpoint that a client may open and leave waiting, so
	// that it buffers little.
	OneOfMany bool
	// Profile, if set, is filled in when the query has run.
	Profile *Profile
}

// Input is a scan as an executor sees it.
type Input struct {
	Schema *arrow.Schema
	// Rows is an estimate that guides the order of joins.
	Rows int64
	// Parts can be read at once, each on one of DuckDB's threads.
	Parts int
	// Screen may be nil.
	Screen *Screen
}

// Screen is a filter that the query applies to an input. A worker that decodes the input itself
// may test it first, and read the other columns only where it holds.
type Screen struct {
	// Columns are those of the input that it reads.
	Columns []int `json:"columns"`
	// SQL scans those and then a column of row numbers, and gives the numbers that pass.
	SQL string `json:"sql"`
}

// Inputs gives a running query the rows of its [Query.Inputs].
type Inputs interface {
	// Planned tells, before any input opens, how many scans of each the plan has.
	// DuckDB drops some and copies others. Each opens a part at most once, unless
	// the query is recursive.
	Planned(scans map[int]int)
	// Open starts one part. Its batches may hold dictionary, Decimal32 and Decimal64 arrays.
	Open(ctx context.Context, input, part int) (pushdown.Reader, error)
}

// Output takes a query's result.
type Output interface {
	// Write borrows a batch, and retains it to keep it.
	Write(batch arrow.RecordBatch) error
}

// Inputs enter an executor's SQL through a table function.
const (
	ScanFunction = "flightgate_scan"
	// FilteredParameter adds KeptColumn, which is always true. See [FilteredScan].
	FilteredParameter = "filtered"
	KeptColumn        = "kept"
)

// Scan is SQL for one of [Query.Inputs]. Its columns are c0, c1 and so on.
func Scan(input int) string { return fmt.Sprintf("%s(%d)", ScanFunction, input) }

// FilteredScan is SQL for an input whose source has filtered it. DuckDB takes a
// bare scan for a whole table, which a join would drop no rows against, and so
// joins it last. This one claims more rows, under a filter that keeps them all.
func FilteredScan(input int) string {
	return fmt.Sprintf("(FROM %s(%d, %s := true) WHERE %s)", ScanFunction, input, FilteredParameter, KeptColumn)
}

// ScannedAlias is a scan's, in the SELECT that finishes the work it was offered.
const ScannedAlias = "scanned"

// ScannedColumn is SQL for a column of a scan whose alias is [ScannedAlias], or for a
// struct field within it.
func ScannedColumn(column int, members []string) string {
	sql := fmt.Sprint(ScannedAlias, ".c", column)
	for _, member := range members {
		sql += "." + pushdown.QuoteName(member)
	}
	return sql
}
