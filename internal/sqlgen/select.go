package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flightgate/pushdown"
)

// Table is what a Select reads.
type Table struct {
	// From is its quoted, qualified name.
	From string
	// Column returns the term for a reference to a column, or the zero Term.
	Column func(pushdown.Expr) Term
	// Alias, if set, is the name by which those terms qualify the columns. If they
	// are bare, Names lists them, so that no item of the result can hide one.
	Alias string
	Names []string
	// Stored returns the select-list item that reads a column, or "". Only [Compose] asks.
	Stored func(name string) string
	// Where, if set, keeps [Compose] to some of the rows.
	Where string
	// IsComposed says that From is a tree, into which a server may move a filter.
	IsComposed bool
}

// Select is a SELECT in the making. Each With method returns a changed copy.
//
// An aggregate makes the statement so far a subquery of a new one. So HAVING is a
// plain WHERE on columns that every server can name, and later work needs no
// special case.
type Select struct {
	translator translator
	table      Table
	sample     string
	groups     *groups // if set, the input in place of the table
	where      conjunction
	order      []string
	limit      *pushdown.Limit
}

// groups is a GROUP BY, as a subquery.
type groups struct {
	input Select
	keys  int
	// For each key and then each measure: its SQL, its name in the subquery, and
	// how the outer query reads it.
	items, names, outputs []string
	// converts says that some output is more than the subquery's column.
	converts   bool
	keyMayFail bool
}

// From starts a Select of a whole table. With a nil dialect, for a server of which
// nothing is known, it declines all work.
func From(dialect Dialect, table Table) Select {
	if dialect == nil {
		return Select{table: table} // whose limits admit no expression
	}
	s := Select{translator: newTranslator(dialect, table.Column), table: table}
	s.where.hasResidual = table.IsComposed && !s.translator.traits.SameEngine // so none that may fail is taken
	return s
}

// Term returns the exact value of e, NULLs included, or the zero Term.
func (s Select) Term(e pushdown.Expr) Term {
	if !s.translator.isWithinLimits(e, 0) {
		return Term{}
	}
	return s.translator.term(e)
}

// Predicate translates a filter without adding it.
func (s Select) Predicate(e pushdown.Expr) Predicate {
	_, taken := conjunction{}.with(s.translator, []pushdown.Expr{e})
	return taken[0]
}

// Where returns the condition on the table's rows, or "".
func (s Select) Where() string {
	if s.groups != nil {
		return s.groups.input.Where()
	}
	return s.where.String()
}

// Limit returns the limit that was taken, or nil.
func (s Select) Limit() *pushdown.Limit { return s.limit }

// takesWork is false once there is a limit, which applies last.
func (s Select) takesWork() bool { return s.translator.dialect != nil && s.limit == nil }

// WithSample takes a clause to follow the table's name, or a random condition.
func (s Select) WithSample(clause, condition string) Select {
	if s.sample = clause; condition != "" {
		s.where = s.where.and("(" + condition + ")")
		s.where.hasResidual = true // it cannot be repeated to guard a filter that may fail
	}
	return s
}

// WithSplit keeps the table's rows that meet a condition, and reads them from
// another FROM item, such as a partition. Either may be empty.
func (s Select) WithSplit(from, condition string) Select {
	if s.groups != nil {
		split := *s.groups
		split.input, s.groups = split.input.WithSplit(from, condition), &split
		return s
	}
	if s.table.From = cmp.Or(from, s.table.From); condition != "" {
		s.where = s.where.and("(" + condition + ")")
	}
	return s
}

// WithFilters adds filters, and returns what it took of each.
func (s Select) WithFilters(filters []pushdown.Expr) (_ Select, taken []Predicate) {
	// A server may move a test of a key in among the filters that guard it.
	if !s.takesWork() || s.groups != nil && s.groups.keyMayFail {
		return s, make([]Predicate, len(filters))
	}
	s.where, taken = s.where.with(s.translator, filters)
	return s, taken
}

// WithAggregate takes all of an aggregate or none. The columns are then those of
// [pushdown.Aggregate.Schema].
func (s Select) WithAggregate(aggregate pushdown.Aggregate) (Select, bool) {
	g, columns := &groups{input: s, keys: len(aggregate.Keys)}, map[string]Term{}
	var terms []Term
	for _, key := range aggregate.Keys {
		term := s.orderable(key)
		term.SQL, g.keyMayFail = term.Ordered, g.keyMayFail || term.MayFail
		terms = append(terms, term)
	}
	for _, measure := range aggregate.Measures {
		terms = append(terms, s.measure(measure))
	}
	if s.groups != nil || !s.takesWork() || len(terms) == 0 {
		return s, false
	}
	for i, field := range aggregate.Schema().Fields() {
		reference, t := field.Name, pushdown.TypeOf(field)
		if s.table.Alias != "" {
			reference = s.table.Alias + "." + pushdown.QuoteName(field.Name)
		}
		output, ok := s.translator.dialect.Output(reference, t)
		if !ok || terms[i].SQL == "" {
			return s, false
		}
		g.items, g.names, g.outputs = append(g.items, terms[i].SQL), append(g.names, field.Name), append(g.outputs, output)
		if g.converts = g.converts || output != reference; terms[i].Ordered != "" {
			column := s.translator.dialect.Computed(reference, t)
			column.Type = t
			columns[field.Name] = column
		}
	}
	outer := Select{translator: s.translator, table: s.table, groups: g}
	outer.translator.column, outer.translator.overGroups = ByName(columns), true
	return outer, true
}

