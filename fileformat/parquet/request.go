package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// Column is one column of a reader's batches.
type Column struct {
	Path pushdown.Path
	// Field is the table's name and type for the column.
	Field arrow.Field
	// Constant, if set, is the value of every row; the file is not consulted.
	Constant *pushdown.Value
	// RowIndex asks for each row's position in the file, as a BIGINT.
	RowIndex bool
}

// Request says what to read from one file.
type Request struct {
	RowGroups []int
	// Columns may be empty, for batches that only count rows.
	Columns []Column
	// Filters are simple, are all applied exactly, and may name columns of the
	// file that are not among Columns.
	Filters []pushdown.Expr
	// Limit is the most rows to return, or zero for all.
	Limit int64
}
