package source

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// maxKeys is the longest list of join keys that goes into a statement.
const maxKeys = 5000

// scan is a SELECT in the making. Each With method changes a copy.
type scan struct {
	table   *table
	query   sqlgen.Select
	schema  *arrow.Schema
	columns []*dialect.Column // each nil if grouped
	// paths, if set, lead from each column to its field.
	paths []pushdown.Path
	// used and neverNull are as in [dialect.Statement].
	used, neverNull []*dialect.Column

	sampled   bool
	aggregate *pushdown.Aggregate
	// partial says that each range is aggregated apart, for the gateway to merge.
	partial bool

	// share guesses the part of the table that passes the filters.
	share  float64
	lookup lookup
}

// lookup is a filter that fixes an indexed column to some values.
type lookup struct {
	sql string
	key *dialect.Column
}

func (l lookup) isUnique() bool { return l.key != nil && l.key.Unique }

func (s *scan) Schema() *arrow.Schema { return s.schema }

// givesRows reports whether the scan has neither an aggregate nor a limit.
func (s *scan) givesRows() bool { return s.aggregate == nil && s.query.Limit() == nil }

// reads lists the columns whose values can reach the result.
func (s *scan) reads() []*dialect.Column {
	if s.aggregate != nil {
		return s.used
	}
	return s.columns
}

func (s scan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) {
	sampler, ok := s.table.source.dialect.(dialect.Sampler)
	if !ok || s.sampled || !s.givesRows() || s.table.composed != nil {
		return nil, false
	}
	clause, condition, ok := sampler.Sample(s.table.remote, sample)
	s.query, s.sampled, s.share = s.query.WithSample(clause, condition), true, s.share*sample.Percent/100
	return &s, ok
}

func (s scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	var taken []sqlgen.Predicate
	if !s.partial {
		s.query, taken = s.query.WithFilters(filters)
	}
	fits := make([]pushdown.Fit, len(filters))
	for i, predicate := range taken {
		if fits[i] = predicate.Fit; predicate.Fit != pushdown.Declined && s.aggregate == nil {
			s.noteFilter(filters[i], predicate.SQL)
		}
	}
	return &s, fits
}

func (s *scan) noteFilter(filter pushdown.Expr, sql string) {
	s.use(filter)
	s.share *= s.table.selectivity(filter)
	if filter.Op != pushdown.Equal && filter.Op != pushdown.In || !filter.IsSimple() || s.lookup.isUnique() {
		return
	}
	if key := s.table.bare(filter.Args[0]); key != nil && (key.Indexed || key.Unique) {
		s.lookup = lookup{sql, key}
	}
}

func (s *scan) use(e pushdown.Expr) {
	for _, path := range e.Columns() {
		if column := s.table.byName[path[0]]; column != nil && !slices.Contains(s.used, column) {
			s.used = append(slices.Clip(s.used), column)
		}
	}
}

func (s *scan) WantsKeys(key pushdown.Expr) int {
	if composed := s.table.composed; composed != nil && composed.isFragile.Load() {
		return 0
	}
	// The database might refuse another table's text as a value of an opaque type.
	if term := s.query.Term(key); !s.givesRows() || key.Type.Kind == pushdown.Opaque || term.MayFail || term.Equality() == "" && term.Loose == "" {
		return 0
	}
	return maxKeys
}

func (s scan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	query, ok := s.query.WithAggregate(aggregate)
	if !ok {
		return nil, pushdown.Declined
	}
	s.query, s.aggregate, s.schema = query, &aggregate, aggregate.Schema()
	s.columns = make([]*dialect.Column, s.schema.NumFields())
	for _, key := range aggregate.Keys {
		s.use(key)
	}
	mergeable := !slices.ContainsFunc(s.schema.Fields(), func(field arrow.Field) bool { return pushdown.HoldsKind(field, pushdown.Opaque) })
	for _, measure := range aggregate.Measures {
		if measure.Arg != nil {
			s.use(*measure.Arg)
		}
		mergeable = mergeable && !measure.Distinct
	}
	if s.partial = s.table.ranges != nil && mergeable; s.partial {
		return &s, pushdown.Superset
	}
	return &s, pushdown.Exact
}

func (s scan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	query, ok := s.query.WithLimit(limit)
	if !ok || s.partial {
		return nil, pushdown.Declined
	}
	if s.query = query; s.aggregate == nil {
		for _, key := range limit.Order {
			s.use(key.Expr)
			if column := s.table.bare(key.Expr); column != nil && column.NotNull {
				s.neverNull = append(slices.Clip(s.neverNull), column)
			}
		}
	}
	return &s, pushdown.Exact
}

// WithColumns reads a struct whole, whichever of its members is wanted.
func (s scan) WithColumns(paths []pushdown.Path) pushdown.Scan {
	fields := make([]arrow.Field, len(paths))
	s.columns, s.paths = make([]*dialect.Column, len(paths)), paths
	for i, path := range paths {
		s.columns[i] = s.table.byName[path[0]]
		fields[i], _ = path.Find([]arrow.Field{s.columns[i].Field})
		fields[i].Name = path.String()
	}
	s.schema = arrow.NewSchema(fields, nil)
	return &s
}

// remoteSchema is that of the database's rows.
func (s *scan) remoteSchema() *arrow.Schema {
	if s.aggregate != nil {
		return s.schema
	}
	fields := make([]arrow.Field, len(s.columns))
	for i, column := range s.columns {
		fields[i] = *cmp.Or(column.Text, &column.Field)
	}
	return arrow.NewSchema(fields, nil)
}

// isSingle reports whether only one statement gives the right rows.
func (s *scan) isSingle() bool { return !s.givesRows() && !s.partial }

// sql returns the statement that reads one part, or with the zero Part all.
func (s *scan) sql(part dialect.Part) string {
	var items []string
	for i := 0; i < len(s.columns) && s.aggregate == nil; i++ {
		items = append(items, s.columns[i].Select)
	}
	if composed := s.table.composed; composed != nil {
		part = dialect.Part{From: composed.from(s.table.source.dialect, part)}
	}
	return s.query.WithSplit(part.From, part.Where).SQL(items)
}

func (s *scan) statement(part dialect.Part, options pushdown.ReadOptions) dialect.Statement {
	statement := dialect.Statement{
		SQL: s.sql(part), Table: s.table.remote, Schema: s.remoteSchema(), Columns: s.columns,
		Used: s.used, Lookup: s.lookup.sql, Key: s.lookup.key, NeverNull: s.neverNull,
		Allocator: cmp.Or(options.Allocator, memory.DefaultAllocator), Counters: options.Counters,
	}
	if composed := s.table.composed; composed != nil {
		statement.Columns = slices.Clone(s.columns)
		for i, column := range s.columns {
			if column != nil && column.Data == nil { // which is computed
				statement.Columns[i] = nil
			}
		}
		for _, read := range composed.reads {
			statement.Reads = append(statement.Reads, read.statement(dialect.Part{}, options))
		}
	}
	return statement
}
