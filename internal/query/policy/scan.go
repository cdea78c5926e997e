package policy

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

// guardedName is what a policy's SQL calls its table.
const guardedName = "guarded"

// guardedTable is a table under a policy. It has no hidden columns, whose paths
// and positions would tell of hidden rows and masked partitions.
type guardedTable struct {
	pushdown.Table
	policy *policy
	engine engine.Engine
}

func (t guardedTable) Scan() pushdown.Scan {
	scan := guardedScan{table: t, inner: t.Table.Scan()}
	var taken pushdown.Taken
	scan.inner, taken = pushdown.Offer(scan.inner, pushdown.Work{Filters: t.policy.pushed})
	isExact := t.policy.isWhole && !slices.ContainsFunc(taken.Filters, func(fit pushdown.Fit) bool { return fit != pushdown.Exact })
	scan.rechecks = t.policy.filter.sql != "" && !isExact
	return scan.withColumns(nil)
}

// guardedScan passes on the work that the policy cannot affect.
type guardedScan struct {
	table guardedTable
	// inner has all the work but the columns, and read has those too.
	inner, read pushdown.Scan
	// rechecks says that the source's rows may include hidden ones.
	rechecks, aggregated bool

	columns []pushdown.Path // nil for all
	schema  *arrow.Schema
	// sql turns read's batches into the scan's, unless they are that already.
	sql string
}

func (s guardedScan) Schema() *arrow.Schema { return s.schema }

// isPlain reports whether each expression is just a column without a mask.
func (s guardedScan) isPlain(expressions ...pushdown.Expr) bool {
	return !slices.ContainsFunc(expressions, func(e pushdown.Expr) bool { return e.Op != pushdown.Column || s.readsMask(e.Path) })
}

func (s guardedScan) readsMask(path pushdown.Path) bool {
	_, masked := s.table.policy.masks[path[0]]
	return masked && !s.aggregated
}

func (s guardedScan) over(inner pushdown.Scan) guardedScan {
	s.inner = inner
	return s.withColumns(s.columns)
}

func (s guardedScan) WithStar() pushdown.Scan {
	inner, _ := pushdown.Offer(s.inner, pushdown.Work{Star: true})
	return s.over(inner)
}

func (s guardedScan) WithFilters(filters []pushdown.Expr) (pushdown.Scan, []pushdown.Fit) {
	var safe []pushdown.Expr
	var positions []int
	for i, filter := range filters {
		if filter.IsPlain() && !slices.ContainsFunc(filter.Columns(), s.readsMask) {
			safe, positions = append(safe, filter), append(positions, i)
		}
	}
	inner, taken := pushdown.Offer(s.inner, pushdown.Work{Filters: safe})
	fits := make([]pushdown.Fit, len(filters))
	for i, fit := range taken.Filters {
		fits[positions[i]] = fit
	}
	return s.over(inner), fits
}

func (s guardedScan) WithAggregate(aggregate pushdown.Aggregate) (pushdown.Scan, pushdown.Fit) {
	aggregator, ok := s.inner.(pushdown.Aggregator)
	if !ok || s.rechecks || !s.isPlain(aggregate.Keys...) ||
		slices.ContainsFunc(aggregate.Measures, func(m pushdown.Measure) bool { return m.Arg != nil && !s.isPlain(*m.Arg) }) {
		return s, pushdown.Declined
	}
	inner, fit := aggregator.WithAggregate(aggregate)
	if fit == pushdown.Declined {
		return s, fit
	}
	s.aggregated = true
	return s.over(inner), fit
}

func (s guardedScan) WithLimit(limit pushdown.Limit) (pushdown.Scan, pushdown.Fit) {
	if s.rechecks || slices.ContainsFunc(limit.Order, func(key pushdown.SortKey) bool { return !s.isPlain(key.Expr) }) {
		return s, pushdown.Declined
	}
	inner, taken := pushdown.Offer(s.inner, pushdown.Work{Limit: &limit})
	return s.over(inner), taken.Limit
}

func (s guardedScan) WithColumns(columns []pushdown.Path) pushdown.Scan {
	return s.withColumns(append([]pushdown.Path{}, columns...))
}

