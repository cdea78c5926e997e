package explain

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// Regular SQL has these names for the result of a MARK join, and for the common table
// that holds the rows which a correlated subquery refers to.
const (
	markColumn       = "__mark_join_marker"
	correlatedPrefix = "__duckdb_"
)

// from returns the operator of a FROM, or nil if there is none, and adds its columns to the scope.
func (b *builder) from(n sqltree.Node, s *scope) (op *operator) {
	var columns []column
	switch n := n.(type) {
	case *sqltree.NoTable:
		return nil
	case *sqltree.Join:
		op = b.join(n, s)
	case *sqltree.Derived:
		op, columns = b.query(n.Query, s, false)
	case *sqltree.TableName:
		op, columns = b.reference(n)
	case *sqltree.TableFunction:
		if n.Call.Name() == engine.ScanFunction {
			index, _ := strconv.Atoi(sqltree.ConstantOf(n.Call.Arguments[0].Value).Text)
			op, columns = b.scan(index)
		} else {
			op, columns = b.constants(n.Call.Name(), b.printer(s, nil).call(n.Call).text, max(1, len(n.Columns)))
		}
	case *sqltree.Values:
		op, columns = b.constants(valuesName, fmt.Sprintf("VALUES (%d rows)", len(n.Rows)), len(n.Rows[0]))
	case *sqltree.Pivot:
		op = over(engine.OtherOperator, "PIVOT", "PIVOT", b.from(n.Source, s))
	default:
		op = over(engine.OtherOperator, "", "rows")
	}
	table := n.(sqltree.Table).Reference()
	if named, ok := n.(sqltree.NamedTable); ok {
		columns = renamed(columns, named.Names().Columns)
	}
	s.add(table.Alias, columns)
	return sampled(op, table.Sample)
}

func sampled(op *operator, sample *sqltree.Sample) *operator {
	if sample == nil {
		return op
	}
	unit := map[bool]string{true: "%", false: " rows"}[sample.IsPercent]
	return over(engine.SampleOperator, "SAMPLE", fmt.Sprintf("SAMPLE %s%s (%s)", sample.Size, unit, strings.ToLower(sample.Method)), op)
}

func (b *builder) scan(index int) (*operator, []column) {
	scan := b.Scans[index]
	op := &operator{kind: engine.ScanOperator, text: "scan " + scan.Name, scan: index, scans: scanSet{index}}
	if scan.Alias != "" && scan.Alias != scan.Entry.Name.Table {
		op.text += " AS " + scan.Alias
	}
	alias := ""
	if b.qualifies && scan.Composed == nil { // whose columns have their aliases
		alias = cmp.Or(scan.Alias, scan.Entry.Name.Table)
	}
	columns := make([]column, scan.Source.Schema().NumFields())
	for i, field := range scan.Source.Schema().Fields() {
		v := qualified(alias, field.Name, op.scans)
		switch aggregate := scan.Work.Aggregate; {
		case aggregate != nil && i < len(aggregate.Keys):
			v.text, v.bare = qualifiedExpr(alias, aggregate.Keys[i]), aggregate.Keys[i].String()
			if aggregate.Keys[i].Op != pushdown.Column {
				v.level = comparisonLevel
			}
		case aggregate != nil:
			measure := aggregate.Measures[i-len(aggregate.Keys)]
			if v.text, v.bare = measure.String(), measure.String(); measure.Arg != nil {
				v.text = strings.TrimSuffix(v.bare, measure.Arg.String()+")") + qualifiedExpr(alias, *measure.Arg) + ")"
			}
		case scan.Taken.Columns == pushdown.Exact:
			v = qualified(alias, scan.Work.Columns[i].String(), op.scans)
		}
		columns[i] = column{fmt.Sprint("c", i), v}
	}
	return op, columns
}

func qualifiedExpr(alias string, e pushdown.Expr) string {
	return planner.Spelt(e, func(path pushdown.Path) string { return qualified(alias, path.String(), nil).text })
}

