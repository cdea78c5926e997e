package planner

import (
	"slices"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

// Scan is a scan of the plan, with what only the planner needs to know of it.
type Scan struct {
	plan.Scan
	entry catalog.Entry
	// Alias is what the user's query calls the table. Only EXPLAIN sets it.
	Alias string
	// WhyKept says in a few words why the work above it, such as a join, was not pushed with it.
	WhyKept string
	// keysFrom describes the join keys that it will be given.
	keysFrom []string
	// getsFilters says that some of them will come as filters.
	getsFilters bool
	estimated   bool
	places      map[string]int // of the work's columns
}

func (s *Scan) offer() { s.Source, s.Taken = pushdown.Offer(s.entry.Table.Scan(), s.Work) }

// residual is the predicates that the source did not take exactly.
func (s *Scan) residual() (left []pushdown.Expr) {
	fits := slices.Concat(s.Taken.Filters, s.Taken.Having)
	for i, predicate := range slices.Concat(s.Work.Filters, s.Work.Having) {
		if fits[i] != pushdown.Exact {
			left = append(left, predicate)
		}
	}
	return left
}

// limitLeft is the limit that the gateway still has to apply, if any.
func (s *Scan) limitLeft() *pushdown.Limit {
	if s.Taken.Limit == pushdown.Exact {
		return nil
	}
	return s.Work.Limit
}

// column finds a path among the scan's columns. rest is what remains to be
// taken from that column, by a scan that reads only whole ones.
func (s *Scan) column(path pushdown.Path) (index int, rest []string) {
	if s.Taken.Columns == pushdown.Exact {
		return s.places[path.Key()], nil
	}
	return s.Source.Schema().FieldIndices(path[0])[0], path[1:]
}

func (s *Scan) columnSQL(path pushdown.Path) string {
	return engine.ScannedColumn(s.column(path))
}
