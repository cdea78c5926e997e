package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/planner/internal/lists"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// builder restates parts of a logical plan as relations of a [pushdown.Tree]. It builds
// each part once, and all share one list, from which a tree is extracted.
type builder struct {
	rules
	relations []pushdown.Relation
	tables    []*bind.Table
	queries   map[*logical.Node]selection
	froms     map[*logical.Node]source
	commons   map[*logical.Node]selection
	// sizes has each column's name, and its count of nodes once a server has inlined all beneath it.
	sizes map[string]int
	uses  map[string]int // of each hint
}

func newBuilder(r rules) *builder {
	return &builder{
		rules: r, queries: map[*logical.Node]selection{}, froms: map[*logical.Node]source{}, commons: map[*logical.Node]selection{},
		sizes: map[string]int{}, uses: map[string]int{},
	}
}

// relation is one of the builder's, with what is known of its rows.
type relation struct {
	at int
	// catalog is that of its tables, if it has any.
	catalog string
	// filled are the columns that are never NULL, and unique the sets in which no two rows are equal.
	filled []string
	unique [][]string
	// isOrdered says that a query beneath has sorted the rows, and that DuckDB would keep that order.
	isOrdered bool
	// failure is set, and nothing else, if the part is no tree.
	failure *failure
}

// failure says why a part is no tree, unless that is plain from the plan. It unwinds the builder as a panic.
type failure struct{ reason string }

func (f *failure) why() string {
	if f == nil {
		return ""
	}
	return f.reason
}

func fail(format string, args ...any) { panic(&failure{fmt.Sprintf(format, args...)}) }

func (r relation) check() {
	if r.failure != nil {
		panic(r.failure)
	}
}

func catch(into *relation) {
	if cause := recover(); cause != nil {
		failed, ok := cause.(*failure)
		if !ok {
			panic(cause)
		}
		into.failure = failed
	}
}

// add returns a new relation over the first of its inputs, with what is known of that.
func (b *builder) add(step pushdown.Relation, inputs ...relation) (result relation) {
	for i, input := range inputs {
		switch step.Inputs = append(step.Inputs, input.at); {
		case i == 0:
			result = input
		case result.catalog == "":
			result.catalog = input.catalog
		case input.catalog != "" && input.catalog != result.catalog:
			fail("its tables are of different sources")
		}
	}
	result.at, b.relations = len(b.relations), append(b.relations, step)
	return result
}

// name returns a new column's, which recalls a hint.
func (b *builder) name(hint string, of ...pushdown.Expr) string {
	name := hint
	for b.sizes[pushdown.FoldName(name)] > 0 {
		b.uses[hint]++
		name = fmt.Sprint(hint, "_", b.uses[hint]+1)
	}
	if b.sizes[pushdown.FoldName(name)] = b.size(pushdown.Expr{Args: of}); b.sizes[pushdown.FoldName(name)] > maxInlinedNodes {
		fail("its expressions are too large")
	}
	return name
}

func (b *builder) size(e pushdown.Expr) int {
	if e.Op == pushdown.Column {
		return b.sizes[pushdown.FoldName(e.Path[0])]
	}
	size := 1
	for _, arg := range e.Operands() {
		size += b.size(arg)
	}
	return size
}

// output keeps a column's name, and gives any other expression a new one.
func (b *builder) output(e pushdown.Expr) pushdown.Output {
	if e.Op == pushdown.Column {
		return pushdown.Output{Name: e.Path[0], Expr: e}
	}
	return b.renamed(e)
}

func (b *builder) renamed(e pushdown.Expr) pushdown.Output {
	hint := "value"
	if columns := e.Columns(); len(columns) > 0 {
		hint = columns[0][0]
	}
	return pushdown.Output{Name: b.name(hint, e), Expr: e}
}

func columnOf(output pushdown.Output) pushdown.Expr {
	return pushdown.ColumnExpr(output.Expr.Type, output.Name)
}

