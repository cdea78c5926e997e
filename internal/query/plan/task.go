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

// SmallRows is the most keys that a [SmallSide] is expected to give as a list.
const SmallRows = 100_000

// SmallSide is a join's input, or a scalar subquery, that runs before the rest of the
// query, so that its keys narrow the scans it is joined to. A task lists a side after
// those that narrow it or lie inside it.
type SmallSide struct {
	// Pieces is the span of the remainder that is its SQL.
	Pieces [2]int `json:"pieces"`
	// Scans are those that it reads. Constants, such as VALUES, read none.
	Scans []int `json:"scans,omitempty"`
	// IsScan says that its one scan's rows are held as they are, and have the keys' columns.
	IsScan bool `json:"isScan,omitempty"`
	// IsFiltered says that it is some of the rows of its one scan's table.
	IsFiltered bool `json:"isFiltered,omitempty"`
	// MostRows is the highest estimate with which it is worth running.
	MostRows int64     `json:"mostRows"`
	Keys     []JoinKey `json:"keys"`
}

// Encloses reports whether another side's SQL lies within this one's.
func (s SmallSide) Encloses(inner SmallSide) bool {
	return inner.Pieces[0] >= s.Pieces[0] && inner.Pieces[1] <= s.Pieces[1]
}

// JoinKey says that a scan's rows are needed only where Target stands in the relation Op
// to some value of a small side's column.
type JoinKey struct {
	Column int `json:"column"`
	// Computed, if set, is the SQL before and after the side's of a query that gives the column instead.
	Computed []string      `json:"computed,omitempty"`
	Op       pushdown.Op   `json:"op"`
	Scan     int           `json:"scan"`
	Target   pushdown.Expr `json:"target"`
	// Most is the longest list that the scan wants. With Sifts it takes a [pushdown.KeySet].
	Most  int  `json:"most,omitempty"`
	Sifts bool `json:"sifts,omitempty"`
	// Label names it in EXPLAIN.
	Label string `json:"label"`
}
