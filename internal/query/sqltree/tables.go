package sqltree

import (
	"slices"

	"flightgate/pushdown"
)

// Table is a node that can stand in FROM.
type Table interface {
	Node
	Reference() *TableBase
}

// TableBase is what any table may have.
type TableBase struct {
	Base
	Alias  string  `key:"alias"`
	Sample *Sample `key:"sample"`
}

// Reference returns the alias and the sample.
func (t *TableBase) Reference() *TableBase { return t }

// NamedTable is a table that can rename its columns.
type NamedTable interface {
	Table
	Names() *Named
}

// Named is the base of a [NamedTable].
type Named struct {
	TableBase
	Columns []string `key:"column_name_alias"`
}

// Names returns the aliases of the table and its columns.
func (n *Named) Names() *Named { return n }

// Aliases returns the aliases and the sample alone, for a table of another kind.
func (n *Named) Aliases() Named {
	return Named{TableBase{Alias: n.Alias, Sample: n.Sample}, n.Columns}
}

// TableName is a table or view by its name.
type TableName struct {
	Named
	Name []string `key:"qualified_name.path"`
	// Last repeats the last part of Name.
	Last string `key:"table_name"`
	// At is the clause AT, which asks for an earlier version.
	At *object `key:"at_clause"`
	// Common is the common table that the name means, if it means one.
	Common *CommonTable
}

// NewTableName returns a reference to name under the aliases of another table.
func NewTableName(name []string, aliases *Named) *TableName {
	return &TableName{Named: aliases.Aliases(), Name: name, Last: name[len(name)-1]}
}

// Derived is a subquery in FROM.
type Derived struct {
	Named
	Query Node `key:"subquery.node"`
}

// RawTable is a subquery in FROM that the gateway has written as SQL.
type RawTable struct {
	Named
	SQL string
}

// TableFunction is a call in FROM. A walk gives its arguments, but not Call itself.
type TableFunction struct {
	Named
	Call       *Call  `key:"function"`
	Ordinality string `key:"with_ordinality"`
}

// WithOrdinality is the Ordinality of a [TableFunction] that numbers its rows.
const WithOrdinality = "WITH_ORDINALITY"

// Join joins two tables.
type Join struct {
	TableBase
	Left   Node       `key:"left"`
	Right  Node       `key:"right"`
	On     Node       `key:"condition"`
	Using  []string   `key:"using_columns"`
	Type   JoinType   `key:"join_type"`
	Manner JoinManner `key:"ref_type"`
}

// JoinType says which rows a join keeps.
type JoinType string

// JoinManner says how a join matches rows.
type JoinManner string

// The types and manners that the gateway tells apart.
const (
	Inner JoinType = "INNER"
	Left  JoinType = "LEFT"
	Right JoinType = "RIGHT"
	Semi  JoinType = "SEMI"
	Anti  JoinType = "ANTI"
	Mark  JoinType = "MARK"
	Full  JoinType = "FULL"
	// Single is a LEFT join that fails if a row has two partners.
	Single JoinType = "SINGLE"

	Regular    JoinManner = "REGULAR"
	Natural    JoinManner = "NATURAL"
	Cross      JoinManner = "CROSS"
	Positional JoinManner = "POSITIONAL"
)

// NoTable is the FROM of a SELECT that has none.
type NoTable struct{ TableBase }

// Values is a VALUES list.
type Values struct {
	TableBase
	Rows [][]Node `key:"values"`
}

// Pivot is a PIVOT or, with UnpivotNames, an UNPIVOT.
type Pivot struct {
	Named
	Source       Node     `key:"source"`
	UnpivotNames []string `key:"unpivot_names"`
}

// Show is a SHOW, or a DESCRIBE or SUMMARIZE of Query.
type Show struct {
	TableBase
	Query Node   `key:"query"`
	Verb  string `key:"show_type"`
	// Subject is such as "tables", in quotes.
	Subject string `key:"table_name"`
	// Place is the schema of SHOW TABLES FROM, and then an empty name.
	Place []string `key:"qualified_name.path"`
}

// The verbs of a [Show] that the gateway tells apart.
const (
	Describe = "DESCRIBE"
	ShowFrom = "SHOW_FROM"
)

// linkCommonTables sets the Common of each name under n. scope has the innermost last.
func linkCommonTables(n Node, scope []*CommonTable) {
	if table, ok := n.(*TableName); ok {
		name := table.Name
		if len(name) > 1 && name[0] == "recurring" { // the rows so far of a recursive one
			name = name[1:]
		}
		for _, common := range scope {
			if len(name) == 1 && pushdown.SameName(common.Name, name[0]) {
				table.Common = common
			}
		}
		return
	}
	if query, ok := n.(Query); ok {
		with := query.Clauses().With
		for _, common := range with { // each sees only those before it
			linkCommonTables(common, scope)
			scope = append(slices.Clip(scope), common)
		}
		query.Clauses().With = nil // so that the walk below leaves them out
		defer func() { query.Clauses().With = with }()
	}
	for child := range Children(n) {
		if recursive, ok := n.(*Recursive); ok && recursive.Step == *child {
			linkCommonTables(*child, append(slices.Clip(scope), &CommonTable{Name: recursive.Name}))
		} else {
			linkCommonTables(*child, scope)
		}
	}
}