// constants is for VALUES and table functions, whose aliases are known if the query has only one.
func (b *builder) constants(name, text string, width int) (*operator, []column) {
	alias, names := "", []string(nil)
	if uses := b.words.constants[name]; len(uses) == 1 && uses[0].Alias != "" {
		text, names = text+" AS "+uses[0].Alias, uses[0].Columns
		if b.qualifies {
			alias = uses[0].Alias
		}
	}
	columns := make([]column, width)
	for i := range columns {
		switch own := fmt.Sprint("col", i); {
		case len(names) == width:
			columns[i] = column{own, qualified(alias, names[i], nil)}
		case width == 1 && name != valuesName:
			columns[i] = column{name, qualified(alias, name, nil)}
		default:
			columns[i] = column{own, qualified(alias, own, nil)}
		}
	}
	return over(engine.OtherOperator, "", text), columns
}

// common is a common table that has been defined.
type common struct {
	title   string
	columns []column
	scans   scanSet
	uses    int
}

func (b *builder) define(name string, op *operator, columns []column, names []string) {
	columns = renamed(columns, names)
	if written := b.words.commons[name]; written != nil && len(written.Columns) == len(columns) {
		for i, own := range written.Columns {
			columns[i].bare, columns[i].level = own, atomLevel
		}
	} else if written != nil {
		aliases := b.words.renamings(written)
		for i, c := range columns {
			columns[i].bare = cmp.Or(aliases[pushdown.FoldName(c.bare)], c.bare)
		}
	}
	title := name
	if strings.HasPrefix(name, correlatedPrefix) {
		b.correlated++
		title = fmt.Sprint("outer rows ", b.correlated)
	} else if strings.HasPrefix(name, "__") && b.words.commons[name] == nil { // as for an aggregate that the binder rewrites
		b.correlated++
		title = fmt.Sprint("shared rows ", b.correlated)
	}
	b.commons[name] = &common{title: title, columns: columns, scans: op.scans}
}

func (b *builder) reference(n *sqltree.TableName) (*operator, []column) {
	op, defined := over(engine.ReferenceOperator, "", "read "+n.Last), b.commons[n.Last]
	if defined == nil {
		return op, nil
	}
	if op.scans = defined.scans; defined.title != n.Last {
		op.text = "read " + defined.title
		return op, defined.columns
	}
	alias := cmp.Or(n.Alias, n.Last)
	if b.isRegular() {
		alias = b.words.useOf(n.Last, defined.uses)
	}
	if defined.uses++; alias != n.Last {
		op.text += " AS " + alias
	}
	columns := make([]column, len(defined.columns))
	for i, c := range defined.columns {
		columns[i] = column{c.name, qualified(alias, c.atLeast(atomLevel).bare, op.scans)}
	}
	return op, columns
}

func joinKeyword(kind sqltree.JoinType, manner sqltree.JoinManner) string {
	name := strings.ReplaceAll(string(kind), "_", " ")
	switch {
	case manner == sqltree.Cross, manner == sqltree.Positional:
		name = string(manner)
	case manner != sqltree.Regular:
		name = string(manner) + " " + name
	}
	return name + " JOIN"
}

func (b *builder) join(n *sqltree.Join, s *scope) *operator {
	keyword := joinKeyword(n.Type, n.Manner)
	op := over(engine.JoinOperator, keyword, keyword, b.from(n.Left, s), b.from(n.Right, s))
	op.conditions = b.printer(s, op).conjuncts(sqltree.Conjuncts(n.On))
	on := list(andLevel, " AND ", op.conditions)
	if n.On != nil {
		op.text += " ON " + on.text
	} else if len(n.Using) > 0 {
		op.text += " USING (" + strings.Join(n.Using, ", ") + ")"
	}
	if n.Type == sqltree.Mark {
		s.byName[[2]string{"", markColumn}] = phrase(atomLevel, "matched(", on, ")")
	}
	return op
}
