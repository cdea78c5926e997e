package dialect

import (
	"context"
)

// Exporter is a Conn whose snapshot any other connection can adopt, for as long
// as its transaction lasts.
type Exporter interface {
	// Export returns the name for [Statement.Snapshot], or "" if it may not.
	Export(ctx context.Context) (string, error)
	// IsLost reports whether the server has ended the transaction.
	IsLost() bool
}

// Splitter is a Dialect that can cut scans up by itself. Its connections are
// [Exporter]s, and the parts are read under an exported snapshot.
type Splitter interface {
	// IsStable reports whether every read of a table under one snapshot gives the same rows.
	IsStable(table *Table) bool
	// IsWorthSplitting is called for every scan that may have several parts, so
	// it should answer for small reads without a round trip.
	IsWorthSplitting(ctx context.Context, plan Plan) (bool, error)
	// Split returns parts that together hold each row of the snapshot once, or
	// none if it cannot show that they do. EXPLAIN gives no snapshot.
	Split(ctx context.Context, plan Plan, snapshot string) ([]Part, error)
}

// Aligner is a Dialect that cannot export a snapshot, but can start several
// connections at one instant. The parts that they read share one endpoint.
type Aligner interface {
	// CanAlign reports whether ranges of the table add up under BeginTogether.
	CanAlign(table *Table) bool
	// BeginTogether is Begin for as many of the connections as it can show to see
	// the same rows of the table, and returns those. That may be none.
	BeginTogether(ctx context.Context, table *Table, conns []Conn) ([]Conn, error)
}

// Plan is a scan about to be split.
type Plan struct {
	Table *Table
	// SQL is the whole scan as one statement, and Where its condition, if any.
	SQL, Where string
	// Sampled says that the scan draws a sample.
	Sampled bool
	// Lookup says that a filter fixes a unique column to a few values.
	Lookup bool
	// Rows guesses how many rows pass the filters.
	Rows int64
	// Ranges are the parts that a partition_column gives, if any. Split returns
	// these in place of its own.
	Ranges []Part
	// Borrow runs use on a connection, again if that one proves stale.
	Borrow func(ctx context.Context, use func(Conn) error) error
}

// Part is one split. It travels in a sealed ticket, and holds no credential.
type Part struct {
	// Group, Rows and Bytes are pushdown.Split's.
	Group       string `json:"-"`
	Rows, Bytes int64  `json:"-"`
	// From, if set, replaces the table's: a child table, say.
	From string `json:"f,omitempty"`
	// Where, if set, is added to the scan's filters: a range of rows.
	Where string `json:"w,omitempty"`
	// Read, if the table is a tree, is the relation that From and Where are for.
	Read int `json:"t,omitempty"`
	// Small parts are read whole, and their connection returned, before a row
	// is emitted.
	Small bool `json:"s,omitempty"`
	// Repeatable parts give the same rows whenever they are read, or fail.
	Repeatable bool `json:"r,omitempty"`
	// Of, if set, is the number of parts that an [Aligner]'s connections share.
	Of int `json:"o,omitempty"`
}
