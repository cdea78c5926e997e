package query

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// lifter moves the work that sits directly on each table out of a tree of
// regular SQL and into that table's scan. It works from the tables upward: a
// SELECT over a stage adds its clauses to the stage for as long as it can, and
// what is left of it stays in the tree.
type lifter struct {
	query   *boundQuery
	binder  *engine.Binder
	tree    *tree
	scans   []*plannedScan
	inlined int
	// closed holds the stages that stand in the tree, by their placeholders.
	closed map[string]*closedStage
}

// errUnlifted means that regular SQL holds something the gateway cannot run.
var errUnlifted = errors.New("the regular SQL names an unknown table")

// visit lifts all that is under n. owner is the SELECT that n's tables are in.
func (l *lifter) visit(n, owner node) {
	switch n.kind() {
	case "SELECT_NODE":
		if whole := l.liftSelect(n); whole != nil {
			l.tree.replaceQuery(n, l.finish(whole).sql)
		}
	case "BASE_TABLE", "SUBQUERY":
		if opened := l.open(n); opened != nil {
			l.close(n, opened, owner)
		}
	default:
		n.eachChild(func(_ string, child node) { l.visit(child, owner) })
	}
}

// open returns the stage that a table reference reads, if it is just one.
// Otherwise it lifts what is under the reference.
func (l *lifter) open(table node) (opened *stage) {
	switch inner := table.child("subquery").child("node"); {
	case table.kind() == "BASE_TABLE":
		entry, ok := l.query.tables[nameKey(table.tableName())]
		if !ok || len(table.tableName()) == 1 {
			return nil // a common table expression
		}
		opened = newStage(entry)
	case inner.kind() == "SELECT_NODE":
		if opened = l.liftSelect(inner); opened == nil {
			return nil
		}
	default:
		l.visit(inner, nil)
		return nil
	}
	copy(opened.names, table.texts("column_name_alias"))
	if table.kind() == "BASE_TABLE" { // the binder reads rowid when it needs rows and no column
		opened.names = append(opened.names, "rowid")
		opened.outputs = append(opened.outputs, pushdown.LiteralExpr(pushdown.IntValue(pushdown.Type{Kind: pushdown.BigInt}, 0)))
	}
	return opened
}

// close puts a stage's SQL in place of its table, with the columns that owner
// uses.
func (l *lifter) close(table node, s *stage, owner node) {
	alias := table.text("alias")
	used, usesAll := map[string]bool{}, owner == nil
	owner.walk(func(n node) {
		switch names := n.texts("column_names"); {
		case n.class() == "STAR" && n["query_location"] != nil, len(names) == 1 && names[0] == alias:
			usesAll = true
		case len(names) == 1:
			used[names[0]] = true
		case len(names) > 1 && names[0] == alias:
			used[names[1]] = true
		}
	})
	s.keep(func(name string) bool { return used[name] || usesAll && name != "rowid" })
	delete(table, "column_name_alias")
	closed := &closedStage{stage: s, sql: l.finish(s).sql, scan: len(l.scans) - 1}
	l.tree.replaceTable(table, closed.sql)
	l.closed[table.text("table_name")] = closed
}

// liftSelect returns a stage that does all of a SELECT, or else lifts what it
// can in place.
func (l *lifter) liftSelect(query node) *stage {
	from := query.child("from_table")
	if kind := from.kind(); kind != "BASE_TABLE" && kind != "SUBQUERY" {
		l.visit(from, query)
	} else if opened := l.open(from); opened != nil {
		if from["sample"] == nil {
			lift := exprLifter{lifter: l, alias: from.text("alias"), stage: opened}
			if lift.sample(query) && lift.where(query) {
				lift.groupBelowSort(query)
				if whole := lift.rest(query); whole != nil {
					return whole
				}
			}
		}
		l.close(from, opened, query)
	}
	query.eachChild(func(key string, child node) {
		if key != "from_table" {
			l.visit(child, query)
		}
	})
	return nil
}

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

// lift returns the plan for a tree of regular SQL.
func (l *lifter) lift() (*queryPlan, error) {
	root := l.tree.root()
	var unknown bool
	eachTable(root, nil, func(table node) {
		_, known := l.query.tables[nameKey(table.tableName())]
		unknown = unknown || !known || len(table.tableName()) == 1
	})
	if unknown {
		return nil, errUnlifted
	}
	if root.kind() != "SELECT_NODE" {
		l.visit(root, nil)
	} else if whole := l.liftSelect(root); whole != nil {
		finished := l.finish(whole)
		return &queryPlan{scans: l.scans, remainder: finished.sql, direct: finished.direct, rowByRow: finished.rowByRow, oneStage: true}, nil
	}
	plan := &queryPlan{scans: l.scans, rowByRow: len(l.scans) == 1 && l.scans[0].rowByRow && l.query.isRowByRow(root)}
	root.walk(exactFloat)
	if err := l.findJoinKeys(plan); err != nil {
		return nil, err
	}
	var err error
	plan.remainder, err = l.tree.print(l.binder)
	return plan, err
}

// exactFloat has a printed float read as text. As a number it would pass
// through DECIMAL, and could come back one bit different.
func exactFloat(n node) {
	name := n.child("type_expr").text("type_name")
	if literal := n.child("child").child("literal"); slices.Contains([]string{"FLOAT", "DOUBLE"}, name) && literal.text("kind") == "NUMERIC" {
		literal["kind"] = "STRING"
	}
}
