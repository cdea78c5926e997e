package query

import (
	"encoding/json"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// sample moves a SELECT's sample to the stage, and reports that none is left.
func (l exprLifter) sample(query node) bool {
	clause, work := query.child("sample"), l.stage.work
	if clause == nil {
		return true
	}
	method := strings.ToLower(clause.text("method"))
	size, _ := clause.child("sample_size")["value"].(json.Number)
	seed, _ := clause["seed"].(json.Number)
	sample := &pushdown.Sample{System: method == "system"}
	sample.Percent, _ = size.Float64()
	sample.Seed, _ = seed.Int64()
	if !clause.flag("is_percentage") || method == "reservoir" ||
		work.Sample != nil || work.Filters != nil || work.Aggregate != nil || work.Limit != nil {
		return false
	}
	if _, taken := pushdown.Offer(l.stage.entry.Table.Scan(), pushdown.Work{Sample: sample}); taken.Sample == pushdown.Declined {
		return false
	}
	l.stage.work.Sample, query["sample"] = sample, nil
	return true
}

// where moves a SELECT's conditions to the stage, and reports that none is left.
func (l exprLifter) where(query node) bool {
	clause := query.child("where_clause")
	if clause == nil || l.stage.work.Limit != nil {
		return clause == nil
	}
	var left []node
	for _, conjunct := range conjunctNodes(clause) {
		if condition, ok := l.condition(conjunct); ok && (len(left) == 0 || !hasCast(condition)) {
			if !isTrue(condition) {
				l.stage.filter(condition)
			}
		} else {
			left = append(left, conjunct)
		}
	}
	switch len(left) {
	case 0:
		query["where_clause"] = nil
	case 1:
		query["where_clause"] = left[0]
	default:
		clause["children"] = anyList(left)
	}
	return len(left) == 0
}

// isTrue finds the constant that the binder adds to the filters under a top-N.
// Left to recheck, it would keep the top-N from the source.
func isTrue(e pushdown.Expr) bool {
	return e.Op == pushdown.Literal && e.Type.Kind == pushdown.Boolean && !e.Value.Null && e.Value.Int() == 1
}

// hasCast marks a condition that may fail on rows which an earlier one removes.
func hasCast(e pushdown.Expr) bool {
	return e.Op == pushdown.Cast || slices.ContainsFunc(e.Args, hasCast)
}

func conjunctNodes(condition node) []node {
	if condition.text("type") != "CONJUNCTION_AND" {
		return []node{condition}
	}
	var conjuncts []node
	for _, child := range condition.nodes("children") {
		conjuncts = append(conjuncts, conjunctNodes(child)...)
	}
	return conjuncts
}

// rest lifts a SELECT's grouping, columns, DISTINCT and limit: all or nothing.
func (l exprLifter) rest(query node) *stage {
	if len(query.commonTables()) > 0 || query["qualify"] != nil || query["having"] != nil {
		return nil
	}
	items, modifiers := query.nodes("select_list"), query.nodes("modifiers")
	next := *l.stage
	next.names = make([]string, len(items))
	for i, item := range items {
		next.names[i] = item.text("alias")
	}
	var projects bool
	if len(query.list("group_sets")) == 0 {
		next.outputs, projects = l.all(l.expr, items...)
	}
	switch isDistinct := len(modifiers) == 1 && modifiers[0].kind() == "DISTINCT_MODIFIER"; {
	case projects && isDistinct:
		keys := modifiers[0].nodes("distinct_on_targets")
		if len(keys) == 0 {
			keys = items
		}
		projects = l.group(&next, keys, items)
	case projects && len(modifiers) > 0:
		projects = l.limit(&next, modifiers)
	case !projects && len(modifiers) == 0:
		projects = groupsOnce(query) && l.group(&next, query.nodes("group_expressions"), items)
	}
	if !projects {
		return nil
	}
	return &next
}

// limit lifts LIMIT and OFFSET, with the ORDER BY before them if there is one.
func (l exprLifter) limit(next *stage, modifiers []node) bool {
	last := modifiers[len(modifiers)-1]
	if next.work.Limit != nil || last.text("limit_type") != "ROW_COUNT" ||
		len(modifiers) > 2 || len(modifiers) == 2 && modifiers[0].kind() != "ORDER_MODIFIER" {
		return false
	}
	limit := &pushdown.Limit{}
	var ok bool
	if limit.Rows, ok = l.count(last.child("limit")); !ok {
		return false
	}
	if offset := last.child("offset"); offset != nil {
		if limit.Offset, ok = l.count(offset); !ok {
			return false
		}
	}
	for _, order := range modifiers[0].nodes("orders") {
		key, ok := l.expr(sortTerm(order))
		if !ok || len(key.Columns()) == 0 {
			return false
		}
		limit.Order = append(limit.Order, pushdown.SortKey{
			Expr: key, Descending: order.text("type") == "DESCENDING", NullsFirst: order.text("null_order") == "NULLS FIRST",
		})
	}
	next.work.Limit = limit
	return true
}

func sortTerm(order node) node { return uncollated(order.child("expression")) }

// uncollated leaves out COLLATE C, which is how text sorts anyway.
func uncollated(term node) node {
	if strings.EqualFold(term.text("collation"), "C") {
		return term.child("child")
	}
	return term
}

// maxCount keeps a limit plus its offset from overflowing.
const maxCount = 1 << 61

func (l exprLifter) count(n node) (int64, bool) {
	count, ok := l.expr(n)
	value := count.Value
	return value.Int(), ok && count.Op == pushdown.Literal && value.Type.Kind.IsInteger() && !value.Null && value.High == 0 && value.Low < maxCount
}
