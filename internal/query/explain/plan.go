package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/plan"
	"flightgate/internal/query/planner"
	"flightgate/pushdown"
)

// Lines shows a plan that has been split.
func Lines(ctx context.Context, p *planner.Plan) (lines []string, _ error) {
	shown := shownOf(p)
	if shown.Fallback != "" {
		lines = append(lines, "binder: fallback to plain scans, because "+shown.Fallback)
	}
	repeatable := !shown.Varies
	for _, scan := range shown.Scans {
		description := plan.Describe(scan.Source, scan.Splits)
		repeatable = repeatable && description.Repeatable
		lines = append(lines, "scan "+scan.Name)
		for _, detail := range slices.Concat(offered(scan), withKeys(scan, description.Details), sizes(scan)) {
			lines = append(lines, "  "+detail.Name+": "+detail.Text)
		}
	}
	root, err := treeOf(ctx, shown)
	switch {
	case err != nil:
		return nil, err
	case root == nil:
		lines = append(lines, "remainder: too large to show")
	case shown.Direct == nil:
		lines = root.draw(append(lines, "remainder: "+outline(root)), "", true)
	case shown.Direct.Limit != nil:
		lines = root.draw(append(lines, "remainder: "+root.text), "", true)
	default:
		lines = append(lines, "remainder: none")
	}
	return append(lines, fmt.Sprint("endpoints: ", len(p.Tasks)), "repeatable: "+map[bool]string{true: "yes", false: "no"}[repeatable]), nil
}

// clauseOrder is that of a SELECT.
var clauseOrder = []engine.OperatorKind{
	engine.WithOperator, engine.RecursiveOperator, engine.ProjectOperator, engine.OtherOperator, engine.JoinOperator, engine.SampleOperator, engine.FilterOperator,
	engine.AggregateOperator, engine.WindowOperator, engine.SetOperator, engine.SortOperator, engine.LimitOperator,
}

// outline names each kind of work in a tree once.
func outline(root *operator) string {
	ops := slices.SortedStableFunc(root.all(), func(a, b *operator) int {
		return cmp.Compare(slices.Index(clauseOrder, a.kind), slices.Index(clauseOrder, b.kind))
	})
	var keywords []string
	for _, op := range ops {
		if op.keyword != "" && !slices.Contains(keywords, op.keyword) {
			keywords = append(keywords, op.keyword)
		}
	}
	return strings.Join(keywords, " … ") + " …"
}

func sizes(scan planner.ShownScan) []pushdown.Detail {
	if scan.Entry.Restriction != nil {
		return nil
	}
	details := []pushdown.Detail{{Name: "estimate", Text: fmt.Sprintf("%d rows, %d bytes", scan.Estimate.Rows, scan.Estimate.Bytes)}}
	if scan.Estimate.Counted {
		details = append(details, pushdown.Detail{Name: "table rows", Text: fmt.Sprintf("%d (exact)", scan.Estimate.TableRows)})
	}
	return details
}