func (s guardedScan) withColumns(columns []pushdown.Path) guardedScan {
	s.columns, s.sql = columns, ""
	policy, fields := s.table.policy, s.table.Schema().Fields()
	if s.aggregated || !s.rechecks && !slices.ContainsFunc(columns, s.readsMask) && (columns != nil || len(policy.masks) == 0) {
		var taken pushdown.Taken
		if s.read, taken = pushdown.Offer(s.inner, pushdown.Work{Columns: columns}); columns == nil || taken.Columns == pushdown.Exact {
			s.schema = s.read.Schema()
			return s
		}
	}
	if columns == nil {
		for _, field := range fields {
			columns = append(columns, pushdown.Path{field.Name})
		}
	}
	var needed, items []string
	var given []arrow.Field
	names := pushdown.IndexNames(fields)
	for _, path := range columns {
		value, masked := policy.masks[path[0]]
		if !masked {
			value = formula{pushdown.QuoteName(path[0]), path[:1]}
		}
		for _, member := range path[1:] {
			value.sql = "(" + value.sql + ")." + pushdown.QuoteName(member)
		}
		field, _ := names.Path(path)
		field.Nullable = true
		needed, items, given = append(needed, value.columns...), append(items, value.sql), append(given, field)
	}
	where := ""
	if s.rechecks {
		needed, where = append(needed, policy.filter.columns...), " WHERE "+policy.filter.sql
	}
	paths := []pushdown.Path{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(needed))) {
		paths = append(paths, pushdown.Path{name})
	}
	s.read, _ = pushdown.Offer(s.inner, pushdown.Work{Columns: paths})
	from := engine.Typed(engine.Scan(0), s.read.Schema()) + " AS " + guardedName
	if read := s.read.Schema().Fields(); len(read) > 0 {
		from += "(" + pushdown.QuoteNames(read) + ")"
	}
	// The last item keeps a scan of no columns valid.
	s.schema, s.sql = arrow.NewSchema(given, nil), "SELECT "+strings.Join(append(items, "true"), ", ")+" FROM "+from+where
	return s
}

func (s guardedScan) WantsKeys(key pushdown.Expr) int {
	if filterer, ok := s.read.(pushdown.KeyFilterer); ok && s.isPlain(key) {
		return filterer.WantsKeys(key)
	}
	return 0
}

// DistinctKeys implements [pushdown.KeySifter].
func (s guardedScan) DistinctKeys(key pushdown.Expr) int64 {
	if sifter, ok := s.inner.(pushdown.KeySifter); ok && s.isPlain(key) {
		return sifter.DistinctKeys(key)
	}
	return 0
}

func (s guardedScan) WithKeys(keys *pushdown.KeySet) pushdown.Scan {
	if s.DistinctKeys(keys.Column) == 0 {
		return s
	}
	return s.over(s.inner.(pushdown.KeySifter).WithKeys(keys))
}

// Estimate guides joins. EXPLAIN does not show it.
func (s guardedScan) Estimate(ctx context.Context, options pushdown.PlanOptions) (size pushdown.Estimate, err error) {
	if estimator, ok := s.read.(pushdown.Estimator); ok {
		options.Counters = nil
		size, err = estimator.Estimate(ctx, options)
	}
	return size, s.conceal(err)
}

// Describe leaves out the source's details, which hold the filter and its effect.
func (s guardedScan) Describe(splits []pushdown.Split) pushdown.Description {
	return pushdown.Description{
		Repeatable: plan.Describe(s.read, splits).Repeatable,
		Details:    []pushdown.Detail{{Name: "policy", Text: "applied first; the source's details and sizes are not shown"}},
	}
}

func (s guardedScan) conceal(err error) error { return s.table.policy.restriction.Conceal(err) }

func (s guardedScan) Splits(ctx context.Context, options pushdown.PlanOptions) iter.Seq2[pushdown.Split, error] {
	return func(yield func(pushdown.Split, error) bool) {
		if options.Counters = nil; s.table.policy.admitsNone {
			return
		}
		for split, err := range s.read.Splits(ctx, options) {
			if !yield(split, s.conceal(err)) {
				return
			}
		}
	}
}

func (s guardedScan) Open(ctx context.Context, split pushdown.Split, options pushdown.ReadOptions) (pushdown.Reader, error) {
	// A dictionary holds the values of hidden rows too, and DuckDB may compute on all of them.
	options.Counters, options.Dictionaries = nil, s.sql != "" || options.Dictionaries && s.table.policy.filter.sql == ""
	reader, err := s.read.Open(ctx, split, options)
	if err != nil {
		return nil, s.conceal(err)
	}
	return &guardedReader{Reader: reader, ctx: ctx, scan: s, options: options}, nil
}
