package pushdown

import (
	"os"

	"github.com/apache/arrow-go/v18/arrow"
)

// Delegator is a [Reader] that can have the process which takes its rows decode them
// too, which saves moving them there. A reader that wraps another is none, unless it says so.
type Delegator interface {
	// Delegate comes before the first Next. The rows of a chore count as given by
	// the Next that hands it to do.
	Delegate(do func(Chore) (Report, error))
}

// Screener is a [Scan] whose chores can test a filter that it declined, before they read their
// other columns. The gateway still applies the filter.
type Screener interface {
	Screens() bool
}

// Screen is such a filter, as the process that does a chore evaluates it.
type Screen interface {
	// Columns are those of the scan that it reads.
	Columns() []int
	// Wanted reports whether the next rows are worth testing.
	Wanted() bool
	// Pass returns, in order, the rows that may satisfy the filter.
	Pass(columns []arrow.Array) []int32
}

// Chore is the decoding of part of one local file.
type Chore struct {
	File *os.File
	// Recipe is plain data, of a type that encoding/gob knows.
	Recipe any
}

// Report says how far a chore got. The reader gives the rest itself, or the error.
type Report struct {
	// Rows were given, of the first Passed that the chore's part stores.
	Rows, Passed int64
	Complete     bool
	Metrics      map[Metric]int64
}
