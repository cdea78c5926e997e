package engine

import "time"

// Profile is what DuckDB measured while it ran a query.
type Profile struct {
	// Top is nil unless the query ran to its end.
	Top *Operator
	// Peak is the most that the executor held at once. DuckDB does not divide it among operators.
	Peak Usage
}

// Operator is one step of the plan that DuckDB ran.
type Operator struct {
	Kind OperatorKind
	// Name is DuckDB's, in SQL's words where there are some.
	Name string
	// Input is a scan's index among [Query.Inputs].
	Input int
	// Common identifies the common table that the operator defines or reads.
	Common string
	// Time is its own, summed over threads, and Rows are those that it gave.
	Time   time.Duration
	Rows   int64
	Inputs []*Operator
}

// OperatorKind is what an operator does, whichever way it does it.
type OperatorKind int

// The kinds.
const (
	OtherOperator OperatorKind = iota
	ScanOperator
	SampleOperator
	FilterOperator
	ProjectOperator
	JoinOperator
	AggregateOperator
	WindowOperator
	SortOperator
	LimitOperator
	SetOperator
	// A WithOperator's first input defines a common table, which a ReferenceOperator reads.
	WithOperator
	RecursiveOperator
	ReferenceOperator
)
