package dialect

import (
	"context"

	"flightgate/pushdown"
)

// Snapshotter is the part of a Conn that reads several statements at one instant.
type Snapshotter interface {
	// Begin starts a read-only transaction whose snapshot every Query shares
	// until End. A server that ends idle transactions should wait until the
	// query's snapshot expires.
	Begin(ctx context.Context, query *pushdown.Snapshot) error
	End(ctx context.Context) error
}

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
