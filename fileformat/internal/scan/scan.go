package scan

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/internal/predicate"
	"flightgate/fileformat/internal/table"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

// sampleRowGroups is the fewest row groups that a sample must expect to draw.
// With fewer, its size would be far from the share asked for.
const sampleRowGroups = 10

// Scan is a table and the work taken over for it. With-methods copy it.
type Scan struct {
	table  Table
	schema *arrow.Schema

	sample    *pushdown.Sample
	filters   []pushdown.Expr // simple ones, on any columns
	evaluated []pushdown.Expr // others, on columns that are constant in a file
	keys      []*pushdown.KeySet
	aggregate *pushdown.Aggregate
	limit     int64           // zero for none
	columns   []pushdown.Path // nil for all
	star      bool            // the query asked for whatever columns there are
	// Only the first rows of order are needed, if there is one.
	order []pushdown.SortKey
	first int64
	// ordersFully says that order has all of the query's keys, so that it decides ties.
	ordersFully bool

	kept *keptFiles
}

var _ interface {
	pushdown.Scan
	pushdown.StarTaker
	pushdown.Sampler
	pushdown.Filterer
	pushdown.KeyFilterer
	pushdown.KeySifter
	pushdown.Screener
	pushdown.Aggregator
	pushdown.Limiter
	pushdown.Projector
	pushdown.Estimator
	pushdown.Describer
	pushdown.Warner
} = (*Scan)(nil)

// Table is the version that the scan reads.
func (s *Scan) Table() *table.Table { return s.table.Table }

// Schema implements [pushdown.Scan].
func (s *Scan) Schema() *arrow.Schema { return s.schema }

// reduced reports whether the scan's rows are no longer simply the table's.
func (s *Scan) reduced() bool { return s.aggregate != nil || s.limit > 0 || s.first > 0 }

// WithSample draws whole units.
func (s *Scan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) {
	if !sample.System || s.sample != nil || s.reduced() || s.table.rowGroups()*sample.Percent/100 < sampleRowGroups {
		return s, false
	}
	next := *s
	next.sample = &sample
	return &next, true
}

// WithFilters takes those that skip files, and those that the files' format applies.
func (s *Scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	fits := make([]pushdown.Fit, len(filters))
	if s.reduced() {
		return s, fits
	}
	next := *s
	next.filters, next.evaluated, next.kept = slices.Clip(s.filters), slices.Clip(s.evaluated), &keptFiles{}
	for i, filter := range filters {
		filter, ok := s.onTable(filter)
		if !ok || predicate.Reads(s.table.isPositional, filter) {
			continue
		}
		filter, _ = filter.Rewritten(matchAsText)
		constant, stored := predicate.Reads(s.table.isConstant, filter), predicate.Reads(s.table.isStored, filter)
		if matched := filter.WithPatterns(); stored && matched.IsSimple() && s.table.Layout.Fit(matched) == pushdown.Exact {
			filter = matched
		}
		switch simple, fit := filter.IsSimple(), s.table.Layout.Fit(filter); {
		case simple && (constant || fit != pushdown.Declined):
			next.filters, fits[i] = append(next.filters, filter.Sorted()), pushdown.Exact
			if stored && fit != pushdown.Exact {
				fits[i] = pushdown.Superset // it prunes files, but not all of their rows
			}
		case !simple && constant && !stored:
			next.evaluated, fits[i] = append(next.evaluated, filter), pushdown.Exact
		}
	}
	return &next, fits
}

// Screens implements [pushdown.Screener].
func (s *Scan) Screens() bool { return s.table.HasFooters() && s.table.Store.Local() }

// matchAsText restates a test of ordered categories that does not depend on their order.
func matchAsText(e pushdown.Expr) (pushdown.Expr, bool) {
	switch e.Op {
	case pushdown.Equal, pushdown.NotEqual, pushdown.In, pushdown.NotIn, pushdown.IsNull, pushdown.IsNotNull, pushdown.Prefix:
		if !slices.ContainsFunc(e.Operands(), func(arg pushdown.Expr) bool { return arg.Type == inference.OrderedCategory }) {
			break
		}
		e.Args = slices.Clone(e.Args)
		for i := range e.Args {
			if arg := &e.Args[i]; arg.Type == inference.OrderedCategory {
				if arg.Type = (pushdown.Type{Kind: pushdown.Varchar}); arg.Op == pushdown.Literal {
					arg.Value.Type = arg.Type
				}
			}
		}
		return e, true
	}
	return e, false
}

