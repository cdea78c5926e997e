package query

import (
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
	joins   bool // the tree has one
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
	l.joins = root.contains(func(n node) bool { return n.kind() == "JOIN" })
	if root.kind() != "SELECT_NODE" {
		l.visit(root, nil)
	} else if whole := l.liftSelect(root); whole != nil {
		finished := l.finish(whole)
		return &queryPlan{
			scans: l.scans, remainder: finished.sql, direct: finished.direct, directIfFinal: finished.directIfFinal,
			rowByRow: l.scans[0].isRowByRow(), oneStage: true,
		}, nil
	}
	plan := &queryPlan{scans: l.scans, rowByRow: len(l.scans) == 1 && l.scans[0].isRowByRow() && l.query.isRowByRow(root)}
	root.walk(exactFloat)
	root.walk(unwidenConstant)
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

// unwidenConstant undoes the widening of a constant in a decimal sum. The binder
// prints it with the sum's own type, so the sum would bind one digit wider, and
// the cast around it would check every row. That cast still sets the type.
func unwidenConstant(n node) {
	const int64Digits = 18 // a narrower sum than one beyond them could overflow
	sum := n.child("child")
	if n.class() != "CAST" || sum.function() != "+" && sum.function() != "-" {
		return
	}
	to, ok := scalarType(n.child("type_expr"))
	terms := sum.arguments()
	if !ok || to.Kind != pushdown.Decimal || to.Precision >= int64Digits || len(terms) != 2 || n.flag("try_cast") {
		return
	}
	for _, term := range terms {
		own, _ := scalarType(term.child("type_expr"))
		kind, text, _ := constantText(term.child("child"))
		_, fraction, _ := strings.Cut(text, ".")
		if own == to && kind == "NUMERIC" && len(fraction) == int(to.Scale) && !strings.ContainsAny(text, "eE") {
			term.become(term.child("child"))
			return
		}
	}
}
