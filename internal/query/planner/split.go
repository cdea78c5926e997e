package planner

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/parallel"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

// SplitOptions say what a plan's splits are for.
type SplitOptions struct {
	Evaluate pushdown.Evaluator
	// DryRun lists them only to be shown.
	DryRun bool
	// Count gives each scan its Counters.
	Count bool
	// Expires is until when sources may hold their snapshots. With zero, each
	// reading of a task takes its own instant.
	Expires time.Time
}

// Split lists each scan's splits and divides them into tasks.
func (p *Plan) Split(ctx context.Context, options SplitOptions) error {
	q := p.Query
	if len(p.Scans) > 1 || len(p.candidates) > 0 || options.DryRun {
		if err := p.estimate(ctx, options); err != nil {
			return err
		}
	}
	p.chooseSmallSides()
	if err := p.listSplits(ctx, options); err != nil {
		return err
	}
	if p.directIfFinal != nil && len(p.Scans[0].Splits) == 1 && p.Scans[0].Splits[0].Final {
		p.direct = p.directIfFinal
	}
	whole := plan.Task{Direct: p.direct}
	if p.direct == nil {
		whole.Remainder, whole.SmallSides, whole.Constants = p.remainder, p.smallSides, q.Scope.Constants
		whole.Recursive = sqltree.Has[*sqltree.Recursive](q.Tree.Root, nil)
	}
	for _, scan := range p.Scans {
		if scan.Table, scan.Types = plan.RefOf(scan.entry), scan.Digest(scan.entry); scan.Table.IsCatalogListing() {
			scan.Views = q.Views
		}
		whole.Scans = append(whole.Scans, scan.Scan)
	}
	if !p.divisible {
		p.Tasks = []plan.Task{whole}
		return nil
	}
	for _, splits := range partitioning.Pack(p.Scans[0].Splits, min(q.Settings.MaxEndpoints, p.affordableEndpoints())) {
		part := whole
		part.Scans = slices.Clone(whole.Scans)
		part.Scans[0].Splits = splits
		p.Tasks = append(p.Tasks, part)
	}
	return nil
}

// affordableEndpoints keeps a long filter from being copied into many tickets, and rebuilt from each.
func (p *Plan) affordableEndpoints() int {
	const nodesInAll = 200_000
	return max(1, nodesInAll/countNodes(pushdown.Expr{Args: p.Scans[0].Work.Filters}))
}

func (p *Plan) estimate(ctx context.Context, options SplitOptions) (err error) {
	for _, scan := range p.Scans {
		if estimator, ok := scan.Source.(pushdown.Estimator); ok {
			if scan.Estimate, err = estimator.Estimate(ctx, pushdown.PlanOptions{Evaluate: options.Evaluate}); err != nil {
				return err
			}
			scan.estimated = true
		}
	}
	return nil
}

// listSplits lends the scans of each catalog one snapshot, and keeps those that
// tickets will name.
func (p *Plan) listSplits(ctx context.Context, options SplitOptions) (err error) {
	snapshots := map[string]*pushdown.Snapshot{}
	for _, scan := range p.Scans {
		name := scan.entry.Catalog
		if snapshots[name] == nil {
			snapshots[name] = &pushdown.Snapshot{Shared: len(p.Scans) > 1, Expires: options.Expires, Lease: p.Query.Settings.Lease}
		}
		listing := pushdown.PlanOptions{Evaluate: options.Evaluate, Snapshot: snapshots[name], DryRun: options.DryRun, FiltersLater: scan.getsFilters}
		if p.direct == nil {
			listing.Threads = parallel.Cores
		}
		if options.Count {
			scan.Counters = &pushdown.Counters{}
		}
		if err = scan.listSplits(ctx, listing); err != nil {
			break
		}
	}
	for _, snapshot := range snapshots {
		if err != nil || snapshot.Name == "" {
			snapshot.Release()
		} else {
			p.Snapshots = append(p.Snapshots, snapshot)
		}
	}
	if err == nil {
		for _, scan := range p.Scans {
			scan.SnapshotName, scan.Shared = snapshots[scan.entry.Catalog].Name, len(p.Scans) > 1
		}
	}
	return err
}

func (s *Scan) listSplits(ctx context.Context, options pushdown.PlanOptions) error {
	if s.Deferred = s.getsFilters && !plan.Describe(s.Source, nil).Repeatable; s.Deferred {
		return nil
	}
	err := s.ListSplits(ctx, options)
	if !s.estimated {
		for _, split := range s.Splits {
			s.Estimate.Rows += split.Rows
			s.Estimate.Bytes += split.Bytes
		}
	}
	return err
}

// Endpoint returns one with all the plan's tasks, under a new id.
func (p *Plan) Endpoint() (plan.Endpoint, error) {
	q := p.Query
	columns, err := plan.EncodeBatches(arrow.NewSchema(q.Columns, nil))
	e := plan.Endpoint{
		Query: rand.Text(), Settings: q.Settings, Columns: columns, Tasks: p.Tasks,
		Permits: q.Permits, Batches: q.Batches, Leased: len(p.Snapshots) > 0,
	}
	if p.OneStage && len(p.Scans[0].Splits) <= 1 {
		e.Threads = engine.OneThread
	}
	return e, err
}
