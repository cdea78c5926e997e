package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// Joiner is a Dialect whose server can be sent a [pushdown.Tree].
type Joiner interface {
	Dialect
	// Same spells IS NOT DISTINCT FROM between the Ordered forms of two terms, in a way
	// that the server can join by.
	Same(a, b Term) string
	// Only spells the value of the one row of "FROM …", or NULL for none. It fails for more.
	Only(value, from string) string
}

// Composed is a tree as one SELECT.
type Composed struct {
	SQL     string
	Columns []ComposedColumn
}

// ComposedColumn is one column of a tree's result. Its spellings name the SELECT's items.
type ComposedColumn struct {
	Name string
	// Term serves further work, and Select reads the column.
	Term   Term
	Select string
	// Origin is set if Select is a table's column as that table's Stored spelt it.
	Origin *Origin
}

// Origin is a column of one of a tree's tables.
type Origin struct {
	Table  int
	Column string
}

// mostReads is below the 61 tables that MySQL joins, and the 64 of SQLite.
const mostReads = 60

// declined is why a tree is not taken. It unwinds the composer as a panic.
type declined string

func decline(format string, args ...any) { panic(declined(fmt.Sprintf(format, args...))) }

// composer prints one tree.
type composer struct {
	dialect Joiner
	tree    pushdown.Tree
	tables  []Table
	readers []int // of each relation
	// commons are the definitions so far, and defined has each one's columns by its relation.
	commons []string
	defined map[int]subquery
	// serial numbers the aliases, so that none hides another.
	serial, reads int
}

// Compose prints a tree over some tables, or says in a few words why it cannot be exact.
// The columns' spellings start with the qualifier.
func Compose(dialect Joiner, tree pushdown.Tree, tables []Table, qualifier string) (result Composed, whyNot string) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case declined:
			result, whyNot = Composed{}, string(cause)
		default:
			panic(cause)
		}
	}()
	c := &composer{dialect: dialect, tree: tree, tables: tables, readers: make([]int, len(tree)), defined: map[int]subquery{}}
	for _, relation := range tree {
		for _, input := range relation.Inputs {
			c.readers[input]++
		}
	}
	last := c.relation(len(tree) - 1)
	if last.mayFail() {
		last = c.fenced(last)
	}
	whole := c.subquery(last)
	if result.SQL = whole.sql; len(c.commons) > 0 {
		result.SQL = "WITH " + strings.Join(c.commons, ", ") + " " + whole.sql
	}
	if len(result.SQL) > c.translator(last).traits.MaxBytes {
		decline("the statement would be too long")
	}
	for _, item := range whole.items {
		result.Columns = append(result.Columns, c.output(item, qualifier))
	}
	return result, ""
}

func (c *composer) output(item item, qualifier string) ComposedColumn {
	given := item.column(c.dialect, qualifier)
	result := ComposedColumn{Name: item.name, Term: given.Term, Select: given.stored, Origin: given.origin}
	if as, ok := given.Type, given.stored != ""; !ok {
		if IsServerType(as.Kind) {
			as = varchar
		}
		if result.Select, ok = c.dialect.Output(qualifier+item.value, as); !ok || item.value == "" {
			decline("the source cannot compute %s exactly", item.name)
		}
	}
	return result
}

func (c *composer) relation(at int) block {
	if c.readers[at] < 2 {
		return c.step(c.tree[at])
	}
	common, ok := c.defined[at]
	if !ok {
		materialized := "MATERIALIZED "
		if c.dialect.Traits().RepeatsCommons {
			if materialized = ""; c.mayVary(at) {
				decline("the source may compute a common table twice, with different rows")
			}
		}
		common = c.subquery(c.step(c.tree[at]))
		name := c.alias("flightgate_common")
		c.commons = append(c.commons, name+" AS "+materialized+"("+common.sql+")")
		common.name, common.sql = name, ""
		c.defined[at] = common
	}
	return c.over(common)
}

// mayVary reports whether a relation's rows can depend on the order in which it meets its input's.
func (c *composer) mayVary(at int) bool {
	r := c.tree[at]
	addsFloats := func(total pushdown.Total) bool { return total.Func == pushdown.Sum && total.Type.Kind.IsFloat() }
	return r.Step == pushdown.Top || r.Step == pushdown.Window || slices.ContainsFunc(r.Totals, addsFloats) || slices.ContainsFunc(r.Inputs, c.mayVary)
}

