package planner

import (
	"slices"
	"strings"

	"flightgate/internal/query/logical"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// takeSample reports whether the source samples.
func (s *stage) takeSample(clause *sqltree.Sample) bool {
	sample := &pushdown.Sample{System: clause.Method == sqltree.System, Seed: clause.Seed}
	sample.Percent, _ = clause.Size.Float64()
	if work := s.work; !clause.IsRowByRow() || work.Sample != nil || work.Filters != nil || work.Aggregate != nil || work.Limit != nil {
		return false
	}
	if _, taken := pushdown.Offer(s.entry.Table.Scan(), pushdown.Work{Sample: sample}); taken.Sample == pushdown.Declined {
		return false
	}
	s.work.Sample = sample
	return true
}

// filter moves predicates to the stage, and returns those that it cannot.
func (t translator) filter(predicates []sqltree.Node) (residual []sqltree.Node) {
	if t.stage.work.Limit != nil {
		return predicates
	}
	for _, predicate := range predicates {
		if translated, ok := t.predicate(predicate); !ok || len(residual) > 0 && hasCast(translated) {
			residual = append(residual, predicate)
		} else if !isTrue(translated) {
			t.stage.filter(translated)
		}
	}
	return residual
}

// isTrue finds the constant that the binder adds to the filters under a top-N.
// Left to recheck, it would keep the top-N from the source.
func isTrue(e pushdown.Expr) bool {
	return e.Op == pushdown.Literal && e.Type.Kind == pushdown.Boolean && !e.Value.Null && e.Value.Int() == 1
}

// hasCast marks a predicate that may fail on rows which an earlier one removes.
func hasCast(e pushdown.Expr) bool {
	return e.Op == pushdown.Cast || slices.ContainsFunc(e.Args, hasCast)
}

// pushSelect moves a SELECT's grouping, columns, DISTINCT and limit to the stage
// that it selects from: all of them, or none. top is the highest of them.
func (r *rules) pushSelect(top *logical.Node) {
	limit, n := logical.Match[*logical.Limit](top)
	order, n := logical.Match[*logical.Order](n)
	distinct, n := logical.Match[*logical.Distinct](n)
	project, below := logical.Match[*logical.Project](n)
	group, from := logical.Match[*logical.Group](below)
	s, ok := from.Op.(*stage)
	if project == nil || !ok || group != nil && !group.IsPlain() {
		return
	}
	t := r.over(s)
	if group != nil && len(group.Keys) > 0 && order != nil && distinct == nil && t.groupBelowSort(group, project, order) {
		*below, group = *from, nil
	}
	next := *s
	if group != nil {
		ok = limit == nil && order == nil && distinct == nil && t.group(&next, group.Keys, project.Items)
	} else if next.outputs, ok = t.all(t.expr, project.Items...); ok && distinct != nil {
		keys := distinct.On
		if len(keys) == 0 {
			keys = project.Items
		}
		ok = limit == nil && order == nil && t.group(&next, keys, project.Items)
	} else if ok && (limit != nil || order != nil) {
		ok = t.limit(&next, limit, order)
	}
	if ok {
		next.names, next.byName, next.isTable = make([]string, len(project.Items)), nil, false
		for i, item := range project.Items {
			next.names[i] = item.(sqltree.Expression).Info().Alias
		}
		next.table = sqltree.RawTable{}
		*top = logical.Node{Op: &next}
	}
}

// limit adds LIMIT and OFFSET to next, with the ORDER BY before them if there is one.
// An ORDER BY alone is added only if the gateway could not sort.
func (t translator) limit(next *stage, clause *logical.Limit, order *logical.Order) (ok bool) {
	limit := &pushdown.Limit{Rows: pushdown.AllRows}
	if clause != nil {
		if limit.Rows, ok = t.count(clause.Count); ok && clause.Offset != nil {
			limit.Offset, ok = t.count(clause.Offset)
		}
	}
	if clause != nil && (!ok || clause.Unit != sqltree.RowCount) || next.work.Limit != nil {
		return false
	}
	if order != nil {
		for _, term := range order.Keys {
			key, ok := t.expr(*uncollated(&term.Value))
			if !ok || len(key.Columns()) == 0 {
				return false
			}
			limit.Order = append(limit.Order, pushdown.SortKey{
				Expr: key, Descending: term.Direction == sqltree.Descending, NullsFirst: term.Nulls == sqltree.NullsFirst,
			})
		}
	}
	next.work.Limit = limit
	return clause != nil || slices.ContainsFunc(limit.Order, func(key pushdown.SortKey) bool { return t.stage.opaqueIn(key.Expr).Kind != "" })
}

// uncollated looks through COLLATE C, which is how text sorts anyway.
func uncollated(place *sqltree.Node) *sqltree.Node {
	if collate, ok := (*place).(*sqltree.Collate); ok && strings.EqualFold(collate.Collation, "C") {
		return &collate.Value
	}
	return place
}

// count is less than [pushdown.AllRows], so that a limit plus its offset cannot overflow.
func (t translator) count(n sqltree.Node) (int64, bool) {
	count, ok := t.expr(n)
	value := count.Value
	return value.Int(), ok && count.Op == pushdown.Literal && value.Type.Kind.IsInteger() && !value.Null && value.High == 0 && value.Low < pushdown.AllRows
}
