package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// stage is a table with the work lifted onto it so far, and the columns that
// it gives to the SQL above.
type stage struct {
	entry catalog.Entry
	work  pushdown.Work
	// fields are the table's columns or, once there is one, the aggregate's.
	fields  []arrow.Field
	names   []string
	outputs []pushdown.Expr // over fields
}

func newStage(table *boundTable) *stage {
	s := &stage{entry: table.Entry, fields: table.columns, work: pushdown.Work{Filters: slices.Clone(table.peeled)}}
	for _, field := range s.fields {
		s.names = append(s.names, field.Name)
		s.outputs = append(s.outputs, pushdown.ColumnExpr(pushdown.TypeOf(field), field.Name))
	}
	return s
}

func (s *stage) filter(condition pushdown.Expr) {
	switch {
	case condition.Op == pushdown.And:
		for _, conjunct := range condition.Args {
			s.filter(conjunct)
		}
	case s.work.Aggregate != nil:
		s.work.Having = append(s.work.Having, condition)
	default:
		s.work.Filters = append(s.work.Filters, condition)
	}
}

// keep drops the outputs that nothing above uses.
func (s *stage) keep(used func(name string) bool) {
	names, outputs := s.names, s.outputs
	s.names, s.outputs = nil, nil
	for i, name := range names {
		if used(name) {
			s.names, s.outputs = append(s.names, name), append(s.outputs, outputs[i])
		}
	}
}

// plannedScan is a scan and the work it was offered.
type plannedScan struct {
	entry catalog.Entry
	work  pushdown.Work
	taken pushdown.Taken
	scan  pushdown.Scan

	counters *pushdown.Counters
	snapshot *pushdown.Snapshot
	splits   []pushdown.Split
	estimate pushdown.Estimate
	// keysFrom describes the join keys that it will be given.
	keysFrom []string
	// deferred says that its splits are listed once it has those keys.
	deferred, estimated bool
}

// isRowByRow reports whether what its stage leaves undone can run split by split.
func (p *plannedScan) isRowByRow() bool { return p.work.Limit == nil && p.work.Aggregate == nil }

// rechecks are the conditions that the scan did not take exactly.
func (p *plannedScan) rechecks() (left []pushdown.Expr) {
	fits := slices.Concat(p.taken.Filters, p.taken.Having)
	for i, condition := range slices.Concat(p.work.Filters, p.work.Having) {
		if fits[i] != pushdown.Exact {
			left = append(left, condition)
		}
	}
	return left
}

// limitLeft is the limit that the gateway still has to apply, if any.
func (p *plannedScan) limitLeft() *pushdown.Limit {
	if p.taken.Limit == pushdown.Exact {
		return nil
	}
	return p.work.Limit
}

// column finds a path among the scan's columns. rest is what remains to be
// taken from that column, by a scan that reads only whole ones.
func (p *plannedScan) column(path pushdown.Path) (index int, rest []string) {
	if p.taken.Columns == pushdown.Exact {
		return slices.IndexFunc(p.work.Columns, func(column pushdown.Path) bool { return slices.Equal(column, path) }), nil
	}
	return p.scan.Schema().FieldIndices(path[0])[0], path[1:]
}

func (p *plannedScan) columnSQL(path pushdown.Path) string {
	return memberSQL(p.column(path))
}

// memberSQL names a column of the scan function, or a struct field within it.
func memberSQL(column int, members []string) string {
	sql := fmt.Sprint("scanned.c", column)
	for _, member := range members {
		sql += "." + pushdown.QuoteName(member)
	}
	return sql
}

// finishedStage is the work that a stage's scan left to the gateway.
type finishedStage struct {
	sql    string
	direct *directRead // set if the work needs no executor
	// directIfFinal is set if it needs one only to merge a partial aggregate.
	directIfFinal *directRead
}

// finish makes the stage's last offer, and adds its scan to the plan.
func (l *lifter) finish(s *stage) finishedStage {
	p := &plannedScan{entry: s.entry, work: s.work}
	p.scan, p.taken = pushdown.Offer(s.entry.Table.Scan(), p.work)
	rechecks, limit := p.rechecks(), p.limitLeft()
	if s.work.Aggregate == nil {
		needed := slices.Concat(s.outputs, rechecks)
		if limit != nil {
			for _, key := range limit.Order {
				needed = append(needed, key.Expr)
			}
		}
		p.work.Columns = append([]pushdown.Path{}, pushdown.Expr{Args: needed}.Columns()...)
		p.scan, p.taken = pushdown.Offer(s.entry.Table.Scan(), p.work)
	}
	from := scanCall(len(l.scans))
	if l.joins && len(rechecks) == 0 && p.isRowByRow() && slices.ContainsFunc(p.work.Filters, isSelective) {
		from = engine.FilteredScan(len(l.scans))
	}
	l.scans = append(l.scans, p)
	if p.taken.Aggregate == pushdown.Superset {
		from = mergeSQL(*p.work.Aggregate, from)
	}
	finished := finishedStage{sql: s.sql(p, from)}
	switch {
	case len(rechecks) > 0 || limit != nil && limit.Order != nil:
	case p.taken.Aggregate == pushdown.Superset:
		finished.directIfFinal = s.directRead(p)
	default:
		finished.direct = s.directRead(p)
	}
	return finished
}

// isSelective leaves out the filter that the binder adds to a join's keys.
func isSelective(filter pushdown.Expr) bool { return filter.Op != pushdown.IsNotNull }

func scanCall(index int) string { return fmt.Sprintf("%s(%d)", engine.ScanFunction, index) }

func (s *stage) sql(p *plannedScan, from string) string {
	columns := []string{"NULL AS unused"}
	if len(s.outputs) > 0 {
		columns = nil
	}
	for i, output := range s.outputs {
		column := output.SQL(p.columnSQL)
		if s.names[i] != "" && !strings.ContainsRune(s.names[i], 0) {
			column += " AS " + pushdown.QuoteName(s.names[i])
		}
		columns = append(columns, column)
	}
	sql := "SELECT " + strings.Join(columns, ", ") + " FROM " + from + " AS scanned"
	if rechecks := p.rechecks(); len(rechecks) > 0 {
		sql += " WHERE " + pushdown.Predicate(pushdown.And, rechecks...).SQL(p.columnSQL)
	}
	if limit := p.limitLeft(); limit != nil {
		sql += " " + limitText(*limit, func(e pushdown.Expr) string { return e.SQL(p.columnSQL) })
	}
	return sql
}

func limitText(limit pushdown.Limit, show func(pushdown.Expr) string) string {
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

// directRead returns nil unless every output is one of the scan's columns, or a
// constant such as follow adds.
func (s *stage) directRead(p *plannedScan) *directRead {
	direct := &directRead{Limit: p.limitLeft()}
	for _, output := range s.outputs {
		if kind := output.Value.Type.Kind; output.Op == pushdown.Literal && (kind == pushdown.BigInt || kind == pushdown.Boolean) {
			direct.Constants = append(direct.Constants, output.Value)
			direct.Columns = append(direct.Columns, -len(direct.Constants))
			continue
		}
		if output.Op != pushdown.Column {
			return nil
		}
		index, rest := p.column(output.Path)
		if len(rest) > 0 {
			return nil
		}
		direct.Columns = append(direct.Columns, index)
	}
	return direct
}