func (c *composer) step(r pushdown.Relation) block {
	inputs := make([]block, len(r.Inputs))
	for i, input := range r.Inputs {
		inputs[i] = c.relation(input)
	}
	switch r.Step {
	case pushdown.Read:
		return c.read(r)
	case pushdown.OneRow:
		return c.over(subquery{sql: "SELECT 1 AS unused"})
	case pushdown.Filter:
		return c.filter(inputs[0], r.Conditions)
	case pushdown.Project:
		return c.project(inputs[0], r.Outputs)
	case pushdown.Group:
		return c.group(inputs[0], r)
	case pushdown.Window:
		return c.window(c.qualified(inputs[0]), r.Windows)
	case pushdown.Top:
		return c.top(c.qualified(inputs[0]), *r.Limit)
	case pushdown.Union:
		return c.union(inputs)
	}
	return c.join(r, inputs[0], inputs[1])
}

func (c *composer) read(r pushdown.Relation) block {
	if c.reads++; c.reads > mostReads {
		decline("it reads over %d tables", mostReads)
	}
	table := c.tables[r.Table]
	b := block{from: []string{table.From}, where: conjunction{}.and(table.Where), isTable: true, isAlone: true}
	if table.Alias != "" {
		b.from[0] += " AS " + table.Alias
	}
	var add func(pushdown.Expr)
	add = func(e pushdown.Expr) {
		if e.Op == pushdown.Column && !b.has(e) {
			given := column{Term: table.Column(e), stored: table.Stored(e.Path[0]), origin: &Origin{r.Table, e.Path[0]}}
			given.Type, given.NotNull = e.Type, false // which nothing here would check again
			b.add(e.Path[0], given)
		}
		for _, arg := range e.Operands() {
			add(arg)
		}
	}
	add(pushdown.Expr{Args: r.Exprs()})
	return c.project(c.filter(b, r.Conditions), r.Outputs)
}

// filter shows a condition that may fail only the rows that pass all else.
func (c *composer) filter(b block, conditions []pushdown.Expr) block {
	if !b.isAlone && slices.ContainsFunc(conditions, func(e pushdown.Expr) bool { return c.condition(b, e).mayFail }) {
		b = c.fenced(b)
	}
	for _, e := range conditions {
		c.condition(b, e)
	}
	where, taken := b.where.with(c.translator(b), conditions)
	if where.hasResidual {
		decline("it has too many conditions")
	}
	if len(taken) > 0 {
		b.where, b.whole = where, nil
	}
	return b
}

func (c *composer) condition(b block, e pushdown.Expr) Predicate {
	t := c.translator(b)
	if t.isWithinLimits(e, 0) {
		if predicate := t.predicate(e); predicate.Fit == pushdown.Exact {
			return predicate
		}
	}
	decline("the source cannot test %.80s exactly", e.String())
	return Predicate{}
}

// value returns a column as it is, whatever can be done with it, and else an exact term.
func (c *composer) value(b block, e pushdown.Expr) column {
	if e.Op == pushdown.Column && b.has(e) {
		return b.columns[e.Path[0]]
	}
	t := c.translator(b)
	if t.isWithinLimits(e, 0) {
		if term := t.term(e); term.SQL != "" {
			return column{Term: term}
		}
	}
	decline("the source cannot compute %.80s exactly", e.String())
	return column{}
}

func (c *composer) project(b block, outputs []pushdown.Output) block {
	result, hasConstant, onlyPicks := b.withoutColumns(), false, b.whole != nil
	for _, output := range outputs {
		given := c.value(b, output.Expr)
		hasConstant = hasConstant || given.Constant != nil
		onlyPicks = onlyPicks && output.Expr.Op == pushdown.Column && output.Expr.Path[0] == output.Name
		result.add(output.Name, given)
	}
	switch {
	case onlyPicks:
		picked := *b.whole
		picked.items = slices.DeleteFunc(slices.Clone(picked.items), func(i item) bool { return !slices.Contains(result.names, i.name) })
		result.whole = &picked
	case hasConstant: // which would be read as a position, or compared in the connection's collation
		return c.wrapped(result)
	}
	return result
}

