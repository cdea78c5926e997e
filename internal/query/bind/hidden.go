package bind

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"flightgate/internal/query/plan"
	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// DuckDB has no hidden columns. A shadow gets one only when the query names it,
// and then every star over that table has to exclude it.

// revealHidden adds to the shadows the hidden columns that the query names.
func revealHidden(ctx context.Context, q *Query) error {
	root, text, revealed := q.Tree.Root, pushdown.FoldName(q.Tree.SQL), false
	for _, table := range q.Tables {
		for _, field := range plan.HiddenColumns(table.Table) {
			isNamed := func(column *sqltree.Column) bool { return hasName(column.Names, field.Name) }
			if !table.HasColumn(field.Name) && strings.Contains(text, pushdown.FoldName(field.Name)) && sqltree.Has(root, isNamed) {
				table.Columns, table.Revealed, revealed = append(table.Columns, field), append(table.Revealed, field.Name), true
				table.names = pushdown.IndexNames(table.Columns)
			}
		}
	}
	if !revealed {
		return nil
	}
	for query := range sqltree.All[*sqltree.Select](root) {
		for name := range sqltree.Within[*sqltree.TableName](query) {
			if err := keepHidden(q, query, name); err != nil {
				return err
			}
		}
	}
	return q.Tree.Reparse(ctx, q.Binder)
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(each string) bool { return pushdown.SameName(each, name) })
}

// keepHidden keeps one table's revealed columns out of a SELECT's stars, and
// refuses the forms that take in every column and cannot exclude one.
func keepHidden(q *Query, query *sqltree.Select, name *sqltree.TableName) error {
	table, alias := q.Table(name), cmp.Or(name.Alias, name.Last)
	if table == nil || len(table.Revealed) == 0 {
		return nil
	}
	var refused string
	// An address may hold a masked key, so under a policy a name gets no benefit of the doubt.
	isStrict := name.Last == TargetName && table.Restriction != nil
	isColumn := table.HasColumn(alias) || name.Last == TargetName && !isStrict && q.MayHaveColumn(alias)
	isInner := func(inner *sqltree.Select) bool {
		return inner != query && hasStarOf(inner, alias) && (isStrict || !hasTable(inner, alias))
	}
	if !isColumn && NamesRow(query, alias) || sqltree.Has(query, isInner) {
		refused = "a whole row of " + alias
	} else if isStrict && sqltree.Has[*sqltree.Pivot](query, nil) { // whose GROUP BY may name the row
		refused = "PIVOT"
	}
	for n := range sqltree.Within[sqltree.Node](query) {
		switch n := n.(type) {
		case *sqltree.Join:
			if n.Manner == sqltree.Natural {
				refused = "NATURAL JOIN"
			}
		case *sqltree.Pivot:
			refused = "PIVOT"
		case *sqltree.Position:
			refused = "positional references"
		case *sqltree.Star:
			if n.IsColumns {
				refused = "COLUMNS"
			}
			for _, column := range table.Revealed {
				if (n.Table == "" || pushdown.SameName(n.Table, alias)) && !hasName(n.Exclude, column) {
					n.ExcludeOf, q.Tree.Edited = append(n.ExcludeOf, &sqltree.ColumnOf{Table: alias, Column: column}), true
				}
			}
		}
	}
	switch {
	case refused != "" && name.Last == TargetName:
		return pushdown.Errorf(pushdown.Unimplemented, "a statement that changes rows cannot use %s; list the columns instead", refused)
	case refused != "":
		return pushdown.Errorf(pushdown.Unimplemented, "%s cannot be used in a query with %s; list the columns instead", table.Revealed[0], refused)
	}
	return nil
}

// NamesRow reports whether a table's alias stands alone as a value anywhere from n down.
func NamesRow(n sqltree.Node, alias string) bool {
	return sqltree.Has(n, func(column *sqltree.Column) bool {
		return len(column.Names) == 1 && pushdown.SameName(column.Names[0], alias)
	}) || sqltree.Has(n, func(call *sqltree.Call) bool { return pushdown.SameName(call.Schema, alias) })
}

func hasStarOf(query *sqltree.Select, alias string) bool {
	for star := range sqltree.Within[*sqltree.Star](query) {
		if pushdown.SameName(star.Table, alias) {
			return true
		}
	}
	return false
}

func hasTable(query *sqltree.Select, alias string) bool {
	for table := range sqltree.Within[sqltree.NamedTable](query) {
		own := table.Names().Alias
		if name, ok := table.(*sqltree.TableName); ok {
			own = cmp.Or(own, name.Last)
		}
		if pushdown.SameName(own, alias) {
			return true
		}
	}
	return false
}

// MayHaveColumn reports whether any table of the query has a column of some name, or an alias gives one.
func (q *Query) MayHaveColumn(name string) bool {
	defines := func(n sqltree.Node) bool {
		switch n := n.(type) {
		case sqltree.Expression:
			return pushdown.SameName(n.Info().Alias, name)
		case sqltree.NamedTable:
			return hasName(n.Names().Columns, name)
		case sqltree.Query:
			return slices.ContainsFunc(n.Clauses().With, func(common *sqltree.CommonTable) bool { return hasName(common.Columns, name) })
		}
		return false
	}
	return slices.ContainsFunc(q.Tables, func(table *Table) bool { return table.HasColumn(name) }) || sqltree.Has(q.Tree.Root, defines)
}