// project gives each expression a column, named by name, and returns those.
func (b *builder) project(input relation, exprs []pushdown.Expr, name func(pushdown.Expr) pushdown.Output) (relation, []pushdown.Expr) {
	step, columns, names := pushdown.Relation{Step: pushdown.Project}, make([]pushdown.Expr, len(exprs)), map[string]string{}
	var filled []string
	for i, e := range exprs {
		output := name(e)
		if columns[i] = columnOf(output); e.Op == pushdown.Column {
			if names[e.Path[0]] == output.Name {
				continue
			}
			names[e.Path[0]] = output.Name
		}
		if step.Outputs = append(step.Outputs, output); input.isFilled(e) {
			filled = append(filled, output.Name)
		}
	}
	result := b.add(step, input)
	result.filled, result.unique = filled, nil
	for _, set := range input.unique {
		renamed := make([]string, len(set))
		for i, column := range set {
			renamed[i] = names[column]
		}
		if !slices.Contains(renamed, "") {
			result.unique = append(result.unique, renamed)
		}
	}
	return result, columns
}

func (r relation) isFilled(e pushdown.Expr) bool {
	if e.Op == pushdown.Literal {
		return !e.Value.Null
	}
	column, ok := strictColumn(e)
	return ok && slices.Contains(r.filled, column)
}

// strictColumn finds the column that e is NULL with, and only with.
func strictColumn(e pushdown.Expr) (name string, ok bool) {
	if e.Op == pushdown.Cast && e.Args[0].Type.Kind != pushdown.JSON {
		return strictColumn(e.Args[0])
	} else if e.Op != pushdown.Column {
		return "", false
	}
	return e.Path[0], true
}

// required lists the columns that are not NULL where all the conditions hold.
func required(conditions []pushdown.Expr) (names []string) {
	for _, e := range conditions {
		operands := e.Args
		switch e.Op {
		case pushdown.In, pushdown.NotIn:
			operands = operands[:1]
		case pushdown.Equal, pushdown.NotEqual, pushdown.Less, pushdown.LessEqual, pushdown.Greater, pushdown.GreaterEqual, pushdown.IsNotNull:
		default:
			continue
		}
		for _, operand := range operands {
			if name, ok := strictColumn(operand); ok {
				names = append(names, name)
			}
		}
	}
	return names
}

// conditions translates predicates, of which NULL drops a row as false does. So IS NOT DISTINCT FROM,
// by which the binder joins a subquery, is mostly an equality, for which a database has indexes and statistics.
func (b *builder) conditions(over relation, t translator, predicates []sqltree.Node) (conditions []pushdown.Expr) {
	var add func(pushdown.Expr)
	add = func(e pushdown.Expr) {
		switch {
		case e.Op == pushdown.And:
			for _, conjunct := range e.Args {
				add(conjunct)
			}
		case e.Op == pushdown.NotDistinct && slices.ContainsFunc(e.Args, over.isFilled):
			conditions = append(conditions, pushdown.Predicate(pushdown.Equal, e.Args...))
		case !isTrue(e):
			conditions = append(conditions, lists.Restated(e)...)
		}
	}
	for _, predicate := range predicates {
		add(must(t.predicate, predicate))
	}
	return conditions
}

func (b *builder) filter(input relation, conditions ...pushdown.Expr) relation {
	if len(conditions) == 0 {
		return input
	}
	result := b.add(pushdown.Relation{Step: pushdown.Filter, Conditions: conditions}, input)
	result.filled = slices.Concat(input.filled, required(conditions))
	return result
}

func must(translate func(sqltree.Node) (pushdown.Expr, bool), n sqltree.Node) pushdown.Expr {
	e, ok := translate(n)
	if ok {
		return e
	}
	for call := range sqltree.All[*sqltree.Call](n) {
		if _, ok := translate(call); !ok {
			fail("%s is not sent to a source", call.Name())
		}
	}
	fail("it has an expression that is not sent to a source")
	return e
}

