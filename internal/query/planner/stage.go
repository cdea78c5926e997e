package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/logical"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner/internal/lists"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// stage is the operator that a table becomes: the table with the work that has
// moved onto it so far, and the columns that it gives to the plan above.
type stage struct {
	logical.Plain
	entry catalog.Entry
	alias string // the user's
	// composed is set if the entry is a tree, and whyKept if one above it was declined.
	composed *plan.Composed
	whyKept  string
	work     pushdown.Work
	// fields are the table's columns or, once there is one, the aggregate's.
	fields  []arrow.Field
	names   []string
	outputs []pushdown.Expr // over fields
	// These find fields and names, and are made anew when those change.
	byField pushdown.Names
	byName  map[string]int

	// isTable says that it stands in a FROM, and not for a whole query.
	isTable bool
	// table holds its alias and, once it is finished, its SQL.
	table sqltree.RawTable
	// These are set when it is finished.
	scan  *Scan
	index int
}

// rowID is the column that the binder reads when it needs rows and no column.
const rowID = "rowid"

func newStage(table *bind.Table) *stage {
	s := &stage{entry: table.Entry, alias: table.Alias, fields: table.Columns, byField: pushdown.IndexNames(table.Columns)}
	s.outputs = make([]pushdown.Expr, 0, len(s.fields)+1)
	s.filter(pushdown.Predicate(pushdown.And, table.Predicates...))
	for _, field := range s.fields {
		s.names = append(s.names, field.Name)
		s.outputs = append(s.outputs, pushdown.ColumnExpr(pushdown.TypeOf(field), field.Name))
	}
	s.names, s.outputs = append(s.names, rowID), append(s.outputs, pushdown.LiteralExpr(pushdown.IntValue(bigIntType, 0)))
	return s
}

func (s *stage) Syntax([]sqltree.Node) sqltree.Node {
	if s.isTable {
		return &s.table
	}
	return sqltree.SelectFrom(&s.table)
}

func (s *stage) rename(alias *logical.Alias) {
	s.isTable, s.table.Alias = true, alias.Alias
	copy(s.names, alias.Columns)
	s.byName = nil
}

// find returns the index of the output that a column's names mean, or -1.
func (s *stage) find(names []string) int {
	if len(names) != 2 || names[0] != s.table.Alias {
		return -1
	}
	if s.byName == nil {
		s.byName = placesOf(s.names, func(name string) string { return name })
	}
	if at, ok := s.byName[names[1]]; ok {
		return at
	}
	return -1
}

// placesOf returns the index of the first item with each key.
func placesOf[T any](items []T, key func(T) string) map[string]int {
	places := make(map[string]int, len(items))
	for i, item := range slices.Backward(items) {
		places[key(item)] = i
	}
	return places
}

func (s *stage) filter(predicate pushdown.Expr) {
	switch {
	case predicate.Op == pushdown.And:
		for _, conjunct := range predicate.Args {
			s.filter(conjunct)
		}
	case s.work.Aggregate != nil:
		s.work.Having = append(s.work.Having, lists.Restated(predicate)...)
	default:
		s.work.Filters = append(s.work.Filters, lists.Restated(predicate)...)
	}
}

// keep drops the outputs that nothing above uses.
func (s *stage) keep(used func(name string) bool) {
	names, outputs := s.names, s.outputs
	s.names, s.outputs, s.byName = nil, nil, nil
	for i, name := range names {
		if used(name) {
			s.names, s.outputs = append(s.names, name), append(s.outputs, outputs[i])
		}
	}
}

// finish makes the stage's last offer, and prints what its source leaves undone.
// index is its scan's in the plan.
func (s *stage) finish(index int, hasJoin bool, stars stars) *Scan {
	scan := &Scan{entry: s.entry, Alias: s.alias, WhyKept: s.whyKept}
	scan.Composed = s.composed
	s.scan, s.index, scan.Work = scan, index, s.work
	scan.offer()
	residual, limit := scan.residual(), scan.limitLeft()
	if s.work.Aggregate == nil {
		needed := slices.Concat(s.outputs, residual)
		if limit != nil {
			for _, key := range limit.Order {
				needed = append(needed, key.Expr)
			}
		}
		scan.Work.Columns = append([]pushdown.Path{}, pushdown.Expr{Args: needed}.Columns()...)
		scan.places = placesOf(scan.Work.Columns, pushdown.Path.Key)
		scan.Work.Star = stars.reach(s.entry.Table, scan.Work.Columns)
		scan.offer()
		scan.Screen = scan.chooseScreen()
	}
	s.table.SQL = s.sqlOver(hasJoin && len(residual) == 0 && s.onlyFilters() && slices.ContainsFunc(s.work.Filters, isSelective))
	return scan
}

