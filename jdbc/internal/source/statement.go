package source

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (s *scan) statement(part dialect.Part, options pushdown.ReadOptions) dialect.Statement {
	if options.Allocator == nil {
		options.Allocator = memory.DefaultAllocator
	}
	return dialect.Statement{
		SQL: s.sql(part), Table: s.table.remote, Schema: s.schema, Columns: s.columns,
		Used: s.used, Lookup: s.lookup.sql, Key: s.lookup.key,
		NeverNull: s.neverNull, Allocator: options.Allocator, Counters: options.Counters,
	}
}

// sql returns the statement that reads one part, or with the zero Part all.
func (s *scan) sql(part dialect.Part) string {
	from, where := cmp.Or(part.From, s.table.remote.From), s.where
	if s.sampleClause != "" {
		from += " " + s.sampleClause
	}
	if part.Where != "" {
		where = where.and("(" + part.Where + ")")
	}
	var sql string
	if s.grouping != nil {
		sql = s.groupedSQL(from, where)
	} else {
		sql = selectSQL(s.unambiguous(s.selectList()), from, where)
	}
	if len(s.order) > 0 {
		sql += " ORDER BY " + strings.Join(s.order, ", ")
	}
	if s.limit != nil {
		sql += fmt.Sprint(" LIMIT ", s.limit.Rows)
		if s.limit.Offset > 0 {
			sql += fmt.Sprint(" OFFSET ", s.limit.Offset)
		}
	}
	return sql
}

func (s *scan) selectList() []string {
	if len(s.columns) == 0 {
		return []string{"1"}
	}
	items := make([]string, len(s.columns))
	for i, column := range s.columns {
		items[i] = column.Select
	}
	return items
}

func (s *scan) groupedSQL(from string, where clause) string {
	g, groupBy, separator := s.grouping, "", " GROUP BY "
	for i := range g.keys {
		groupBy, separator = groupBy+separator+strconv.Itoa(i+1), ", "
	}
	if len(g.having.conditions) == 0 && len(s.order) == 0 && slices.Equal(g.outputs, g.names) {
		return selectSQL(g.items, from, where) + groupBy
	}
	inner := selectSQL(named(g.items, func(i int) string { return g.names[i] }), from, where) + groupBy
	return selectSQL(s.unambiguous(g.outputs), "("+inner+") AS grouped", g.having)
}

// unambiguous gives items names that no column has, because ORDER BY prefers an
// item to a column, and PostgreSQL names a cast after its column.
func (s *scan) unambiguous(items []string) []string {
	if len(s.order) == 0 {
		return items
	}
	prefix := "c_"
	for slices.ContainsFunc(s.table.columns, func(c *dialect.Column) bool {
		return strings.HasPrefix(strings.ToLower(c.Field.Name), prefix)
	}) {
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

func selectSQL(items []string, from string, where clause) string {
	sql := "SELECT " + strings.Join(items, ", ") + " FROM " + from
	if len(where.conditions) > 0 {
		sql += " WHERE " + where.String()
	}
	return sql
}
