package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// DuckDB sees only the text of an opaque value, so it must compare none. Once the rules have
// run, what is left of the plan is searched for such a comparison, and refused if it has one.
//
// The same search, before the rules, finds where DuckDB has cast an enum to text unasked, as
// it does wherever one meets text, and then orders that text.

var (
	// keepingFunctions give back their arguments, or parts of them. So does any aggregate but count.
	keepingFunctions = []string{
		"coalesce", "list_value", "array_value", "row", "struct_pack", "struct_extract", "struct_extract_at", "list_extract",
		"array_extract", "list_slice", "array_slice", "list_concat", "flatten", "unpivot_list", "constant_or_null",
	}
	orderingFunctions = []string{
		"min", "max", "least", "greatest", "median", "quantile", "quantile_disc", "list_sort", "list_reverse_sort",
		"list_grade_up", "list_aggr", "list_aggregate", "array_sort", "list_filter", "list_reduce",
	}
	// extremeFunctions order by their second argument.
	extremeFunctions = []string{"arg_min", "arg_max", "argmin", "argmax", "min_by", "max_by", "arg_min_null", "arg_max_null"}
	// matchingFunctions need equal values to have equal text.
	matchingFunctions = []string{
		"~~", "!~~", "like_escape", "not_like_escape", "prefix", "starts_with", "^@", "suffix", "ends_with", "contains", "strpos", "instr",
		"position", "replace", "split_part", "translate", "regexp_matches", "regexp_full_match", "regexp_replace", "list_contains",
		"list_has", "array_contains", "array_has", "list_position", "list_distinct", "list_has_any", "list_has_all", "mode", "histogram",
		"approx_count_distinct", "entropy",
	}
)

func compares(function string, opaque pushdown.Type) bool {
	canonical := true
	if opaque.Kind == pushdown.Opaque {
		_, canonical = opaque.SourceType()
	}
	return slices.Contains(orderingFunctions, function) || !canonical && slices.Contains(matchingFunctions, function)
}

func isOpaque(t pushdown.Type) bool { return t.Kind == pushdown.Opaque }

// opaque is a value that holds an opaque type, and the column that it comes from. The zero
// value stands for any other.
type opaque struct {
	pushdown.Type
	column string
	// isText says that an enum has been cast.
	isText bool
}

// opaqueIn returns the opaque type that e holds, if any. No expression that a stage
// has taken passes one on, except a column.
func (s *stage) opaqueIn(e pushdown.Expr) pushdown.Type {
	if field, ok := s.byField.Path(e.Path); ok {
		if found, ok := pushdown.FindScalar(field, isOpaque); ok {
			return found
		}
	}
	return pushdown.Type{}
}

func hasKind(q *bind.Query, kind pushdown.Kind) bool {
	holds := func(column arrow.Field) bool { return pushdown.HoldsKind(column, kind) }
	return slices.ContainsFunc(q.Tables, func(table *bind.Table) bool { return slices.ContainsFunc(table.Columns, holds) })
}

func columnsOfKind(table *bind.Table, kind pushdown.Kind) []opaque {
	columns := make([]opaque, len(table.Columns))
	for i, column := range table.Columns {
		if found, ok := pushdown.FindScalar(column, func(t pushdown.Type) bool { return t.Kind == kind }); ok {
			columns[i] = opaque{Type: found, column: column.Name}
		}
	}
	return columns
}

func (o opaque) is() bool { return o.Kind != "" }

func (o opaque) refusal() error {
	if o.Kind == pushdown.Enum {
		return opaqueError{pushdown.Errorf(pushdown.Unimplemented, "column %q is an enum, but here it meets text and would be ordered as text; "+
			"cast it to VARCHAR if that is meant, or give the text its type with cast_to_type('label', %s)", o.column, pushdown.QuoteName(o.column))}
	}
	name, _ := o.SourceType()
	return opaqueError{pushdown.Errorf(pushdown.Unimplemented, "column %q is of the type %s, which only its source can compare, and this query needs "+
		"that done here; cast it to VARCHAR to compare its text, or declare it so with the option types", o.column, name)}
}

// opaqueError is a refusal that no other plan would mend.
type opaqueError struct{ error }

func (e opaqueError) Unwrap() error { return e.error }

// opaqueSearch follows opaque values up through a plan of regular SQL, in which
// each table has an alias of its own.
type opaqueSearch struct {
	query   *bind.Query
	kind    pushdown.Kind
	named   map[[2]string]opaque // by alias and column
	visited map[*logical.Node][]opaque
	// compared is the first that is compared.
	compared opaque
}

