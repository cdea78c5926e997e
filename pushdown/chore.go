package pushdown

import "os"

// Delegator is a [Reader] that can have the process which takes its rows decode them
// too, which saves moving them there. A reader that wraps another is none, unless it says so.
type Delegator interface {
	// Delegate comes before the first Next. The rows of a chore count as given by
	// the Next that hands it to do.
	Delegate(do func(Chore) (Report, error))
}

// Chore is the decoding of part of one local file.
type Chore struct {
	File *os.File
	// Recipe is plain data, of a type that encoding/gob knows.
	Recipe any
}

// Report says how far a chore got. The reader gives the rest itself, or the error.
type Report struct {
	Rows     int64
	Complete bool
	Metrics  map[Metric]int64
}
