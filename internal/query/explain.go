package query

import (
	"context"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/explain"
	"flightgate/internal/query/plan"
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
	request.Explained = true
	p, err := planner.Prepare(ctx, s.binder, request)
	if err == nil {
		err = s.split(ctx, p, planner.SplitOptions{DryRun: true})
	}
	if err != nil {
		return Plan{}, err
	}
	lines, err := explain.Lines(ctx, p)
	if err != nil {
		return Plan{}, err
	}
	var rows [][]pushdown.Value
	for _, line := range lines {
		rows = append(rows, []pushdown.Value{pushdown.TextValue(line)})
	}
	return literalRows(ExplainColumns, rows, p.Query.Permits)
}

// ExplainAnalyze runs a query, dropping its rows, and returns what was measured.
func (s *Service) ExplainAnalyze(ctx context.Context, request bind.Request) (_ Plan, err error) {
	defer pushdown.Recover(&err)
	request.Explained = true
	call := limits.CallOf(ctx)
	lap := stopwatch(call)
	p, err := planner.Prepare(ctx, s.binder, request)
	if err != nil {
		return Plan{}, err
	} else if p.Follow != nil {
		return Plan{}, pushdown.Errorf(pushdown.InvalidArgument, "follow never ends; use EXPLAIN, or EXPLAIN ANALYZE over read_batch")
	}
	options := s.holding()
	options.Count, p.Query.Batches = true, nil // no client is given a stream's rows
	if err := s.split(ctx, p, options); err != nil {
		return Plan{}, engine.WithoutSQL(err)
	}
	for i := range p.Tasks {
		p.Tasks[i].Trace = plan.NewTrace(len(p.Scans))
	}
	run, sent := explain.Run{Planning: lap()}, &countingSink{Sink: result.Discard{}, limit: math.MaxInt64}
	if err := s.runSplit(ctx, p, sent); err != nil {
		return Plan{}, engine.WithoutSQL(err)
	}
	run.Execution, run.Queueing, run.Rows = lap(), call.Queued(), sent.rows
	measured, err := explain.Analyze(ctx, p, run)
	if err != nil {
		return Plan{}, err
	}
	var rows [][]pushdown.Value
	for _, row := range measured {
		rows = append(rows, []pushdown.Value{pushdown.TextValue(row.Of), pushdown.TextValue(row.Metric), pushdown.IntValue(bigIntType, row.Value)})
	}
	return literalRows(AnalyzeColumns, rows, p.Query.Permits)
}

// stopwatch's lap gives the time since the last, without what the call spent queued.
func stopwatch(call *limits.Call) (lap func() time.Duration) {
	since, queued := time.Now(), call.Queued()
	return func() time.Duration {
		began, before := since, queued
		since, queued = time.Now(), call.Queued()
		return since.Sub(began) - (queued - before)
	}
}
