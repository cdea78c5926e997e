package pushdown

// Rewriter is a Writer that must know what its rows' query reads, as that may be
// the very table whose rows it replaces.
type Rewriter interface {
	// BeforeRead is given the scans of each run of the query, of any source,
	// before they list their splits and so before they take a snapshot.
	BeforeRead(scans []Scan) error
}
