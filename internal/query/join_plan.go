package query

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"flightgate/pushdown"
)

// A join's side runs first if it is likely to have at most smallRows rows, and
// the scan that would get its keys largerBy times as many.
const (
	smallRows = 100_000
	largerBy  = 4
)

// smallSide is a join input that can run before the rest of the query, so that
// its keys narrow the scans it is joined to.
type smallSide struct {
	// Marker stands for SQL in the remainder.
	Marker string `json:"marker"`
	SQL    string `json:"sql"`
	// Scan is the scan that SQL reads, or noScan.
	Scan int       `json:"scan"`
	Keys []joinKey `json:"keys"`
}

const noScan = -1

// joinKey says that a scan's rows are needed only where Target equals some
// value of a small side's column.
type joinKey struct {
	Column int           `json:"column"`
	Scan   int           `json:"scan"`
	Target pushdown.Expr `json:"target"`
	// Most is the longest list that the scan wants.
	Most int `json:"most"`
}

// inlined puts the sides' own SQL back into a remainder.
func inlined(remainder string, sides ...smallSide) string {
	for _, side := range sides {
		remainder = strings.Replace(remainder, side.Marker, side.SQL, 1)
	}
	return remainder
}

// closedStage is a stage that has taken its place in the tree.
type closedStage struct {
	*stage
	sql  string
	scan int
}

// dropsNulls finds the filter that the binder adds when it makes a join of EXISTS.
func (c *closedStage) dropsNulls(column pushdown.Expr) bool {
	return slices.ContainsFunc(c.work.Filters, func(filter pushdown.Expr) bool {
		return filter.Op == pushdown.IsNotNull && filter.Args[0].Op == pushdown.Column && slices.Equal(filter.Args[0].Path, column.Path)
	})
}

// origin is the table, and its column, that a join's key comes from unchanged.
type origin struct {
	table  node
	column int
	// filterable says that dropping the table's rows with some key changes no
	// row of the join's input with another key.
	filterable bool
	// padded says that an outer join may put NULL in the column's place.
	padded bool
}

// narrowable lists, for each kind of join, the sides whose unmatched rows it
// drops.
var narrowable = map[string][]string{
	"INNER": {"left", "right"}, "SEMI": {"left", "right"}, "LEFT": {"right"}, "ANTI": {"right"}, "RIGHT": {"left"},
}

// findJoinKeys notes every equality through which one table could narrow
// another. Which are worth it is decided once sizes are known.
func (l *lifter) findJoinKeys(plan *queryPlan) (err error) {
	var tables []node // of plan.smallSides
	l.tree.root().walk(func(join node) {
		if join.kind() != "JOIN" || join.text("ref_type") != "REGULAR" || join["condition"] == nil {
			return
		}
		for _, condition := range conjunctNodes(join.child("condition")) {
			for _, side := range narrowable[join.text("join_type")] {
				from, key, ok := l.joinKey(join, side, condition)
				if !ok {
					continue
				}
				at := slices.IndexFunc(tables, from.is)
				if at < 0 {
					at, tables, plan.smallSides = len(tables), append(tables, from), append(plan.smallSides, smallSide{})
				}
				plan.smallSides[at].Keys = append(plan.smallSides[at].Keys, key)
			}
		}
	})
	for i, table := range tables {
		side := &plan.smallSides[i]
		side.Marker, side.Scan = "side"+rand.Text(), noScan
		if closed := l.closed[table.text("table_name")]; closed != nil {
			side.SQL, side.Scan = closed.sql, closed.scan
			l.tree.reswap(table.text("table_name"), side.Marker)
			continue
		}
		whole := selectNode(table, node{"class": "STAR", "type": "STAR", "columns": false})
		if side.SQL, err = (&tree{statement: node{"node": whole}}).print(l.binder); err != nil {
			return err
		}
		l.tree.replaceTable(table, side.Marker)
	}
	return nil
}

// joinKey reads a condition as a way to narrow one side of a join from the other.
func (l *lifter) joinKey(join node, side string, condition node) (from node, key joinKey, ok bool) {
	matchesNull := condition.text("type") == "COMPARE_NOT_DISTINCT_FROM"
	if condition.text("type") != "COMPARE_EQUAL" && !matchesNull {
		return nil, key, false
	}
	other := map[string]string{"left": "right", "right": "left"}[side]
	for _, order := range [][2]string{{"left", "right"}, {"right", "left"}} {
		target, found := l.originOf(join.child(side), condition.child(order[0]))
		source, given := l.originOf(join.child(other), condition.child(order[1]))
		closed := l.closed[target.table.text("table_name")]
		if !found || !given || !target.filterable || closed == nil || closed.work.Limit != nil || closed.work.Aggregate != nil {
			continue
		}
		key = joinKey{Column: source.column, Scan: closed.scan, Target: closed.outputs[target.column]}
		if matchesNull && (target.padded || !closed.dropsNulls(key.Target)) {
			continue
		}
		if wanting, ok := l.scans[closed.scan].scan.(pushdown.KeyFilterer); ok && key.Target.Op == pushdown.Column {
			key.Most = wanting.WantsKeys(key.Target)
		}
		return source.table, key, key.Most > 0
	}
	return nil, key, false
}

