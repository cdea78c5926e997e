package pushdown

import "slices"

// Work is what a query asks of one table, in the order it applies.
type Work struct {
	Sample    *Sample    `json:"sample,omitempty"`
	Filters   []Expr     `json:"filters,omitempty"`
	Aggregate *Aggregate `json:"aggregate,omitempty"`
	// Having and Limit refer to the aggregate's columns, if there is one.
	Having []Expr `json:"having,omitempty"`
	Limit  *Limit `json:"limit,omitempty"`
	// Columns are those the gateway needs, rechecks included. Nil means all.
	Columns []Path `json:"columns"`
	// Star says that the query asked for whatever columns there are, as * does.
	Star bool `json:"star,omitempty"`
}

// Taken is a scan's answer to each part of some [Work].
type Taken struct {
	Sample    Fit   `json:"sample,omitempty"`
	Filters   []Fit `json:"filters,omitempty"`
	Aggregate Fit   `json:"aggregate,omitempty"`
	Having    []Fit `json:"having,omitempty"`
	Limit     Fit   `json:"limit,omitempty"`
	Columns   Fit   `json:"columns,omitempty"`
}

// Offer proposes work to a scan: sample, filters, aggregate, limit, columns.
// A step is offered only if the scan took everything before it exactly, since
// a recheck above the scan cannot bring back rows that a later step dropped or
// merged. Columns are the exception, as leaving them out loses no row.
//
// If the work names an [Unreadable] column, the new scan fails to list and open splits.
func Offer(scan Scan, work Work) (Scan, Taken) {
	offered, taken := offer(scan, work)
	if err := checkReadable(scan.Schema(), work); err != nil {
		return failingScan{offered, err}, taken
	}
	return offered, taken
}

// Named returns the table's columns that the work names.
func (w Work) Named() []Path {
	named := slices.Clone(w.Filters)
	switch {
	case w.Aggregate != nil:
		named = append(named, w.Aggregate.Keys...)
		for _, measure := range w.Aggregate.Measures {
			if measure.Arg != nil {
				named = append(named, *measure.Arg)
			}
		}
	case w.Limit != nil:
		for _, key := range w.Limit.Order {
			named = append(named, key.Expr)
		}
	}
	return append(Expr{Args: named}.Columns(), w.Columns...)
}

func offer(scan Scan, work Work) (Scan, Taken) {
	taken := Taken{Filters: make([]Fit, len(work.Filters)), Having: make([]Fit, len(work.Having))}
	settled := true
	if starrer, ok := scan.(StarTaker); ok && work.Star {
		scan = starrer.WithStar()
	}
	if work.Sample != nil {
		if sampler, ok := scan.(Sampler); ok {
			if sampled, ok := sampler.WithSample(*work.Sample); ok {
				scan, taken.Sample = sampled, Exact
			}
		}
		settled = taken.Sample == Exact
	}
	if settled {
		scan, settled = offerFilters(scan, work.Filters, taken.Filters)
	}
	if work.Aggregate != nil {
		if aggregator, ok := scan.(Aggregator); ok && settled {
			aggregated, fit := aggregator.WithAggregate(*work.Aggregate)
			if fit == Exact || fit == Superset && work.Aggregate.isMergeable() {
				scan, taken.Aggregate = aggregated, fit
			}
		}
		settled = taken.Aggregate == Exact
	}
	if settled {
		scan, settled = offerFilters(scan, work.Having, taken.Having)
	}
	if limiter, ok := scan.(Limiter); ok && settled && work.Limit != nil {
		if limited, fit := limiter.WithLimit(*work.Limit); fit != Declined {
			scan, taken.Limit = limited, fit
		}
	}
	if projector, ok := scan.(Projector); ok && work.Columns != nil && taken.Aggregate == Declined {
		scan, taken.Columns = projector.WithColumns(work.Columns), Exact
	}
	return scan, taken
}

// offerFilters writes each filter's fit into fits, and reports whether nothing
// remains to recheck.
func offerFilters(scan Scan, filters []Expr, fits []Fit) (Scan, bool) {
	if filterer, ok := scan.(Filterer); ok && len(filters) > 0 {
		filtered, answers := filterer.WithFilters(filters)
		copy(fits, answers)
		if slices.ContainsFunc(fits, func(fit Fit) bool { return fit != Declined }) {
			scan = filtered
		}
	}
	return scan, !slices.ContainsFunc(fits, func(fit Fit) bool { return fit != Exact })
}

func (a Aggregate) isMergeable() bool {
	return !slices.ContainsFunc(a.Measures, func(m Measure) bool {
		return m.Distinct && (m.Func == Count || m.Func == Sum)
	})
}
