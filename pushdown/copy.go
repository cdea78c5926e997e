package pushdown

// Selection is rows that a source can compute by itself.
type Selection struct {
	// Action is what an [Editor] does with them.
	Action
	// Scan has taken all its work exactly. Values are over the columns of its table or
	// aggregate, one for each of a Write's, and of that column's type.
	Scan   Scan
	Values []Expr
}

// Copier is a [Writer] or an [Editor] that can take rows from its own source, so that they never reach the gateway.
type Copier interface {
	// CanCopy is false if Copy would decline any rows.
	CanCopy() bool
	// Copy takes the place of all Writes, and of an editor's Start: one Selection for a writer,
	// and one for each action. It declines unless it would store just what they would. Commit
	// follows, which counts the rows, and fails with ErrChangedTwice if an address is given twice.
	Copy(selections []Selection, rows *int64) (isTaken bool, err error)
}

// ErrChangedTwice is for an edit that has two changes for one row.
var ErrChangedTwice = Errorf(InvalidArgument, "one of its rows would change twice")
