package pushdown

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// TableName names a table within one source.
type TableName struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

// Source is one catalog of tables. It is safe for concurrent use.
type Source interface {
	// DefaultSchema is the schema of a table named without one.
	DefaultSchema() string
	// Tables lists the tables. One that cannot be read is still listed.
	Tables(ctx context.Context) ([]TableName, error)
	// Table returns a snapshot of a table, or a NotFound error. An exact
	// spelling wins; failing that, case is ignored.
	Table(ctx context.Context, name TableName) (Table, error)
	Close() error
}

// Table is an immutable snapshot of a table.
type Table interface {
	// Name is the table's name as Source.Tables spells it.
	Name() TableName
	// Schema holds only the types that [Type.Field] describes.
	Schema() *arrow.Schema
	// Scan returns a scan of every row and column.
	Scan() Scan
}

// Definition describes a table by where its data is, as a path in a query or a
// view's USING clause does.
type Definition struct {
	// Format is in lower case. If it is empty, the data decides.
	Format string `json:"format,omitempty"`
	// Paths are files, folders or globs: relative to the source, or absolute.
	Paths []string `json:"paths"`
	// Options have lower-case names.
	Options map[string]string `json:"options,omitempty"`
	// Statement, if set, stands in place of all those, and is for a [Passthrough].
	Statement string `json:"statement,omitempty"`
}

// Definer is a Source that can make a table of any data beneath it. Define is
// called whenever the table is used, so it caches as Table does. A path outside
// the source is a PermissionDenied error, whether or not it exists.
type Definer interface {
	Define(ctx context.Context, definition Definition) (Table, error)
}

// Refresher is a Table whose source caches what it knows of it. After Refresh,
// the source's next snapshot is up to date.
type Refresher interface {
	Refresh(ctx context.Context) error
}

// Analyzer is a Table that can count its rows exactly. Its later estimates start
// from that count for as long as the data stays the same.
type Analyzer interface {
	Analyze(ctx context.Context, options ReadOptions) (Estimate, error)
}

// HiddenColumns is a Table with columns that a query must name to see. Its
// scan is a [Projector] and gives them only when asked.
type HiddenColumns interface {
	Hidden() []arrow.Field
}

// Scan reads a table, having taken over some of a query's work.
type Scan interface {
	// Schema describes the batches that readers return.
	Schema() *arrow.Schema
	// Splits cuts the scan into parts that together hold each row once.
	Splits(ctx context.Context, options PlanOptions) iter.Seq2[Split, error]
	// Open starts reading a split that this scan, or an equal one in any
	// process, listed. The scan may since have been given more filters.
	// Cancelling ctx ends the read.
	Open(ctx context.Context, split Split, options ReadOptions) (Reader, error)
}

// Split is a small part of a scan: a few row groups, a heap range.
type Split struct {
	// Group names the partition or range. Splits of a group are listed
	// together, and share an endpoint.
	Group string `json:"-"`
	// Rows and Bytes are estimates, zero when unknown.
	Rows  int64 `json:"-"`
	Bytes int64 `json:"-"`
	// Final says that this is a partial aggregate's only split, and that its rows
	// need no merging.
	Final bool `json:"-"`
	// Data is all that the source needs to read the split. It goes into a
	// ticket, so it never holds a credential.
	Data json.RawMessage `json:"data"`
}

// Reader yields one split's rows. One goroutine uses it at a time.
type Reader interface {
	// Next returns a batch that the caller must release, or io.EOF once the
	// split is known to be complete.
	Next() (arrow.RecordBatch, error)
	// Close frees what the reader holds. Batches stay valid.
	Close() error
}

// Evaluator decides, with DuckDB, which rows satisfy all of the filters. The
// batch has a column for each that the filters name.
type Evaluator func(ctx context.Context, filters []Expr, rows arrow.RecordBatch) ([]bool, error)

// PlanOptions is what a query lends to a scan that lists its splits.
type PlanOptions struct {
	// Snapshot is the same for a query's scans of one source. It may be nil.
	Snapshot *Snapshot
	// DryRun says that the splits will not be read, so nothing should be held
	// for them.
	DryRun   bool
	Counters *Counters
	// Evaluate serves filters that are not simple, over a few values such as
	// those of partitions.
	Evaluate Evaluator
	// FiltersLater says that more filters will arrive before the splits are
	// opened, so listing should not open data that they may rule out.
	FiltersLater bool
	// Threads, unless zero, is how many will share the splits. A source whose splits are
	// cheap to open should list several for each, so that they all end together.
	Threads int
}

// BatchRows is the number of rows that readers aim for in a batch.
const BatchRows = 8192

// UnzeroedAllocator is an Allocator that can leave a buffer as it was, which may
// be with another query's data. The caller must write all of it.
type UnzeroedAllocator interface {
	AllocateUnzeroed(size int) []byte
}

// AdoptingAllocator is an Allocator whose memory comes from the process's pool of slices.
// Adopt counts one of those as allocated, which saves a copy, or else reports false.
type AdoptingAllocator interface {
	Adopt(pooled []byte) bool
}

// ReadOptions is what a query lends to a reader.
type ReadOptions struct {
	// Allocator provides zeroed, pooled memory for every batch. Past the
	// query's budget it panics with an error that [Recover] restores.
	Allocator memory.Allocator
	Counters  *Counters
	// Dictionaries lets any top-level scalar column of any batch be a
	// dictionary array with int32 indexes, in place of the schema's type.
	// Batches that share a dictionary should share its ArrayData. Likewise, a
	// top-level decimal of 5 to 9 digits may be a Decimal32 array, and one of 10 to 18 a Decimal64.
	Dictionaries bool
	// Snapshot is the same for an endpoint's scans of one source. Without one,
	// each split may be read at an instant of its own.
	Snapshot *Snapshot
}
