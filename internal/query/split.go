package query

import (
	"context"
	"slices"

	"flightgate/partitioning"
	"flightgate/pushdown"
)

// split lists each scan's splits and divides them into tasks.
func (p *queryPlan) split() error {
	q := p.query
	if len(p.scans) > 1 || len(p.smallSides) > 0 || q.request.Mode == Explain {
		if err := p.estimate(); err != nil {
			return err
		}
	}
	p.chooseSmallSides()
	whole := task{Remainder: p.remainder, SmallSides: p.smallSides, Constants: q.scope.Constants}
	whole.Recursive = q.tree.root().contains(func(n node) bool { return n.kind() == "RECURSIVE_CTE_NODE" })
	lent := p.lendSnapshots()
	for _, scan := range p.scans {
		if err := p.listSplits(scan); err != nil {
			lent.release()
			return err
		}
	}
	p.keepNamed(lent)
	for _, scan := range p.scans {
		whole.Scans = append(whole.Scans, scan.spec(q.request.Views))
	}
	if direct := p.directIfFinal; direct != nil && len(p.scans[0].splits) == 1 && p.scans[0].splits[0].Final && direct.gives(p.scans[0].scan.Schema(), p.columns) {
		p.direct = direct
	}
	if p.direct != nil {
		whole = task{Scans: whole.Scans, Direct: p.direct}
	}
	if !p.rowByRow {
		p.tasks = []task{whole}
		return nil
	}
	for _, splits := range partitioning.Pack(p.scans[0].splits, q.request.Settings.MaxEndpoints) {
		part := whole
		part.Scans = slices.Clone(whole.Scans)
		part.Scans[0].Splits = splits
		p.tasks = append(p.tasks, part)
	}
	return nil
}

func (s *Service) planOptions(settings Settings) pushdown.PlanOptions {
	return pushdown.PlanOptions{Evaluate: s.evaluator(settings.TimeZone)}
}

func (p *queryPlan) estimate() (err error) {
	q := p.query
	for _, scan := range p.scans {
		if estimator, ok := scan.scan.(pushdown.Estimator); ok {
			if scan.estimate, err = estimator.Estimate(q.ctx, q.service.planOptions(q.request.Settings)); err != nil {
				return err
			}
			scan.estimated = true
		}
	}
	return nil
}

func (p *queryPlan) listSplits(scan *plannedScan) (err error) {
	q := p.query
	if q.request.Mode == ExplainAnalyze {
		scan.counters = &pushdown.Counters{}
	}
	options := q.service.planOptions(q.request.Settings)
	options.Counters, options.Snapshot = scan.counters, scan.snapshot
	options.DryRun, options.FiltersLater = q.request.Mode == Explain, len(scan.keysFrom) > 0
	if scan.deferred = options.FiltersLater && !describe(scan.scan, nil).Repeatable; scan.deferred {
		return nil
	}
	if scan.splits, err = collectSplits(q.ctx, scan.scan, options); err != nil || scan.estimated {
		return err
	}
	for _, split := range scan.splits {
		scan.estimate.Rows += split.Rows
		scan.estimate.Bytes += split.Bytes
	}
	return nil
}

func collectSplits(ctx context.Context, scan pushdown.Scan, options pushdown.PlanOptions) (splits []pushdown.Split, err error) {
	for split, err := range scan.Splits(ctx, options) {
		if err != nil {
			return nil, err
		}
		splits = append(splits, split)
	}
	return splits, nil
}

func describe(scan pushdown.Scan, splits []pushdown.Split) pushdown.Description {
	if describer, ok := scan.(pushdown.Describer); ok {
		return describer.Describe(splits)
	}
	return pushdown.Description{}
}