// ByName is a [Table.Column] for a table without structs.
func ByName(columns map[string]Term) func(pushdown.Expr) Term {
	return func(e pushdown.Expr) Term {
		if term := columns[e.Path[0]]; len(e.Path) == 1 && term.Type == e.Type {
			return term
		}
		return Term{}
	}
}

// orderable returns a sort or group key. A constant would be read as a position.
func (s Select) orderable(key pushdown.Expr) Term {
	if term := s.Term(key); !term.Unsortable && len(key.Columns()) > 0 {
		return term
	}
	return Term{}
}

func (s Select) measure(m pushdown.Measure) Term {
	if m.Arg == nil {
		return Plain("count(*)", m.Type)
	}
	if arg := s.Term(*m.Arg); arg.SQL != "" && m.Type.Kind != pushdown.Other {
		if term, ok := s.translator.dialect.Measure(m, arg, ""); ok {
			return term
		}
	}
	return Term{}
}

// WithLimit takes a LIMIT, or a top-N.
func (s Select) WithLimit(limit pushdown.Limit) (Select, bool) {
	var order []string
	for _, key := range limit.Order {
		term := s.orderable(key.Expr)
		if term.Ordered == "" {
			return s, false
		}
		order = append(order, sortKey(term, key, s.translator.traits.Nulls))
	}
	if !s.takesWork() {
		return s, false
	}
	s.order, s.limit = order, &limit
	return s, true
}

// sortKey places NULLs only where it must, since an index serves only the server's own order.
func sortKey(term Term, key pushdown.SortKey, nulls NullOrder) string {
	direction := ""
	if key.Descending {
		direction = " DESC"
	}
	wantsHigh := key.NullsFirst == key.Descending
	switch {
	case term.NotNull, nulls != NullsUnknown && wantsHigh == (nulls == NullsHigh):
		return term.Ordered + direction
	case nulls == NullsAlwaysLow:
		return term.SQL + " IS NULL" + direction + ", " + term.Ordered + direction
	case key.NullsFirst:
		return term.Ordered + direction + " NULLS FIRST"
	}
	return term.Ordered + direction + " NULLS LAST"
}

// SQL prints the statement with the given select list, or with none the constant 1.
// An aggregate has its own list.
func (s Select) SQL(items []string) string {
	var sql string
	switch g := s.groups; {
	case g == nil && len(items) == 0:
		sql = s.selecting(s.unambiguous([]string{"1"}))
	case g == nil:
		sql = s.selecting(s.unambiguous(items))
	case g.converts || len(s.where.conditions) > 0 || len(s.order) > 0:
		sql = s.selecting(s.unambiguous(g.outputs))
	default: // the outer query would add nothing
		sql = g.sql(false)
	}
	return s.limited(sql)
}

// Selecting prints the statement with a select list of its own terms, which may be over an aggregate's columns.
func (s Select) Selecting(items []string) string { return s.limited(s.selecting(s.unambiguous(items))) }

func (s Select) limited(sql string) string {
	if len(s.order) > 0 {
		sql += " ORDER BY " + strings.Join(s.order, ", ")
	}
	// Another gateway sorts by an opaque key only for a bare ORDER BY, or a smaller limit.
	if s.limit != nil && (s.limit.Rows != pushdown.AllRows || !s.translator.traits.SameEngine) {
		if sql += fmt.Sprint(" LIMIT ", s.limit.Rows); s.limit.Offset > 0 {
			sql += fmt.Sprint(" OFFSET ", s.limit.Offset)
		}
	}
	return sql
}

func (s Select) selecting(items []string) string {
	from := s.table.From
	if s.groups != nil {
		from = "(" + s.groups.sql(true) + ") AS " + cmp.Or(s.table.Alias, "grouped")
	} else if s.table.Alias != "" {
		from += " AS " + s.table.Alias
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + from
	if s.sample != "" {
		sql += " " + s.sample
	}
	if len(s.where.conditions) > 0 {
		sql += " WHERE " + s.where.String()
	}
	return sql
}

// sql groups bare columns by position, since GROUP BY might take one for the item
// of the same name.
func (g *groups) sql(isSubquery bool) string {
	items, keys, isQualified := g.items, slices.Clone(g.items[:g.keys]), g.input.table.Alias != ""
	if isSubquery || isQualified {
		items = named(items, func(i int) string { return g.names[i] })
	}
	for i := 0; i < len(keys) && !isQualified; i++ {
		keys[i] = strconv.Itoa(i + 1)
	}
	if len(keys) == 0 {
		return g.input.selecting(items)
	}
	return g.input.selecting(items) + " GROUP BY " + strings.Join(keys, ", ")
}

// unambiguous gives items names that no column has, because ORDER BY prefers an
// item to a bare column, and PostgreSQL names a cast after its column.
func (s Select) unambiguous(items []string) []string {
	if len(s.order) == 0 || s.table.Alias != "" {
		return items
	}
	prefix := "c_"
	for slices.ContainsFunc(s.table.Names, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), prefix) }) {
		prefix += "_"
	}
	return named(items, func(i int) string { return prefix + strconv.Itoa(i) })
}

func named(items []string, name func(int) string) []string {
	result := make([]string, len(items))
	for i, item := range items {
		result[i] = item + " AS " + name(i)
	}
	return result
}