// scope has the columns of a FROM by their table's alias and their name.
type scope map[[2]string]pushdown.Expr

// markerName is how regular SQL calls the result of a mark join.
var markerName = [2]string{"", "__mark_join_marker"}

func scopeName(names []string) (name [2]string) {
	if len(names) <= 2 {
		copy(name[2-len(names):], names)
	}
	return name
}

// translator gives the calls and windows that it meets to more, if that is set.
func (b *builder) translator(columns scope, more func(sqltree.Node) pushdown.Expr) translator {
	s := &stage{} // which only has to know the opaque columns
	for e := range maps.Values(columns) {
		if isOpaque(e.Type) && e.Op == pushdown.Column {
			s.fields = append(s.fields, e.Type.Field(e.Path[0]))
		}
	}
	s.byField = pushdown.IndexNames(s.fields)
	t := b.over(s)
	t.own = func(n sqltree.Node) pushdown.Expr {
		if column, ok := n.(*sqltree.Column); ok {
			return columns[scopeName(column.Names)]
		} else if more != nil {
			return more(n)
		}
		return pushdown.Expr{}
	}
	return t
}

// extract returns the tree that gives some columns of a relation, without what they do not need.
func (b *builder) extract(last int, columns []pushdown.Path) (tree pushdown.Tree, tables []*bind.Table) {
	needed, pruned := map[int]map[string]bool{last: {}}, map[int]pushdown.Relation{}
	for _, path := range columns {
		needed[last][path[0]] = true
	}
	for at := last; at >= 0; at-- {
		if needed[at] == nil {
			continue
		}
		r := prune(b.relations[at], needed[at])
		pruned[at] = r
		for _, input := range r.Inputs {
			if needed[input] == nil {
				needed[input] = map[string]bool{}
			}
			if r.Step != pushdown.Project && r.Step != pushdown.Group {
				maps.Copy(needed[input], needed[at])
			}
			for _, path := range (pushdown.Expr{Args: r.Exprs()}).Columns() {
				needed[input][path[0]] = true
			}
		}
	}
	places := map[int]int{}
	for _, at := range slices.Sorted(maps.Keys(pruned)) {
		r := pruned[at]
		r.Inputs = slices.Clone(r.Inputs)
		for i, input := range r.Inputs {
			r.Inputs[i] = places[input]
		}
		if r.Step == pushdown.Read {
			table := b.tables[r.Table]
			if r.Table = slices.Index(tables, table); r.Table < 0 {
				r.Table, tables = len(tables), append(tables, table)
			}
		}
		places[at], tree = len(tree), append(tree, r)
	}
	// A source need not be able to give the keys and operands that only its own steps use.
	result := pushdown.Relation{Step: pushdown.Project, Inputs: []int{len(tree) - 1}}
	for _, path := range columns {
		result.Outputs = append(result.Outputs, pushdown.Output{Name: path[0], Expr: pushdown.Expr{Op: pushdown.Column, Path: path[:1]}})
	}
	return append(tree, result), tables
}

func prune(r pushdown.Relation, needed map[string]bool) pushdown.Relation {
	if r.Step != pushdown.Group {
		r.Outputs = slices.DeleteFunc(slices.Clone(r.Outputs), func(output pushdown.Output) bool { return !needed[output.Name] })
	}
	r.Totals = slices.DeleteFunc(slices.Clone(r.Totals), func(total pushdown.Total) bool { return !needed[total.Name] })
	r.Windows = slices.DeleteFunc(slices.Clone(r.Windows), func(call pushdown.WindowCall) bool { return !needed[call.Name] })
	return r
}

// hintOf turns a column's name into a hint.
func hintOf(name string) string {
	if name = strings.ReplaceAll(name, "\x00", ""); name == "" {
		return "value"
	}
	return name
}
