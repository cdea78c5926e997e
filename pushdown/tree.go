package pushdown

import (
	"context"
	"math"
	"slices"
)

// Tree is a query over several tables of one source. Each relation comes after its
// inputs, and the last is the result. One with several readers is computed once.
//
// Columns go by name, and no two of one relation share one. Rows have no order.
type Tree []Relation

// Step is what a [Relation] does.
type Step string

// The steps, with the fields that each uses.
const (
	// Read gives Outputs for the rows of a Table that meet the Conditions. Both name the table's columns.
	Read Step = "read"
	// OneRow has no input and no column.
	OneRow Step = "one row"
	// Filter keeps the rows that meet the Conditions.
	Filter Step = "filter"
	// Project gives Outputs.
	Project Step = "project"
	// Group gives a row of Totals for each value of Outputs or, without any, one in all.
	Group Step = "group"
	// Window adds Windows to the columns.
	Window Step = "window"
	// Top keeps the rows within a Limit.
	Top Step = "top"
	// Union gives all rows of its inputs, which have the same columns.
	Union Step = "union"

	// A join pairs the rows of two inputs that meet the Conditions.
	InnerJoin Step = "inner join"
	LeftJoin  Step = "left join"
	FullJoin  Step = "full join"
	SemiJoin  Step = "semi join"
	AntiJoin  Step = "anti join"
	// SingleJoin is a LeftJoin that fails if a row has two partners.
	SingleJoin Step = "single join"
	// MarkJoin adds to its first input the column Marker, which says whether a row has a partner.
	// With a Test it is the OR of that over the partners, so it may be NULL, as IN may.
	MarkJoin Step = "mark join"
)

// Relation is one step of a [Tree].
type Relation struct {
	Step   Step  `json:"step"`
	Inputs []int `json:"inputs,omitempty"`
	// Table indexes those that come with the tree.
	Table      int          `json:"table,omitempty"`
	Conditions []Expr       `json:"conditions,omitempty"`
	Outputs    []Output     `json:"outputs,omitempty"`
	Totals     []Total      `json:"totals,omitempty"`
	Windows    []WindowCall `json:"windows,omitempty"`
	Limit      *Limit       `json:"limit,omitempty"`
	Marker     string       `json:"marker,omitempty"`
	Test       *Expr        `json:"test,omitempty"`
	// AtMostOne says that no row of a join's first input can have two partners.
	AtMostOne bool `json:"atMostOne,omitempty"`
}

// Output is a column and its value.
type Output struct {
	Name string `json:"name"`
	Expr Expr   `json:"expr"`
}

// Total is a column that aggregates a group.
type Total struct {
	Name string `json:"name"`
	Measure
}

// Mean is the Func of a [Call] within a tree that divides a sum by the count of its values, which is zero only
// for a NULL sum. A third argument, ten to a decimal's scale, first multiplies both, so that avg is rounded once.
const Mean = "mean of"

// The functions that only a [WindowCall] has.
const (
	RowNumber  Function = "row_number"
	Rank       Function = "rank"
	DenseRank  Function = "dense_rank"
	Ntile      Function = "ntile"
	Lag        Function = "lag"
	Lead       Function = "lead"
	FirstValue Function = "first_value"
	LastValue  Function = "last_value"
	NthValue   Function = "nth_value"
)

// WindowCall is a column that a function computes over each row's partition.
type WindowCall struct {
	Total
	// N is the constant that Ntile, Lag, Lead and NthValue take.
	N         int64     `json:"n,omitempty"`
	Partition []Expr    `json:"partition,omitempty"`
	Order     []SortKey `json:"order,omitempty"`
	// Frame is nil for SQL's default.
	Frame *Frame `json:"frame,omitempty"`
}

// Frame is the rows From one offset To another, of which negative ones precede.
type Frame struct {
	From, To int64
	// Peers makes an offset of zero include the row's ties. The others are then Unbounded.
	Peers bool
}

// Unbounded, or its negation, is the offset of a partition's end.
const Unbounded = math.MaxInt64

// Exprs returns all that the relation evaluates.
func (r Relation) Exprs() []Expr {
	exprs, totals := slices.Clone(r.Conditions), slices.Clone(r.Totals)
	var order []SortKey
	for _, output := range r.Outputs {
		exprs = append(exprs, output.Expr)
	}
	for _, call := range r.Windows {
		exprs, totals, order = append(exprs, call.Partition...), append(totals, call.Total), append(order, call.Order...)
	}
	for _, total := range totals {
		if total.Arg != nil {
			exprs = append(exprs, *total.Arg)
		}
	}
	if r.Limit != nil {
		order = append(order, r.Limit.Order...)
	}
	for _, key := range order {
		exprs = append(exprs, key.Expr)
	}
	if r.Test != nil {
		exprs = append(exprs, *r.Test)
	}
	return exprs
}

// Reduces reports whether the result, but for steps that go row by row, is grouped or limited.
func (t Tree) Reduces() bool {
	r := t[len(t)-1]
	for r.Step == Project || r.Step == Filter || r.Step == Window {
		r = t[r.Inputs[0]]
	}
	return r.Step == Group || r.Step == Top
}

// Divisible lists the Reads on whose parts the tree can run apart, so that the results add up to its own.
func (t Tree) Divisible() (reads []int) {
	ways := make([]int, len(t)) // by which each relation reaches the result, or two if one of them spans rows
	ways[len(t)-1] = 1
	for at, r := range slices.Backward(t) {
		if r.Step == Read && ways[at] == 1 {
			reads = append(reads, at)
		}
		for side, input := range r.Inputs {
			isRowByRow := r.Step == InnerJoin || side == 0 && !slices.Contains([]Step{Group, Window, Top, Union, FullJoin}, r.Step)
			if ways[input] = min(2, ways[input]+ways[at]); !isRowByRow {
				ways[input] = 2
			}
		}
	}
	return reads
}

// Composer is a Table whose source can run a [Tree].
type Composer interface {
	// Compose returns the tree's result as a table, which takes work as any other does. It
	// asks nothing of a server, so that replicas agree. Unless it can give exactly DuckDB's
	// rows, and all the tables are of its own source, it says in a few words why not.
	Compose(tree Tree, tables []Table) (_ Table, whyNot string)
}

// Weigher is the scan of a table that a [Composer] gave.
type Weigher interface {
	// Weigh says in a few words why the gateway would be done sooner with a scan of each table,
	// or "" if it would not. It may ask the server's planner, and runs nothing. With inPlace, the
	// result is for a [Copier], so only the scans' rows would be sent, and back again.
	Weigh(ctx context.Context, inPlace bool) (whyNot string)
}
