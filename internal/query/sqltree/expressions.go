package sqltree

import (
	"cmp"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// Expression is a node that gives a value.
type Expression interface {
	Node
	Info() *ExprBase
}

// ExprBase is what every expression has.
type ExprBase struct {
	Base
	Alias string `key:"alias"`
	// Start and Length place it in the text that was parsed.
	Start  uint64 `key:"query_location"`
	Length uint64 `key:"query_location_length"`
}

// Info returns the alias and the place in the text.
func (e *ExprBase) Info() *ExprBase { return e }

// Replace puts an expression in a place, under the alias of the one that was there.
func Replace(place *Node, with Expression) {
	with.Info().Alias = (*place).(Expression).Info().Alias
	*place = with
}

// Raw is an expression that the gateway has written as SQL.
type Raw struct {
	ExprBase
	SQL string
}

// Column names a column, perhaps with its table before it and fields after it.
// Functions without parentheses, such as current_date, parse as columns too.
type Column struct {
	ExprBase
	Names []string `key:"column_names"`
}

// Position is a column by its number, as in #1.
type Position struct{ ExprBase }

// Parameter is a placeholder.
type Parameter struct {
	ExprBase
	Name string `key:"identifier"`
}

// Star is a * or a COLUMNS(…).
type Star struct {
	ExprBase
	Table     string      `key:"relation_name"`
	IsColumns bool        `key:"columns"`
	Pattern   Node        `key:"expr"`
	Exclude   []string    `key:"exclude_list"`
	ExcludeOf []*ColumnOf `key:"qualified_exclude_list"`
	Replace   []*object   `key:"replace_list"`
	Rename    []*object   `key:"rename_list"`
}

// ColumnOf is a column with its table.
type ColumnOf struct {
	Base
	Table  string `key:"table"`
	Column string `key:"column"`
}

// IsPlain reports whether the star gives every column of every table as it is.
func (s *Star) IsPlain() bool {
	return s.Table == "" && !s.IsColumns && s.Pattern == nil && len(s.Exclude)+len(s.ExcludeOf)+len(s.Replace)+len(s.Rename) == 0
}

// Call is a call of a function or macro, or an arithmetic operator.
type Call struct {
	ExprBase
	Function    string      `key:"function_name"`
	Arguments   []*Argument `key:"arguments"`
	Distinct    bool        `key:"distinct"`
	Filter      Node        `key:"filter"`
	Order       *Order      `key:"order_bys"`
	ExportState bool        `key:"export_state"`
	// Schema is also the x of x.f(), which DuckDB takes for f(x) if there is no such schema.
	Schema string `key:"schema"`
}

// Argument has a name if it was given as name := value.
type Argument struct {
	Base
	Name  string `key:"name"`
	Value Node   `key:"expression"`
}

// Name is the function's, in lower case.
func (c *Call) Name() string { return strings.ToLower(c.Function) }

// Values returns the arguments without their names.
func (c *Call) Values() []Node {
	values := make([]Node, len(c.Arguments))
	for i, argument := range c.Arguments {
		values[i] = argument.Value
	}
	return values
}

// IsPlain reports whether a call has nothing but unnamed arguments, and perhaps DISTINCT.
func (c *Call) IsPlain() bool {
	return c.Filter == nil && !c.ExportState && (c.Order == nil || len(c.Order.Keys) == 0) &&
		!slices.ContainsFunc(c.Arguments, func(argument *Argument) bool { return argument.Name != "" })
}

// Window is a call with OVER.
type Window struct {
	ExprBase
	Function   string      `key:"function_name"`
	Arguments  []*Argument `key:"arguments"`
	Distinct   bool        `key:"distinct"`
	Partitions []Node      `key:"partitions"`
	Order      []*SortKey  `key:"orders"`
	Filter     Node        `key:"filter_expr"`
	// The frame's bounds are such as CURRENT_ROW_RANGE, or with an offset EXPR_PRECEDING_ROWS.
	FrameStart  string `key:"start"`
	FrameEnd    string `key:"end"`
	StartOffset Node   `key:"start_expr"`
	EndOffset   Node   `key:"end_expr"`
	// Exclude is NO_OTHER unless the frame leaves rows out.
	Exclude       string     `key:"exclude_clause"`
	IgnoreNulls   bool       `key:"ignore_nulls"`
	ArgumentOrder []*SortKey `key:"arg_orders"`
}

// Lambda is a function given as an argument. Its parameters parse as columns.
type Lambda struct {
	ExprBase
	Body       Node `key:"expr"`
	Parameters Node `key:"lhs"`
}

// Subquery is a query in an expression.
type Subquery struct {
	ExprBase
	Query Node `key:"subquery.node"`
	// Kind is SCALAR, EXISTS or ANY, which compares Operand with the rows. IN is an ANY.
	Kind      string `key:"subquery_type"`
	Operand   Node   `key:"child"`
	Operation string `key:"comparison_type"`
}

// Cast is a CAST or a TRY_CAST.
type Cast struct {
	ExprBase
	Value Node  `key:"child"`
	To    *Type `key:"type_expr"`
	Try   bool  `key:"try_cast"`
}

// Type is the target of a cast.
type Type struct {
	Base
	Name      string `key:"type_name"`
	Modifiers []Node `key:"children"`
}

// Collate gives a text a collation.
type Collate struct {
	ExprBase
	Value     Node   `key:"child"`
	Collation string `key:"collation"`
}

// Case is a CASE.
type Case struct {
	ExprBase
	Whens []*When `key:"case_checks"`
	Else  Node    `key:"else_expr"`
}

// When is one branch of a [Case].
type When struct {
	Base
	If   Node `key:"when_expr"`
	Then Node `key:"then_expr"`
}

// Between is a BETWEEN. NOT BETWEEN is a NOT around one.
type Between struct {
	ExprBase
	Value Node `key:"input"`
	Lower Node `key:"lower"`
	Upper Node `key:"upper"`
}

// Comparison compares two values.
type Comparison struct {
	ExprBase
	Operation string `key:"type"`
	Left      Node   `key:"left"`
	Right     Node   `key:"right"`
}

// Operator is such as NOT, IS NULL, IN, coalesce or a subscript.
type Operator struct {
	ExprBase
	Operation string `key:"type"`
	Operands  []Node `key:"children"`
}

// The operations of an [Operator] that pushdown has no Op for.
const (
	Coalesce  = "OPERATOR_COALESCE"
	Subscript = "ARRAY_EXTRACT"
	Field     = "STRUCT_EXTRACT"
)

// Conjunction is an AND or an OR.
type Conjunction struct {
	ExprBase
	Operation string `key:"type"`
	Operands  []Node `key:"children"`
}

const and = "CONJUNCTION_AND"

var ops = map[string]pushdown.Op{
	"COMPARE_EQUAL": pushdown.Equal, "COMPARE_NOTEQUAL": pushdown.NotEqual,
	"COMPARE_LESSTHAN": pushdown.Less, "COMPARE_LESSTHANOREQUALTO": pushdown.LessEqual,
	"COMPARE_GREATERTHAN": pushdown.Greater, "COMPARE_GREATERTHANOREQUALTO": pushdown.GreaterEqual,
	"COMPARE_DISTINCT_FROM": pushdown.Distinct, "COMPARE_NOT_DISTINCT_FROM": pushdown.NotDistinct,
	"OPERATOR_IS_NULL": pushdown.IsNull, "OPERATOR_IS_NOT_NULL": pushdown.IsNotNull, "OPERATOR_NOT": pushdown.Not,
	"COMPARE_IN": pushdown.In,
	and:          pushdown.And, "CONJUNCTION_OR": pushdown.Or,
}

// Op is empty for an operation that pushdown lacks.
func (c *Comparison) Op() pushdown.Op  { return ops[c.Operation] }
func (s *Subquery) Op() pushdown.Op    { return ops[s.Operation] }
func (o *Operator) Op() pushdown.Op    { return ops[o.Operation] }
func (c *Conjunction) Op() pushdown.Op { return ops[c.Operation] }

var mirrors = map[pushdown.Op]pushdown.Op{
	pushdown.Less: pushdown.Greater, pushdown.LessEqual: pushdown.GreaterEqual,
	pushdown.Greater: pushdown.Less, pushdown.GreaterEqual: pushdown.LessEqual,
}

// Mirrored is the Op that holds with the two sides swapped.
func (c *Comparison) Mirrored() pushdown.Op { return cmp.Or(mirrors[c.Op()], c.Op()) }

// Conjuncts splits a predicate, which may be nil, at each AND.
func Conjuncts(predicate Node) (conjuncts []Node) {
	if all, ok := predicate.(*Conjunction); ok && all.Operation == and {
		for _, operand := range all.Operands {
			conjuncts = append(conjuncts, Conjuncts(operand)...)
		}
	} else if predicate != nil {
		conjuncts = []Node{predicate}
	}
	return conjuncts
}

// And is the inverse of [Conjuncts].
func And(conjuncts []Node) Node {
	switch len(conjuncts) {
	case 0:
		return nil
	case 1:
		return conjuncts[0]
	}
	return &Conjunction{Operation: and, Operands: conjuncts}
}
