package pushdown

import "context"

// Fit says how much of some work a scan has taken.
type Fit int

// The zero value is the safe one.
const (
	Declined Fit = iota // the gateway does the work
	Superset            // the source narrows the rows; the gateway finishes
	Exact               // the source's rows are final
)

// Sample keeps a random share of a table's rows.
type Sample struct {
	Percent float64 `json:"percent"`
	// System lets whole blocks be kept or dropped. Without it each row is
	// drawn on its own.
	System bool `json:"system,omitempty"`
	// Seed makes every read of a split draw the same rows.
	Seed int64 `json:"seed"`
}

// Sampler is a scan that can sample before it filters.
type Sampler interface {
	WithSample(sample Sample) (Scan, bool)
}

// Filterer is a scan that can drop rows. It returns one Fit for each filter,
// and the filters add to any it already has. After an exact aggregate it is
// asked again, with HAVING's conditions over the aggregate's columns.
type Filterer interface {
	WithFilters(filters []Expr) (Scan, []Fit)
}

// Function is an aggregate function. AVG is offered as Sum and Count.
type Function string

// The aggregate functions.
const (
	Count Function = "count"
	Sum   Function = "sum"
	Min   Function = "min"
	Max   Function = "max"
)

// Measure is one aggregate call.
type Measure struct {
	Func     Function `json:"func"`
	Arg      *Expr    `json:"arg,omitempty"` // nil for count(*)
	Distinct bool     `json:"distinct,omitempty"`
	Type     Type     `json:"type"` // of the result
}

// Aggregate is a GROUP BY. With no measures it is a DISTINCT.
type Aggregate struct {
	Keys     []Expr    `json:"keys,omitempty"`
	Measures []Measure `json:"measures,omitempty"`
}

// Aggregator is a scan that can aggregate. It is asked only when no filter
// remains to recheck, and the new scan has the schema [Aggregate.Schema].
//
// Exact means complete: one split, with one row for each group. Superset means
// partial: any number of rows for a group, which the gateway merges. Distinct
// counts and sums cannot be merged, so they are complete or declined.
type Aggregator interface {
	WithAggregate(aggregate Aggregate) (Scan, Fit)
}

// SortKey is one term of an ORDER BY.
type SortKey struct {
	Expr       Expr `json:"expr"`
	Descending bool `json:"descending,omitempty"`
	NullsFirst bool `json:"nullsFirst,omitempty"`
}

// AllRows is the Rows of a [Limit] that only sorts. One is offered where the gateway
// could not sort, by a key that is [Opaque].
const AllRows = 1 << 61

// Limit is a LIMIT, or with Order a top-N.
type Limit struct {
	Rows   int64     `json:"rows"`
	Offset int64     `json:"offset,omitempty"`
	Order  []SortKey `json:"order,omitempty"`
}

// Limiter is a scan that can stop early. It is asked only when no filter or
// merge remains to be done.
//
// Exact means one split that gives the final rows in order. Superset means
// that the splits, in any order of rows, still hold the first Offset+Rows rows,
// and the gateway sorts, skips and trims.
type Limiter interface {
	WithLimit(limit Limit) (Scan, Fit)
}

// Projector is a scan that can leave columns unread. The new scan has one
// field for each path, in order, and none at all when only rows are counted. A
// nested field is NULL where a struct around it is. Work already taken may use
// columns that are not listed. It is not asked after an aggregate.
type Projector interface {
	WithColumns(columns []Path) Scan
}

// StarTaker is a scan whose data may have columns that its schema lacks. It is told
// first if the query asked for all columns, so that it can fail on meeting a new one.
type StarTaker interface {
	WithStar() Scan
}

// KeyFilterer is a Filterer that gains from the keys of a small table it is
// joined to. The gateway reads that table first, and then adds an In filter on
// key or, when there are more than most keys, their bounds. The join checks
// every row again, so any Fit will do. Zero for most declines.
//
// A scan that is repeatable lists its splits beforehand, with FiltersLater. Any
// other lists them once it has the keys.
type KeyFilterer interface {
	WantsKeys(key Expr) (most int)
}

// Estimate is a scan's likely size.
type Estimate struct {
	Rows  int64 // after the work that the scan has taken
	Bytes int64
	// TableRows counts the whole table, before any filter.
	TableRows int64
	// Counted says that TableRows is exact.
	Counted bool
}

// Estimator is a scan that can cheaply guess its size, without opening data
// that its filters rule out. Guesses guide joins and never decide an answer.
type Estimator interface {
	Estimate(ctx context.Context, options PlanOptions) (Estimate, error)
}

// Detail is one line of EXPLAIN.
type Detail struct{ Name, Text string }

// Description is what only the source knows about a scan.
type Description struct {
	// Repeatable says that a split gives the same rows whenever it is read, or
	// else fails.
	Repeatable bool
	// Details are such lines as "partition filters", "reader" and "remote SQL".
	Details []Detail
}

// Describer is a scan that can explain itself, given the splits it listed.
type Describer interface {
	Describe(splits []Split) Description
}

// Warner is a scan or a stream with something to tell whoever reads its rows, such as the files
// that it skips. It is asked in every query, after its splits are listed.
type Warner interface {
	Warnings() []string
}
