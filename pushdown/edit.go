package pushdown

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
)

// EditOptions are what a statement lends to an [Editor].
type EditOptions struct {
	ReadOptions
	// Evaluate is as in [PlanOptions].
	Evaluate Evaluator
	// Guarded says that a policy hides some of the table from the statement's user. The
	// edit is then refused where the source would go on to change other rows of the table.
	Guarded bool
	// Tested are the columns that decide what that policy shows. An Update is refused if
	// the source computes one of them, as the gateway cannot check its new value.
	Tested []string
}

// Verb is what an [Action] does to a row.
type Verb int

// The verbs.
const (
	Update Verb = iota
	Delete
	Insert
)

// Action is one kind of change that an UPDATE, DELETE or MERGE makes.
type Action struct {
	Verb Verb
	// Columns are those that it gives values, each once, and typed as in [Write.Schema].
	// An Update leaves the others as they are stored. An Insert gives them their
	// defaults, or NULL.
	Columns []arrow.Field
	// Defaults names the columns that an Update sets to their defaults, or NULL.
	Defaults []string
}

// AddressPrefix starts the name of every column of a row's address.
const AddressPrefix = "_flightgate_row_"

// AddressName names one of an address's columns, counting from 0.
func AddressName(index int) string { return AddressPrefix + strconv.Itoa(index) }

// Editor makes one statement's changes to a table's rows: by one Push that is taken,
// or else by Start and any Writes. Commit follows either. One goroutine uses it at a
// time, while the statement's query reads the table. It may be a [Rewriter].
type Editor interface {
	// Table is the table as the transaction sees it.
	Table() Table
	// UniqueKeys lists the sets of columns in which no two rows are equal, unless one has
	// a NULL there. The primary key comes first.
	UniqueKeys() ([][]string, error)
	// Push does an Update or a Delete to the rows that pass every filter, if the source can do
	// that exactly without the gateway seeing them, and returns how many there were. values has an
	// expression for each of the action's columns, of that column's type, over the old row.
	Push(action Action, values, filters []Expr) (rows int64, taken bool, err error)
	// Addressed returns Table with more columns after its own, named by [AddressName], that tell
	// its rows apart. They are never NULL, and DuckDB can sort them. Its scan is a [Projector].
	Addressed() (Table, error)
	// Start says what the Writes will do. It comes after Addressed, and before the query runs.
	Start(actions []Action) error
	// Write borrows a batch, or nil, for each action. It has the address's columns, unless
	// the action is an Insert, and then the action's own. No address is given twice. They ascend
	// within each batch, and all those of one call are below those of the next.
	Write(batches []arrow.RecordBatch) error
	// Commit adds all of the changes to the transaction.
	Commit() error
	// Close frees the editor. If nothing was pushed or written, the transaction is as it was.
	Close() error
}