// grouping returns the form of a key whose equal values are DuckDB's.
func (c *composer) grouping(b block, key pushdown.Expr) column {
	given := c.value(b, key)
	sql := c.comparable(given)
	if sql == "" || given.Unsortable {
		decline("the source cannot group by %.80s exactly", key.String())
	}
	return column{Term: Term{Type: given.Type, SQL: sql, Ordered: sql, MayFail: given.MayFail, Magnitude: given.Magnitude}}
}

func (c *composer) comparable(given column) string {
	if !IsServerType(given.Type.Kind) {
		return given.Ordered
	} else if isLabel(given.Term) {
		return c.dialect.Computed(given.SQL, varchar).Ordered
	}
	return ""
}

func (c *composer) group(b block, r pushdown.Relation) block {
	result, positions := b.withoutColumns(), make([]string, len(r.Outputs))
	for i, key := range r.Outputs {
		result.add(key.Name, c.grouping(b, key.Expr))
		positions[i] = fmt.Sprint(i + 1)
	}
	keyMayFail := result.mayFail()
	for _, total := range r.Totals {
		result.add(total.Name, c.total(b, total.Measure, ""))
	}
	if len(result.names) == 0 {
		result.add("rows", column{Term: Plain("count(*)", bigInt)})
	}
	grouped := c.selecting(result)
	if len(positions) > 0 {
		grouped.sql += " GROUP BY " + strings.Join(positions, ", ")
	}
	if keyMayFail { // a server may move a test of the key in among the filters that guard it
		grouped = grouped.fenced()
	}
	return c.over(grouped)
}

// total spells an aggregate, or with a window's clause that function.
func (c *composer) total(b block, m pushdown.Measure, over string) column {
	if m.Arg == nil {
		return column{Term: Plain("count(*)"+over, m.Type)}
	}
	if arg := c.value(b, *m.Arg); arg.SQL != "" && !IsServerType(m.Type.Kind) {
		if term, ok := c.dialect.Measure(m, arg.Term, over); ok && term.SQL != "" {
			term.Type = m.Type
			return column{Term: term}
		}
	}
	decline("the source cannot compute %.80s exactly", m.String())
	return column{}
}

func (c *composer) order(b block, keys []pushdown.SortKey) string {
	var order []string
	for _, key := range keys {
		given := c.value(b, key.Expr)
		if given.Ordered == "" || given.Unsortable || len(key.Expr.Columns()) == 0 {
			decline("the source cannot sort by %.80s exactly", key.Expr.String())
		}
		order = append(order, sortKey(given.Term, key, c.dialect.Traits().Nulls))
	}
	if len(order) == 0 {
		return ""
	}
	return " ORDER BY " + strings.Join(order, ", ")
}

func (c *composer) top(b block, limit pushdown.Limit) block {
	order := c.order(b, limit.Order)
	top := c.selecting(b)
	if top.sql += order + fmt.Sprint(" LIMIT ", limit.Rows); limit.Offset > 0 {
		top.sql += fmt.Sprint(" OFFSET ", limit.Offset)
	}
	return c.over(top.settled())
}

// union carries each column in one spelling, as its rows come from several tables.
func (c *composer) union(inputs []block) block {
	var all subquery
	for _, name := range inputs[0].names {
		all.items = append(all.items, item{name: name, value: c.alias(name), isOrdered: true})
	}
	arms := make([]string, len(inputs))
	for i, b := range inputs {
		var list []string
		for k := range all.items {
			item := &all.items[k]
			given := b.columns[item.name]
			if c.comparable(given) == "" || given.SQL == "" {
				decline("the source cannot unite values of %s exactly", item.name)
			}
			item.of = Term{Type: given.Type, Unsortable: item.of.Unsortable || given.Unsortable, MayFail: item.of.MayFail || given.MayFail}
			sql := given.SQL
			if IsText(given.Type.Kind) {
				sql = c.comparable(given)
			}
			list = append(list, sql+" AS "+item.value)
		}
		arms[i] = b.selecting(list)
	}
	all.sql = strings.Join(arms, " UNION ALL ")
	return c.over(all)
}
