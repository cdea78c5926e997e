package planner

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/engine"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// planPlainly runs the user's own tree over scans of every row. As a fallback, it serves
// the queries that the binder cannot print, and reads only the columns that they may use.
// For pushdown = off it reads all that can be read, which makes it a check on the rules.
func planPlainly(ctx context.Context, q *bind.Query, isFallback bool) (*Plan, error) {
	root, mayUse, stars := lift(q, q.Tree.Root), mayUse(q.Tree.Root), starsOf(q)
	p := &Plan{Query: q, divisible: runsOnParts(root) && !repeatsWork(root) && !q.Scope.ReadsClock}
	for place := range sqltree.Places(q.Tree.Root, nil) {
		name, ok := (*place).(*sqltree.TableName)
		if !ok || name.Common != nil {
			continue
		}
		table := q.Table(name)
		if name.Alias == "" {
			name.Alias = name.Last
			bind.DropQualifiers(q.Tree.Root, table.Shadow)
		}
		scan, takesAll := &Scan{entry: table.Entry, Alias: name.Alias}, isRow(q.Tree.Root, name.Alias) || len(name.Columns) > 0
		scan.Work.Columns = []pushdown.Path{}
		for i, column := range columnsOfKind(table, pushdown.Opaque) {
			field := table.Columns[i]
			used := takesAll || mayUse(field.Name)
			if used && isFallback && column.is() { // whose use only regular SQL would show
				return nil, column.refusal()
			} else if used || !isFallback && pushdown.WhyUnreadable(field) == nil {
				scan.Work.Columns = append(scan.Work.Columns, pushdown.Path{field.Name})
			}
		}
		isWhole := len(scan.Work.Columns) == len(table.Columns) && len(table.Revealed) == 0 // hidden ones come only when asked for
		if isWhole && !slices.ContainsFunc(table.Columns, func(field arrow.Field) bool { return pushdown.WhyUnreadable(field) != nil }) {
			scan.Work.Columns = nil
		}
		scan.Work.Star = stars.some
		scan.offer()
		sql := "FROM " + engine.Typed(engine.Scan(len(p.Scans)), scan.Source.Schema())
		if fields := scan.Source.Schema().Fields(); len(fields) > 0 {
			sql += " AS scanned(" + pushdown.QuoteNames(fields) + ")"
		}
		*place, p.Scans = &sqltree.RawTable{Named: name.Aliases(), SQL: sql}, append(p.Scans, scan)
	}
	sql, err := sqltree.Print(ctx, q.Binder, q.Tree.Root)
	p.remainder = []string{sql}
	return p, err
}

// mayUse tells, without binding, whether a query may use the columns of some name.
func mayUse(root sqltree.Query) func(name string) bool {
	named, all := map[string]bool{}, false
	for n := range sqltree.All[sqltree.Node](root) {
		var names []string
		switch n := n.(type) {
		case *sqltree.Column:
			names = n.Names
		case *sqltree.Join:
			names, all = n.Using, all || n.Manner == sqltree.Natural
		case *sqltree.Star, *sqltree.Position, *sqltree.Pivot, *sqltree.Show:
			all = true
		}
		for _, name := range names {
			named[pushdown.FoldName(name)] = true
		}
	}
	return func(name string) bool { return all || named[pushdown.FoldName(name)] }
}

func isRow(root sqltree.Query, alias string) bool {
	return sqltree.Has(root, func(column *sqltree.Column) bool { return pushdown.SameName(column.Names[len(column.Names)-1], alias) })
}
