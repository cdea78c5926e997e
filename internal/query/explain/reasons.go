package explain

import (
	"cmp"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/internal/query/planner"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// A reason comes from the user's own query and from the scan's answer to it. Under a
// policy it names nothing but the policy, as the source's answer depends on the filter.
const (
	policyReason = "the table has a policy"
	filterReason = "a filter runs here first"
	inputReason  = "its input is computed here"
)

// whyKept says why an operator runs in the gateway. It is empty for one that reads
// no table, or that only names columns.
func (b *builder) whyKept(op *operator) string {
	switch {
	case len(op.inputs) == 0 || len(op.scans) == 0 || op.keyword == "" || op.kind == engine.WithOperator || op.kind == engine.ProjectOperator && op.syntax == nil:
		return ""
	case b.Fallback != "":
		return "the binder fell back to plain scans"
	case b.Query.Settings.NoPushdown:
		return "pushdown is off"
	case op.finishes:
		return b.whyUnfinished(op, &b.Scans[op.scans[0]])
	}
	var scans []*planner.ShownScan
	for _, input := range op.inputs {
		for input.kind == engine.ProjectOperator && len(input.inputs) == 1 && (input.syntax == nil || len(op.inputs) == 1) {
			input = input.inputs[0]
		}
		scans = append(scans, b.scanUnder(input))
	}
	if len(op.inputs) > 1 {
		return b.whyApart(op, scans)
	}
	scan := scans[0]
	switch {
	case scan == nil && op.inputs[0].kind == engine.FilterOperator && op.kind != engine.ProjectOperator:
		return filterReason
	case scan == nil:
		return inputReason
	case op.kind == engine.ProjectOperator:
		return "sources return columns, not expressions"
	case scan.Taken.Aggregate == pushdown.Superset:
		return "the groups are merged here first"
	case scan.Work.Limit != nil:
		return "it follows a limit"
	}
	return cmp.Or(b.whyNotOffered(op, scan), scan.WhyKept, whyDeclined(op.kind, scan))
}

// whyApart is for an operator with several inputs. Each of scans is nil unless that input is just a scan.
func (b *builder) whyApart(op *operator, scans []*planner.ShownScan) string {
	kept := ""
	for _, index := range op.scans {
		scan := b.Scans[index]
		if kept = cmp.Or(kept, scan.WhyKept); scan.Entry.Catalog != b.Scans[op.scans[0]].Entry.Catalog {
			return "its tables are in different sources"
		}
	}
	switch {
	case kept != "":
		return kept
	case slices.ContainsFunc(op.scans, func(index int) bool { return b.Scans[index].Entry.Restriction != nil }):
		return "a table has a policy"
	case slices.ContainsFunc(op.inputs, func(input *operator) bool { return len(input.scans) == 0 }):
		return "one input is not in the source"
	case slices.Contains(scans, nil):
		return inputReason
	}
	return "the source reads one table at a time"
}

// whyUnfinished is for work that the scan was offered, and did not take exactly.
func (b *builder) whyUnfinished(op *operator, scan *planner.ShownScan) string {
	isPartial := scan.Taken.Aggregate == pushdown.Superset
	switch {
	case op.kind == engine.AggregateOperator:
		return "the source aggregates in parts, which are merged here"
	case op.kind != engine.FilterOperator && scan.Taken.Limit == pushdown.Superset:
		return "the source only narrows the rows"
	case isPartial:
		return "the groups are merged here first"
	case op.kind != engine.FilterOperator && slices.ContainsFunc(slices.Concat(scan.Taken.Filters, scan.Taken.Having), isInexact):
		return filterReason
	case op.kind != engine.FilterOperator:
		return whyDeclined(op.kind, scan)
	}
	var reasons []string
	fits := slices.Concat(scan.Taken.Filters, scan.Taken.Having)
	for i, filter := range slices.Concat(scan.Work.Filters, scan.Work.Having) {
		if reason := whyRechecked(filter, fits[i], scan); reason != "" && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return strings.Join(reasons, "; ")
}

func isInexact(fit pushdown.Fit) bool { return fit != pushdown.Exact }

func whyRechecked(filter pushdown.Expr, fit pushdown.Fit, scan *planner.ShownScan) string {
	_, filters := scan.Entry.Table.Scan().(pushdown.Filterer)
	switch {
	case fit == pushdown.Exact:
		return ""
	case fit == pushdown.Superset:
		return "the source only narrows the rows"
	case scan.Entry.Restriction != nil:
		return policyReason
	case !filters:
		return "the source cannot filter"
	}
	return "the source has no exact form of " + shortened(strings.Join(hardParts(filter), " or "))
}

// hardParts names a filter's functions and casts or, if it has none, its comparisons.
func hardParts(filter pushdown.Expr) []string {
	var functions, comparisons []string
	var visit func(pushdown.Expr)
	visit = func(e pushdown.Expr) {
		switch e.Op {
		case pushdown.Column, pushdown.Literal:
			return
		case pushdown.And, pushdown.Or, pushdown.Not:
		case pushdown.Call:
			functions = append(functions, functionName(e.Func))
		case pushdown.Cast, pushdown.TryCast:
			functions = append(functions, "the cast to "+string(e.Type.Kind))
		case pushdown.Case:
			functions = append(functions, "CASE")
		default:
			if len(e.Columns()) > 1 {
				comparisons = append(comparisons, string(e.Op)+" between columns")
			} else if len(e.Args) > 0 {
				comparisons = append(comparisons, string(e.Op)+" on "+cmp.Or(string(e.Args[0].Type.Kind), "this type"))
			}
		}
		for _, arg := range e.Args {
			visit(arg)
		}
	}
	if visit(filter); functions == nil {
		functions = comparisons
	}
	if functions == nil {
		return []string{"this condition"}
	}
	slices.Sort(functions)
	return slices.Compact(functions)
}

func functionName(name string) string {
	if isSymbol(name) {
		return callName(name)
	}
	return callName(name) + "()"
}

// measures are the aggregates that a scan is offered.
var measures = []string{"count", "count_star", "sum", "min", "max", "avg", "mean"}

// whyNotOffered is empty if the scan was offered the operator, and declined it.
func (b *builder) whyNotOffered(op *operator, scan *planner.ShownScan) string {
	var call *sqltree.Call
	has := func(match func(*sqltree.Call) bool) bool {
		return slices.ContainsFunc(op.syntax, func(n sqltree.Node) bool {
			return sqltree.Has(n, func(each *sqltree.Call) bool { call = each; return match(each) })
		})
	}
	functions, isAggregate := b.Query.Engine, op.kind == engine.AggregateOperator
	switch {
	case has(func(call *sqltree.Call) bool { return functions.FunctionKind(call.Name()) == engine.Volatile }):
		return functionName(call.Name()) + " changes with each call"
	case op.kind == engine.SortOperator && op.keyword == "ORDER BY":
		return "a sort without a limit saves no rows"
	case scan.WhyKept != "":
		return scan.WhyKept
	case op.kind == engine.FilterOperator:
		return "sources are not offered this kind of condition"
	case op.kind == engine.WindowOperator:
		return "the source computes no windows"
	case isAggregate && scan.Work.Aggregate != nil:
		return "the source has already aggregated"
	case isAggregate && strings.Contains(op.text, groupingSets):
		return "the source computes no grouping sets"
	case isAggregate && has(func(call *sqltree.Call) bool {
		return functions.IsAggregate(call.Name()) && !slices.Contains(measures, call.Name())
	}):
		return "the source computes no " + functionName(call.Name())
	case isAggregate && has(func(call *sqltree.Call) bool { return !call.IsPlain() }):
		return "the source computes no aggregate with FILTER or ORDER BY"
	}
	return ""
}

func whyDeclined(kind engine.OperatorKind, scan *planner.ShownScan) string {
	source := scan.Entry.Table.Scan()
	_, aggregates := source.(pushdown.Aggregator)
	_, limits := source.(pushdown.Limiter)
	switch {
	case scan.Entry.Restriction != nil:
		return policyReason
	case kind == engine.SampleOperator:
		return "the source cannot draw this sample"
	case kind == engine.AggregateOperator && !aggregates:
		return "the source cannot aggregate"
	case kind == engine.AggregateOperator:
		return "the source cannot answer this aggregate"
	case kind == engine.SortOperator && limits:
		return "the source has no exact form of this order"
	case kind == engine.SortOperator:
		return "the source cannot sort"
	case kind == engine.LimitOperator:
		return "the source cannot stop at this limit"
	}
	return "sources are not offered this"
}
