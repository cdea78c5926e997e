package sqltree

import "encoding/json"

// Query is a node that gives rows and can stand alone.
type Query interface {
	Node
	Clauses() *QueryBase
}

// QueryBase is what any query may have. Alone it is a statement that writes.
type QueryBase struct {
	Base
	With []*CommonTable `key:"cte_map.map"`
	// Modifiers are a [Distinct], an [Order] and a [Limit], or some of them.
	Modifiers []Node `key:"modifiers"`
}

// Clauses returns the common tables and modifiers.
func (q *QueryBase) Clauses() *QueryBase { return q }

// CommonTable is one definition of a WITH.
type CommonTable struct {
	Base
	Name    string   `key:"key"`
	Columns []string `key:"value.aliases"`
	Query   Node     `key:"value.query_node"`
}

// Select is one SELECT.
type Select struct {
	QueryBase
	From    Node    `key:"from_table"`
	Sample  *Sample `key:"sample"`
	Where   Node    `key:"where_clause"`
	GroupBy []Node  `key:"group_expressions"`
	// GroupSets index GroupBy. A plain GROUP BY has one.
	GroupSets [][]int `key:"group_sets"`
	Grouping  string  `key:"aggregate_handling"`
	Having    Node    `key:"having"`
	Qualify   Node    `key:"qualify"`
	Items     []Node  `key:"select_list"`
}

// ExplicitGrouping is a [Select]'s Grouping unless it has GROUP BY ALL.
const ExplicitGrouping = "STANDARD_HANDLING"

// SelectFrom returns SELECT * FROM table.
func SelectFrom(table Node) *Select {
	return &Select{From: table, Grouping: ExplicitGrouping, Items: []Node{&Star{}}}
}

// SetOperation is a UNION, EXCEPT or INTERSECT.
type SetOperation struct {
	QueryBase
	Name    string `key:"setop_type"`
	All     bool   `key:"setop_all"`
	Queries []Node `key:"children"`
}

// Union is the Name of a [SetOperation] that only adds rows.
const Union = "UNION"

// Recursive is the definition of a recursive common table.
type Recursive struct {
	QueryBase
	Name    string   `key:"cte_name"`
	Columns []string `key:"aliases"`
	Start   Node     `key:"left"`
	Step    Node     `key:"right"`
}

// Distinct keeps one row for each value of On or, without any, of the whole row.
type Distinct struct {
	Base
	On []Node `key:"distinct_on_targets"`
}

// Order is an ORDER BY.
type Order struct {
	Base
	Keys []*SortKey `key:"orders"`
}

// SortKey is one term of an ORDER BY.
type SortKey struct {
	Base
	Value     Node   `key:"expression"`
	Direction string `key:"type"`
	Nulls     string `key:"null_order"`
}

// These are a [SortKey]'s Direction and Nulls, where they are not the default.
const (
	Descending = "DESCENDING"
	NullsFirst = "NULLS FIRST"
)

// Limit is a LIMIT, an OFFSET or both.
type Limit struct {
	Base
	Count  Node   `key:"limit"`
	Offset Node   `key:"offset"`
	Unit   string `key:"limit_type"`
}

// RowCount is the Unit of a [Limit] that is no percentage.
const RowCount = "ROW_COUNT"

// Sample is a USING SAMPLE or a TABLESAMPLE.
type Sample struct {
	Base
	Size       json.Number `key:"sample_size.value"`
	IsPercent  bool        `key:"is_percentage"`
	Method     string      `key:"method"`
	Seed       int64       `key:"seed"` // -1 for none
	Repeatable bool        `key:"repeatable"`
}

// The methods of a [Sample], besides Bernoulli's.
const (
	System    = "System"
	Reservoir = "Reservoir"
)

// IsRowByRow reports whether a row is drawn whatever the other rows are.
func (s *Sample) IsRowByRow() bool { return s.IsPercent && s.Method != Reservoir }
