package remote

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/sqlgen"
	"flightgate/pushdown"
)

const maxJoinKeys = 2000

// scan is a SELECT in the making. Its methods change a copy, and ask nothing of
// the upstream, so any replica gives the same verdicts.
type scan struct {
	table *table
	query sqlgen.Select
	// fields are the table's, or after an aggregate the groups'.
	fields          pushdown.Names
	grouped, oneRow bool
	filters         int // on those fields
	columns         []pushdown.Path
	zone            string
}

func (t *table) Scan() pushdown.Scan {
	s := scan{table: t, query: sqlgen.From(nil, sqlgen.Table{From: t.from})}
	if syntax := t.dialect.syntax; syntax != nil {
		s.query = sqlgen.From(syntax, t.described())
	}
	for _, relation := range t.tree {
		s.noteZone(relation.Exprs()...)
	}
	return s.over(t.schema)
}

func (t *table) described() sqlgen.Table {
	column := func(e pushdown.Expr) sqlgen.Term {
		if t.altered[e.Path[0]] {
			return sqlgen.Term{}
		}
		return t.dialect.syntax.column(t, e)
	}
	stored := func(name string) string {
		if t.altered[name] || !t.schema.HasField(name) {
			return ""
		}
		return t.dialect.reference(pushdown.Path{name})
	}
	return sqlgen.Table{From: t.from, Alias: alias, Column: column, Stored: stored, IsComposed: t.tree != nil}
}

func (s scan) over(schema *arrow.Schema) scan {
	fields := schema.Fields()
	s.fields, s.columns, s.filters = pushdown.IndexNames(fields), nil, 0
	for _, field := range fields {
		s.columns = append(s.columns, pushdown.Path{field.Name})
	}
	return s
}

func (s scan) Schema() *arrow.Schema {
	fields := make([]arrow.Field, len(s.columns))
	for i, path := range s.columns {
		fields[i], _ = s.fields.Path(path)
		fields[i].Name = path.String()
	}
	return arrow.NewSchema(fields, nil)
}

func (s scan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) {
	method := "bernoulli"
	if sample.System {
		method = "system"
	}
	percent := strconv.FormatFloat(sample.Percent, 'f', -1, 64)
	s.query = s.query.WithSample(fmt.Sprintf("TABLESAMPLE %s(%s PERCENT) REPEATABLE (%d)", method, percent, sample.Seed), "")
	return s, s.table.dialect.isGateway && sample.Seed >= 0
}

func (s scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	var taken []sqlgen.Predicate
	s.query, taken = s.query.WithFilters(filters)
	fits := make([]pushdown.Fit, len(filters))
	for i, predicate := range taken {
		if fits[i] = predicate.Fit; predicate.Fit != pushdown.Declined {
			s.filters++
			s.noteZone(filters[i])
		}
	}
	return s, fits
}

// noteZone keeps the time zone that pushed work needs. A query has only one.
func (s *scan) noteZone(exprs ...pushdown.Expr) {
	for _, e := range exprs {
		s.zone = cmp.Or(s.zone, e.Zone)
		s.noteZone(e.Operands()...)
	}
}

func (s scan) WantsKeys(key pushdown.Expr) int {
	if s.query.Term(key).Ordered == "" {
		return 0
	}
	return maxJoinKeys
}

func (s scan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	query, ok := s.query.WithAggregate(aggregate)
	if !ok {
		return s, pushdown.Declined
	}
	s.query, s.grouped, s.oneRow = query, true, len(aggregate.Keys) == 0
	s.noteZone(aggregate.Keys...)
	for _, m := range aggregate.Measures {
		if m.Arg != nil {
			s.noteZone(*m.Arg)
		}
	}
	return s.over(aggregate.Schema()), pushdown.Exact
}

func (s scan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	query, ok := s.query.WithLimit(limit)
	if !ok || s.grouped && !s.table.dialect.limitsGroups {
		return s, pushdown.Declined
	}
	s.query = query
	for _, key := range limit.Order {
		s.noteZone(key.Expr)
	}
	return s, pushdown.Exact
}

func (s scan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	s.columns = columns
	return s
}

// selected are the columns of the upstream's result. Each of the scan's is one
// of them, or lies within one.
func (s scan) selected() (paths []pushdown.Path) {
	d, wanted := s.table.dialect, s.columns
	if d.quote == "" {
		wanted = s.over(s.table.schema).columns
	}
	seen := map[string]bool{}
	for _, path := range wanted {
		if _, isRecast := s.table.recast[path[0]]; d.isGateway && !isRecast {
			paths = append(paths, path)
		} else if !seen[path[0]] {
			paths, seen[path[0]] = append(paths, path[:1]), true
		}
	}
	return paths
}

func (s scan) sql() string {
	if s.table.dialect.quote == "" {
		return s.query.SQL([]string{"*"})
	}
	var items []string
	for _, path := range s.selected() {
		items = append(items, s.table.dialect.reference(path))
	}
	return s.query.SQL(items)
}

// Describe never claims that the scan is repeatable: that is the upstream's to
// know. So a scan that awaits join keys is planned once it has them.
func (s scan) Describe([]pushdown.Split) pushdown.Description {
	return pushdown.Description{Details: []pushdown.Detail{{Name: "remote SQL", Text: s.sql()}}}
}

// guessedRows is large enough for a table to be offered a small one's keys.
const guessedRows = 1_000_000

func (s scan) Estimate(ctx context.Context, _ pushdown.PlanOptions) (estimate pushdown.Estimate, err error) {
	switch {
	case s.oneRow:
		estimate.Rows = 1
	case s.table.dialect.isGateway:
		estimate, err = recall(s.table.source, s.digest(), keepFor, func() (pushdown.Estimate, error) { return s.explain(ctx) })
	default:
		estimate.Rows = guessedRows >> min(2*s.filters, 6)
	}
	if limit := s.query.Limit(); limit != nil {
		estimate.Rows = min(estimate.Rows, limit.Rows)
	}
	return estimate, err
}

// explain takes the largest scan in a Flightgate's plan, which reads no rows.
func (s scan) explain(ctx context.Context) (largest pushdown.Estimate, err error) {
	ctx = s.table.dialect.withSettings(ctx, s.zone)
	err = s.table.source.eachRow(ctx, execute("EXPLAIN "+s.sql()), func(columns []arrow.Array, row int) {
		var rows, bytes int64
		if _, err := fmt.Sscanf(columns[0].ValueStr(row), " estimate: %d rows, %d bytes", &rows, &bytes); err == nil && rows > largest.Rows {
			largest = pushdown.Estimate{Rows: rows, Bytes: bytes}
		}
	})
	return largest, s.refused(ctx, err)
}