// originOf follows a column down from a table reference.
func (l *lifter) originOf(table, column node) (origin, bool) {
	if to, ok := scalarType(column.child("type_expr")); ok && to.Kind.IsInteger() && !column.flag("try_cast") {
		// A cast between integers keeps the value.
		found, ok := l.originOf(table, column.child("child"))
		return found, ok && l.isInteger(found)
	}
	names := column.texts("column_names")
	if len(names) != 2 {
		return origin{}, false
	}
	if table.kind() == "JOIN" {
		found, ok := l.originOf(table.child("left"), column)
		if !ok {
			found, ok = l.originOf(table.child("right"), column)
			found.filterable = found.filterable && table.text("join_type") != "MARK"
		}
		found.filterable = found.filterable && slices.Contains([]string{"REGULAR", "CROSS"}, table.text("ref_type"))
		found.padded = found.padded || !slices.Contains([]string{"INNER", "SEMI", "ANTI"}, table.text("join_type"))
		return found, ok
	}
	if table.text("alias") != names[0] || table["sample"] != nil {
		return origin{}, false
	}
	if closed := l.closed[table.text("table_name")]; closed != nil {
		at := slices.Index(closed.names, names[1])
		return origin{table: table, column: at, filterable: true}, at >= 0
	}
	at, query := slices.Index(table.texts("column_name_alias"), names[1]), table.child("subquery").child("node")
	if at < 0 || query == nil && table.kind() != "TABLE_FUNCTION" {
		return origin{}, false
	}
	if !table.contains(func(n node) bool { return n.kind() == "BASE_TABLE" }) { // VALUES, range() and the like
		return origin{table: table, column: at}, true
	}
	items := query.nodes("select_list")
	if at >= len(items) || query.contains(func(n node) bool { return n.class() == "STAR" && n["query_location"] != nil }) {
		return origin{}, false
	}
	found, ok := l.originOf(query.child("from_table"), items[at])
	found.filterable = found.filterable && keepsKeysApart(query)
	return found, ok
}

// isInteger reports whether an origin may be an integer. A table that is no
// stage has its types checked when it runs.
func (l *lifter) isInteger(found origin) bool {
	closed := l.closed[found.table.text("table_name")]
	return closed == nil || closed.outputs[found.column].Type.Kind.IsInteger()
}

// keepsKeysApart reports whether a SELECT's rows with one value of a column
// that it passes through depend only on its input's rows with that value.
func keepsKeysApart(query node) bool {
	isWindow := func(n node) bool { return n.class() == "WINDOW" }
	return len(query.list("modifiers")) == 0 && len(query.list("group_sets")) <= 1 && query["sample"] == nil &&
		query["qualify"] == nil && !slices.ContainsFunc(query.nodes("select_list"), func(item node) bool { return item.contains(isWindow) })
}

// chooseSmallSides keeps the sides that are worth running first, smallest
// first, so that one narrows the next.
func (p *queryPlan) chooseSmallSides() {
	rows := func(side smallSide) int64 {
		if side.Scan == noScan {
			return 0
		}
		scan := p.scans[side.Scan]
		if limit := scan.work.Limit; limit != nil {
			return min(limit.Rows, scan.estimate.Rows)
		}
		return scan.estimate.Rows
	}
	candidates, names := p.smallSides, append(p.scanNames(), "constants")
	slices.SortStableFunc(candidates, func(a, b smallSide) int { return cmp.Compare(rows(a), rows(b)) })
	p.smallSides = nil
	for _, side := range candidates {
		// A side that an earlier one narrows is smaller than its estimate. If
		// it still proves too large, it is left to the remainder.
		likely := rows(side)
		if side.Scan != noScan && len(p.scans[side.Scan].keysFrom) > 0 {
			likely = min(likely, smallRows)
		}
		side.Keys = slices.DeleteFunc(side.Keys, func(key joinKey) bool {
			hasRun := slices.ContainsFunc(p.smallSides, func(earlier smallSide) bool { return earlier.Scan == key.Scan })
			return hasRun || likely > smallRows || likely*largerBy > p.scans[key.Scan].estimate.Rows
		})
		if len(side.Keys) == 0 {
			p.remainder = inlined(p.remainder, side)
			continue
		}
		for _, key := range side.Keys {
			target := p.scans[key.Scan]
			target.keysFrom = append(target.keysFrom, fmt.Sprintf("%s from %s", key.Target, names[(side.Scan+len(names))%len(names)]))
		}
		p.smallSides = append(p.smallSides, side)
	}
}
