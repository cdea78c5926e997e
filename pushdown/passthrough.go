package pushdown

import "context"

// Passthrough is a Source that can run a statement in its own dialect.
type Passthrough interface {
	// Statement returns the result of one statement as a table, which each scan runs anew. The
	// source's server must refuse a statement that writes, and a text that holds several. The
	// scans share no [Snapshot].
	Statement(ctx context.Context, sql string) (Table, error)
}

// StatementName is that of a [Passthrough]'s tables, and of the function that gives them.
const StatementName = "remote_query"

// StatementRows is the estimate for a statement. It is too many to be read ahead for join
// keys, since a side that proves large is run a second time.
const StatementRows = 1_000_000
