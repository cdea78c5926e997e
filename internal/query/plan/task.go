package plan

import (
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// Task gives rows: straight from one scan, or from a remainder over any number.
type Task struct {
	Scans  []Scan  `json:"scans,omitempty"`
	Direct *Direct `json:"direct,omitempty"`
	// Remainder is SQL for an executor, in pieces, of which each small side is one.
	Remainder  []string          `json:"remainder,omitempty"`
	SmallSides []SmallSide       `json:"smallSides,omitempty"`
	Constants  []engine.Constant `json:"constants,omitempty"`
	// Recursive says that the remainder may run a scan any number of times.
	Recursive bool `json:"recursive,omitempty"`
	// Trace is set under EXPLAIN ANALYZE.
	Trace *Trace `json:"-"`
}

// Direct sends a scan's batches to the client with no executor between.
type Direct struct {
	// Columns picks the result's columns from the scan's. Minus one stands for the
	// first of Constants, minus two for the second.
	Columns   []int            `json:"columns"`
	Constants []pushdown.Value `json:"constants,omitempty"`
	// Limit, which has no order, is still to be applied.
	Limit *pushdown.Limit `json:"limit,omitempty"`
}

// SmallRows is the most that a [SmallSide] is expected to have.
const SmallRows = 100_000

// SmallSide is a join's input that runs before the rest of the query, so that its
// keys narrow the scans it is joined to.
type SmallSide struct {
	// Piece is its SQL's index in the remainder.
	Piece int `json:"piece"`
	// Scan is the one that it reads, or NoScan.
	Scan int       `json:"scan"`
	Keys []JoinKey `json:"keys"`
}

// NoScan marks a side of constants, such as VALUES.
const NoScan = -1

// JoinKey says that a scan's rows are needed only where Target equals some
// value of a small side's column.
type JoinKey struct {
	Column int           `json:"column"`
	Scan   int           `json:"scan"`
	Target pushdown.Expr `json:"target"`
	// Most is the longest list that the scan wants.
	Most int `json:"most"`
}