// refuseTextOrder searches for values of one kind, Opaque or Enum.
func refuseTextOrder(q *bind.Query, root *logical.Node, kind pushdown.Kind) error {
	if !hasKind(q, kind) {
		return nil
	}
	search := opaqueSearch{query: q, kind: kind, named: map[[2]string]opaque{}, visited: map[*logical.Node][]opaque{}}
	if search.visit(root); search.compared.is() {
		return search.compared.refusal()
	}
	return nil
}

func (o *opaqueSearch) sort(values ...opaque) {
	for _, value := range values {
		if value.Kind == pushdown.Opaque || value.isText {
			o.compared = cmp.Or(o.compared, value)
		}
	}
}

func (o *opaqueSearch) order(values ...opaque) {
	o.sort(slices.DeleteFunc(slices.Clone(values), opaque.ComparesAsText)...)
}

// equate is for a test against other text.
func (o *opaqueSearch) equate(values ...opaque) {
	o.sort(slices.DeleteFunc(slices.Clone(values), opaque.EqualsAsText)...)
}

func (o *opaqueSearch) match(values ...opaque) {
	for _, value := range values {
		if value.Kind != pushdown.Opaque {
			continue
		}
		if _, canonical := value.SourceType(); !canonical {
			o.order(value)
		}
	}
}

func (o *opaqueSearch) name(alias string, names []string, columns []opaque) {
	for i, name := range names[:min(len(names), len(columns))] {
		o.named[[2]string{alias, name}] = columns[i]
	}
}

// visit returns n's columns.
func (o *opaqueSearch) visit(n *logical.Node) (columns []opaque) {
	if known, ok := o.visited[n]; ok || n == nil {
		return known
	}
	defer func() { o.visited[n] = columns }()
	var all []opaque
	for i, child := range n.Children() {
		given := o.visit(child)
		if all = append(all, given...); i == 0 {
			columns = slices.Clone(given)
		} else if i >= len(n.Inputs) { // a subquery in an expression, whose use is not followed
			o.order(given...)
		} else if logical.Is[*logical.SetOperation](n) {
			for k := range min(len(columns), len(given)) {
				columns[k] = cmp.Or(columns[k], given[k])
			}
		}
	}
	values := o.values(n.Op.Expressions()...)
	switch op := n.Op.(type) {
	case *stage:
		return o.stage(op)
	case *logical.Read:
		return columnsOfKind(o.query.Table(op.Table), o.kind)
	case *logical.Reference:
		return o.visit(op.Definition)
	case *logical.Alias:
		o.name(op.Alias, op.Columns, columns)
	case *logical.Project:
		return values
	case *logical.Order:
		o.sort(values...)
	case *logical.Group, *logical.Distinct:
		o.match(values...)
	case *logical.SetOperation:
		if op.Name != sqltree.Union { // whose DISTINCT is a step of its own
			o.match(columns...)
		}
	case *logical.Opaque:
		o.order(append(all, values...)...)
	}
	return columns
}

// stage checks what the source left of a stage's work.
func (o *opaqueSearch) stage(s *stage) []opaque {
	aggregate := s.work.Aggregate
	var value func(e pushdown.Expr) opaque
	value = func(e pushdown.Expr) opaque {
		var first opaque
		for _, arg := range e.Args {
			first = cmp.Or(first, value(arg))
		}
		switch e.Op {
		case pushdown.Column:
			return opaque{Type: s.opaqueIn(e), column: s.scan.Show(e)}.orNone()
		case pushdown.Less, pushdown.LessEqual, pushdown.Greater, pushdown.GreaterEqual:
			o.order(first)
		case pushdown.Equal, pushdown.NotEqual, pushdown.Distinct, pushdown.NotDistinct, pushdown.In, pushdown.NotIn:
			if o.match(first); slices.ContainsFunc(e.Args, func(arg pushdown.Expr) bool { return arg.Op == pushdown.Literal }) {
				o.equate(first) // a user's text need not be canonical
			}
		}
		return opaque{}
	}
	for i, predicate := range s.work.Filters {
		if aggregate == nil && s.scan.Taken.Filters[i] != pushdown.Exact {
			value(predicate)
		}
	}
	for i, predicate := range s.work.Having {
		if s.scan.Taken.Having[i] != pushdown.Exact {
			value(predicate)
		}
	}
	if limit := s.scan.limitLeft(); limit != nil {
		for _, key := range limit.Order {
			o.sort(value(key.Expr))
		}
	}
	if s.scan.Taken.Aggregate == pushdown.Superset {
		for i, field := range s.fields {
			if merged := value(pushdown.ColumnExpr(pushdown.TypeOf(field), field.Name)); i < len(aggregate.Keys) {
				o.match(merged)
			} else {
				o.order(merged)
			}
		}
	}
	columns := make([]opaque, len(s.outputs))
	for i, output := range s.outputs {
		columns[i] = value(output)
	}
	o.name(s.table.Alias, s.names, columns)
	return columns
}