// onTable restates an expression over the table's columns. It fails if one is
// missing or has another type, as when the table changed after planning.
func (s *Scan) onTable(e pushdown.Expr) (_ pushdown.Expr, ok bool) {
	ok = true
	e, _ = e.Rewritten(func(column pushdown.Expr) (pushdown.Expr, bool) {
		if column.Op != pushdown.Column {
			return column, false
		}
		given := column.Path
		column.Path = s.tablePath(given)
		field, found := s.table.find(column.Path)
		ok = ok && found && pushdown.TypeOf(field) == column.Type
		return column, !slices.Equal(given, column.Path)
	})
	return e, ok
}

// tablePath undoes a projection, which names a nested field by its whole path.
func (s *Scan) tablePath(path pushdown.Path) pushdown.Path {
	if at := s.schema.FieldIndices(path[0]); s.columns != nil && len(at) > 0 && !s.table.Schema().HasField(path[0]) {
		return slices.Concat(s.columns[at[0]], path[1:])
	}
	return path
}

// WithColumns implements [pushdown.Projector].
func (s *Scan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	next := *s
	next.columns = make([]pushdown.Path, len(columns))
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		var ok bool
		next.columns[i] = s.tablePath(column)
		if fields[i], ok = s.table.find(next.columns[i]); !ok {
			fields[i].Type = arrow.Null // Open reports it
		}
		fields[i].Name, fields[i].Nullable = next.columns[i].String(), true
	}
	next.schema = arrow.NewSchema(fields, nil)
	return &next
}

// WithLimit leaves out what cannot hold the first rows.
func (s *Scan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	if s.reduced() || limit.Rows <= 0 || limit.Offset > math.MaxInt64-limit.Rows {
		return s, pushdown.Declined
	}
	next := *s
	if len(limit.Order) == 0 {
		next.limit = limit.Rows + limit.Offset
		return &next, pushdown.Superset
	}
	for _, key := range limit.Order {
		var ok bool
		if key.Expr, ok = s.onTable(key.Expr); !ok || !s.isColumn(key.Expr) {
			break // the keys before it still rule out rows
		}
		next.order = append(next.order, key)
	}
	if len(next.order) == 0 || !s.table.HasFooters() {
		return s, pushdown.Declined
	}
	next.first, next.ordersFully = limit.Rows+limit.Offset, len(next.order) == len(limit.Order)
	return &next, pushdown.Superset
}

// WithAggregate gives partial rows, from footers where they suffice.
func (s *Scan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	if s.reduced() || len(aggregate.Keys)+len(aggregate.Measures) == 0 ||
		slices.ContainsFunc(aggregate.Keys, func(key pushdown.Expr) bool { return !s.isColumn(key) || !s.table.isConstant(key.Path) }) ||
		slices.ContainsFunc(aggregate.Measures, func(measure pushdown.Measure) bool { return !s.takes(measure) }) {
		return s, pushdown.Declined
	}
	next := *s
	next.aggregate, next.schema = &aggregate, aggregate.Schema()
	return &next, pushdown.Superset
}

// takes reports whether footers are likely to answer a measure, or else it
// needs only a count of rows.
func (s *Scan) takes(measure pushdown.Measure) bool {
	counts := measure.Func == pushdown.Count && !measure.Distinct && measure.Type.Kind == pushdown.BigInt
	if measure.Arg == nil {
		return counts
	}
	arg := *measure.Arg
	picks := (measure.Func == pushdown.Min || measure.Func == pushdown.Max) && measure.Type == arg.Type
	switch {
	case !s.isColumn(arg):
		return false
	case s.table.isConstant(arg.Path):
		return counts || picks
	}
	return s.table.HasFooters() && !s.filtersFiles() && (counts || picks && !arg.Type.Kind.IsFloat())
}

// isColumn reports whether e is a scalar column that has bounds.
func (s *Scan) isColumn(e pushdown.Expr) bool {
	if e.Op != pushdown.Column || !e.Type.Kind.IsOrdered() {
		return false
	}
	restated, ok := s.onTable(e)
	return ok && slices.Equal(restated.Path, e.Path) && !s.table.isPositional(e.Path)
}

// filtersFiles reports whether any filter reads a column stored in the files.
func (s *Scan) filtersFiles() bool { return predicate.Reads(s.table.isStored, s.filters...) }

// outputs returns the path of each column that the scan returns or aggregates.
func (s *Scan) outputs() (paths []pushdown.Path) {
	switch {
	case s.aggregate != nil:
		for _, key := range s.aggregate.Keys {
			paths = append(paths, key.Path)
		}
		for _, measure := range s.aggregate.Measures {
			if measure.Arg != nil {
				paths = append(paths, measure.Arg.Path)
			}
		}
	case s.columns != nil:
		return s.columns
	default:
		for _, field := range s.schema.Fields() {
			paths = append(paths, pushdown.Path{field.Name})
		}
	}
	return paths
}
