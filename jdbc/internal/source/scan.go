package source

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// maxKeys is the longest list of join keys that goes into a statement.
const maxKeys = 5000

// scan is a SELECT in the making. Each With method changes a copy.
type scan struct {
	table   *table
	schema  *arrow.Schema
	columns []*dialect.Column // unless grouped
	used    []*dialect.Column

	sampled      bool
	sampleClause string
	where        clause
	grouping     *grouping
	limit        *pushdown.Limit
	order        []string
	neverNull    []*dialect.Column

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

func (s scan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) {
	sampler, ok := s.table.source.dialect.(dialect.Sampler)
	if !ok || s.sampled || s.grouping != nil || s.limit != nil {
		return nil, false
	}
	clause, condition, ok := sampler.Sample(s.table.remote, sample)
	if !ok {
		return nil, false
	}
	if condition != "" {
		// A random condition cannot be repeated to guard a filter that may fail.
		s.where = s.where.and("(" + condition + ")")
		s.where.partial = true
	}
	s.sampled, s.sampleClause, s.share = true, clause, s.share*sample.Percent/100
	return &s, true
}

func (s scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	var taken []condition
	switch {
	case s.limit != nil:
	case s.grouping != nil:
		s.grouping, taken = s.grouping.withHaving(filters)
	default:
		s.where, taken = s.where.with(s.table.writer, filters)
	}
	fits := make([]pushdown.Fit, len(filters))
	for i, condition := range taken {
		if fits[i] = condition.fit; condition.fit != pushdown.Declined && s.grouping == nil {
			s.noteFilter(filters[i], condition)
		}
	}
	return &s, fits
}

func (s *scan) noteFilter(filter pushdown.Expr, taken condition) {
	s.use(filter)
	s.share *= s.table.selectivity(filter)
	if !isEquality(filter.Op) || !filter.IsSimple() || s.lookup.isUnique() {
		return
	}
	if key := s.table.column(filter.Args[0].Path); key.Indexed || key.Unique {
		s.lookup = lookup{taken.sql, key}
	}
}

func (s *scan) use(e pushdown.Expr) {
	for _, path := range e.Columns() {
		if column := s.table.column(path); column != nil && !slices.Contains(s.used, column) {
			s.used = append(slices.Clip(s.used), column)
		}
	}
}

func (s *scan) WantsKeys(key pushdown.Expr) int {
	term := s.table.writer.translate(key)
	if s.grouping != nil || s.limit != nil || term.MayFail || term.Ordered == "" && term.Equal == "" && term.Loose == "" {
		return 0
	}
	return maxKeys
}

func (s scan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	if s.grouping != nil || s.limit != nil {
		return nil, pushdown.Declined
	}
	if s.grouping = newGrouping(s.table.writer, aggregate); s.grouping == nil {
		return nil, pushdown.Declined
	}
	s.schema = aggregate.Schema()
	s.columns = make([]*dialect.Column, s.schema.NumFields())
	for _, key := range aggregate.Keys {
		s.use(key)
	}
	mergeable := true
	for _, measure := range aggregate.Measures {
		if measure.Arg != nil {
			s.use(*measure.Arg)
		}
		mergeable = mergeable && !measure.Distinct
	}
	if s.grouping.partial = s.table.ranges != nil && mergeable; s.grouping.partial {
		return &s, pushdown.Superset
	}
	return &s, pushdown.Exact
}

func (s scan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	if s.limit != nil || s.grouping != nil && s.grouping.partial {
		return nil, pushdown.Declined
	}
	w := s.table.writer
	if s.grouping != nil {
		w = s.grouping.writer
	}
	for _, key := range limit.Order {
		term := w.translate(key.Expr)
		// A constant in ORDER BY would be read as a position.
		if term.Ordered == "" || term.Unsortable || len(key.Expr.Columns()) == 0 {
			return nil, pushdown.Declined
		}
		s.order = append(slices.Clip(s.order), w.syntax.SortKey(term, key.Descending, key.NullsFirst))
		if term.Column != nil && term.Column.NotNull {
			s.neverNull = append(slices.Clip(s.neverNull), term.Column)
		}
		if s.grouping == nil {
			s.use(key.Expr)
		}
	}
	s.limit = &limit
	return &s, pushdown.Exact
}

// WithColumns takes whole columns alone, as no dialect has structs.
func (s scan) WithColumns(paths []pushdown.Path) pushdown.Scan {
	fields := make([]arrow.Field, len(paths))
	s.columns = make([]*dialect.Column, len(paths))
	for i, path := range paths {
		s.columns[i] = s.table.column(path)
		fields[i] = s.columns[i].Field
	}
	s.schema = arrow.NewSchema(fields, nil)
	return &s
}

// isSingle reports whether only one statement gives the right rows.
func (s *scan) isSingle() bool { return s.limit != nil || s.grouping != nil && !s.grouping.partial }