func (o opaque) orNone() opaque {
	if o.is() {
		return o
	}
	return opaque{}
}

func (o *opaqueSearch) values(expressions ...sqltree.Node) []opaque {
	values := make([]opaque, len(expressions))
	for i, expression := range expressions {
		values[i] = o.value(expression)
	}
	return values
}

// value returns what an expression gives, and notes what it compares.
func (o *opaqueSearch) value(n sqltree.Node) opaque {
	if column, ok := n.(*sqltree.Column); ok && len(column.Names) > 1 {
		return o.named[[2]string(column.Names)]
	} else if sqltree.Is[sqltree.Query](n) {
		return opaque{}
	}
	var operands []sqltree.Node
	for place := range sqltree.Children(n) {
		operands = append(operands, *place)
	}
	values := o.values(operands...)
	testEquality := func() {
		if o.match(values...); o.kind == pushdown.Opaque && slices.ContainsFunc(values, func(value opaque) bool { return value.Type != values[0].Type }) {
			o.equate(values...) // other text need not be canonical
		}
	}
	switch n := n.(type) {
	case *sqltree.Between:
		o.order(values...)
	case *sqltree.Comparison:
		if testEquality(); n.Mirrored() != n.Op() {
			o.order(values...)
		}
	case *sqltree.Operator:
		if n.Op() == pushdown.In {
			testEquality()
		} else if n.Op() == "" {
			return chosen(values, n.Operands...)
		}
	case *sqltree.Case:
		arms := []sqltree.Node{n.Else}
		for _, when := range n.Whens {
			arms = append(arms, when.Then)
		}
		return chosen(values, arms...)
	case *sqltree.Cast:
		if to, isScalar := n.To.Scalar(); !isScalar || slices.Contains([]pushdown.Kind{pushdown.Varchar, pushdown.JSON, pushdown.Enum}, to.Kind) {
			cast := values[0]
			cast.isText = cast.Kind == pushdown.Enum && !sqltree.Has(n.To, func(t *sqltree.Type) bool { return strings.EqualFold(t.Name, string(pushdown.Enum)) })
			return cast
		}
	case *sqltree.Call:
		arguments := values[:len(n.Arguments)]
		if n.Order != nil {
			o.sort(values[len(values)-len(n.Order.Keys):]...)
		}
		return o.call(n.Name(), n.Distinct, arguments)
	case *sqltree.Window:
		arguments, rest := values[:len(n.Arguments)], values[len(n.Arguments):]
		o.match(rest[:len(n.Partitions)]...)
		o.sort(rest[len(n.Partitions):]...)
		return o.call(n.Function, n.Distinct, arguments)
	default:
		return cmp.Or(values...)
	}
	return opaque{}
}

// chosen is the value of a choice. Beside a text that is no label, an enum is plainly text.
func chosen(values []opaque, arms ...sqltree.Node) opaque {
	value := cmp.Or(values...)
	if value.Kind == pushdown.Enum && slices.ContainsFunc(arms, func(arm sqltree.Node) bool {
		constant := sqltree.ConstantOf(sqltree.Uncast(arm))
		return constant.Kind == sqltree.String && !slices.Contains(value.Labels(), constant.Text)
	}) {
		return opaque{}
	}
	return value
}

func (o *opaqueSearch) call(function string, distinct bool, arguments []opaque) opaque {
	if distinct {
		o.match(arguments...)
	}
	for i, argument := range arguments {
		if argument.is() && (compares(function, argument.Type) || i == 1 && slices.Contains(extremeFunctions, function)) {
			o.order(argument)
		}
	}
	isAggregate := o.query.Engine.FunctionKind(function) == engine.OtherFunction
	if isAggregate && !slices.Contains([]string{"count", "string_agg", "listagg", "group_concat"}, function) || slices.Contains(keepingFunctions, function) {
		return cmp.Or(arguments...)
	}
	return opaque{}
}
