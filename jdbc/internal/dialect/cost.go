package dialect

// Weighed is a SELECT whose cost is wanted.
type Weighed struct {
	SQL string
	// Tree, for the first, is its subquery alone.
	Tree  string
	Table *Table
	// Guess is the source's own for its rows, for a database that has none.
	Guess int64
}

// Cost is a database's estimate for a statement.
type Cost struct {
	// Work is in the time that it takes to send the gateway a row of a few columns.
	Work, Rows float64
	// IgnoresGroups says that Rows are those before any GROUP BY or LIMIT.
	IgnoresGroups bool
	// IsFragile says that one more filter could make the database choose a far slower plan.
	IsFragile bool
}
