package query

import (
	"slices"
	"strings"

	"flightgate/internal/engine"
	"flightgate/pushdown"
)

// planPlainly runs the user's own tree over scans of every row and column. It
// serves pushdown = off, and the queries that the binder cannot print.
func (q *boundQuery) planPlainly(binder *engine.Binder) (*queryPlan, error) {
	plan, root := &queryPlan{}, q.tree.root()
	fixSeeds(root)
	var tables []node
	eachTable(root, nil, func(table node) { tables = append(tables, table) })
	for _, table := range tables {
		name := table.tableName()
		bound := q.tables[nameKey(name)]
		if table.text("alias") == "" {
			table["alias"] = name[len(name)-1]
			dropQualifiers(root, bound.name)
		}
		q.tree.replaceTable(table, "FROM "+scanCall(len(plan.scans))+" AS scanned("+quotedNames(bound.columns)+")")
		scan := &plannedScan{entry: bound.Entry}
		if len(bound.revealed) > 0 { // which a scan gives only when asked
			for _, column := range bound.columns {
				scan.work.Columns = append(scan.work.Columns, pushdown.Path{column.Name})
			}
		}
		scan.scan, scan.taken = pushdown.Offer(bound.Table.Scan(), scan.work)
		plan.scans = append(plan.scans, scan)
	}
	plan.rowByRow = len(tables) == 1 && q.isRowByRow(root) && !q.calls(root, engine.PerQuery)
	var err error
	plan.remainder, err = q.tree.print(binder)
	return plan, err
}

// dropQualifiers shortens catalog.schema.table.column to table.column, since
// the table has become a subquery.
func dropQualifiers(root node, fullName []string) {
	root.walk(func(n node) {
		names := n.texts("column_names")
		for _, qualifier := range [][]string{fullName, fullName[1:], {fullName[0], fullName[2]}} {
			if len(names) > len(qualifier) && slices.EqualFunc(names[:len(qualifier)], qualifier, strings.EqualFold) {
				n["column_names"] = anyList(names[len(qualifier)-1:])
				return
			}
		}
	})
}
