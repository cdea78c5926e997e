package query

import "flightgate/pushdown"

// beforeRead starts the write, and shows a [pushdown.Rewriter] the plan's scans.
func (l *loader) beforeRead(plan *queryPlan) error {
	if err := l.Start(resultSchema(plan.columns, plan.query.request.Settings)); err != nil {
		return err
	}
	rewriter, ok := l.writer.(pushdown.Rewriter)
	if !ok {
		return nil
	}
	scans := make([]pushdown.Scan, len(plan.scans))
	for i, planned := range plan.scans {
		scans[i] = planned.scan
		if guarded, ok := planned.scan.(guardedScan); ok {
			scans[i] = guarded.read
		}
	}
	return rewriter.BeforeRead(scans)
}
