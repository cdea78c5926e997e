package remote

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

const (
	// maxFilterBytes keeps a statement within what servers accept.
	maxFilterBytes = 256 << 10
	maxJoinKeys    = 2000
)

// scan is a SELECT in the making. Its methods change a copy, and ask nothing of
// the upstream, so any replica gives the same verdicts.
type scan struct {
	table *table
	// from is the aggregate's query, once there is one, and groups its columns.
	from    string
	groups  *arrow.Schema
	oneRow  bool
	sample  string
	where   []string
	limit   *pushdown.Limit
	order   []string
	columns []pushdown.Path
	zone    string
}

func (s scan) scope() scope {
	if s.groups != nil {
		return scope{fields: s.groups.Fields()}
	}
	return scope{s.table.schema.Fields(), s.table.altered, s.table.isView}
}

func (s scan) Schema() *arrow.Schema {
	all, fields := s.scope().fields, make([]arrow.Field, len(s.columns))
	for i, path := range s.columns {
		fields[i], _ = path.Find(all)
		fields[i].Name = path.String()
	}
	return arrow.NewSchema(fields, nil)
}

func (s scan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) {
	method := "bernoulli"
	if sample.System {
		method = "system"
	}
	s.sample = fmt.Sprintf(" TABLESAMPLE %s(%s PERCENT) REPEATABLE (%d)", method, strconv.FormatFloat(sample.Percent, 'f', -1, 64), sample.Seed)
	return s, s.table.dialect.isGateway && sample.Seed >= 0
}

func (s scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	fits, texts := make([]pushdown.Fit, len(filters)), make([]string, len(filters))
	if s.table.dialect.condition == nil || s.limit != nil {
		return s, fits
	}
	in, room := s.scope(), maxFilterBytes-len(strings.Join(s.where, ""))
	for i, filter := range filters {
		if sql, ok := s.table.dialect.condition(in, filter); ok && len(sql) <= room {
			fits[i], texts[i], room = pushdown.Exact, sql, room-len(sql)
		}
	}
	// A filter that is left behind may be what keeps another from failing.
	simpleOnly := slices.Contains(fits, pushdown.Declined)
	s.where = slices.Clip(s.where)
	for i, filter := range filters {
		if simpleOnly && !filter.IsSimple() {
			fits[i] = pushdown.Declined
		} else if fits[i] == pushdown.Exact {
			s.where, s.zone = append(s.where, texts[i]), cmp.Or(s.zone, zoneOf(filter))
		}
	}
	return s, fits
}

func (s scan) WantsKeys(key pushdown.Expr) int {
	if term := s.table.dialect.term; term != nil {
		if _, ok := term(s.scope(), key); ok {
			return maxJoinKeys
		}
	}
	return 0
}

func (s scan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	d, in := s.table.dialect, s.scope()
	if d.measure == nil {
		return s, pushdown.Declined
	}
	keys, groupable := printAll(aggregate.Keys, func(key pushdown.Expr) (string, bool) { return d.term(in, key) })
	measures, ok := printAll(aggregate.Measures, func(m pushdown.Measure) (string, bool) { return d.measure(in, m) })
	if !groupable || !ok {
		return s, pushdown.Declined
	}
	grouped := scan{table: s.table, groups: aggregate.Schema(), oneRow: len(keys) == 0, zone: cmp.Or(s.zone, zoneOf(aggregate.Keys...))}
	for _, m := range aggregate.Measures {
		if m.Arg != nil {
			grouped.zone = cmp.Or(grouped.zone, zoneOf(*m.Arg))
		}
	}
	items := slices.Concat(keys, measures)
	for i, field := range grouped.groups.Fields() {
		items[i] += " AS " + field.Name
		grouped.columns = append(grouped.columns, pushdown.Path{field.Name})
	}
	if grouped.from = s.selecting(items); len(keys) > 0 {
		grouped.from += " GROUP BY " + strings.Join(keys, ", ")
	}
	return grouped, pushdown.Exact
}

func (s scan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	d, in := s.table.dialect, s.scope()
	if d.term == nil || s.groups != nil && !d.limitsGroups {
		return s, pushdown.Declined
	}
	limited := s
	limited.limit = &limit
	for _, key := range limit.Order {
		sql, ok := d.term(in, key.Expr)
		if !ok {
			return s, pushdown.Declined
		}
		if key.Descending {
			sql += " DESC"
		}
		if key.NullsFirst {
			sql += " NULLS FIRST"
		} else {
			sql += " NULLS LAST"
		}
		limited.order, limited.zone = append(limited.order, sql), cmp.Or(limited.zone, zoneOf(key.Expr))
	}
	return limited, pushdown.Exact
}

func (s scan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	s.columns = columns
	return s
}

// selected are the columns of the upstream's result. Each of the scan's is one
// of them, or lies within one.
func (s scan) selected() (paths []pushdown.Path) {
	d, wanted := s.table.dialect, s.columns
	if d.isGateway {
		return wanted
	}
	if d.quote == "" {
		wanted = s.table.Scan().(scan).columns
	}
	seen := map[string]bool{}
	for _, path := range wanted {
		if !seen[path[0]] {
			paths, seen[path[0]] = append(paths, path[:1]), true
		}
	}
	return paths
}

func (s scan) sql() string {
	d := s.table.dialect
	if d.quote == "" {
		return "SELECT * FROM " + s.table.from
	}
	if s.groups != nil && s.where == nil && s.limit == nil {
		return s.from
	}
	items, _ := printAll(s.selected(), func(path pushdown.Path) (string, bool) {
		if d.term == nil {
			return d.name(path[0]), true
		}
		return columnSQL(path), true
	})
	if len(items) == 0 { // only the rows count
		items = []string{"1"}
	}
	sql := s.selecting(items)
	if s.order != nil {
		sql += " ORDER BY " + strings.Join(s.order, ", ")
	}
	if s.limit != nil {
		if sql += fmt.Sprint(" LIMIT ", s.limit.Rows); s.limit.Offset > 0 {
			sql += fmt.Sprint(" OFFSET ", s.limit.Offset)
		}
	}
	return sql
}

func (s scan) selecting(items []string) string {
	from := s.table.from
	if s.groups != nil {
		from = "(" + s.from + ")"
	}
	if s.table.dialect.term != nil {
		from += " AS " + alias
	}
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + from + s.sample
	if s.where != nil {
		sql += " WHERE (" + strings.Join(s.where, ") AND (") + ")"
	}
	return sql
}

// Describe never claims that the scan is repeatable: that is the upstream's to
// know. So a scan that awaits join keys is planned once it has them.
func (s scan) Describe([]pushdown.Split) pushdown.Description {
	return pushdown.Description{Details: []pushdown.Detail{{Name: "remote SQL", Text: s.sql()}}}
}