// sqlOver prints the stage over its scan, which may be an [engine.FilteredScan].
func (s *stage) sqlOver(filtered bool) string {
	from := engine.Scan(s.index)
	if filtered {
		from = engine.FilteredScan(s.index)
	}
	if from = engine.Typed(from, s.scan.Source.Schema()); s.scan.Taken.Aggregate == pushdown.Superset {
		from = mergeSQL(*s.work.Aggregate, from)
	}
	return s.sql(from)
}

func (s *stage) onlyFilters() bool { return s.work.Limit == nil && s.work.Aggregate == nil }

// isSelective leaves out the filter that the binder adds to a join's keys.
func isSelective(filter pushdown.Expr) bool { return filter.Op != pushdown.IsNotNull }

func (s *stage) sql(from string) string {
	columns := []string{"NULL AS unused"}
	if len(s.outputs) > 0 {
		columns = nil
	}
	for i, output := range s.outputs {
		column := output.SQL(s.scan.columnSQL)
		if s.names[i] != "" && !strings.ContainsRune(s.names[i], 0) {
			column += " AS " + pushdown.QuoteName(s.names[i])
		}
		columns = append(columns, column)
	}
	sql := "SELECT " + strings.Join(columns, ", ") + " FROM " + from + " AS scanned"
	if residual := s.scan.residual(); len(residual) > 0 {
		sql += " WHERE " + lists.SQL(pushdown.Predicate(pushdown.And, residual...), s.scan.columnSQL)
	}
	if limit := s.scan.limitLeft(); limit != nil {
		sql += " " + LimitText(*limit, func(e pushdown.Expr) string { return e.SQL(s.scan.columnSQL) })
	}
	return sql
}

// LimitText is SQL for a limit and its order.
func LimitText(limit pushdown.Limit, show func(pushdown.Expr) string) string {
	var keys []string
	for _, key := range limit.Order {
		text := show(key.Expr)
		if key.Descending {
			text += " DESC"
		}
		if key.NullsFirst {
			text += " NULLS FIRST"
		}
		keys = append(keys, text)
	}
	text := fmt.Sprint("LIMIT ", limit.Rows)
	if limit.Offset > 0 {
		text += fmt.Sprint(" OFFSET ", limit.Offset)
	}
	if len(keys) > 0 {
		return "ORDER BY " + strings.Join(keys, ", ") + " " + text
	}
	return text
}

// mergeSQL finishes a partial aggregate. Its columns are named as the scan's.
func mergeSQL(aggregate pushdown.Aggregate, from string) string {
	var keys, columns []string
	for i := range aggregate.Keys {
		keys = append(keys, fmt.Sprint("c", i))
	}
	columns = append(columns, keys...)
	for i, measure := range aggregate.Measures {
		format := string(measure.Func) + "(%[1]s) AS %[1]s"
		if measure.Func == pushdown.Count {
			format = "CAST(coalesce(sum(%[1]s), 0) AS BIGINT) AS %[1]s"
		}
		columns = append(columns, fmt.Sprintf(format, fmt.Sprint("c", len(keys)+i)))
	}
	sql := "SELECT " + strings.Join(columns, ", ") + " FROM " + from
	if len(keys) > 0 {
		sql += " GROUP BY " + strings.Join(keys, ", ")
	}
	return "(" + sql + ")"
}

// direct says how a stage that is the whole query can do without an executor: at
// once, or if its partial aggregate proves final. That needs every output to be one
// of the scan's columns, or a constant such as follow adds, of the promised type.
func (s *stage) direct(promised []arrow.Field) (now, ifFinal *plan.Direct) {
	direct := &plan.Direct{Limit: s.scan.limitLeft()}
	if len(s.scan.residual()) > 0 || direct.Limit != nil && direct.Limit.Order != nil || len(promised) != len(s.outputs) {
		return nil, nil
	}
	for i, output := range s.outputs {
		var given arrow.Field
		if kind := output.Value.Type.Kind; output.Op == pushdown.Literal && (kind == pushdown.BigInt || kind == pushdown.Boolean) {
			direct.Constants = append(direct.Constants, output.Value)
			direct.Columns, given = append(direct.Columns, -len(direct.Constants)), output.Type.Field("")
		} else if output.Op != pushdown.Column {
			return nil, nil
		} else if index, members := s.scan.column(output.Path); len(members) == 0 {
			direct.Columns, given = append(direct.Columns, index), s.scan.Source.Schema().Field(index)
		}
		if given.Type == nil || output.Type.Kind == pushdown.Variant || !pushdown.SameType(pushdown.AsResult(given), promised[i]) {
			return nil, nil
		}
	}
	if s.scan.Taken.Aggregate == pushdown.Superset {
		return nil, direct
	}
	return direct, nil
}
