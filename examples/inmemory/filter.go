package inmemory

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// WithFilters takes simple filters on integers. It skips only whole batches, so
// its fit is Superset and the gateway checks each row.
func (s scan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	fits := make([]pushdown.Fit, len(filters))
	for i, filter := range filters {
		if filter.IsSimple() && !slices.ContainsFunc(filter.Columns(), s.isNotInteger) {
			s.filters, fits[i] = append(slices.Clip(s.filters), filter), pushdown.Superset
		}
	}
	return s, fits
}

func (s scan) isNotInteger(column pushdown.Path) bool {
	field, _ := column.Find(s.table.Columns.Fields())
	return len(column) > 1 || !pushdown.TypeOf(field).Kind.IsInteger()
}

// mayMatch is false only if no row of the batch can pass the filters.
func (s scan) mayMatch(batch arrow.RecordBatch) bool {
	return pushdown.Predicate(pushdown.And, s.filters...).MayMatch(func(column pushdown.Path) pushdown.Bounds {
		at := s.table.Columns.FieldIndices(column[0])[0]
		return boundsOf(pushdown.TypeOf(s.table.Columns.Field(at)), batch.Column(at))
	})
}

// boundsOf stands in for the statistics that a real source would keep.
func boundsOf(t pushdown.Type, column arrow.Array) pushdown.Bounds {
	bounds := pushdown.Bounds{NoNulls: column.NullN() == 0, AllNull: column.NullN() == column.Len()}
	var least, most pushdown.Value
	for row := range column.Len() {
		value := pushdown.ValueAt(t, column, row)
		if !value.Null && (bounds.Min == nil || value.Compare(least) < 0) {
			least, bounds.Min = value, &least
		}
		if !value.Null && (bounds.Max == nil || value.Compare(most) > 0) {
			most, bounds.Max = value, &most
		}
	}
	return bounds
}
