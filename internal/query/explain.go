package query

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/result"
	"flightgate/pushdown"
)

var (
	textType   = pushdown.Type{Kind: pushdown.Varchar}
	bigIntType = pushdown.Type{Kind: pushdown.BigInt}
)

// These are the columns of [Service.Explain] and [Service.ExplainAnalyze].
var (
	ExplainColumns = arrow.NewSchema([]arrow.Field{textType.Field("plan")}, nil)
	AnalyzeColumns = arrow.NewSchema([]arrow.Field{textType.Field("scan"), textType.Field("metric"), bigIntType.Field("value")}, nil)
)

// Explain returns a query's plan, one line in each row.
func (s *Service) Explain(ctx context.Context, request bind.Request) (_ Plan, err error) {
	defer pushdown.Recover(&err)
	p, err := planner.Prepare(ctx, s.binder, request)
	if err == nil {
		err = s.split(ctx, p, planner.SplitOptions{DryRun: true})
	}
	if err != nil {
		return Plan{}, err
	}
	var rows [][]pushdown.Value
	for _, line := range p.Explain() {
		rows = append(rows, []pushdown.Value{pushdown.TextValue(line)})
	}
	return literalRows(ExplainColumns, rows, p.Query.Permits)
}

// ExplainAnalyze runs a query, dropping its rows, and returns what its scans counted.
func (s *Service) ExplainAnalyze(ctx context.Context, request bind.Request) (_ Plan, err error) {
	defer pushdown.Recover(&err)
	p, err := planner.Prepare(ctx, s.binder, request)
	if err != nil {
		return Plan{}, err
	} else if p.Follow != nil {
		return Plan{}, pushdown.Errorf(pushdown.InvalidArgument, "follow never ends; use EXPLAIN, or EXPLAIN ANALYZE over read_batch")
	}
	options := s.holding()
	options.Count, p.Query.Batches = true, nil // no client is given a stream's rows
	if err := s.run(ctx, p, options, result.Discard{}); err != nil {
		return Plan{}, engine.WithoutSQL(err)
	}
	var rows [][]pushdown.Value
	for i, name := range p.ScanNames() {
		counters := p.Scans[i].Counters
		counters.Add(pushdown.RowsFromSource, 0)
		totals := counters.Totals()
		for _, metric := range slices.Sorted(maps.Keys(totals)) {
			rows = append(rows, []pushdown.Value{pushdown.TextValue(name), pushdown.TextValue(string(metric)), pushdown.IntValue(bigIntType, totals[metric])})
		}
	}
	return literalRows(AnalyzeColumns, rows, p.Query.Permits)
}
