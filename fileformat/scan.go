package fileformat

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// sampleRowGroups is the fewest row groups that a sample must expect to draw.
// With fewer, its size would be far from the share asked for.
const sampleRowGroups = 10

// scan is a table and the work taken over for it. With-methods copy it.
type scan struct {
	source *Source
	table  *table
	schema *arrow.Schema

	sample    *pushdown.Sample
	filters   []pushdown.Expr // simple ones, on any columns
	evaluated []pushdown.Expr // others, on partition columns alone
	aggregate *pushdown.Aggregate
	limit     int64           // zero for none
	columns   []pushdown.Path // nil for all

	kept *keptPartitions
}

var _ interface {
	pushdown.Scan
	pushdown.Sampler
	pushdown.Filterer
	pushdown.Aggregator
	pushdown.Limiter
	pushdown.Projector
	pushdown.Estimator
	pushdown.Describer
} = (*scan)(nil)

func (s *scan) Schema() *arrow.Schema { return s.schema }

// reduced reports whether the scan's rows are no longer simply the table's.
func (s *scan) reduced() bool { return s.aggregate != nil || s.limit > 0 }

func (s *scan) WithSample(sample pushdown.Sample) (pushdown.Scan, bool) {
	_, rowGroups := s.table.size()
	if !sample.System || s.sample != nil || s.reduced() || rowGroups*sample.Percent/100 < sampleRowGroups {
		return s, false
	}
	next := *s
	next.sample = &sample
	return &next, true
}

func (s *scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	fits := make([]pushdown.Fit, len(filters))
	if s.reduced() {
		return s, fits
	}
	next := *s
	next.filters, next.evaluated, next.kept = slices.Clip(s.filters), slices.Clip(s.evaluated), &keptPartitions{}
	for i, filter := range filters {
		filter, ok := s.onTable(filter)
		switch {
		case ok && filter.IsSimple():
			next.filters, fits[i] = append(next.filters, filter), pushdown.Exact
		case ok && len(filter.Columns()) > 0 && s.table.onlyKeys(filter):
			next.evaluated, fits[i] = append(next.evaluated, filter), pushdown.Exact
		}
	}
	return &next, fits
}

// onTable restates an expression over the table's columns. It fails if one is
// missing or has another type, as when the table changed after planning.
func (s *scan) onTable(e pushdown.Expr) (pushdown.Expr, bool) {
	if e.Op == pushdown.Column {
		e.Path = s.tablePath(e.Path)
		field, ok := e.Path.Find(s.table.schema.Fields())
		return e, ok && pushdown.TypeOf(field) == e.Type
	}
	e.Args = slices.Clone(e.Args)
	for i := range e.Args {
		var ok bool
		if e.Args[i], ok = s.onTable(e.Args[i]); !ok {
			return e, false
		}
	}
	return e, true
}

// tablePath undoes a projection, which names a nested field by its whole path.
func (s *scan) tablePath(path pushdown.Path) pushdown.Path {
	if at := s.schema.FieldIndices(path[0]); s.columns != nil && len(at) > 0 && !s.table.schema.HasField(path[0]) {
		return slices.Concat(s.columns[at[0]], path[1:])
	}
	return path
}

func (s *scan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	next := *s
	next.columns = make([]pushdown.Path, len(columns))
	all, fields := s.table.schema.Fields(), make([]arrow.Field, len(columns))
	for i, column := range columns {
		var ok bool
		next.columns[i] = s.tablePath(column)
		if fields[i], ok = next.columns[i].Find(all); !ok {
			fields[i].Type = arrow.Null // Open reports it
		}
		fields[i].Name, fields[i].Nullable = next.columns[i].String(), true
	}
	next.schema = arrow.NewSchema(fields, nil)
	return &next
}

func (s *scan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	if len(limit.Order) > 0 || s.reduced() || limit.Rows <= 0 || limit.Offset > math.MaxInt64-limit.Rows {
		return s, pushdown.Declined
	}
	next := *s
	next.limit = limit.Rows + limit.Offset
	return &next, pushdown.Superset
}

func (s *scan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	if s.reduced() || len(aggregate.Keys)+len(aggregate.Measures) == 0 ||
		slices.ContainsFunc(aggregate.Keys, func(key pushdown.Expr) bool { return !s.isColumn(key) || !s.table.onlyKeys(key) }) ||
		slices.ContainsFunc(aggregate.Measures, func(measure pushdown.Measure) bool { return !s.takes(measure) }) {
		return s, pushdown.Declined
	}
	next := *s
	next.aggregate, next.schema = &aggregate, aggregate.Schema()
	return &next, pushdown.Superset
}

// takes reports whether footers are likely to answer a measure, or else it
// needs only a count of rows.
func (s *scan) takes(measure pushdown.Measure) bool {
	counts := measure.Func == pushdown.Count && !measure.Distinct && measure.Type.Kind == pushdown.BigInt
	if measure.Arg == nil {
		return counts
	}
	arg := *measure.Arg
	picks := (measure.Func == pushdown.Min || measure.Func == pushdown.Max) && measure.Type == arg.Type
	switch {
	case !s.isColumn(arg):
		return false
	case s.table.onlyKeys(arg):
		return counts || picks
	}
	return !s.filtersFiles() && (counts || picks && !arg.Type.Kind.IsFloat())
}

// isColumn reports whether e is a scalar column of the table.
func (s *scan) isColumn(e pushdown.Expr) bool {
	if e.Op != pushdown.Column || e.Type.Kind == pushdown.Other || e.Type.Kind == pushdown.Interval {
		return false
	}
	restated, ok := s.onTable(e)
	return ok && slices.Equal(restated.Path, e.Path)
}

// filtersFiles reports whether any filter reads a column stored in the files.
func (s *scan) filtersFiles() bool {
	return slices.ContainsFunc(s.filters, func(filter pushdown.Expr) bool { return !s.table.onlyKeys(filter) })
}

// outputs returns the path of each column that the scan returns or aggregates.
func (s *scan) outputs() (paths []pushdown.Path) {
	switch {
	case s.aggregate != nil:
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
