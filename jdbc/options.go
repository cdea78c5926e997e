package jdbc

import (
	"github.com/rs/zerolog"

	"flightgate/internal/inference"
)

// Options configures a database source. The zero value works.
type Options struct {
	Log zerolog.Logger
	// MaxConnections bounds the connections that read and describe tables. Zero
	// means 8.
	MaxConnections int
	// MaxSnapshots bounds the further connections that each hold a PostgreSQL
	// snapshot for one query. Zero means 4.
	MaxSnapshots int
	// Password, if set, replaces any in the URL.
	Password string
	// Findings keeps what queries learn of columns that are typed by their values. If
	// it is nil, that lasts as long as the source.
	Findings *inference.Findings
	// Tables is keyed by schema.table or, for any schema, by table.
	Tables map[string]TableOptions
}

// TableOptions says how one table is read.
type TableOptions struct {
	// Types declares the types of some columns, as "price DOUBLE, id VARCHAR".
	Types string
	// PartitionColumn is an integer, date or timestamp column that cuts the table
	// into ranges, which are read in parallel.
	PartitionColumn string
	// LowerBound and UpperBound place the cuts and never filter rows. Where one
	// is empty, the column's least or greatest value is used.
	LowerBound, UpperBound string
	// Partitions is the number of ranges. Zero means 8.
	Partitions int
}
