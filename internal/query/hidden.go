package query

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/pushdown"
)

// DuckDB has no hidden columns. A shadow gets one only when the query names it,
// and then every star over that table has to exclude it.

// revealHidden adds to the shadows the hidden columns that the query names.
func (q *boundQuery) revealHidden() (err error) {
	root, text, revealed := q.tree.root(), pushdown.FoldName(q.tree.sql), false
	for _, table := range q.shadows {
		for _, field := range hiddenColumns(table.Table) {
			isNamed := func(name string) bool { return pushdown.SameName(name, field.Name) }
			if !table.hasColumn(field.Name) && strings.Contains(text, pushdown.FoldName(field.Name)) &&
				root.contains(func(n node) bool { return slices.ContainsFunc(n.texts("column_names"), isNamed) }) {
				table.columns, table.revealed, revealed = append(table.columns, field), append(table.revealed, field.Name), true
			}
		}
	}
	if !revealed {
		return nil
	}
	var tables []node
	eachTable(root, nil, func(table node) { tables = append(tables, table) })
	root.walk(func(query node) {
		if query.kind() != "SELECT_NODE" {
			return
		}
		within(query, func(n node) {
			if err == nil && slices.ContainsFunc(tables, n.is) {
				err = q.keepHidden(query, n)
			}
		})
	})
	if err != nil {
		return err
	}
	return q.applyEdits(&q.tree)
}

func hiddenColumns(table pushdown.Table) []arrow.Field {
	if hidden, ok := table.(pushdown.HiddenColumns); ok {
		return hidden.Hidden()
	}
	return nil
}

// within visits what belongs to one SELECT, and not to a query inside it.
func within(n node, visit func(node)) {
	n.eachChild(func(_ string, child node) {
		if child["cte_map"] == nil {
			visit(child)
			within(child, visit)
		}
	})
}

// keepHidden keeps one table's revealed columns out of a SELECT's stars, and
// refuses the forms that take in every column and cannot exclude one.
func (q *boundQuery) keepHidden(query, reference node) (err error) {
	name := reference.tableName()
	table, alias := q.tables[nameKey(name)], reference.text("alias")
	if alias == "" {
		alias = name[len(name)-1]
	}
	for _, column := range table.revealed {
		refuse := func(form string) {
			err = pushdown.Errorf(pushdown.Unimplemented, "%s cannot be used in a query with %s; list the columns instead", column, form)
		}
		query.walk(func(n node) {
			if names := n.texts("column_names"); len(names) == 1 && pushdown.SameName(names[0], alias) && !table.hasColumn(alias) {
				refuse("a whole row of " + alias)
			}
		})
		within(query, func(n node) {
			switch relation := n.text("relation_name"); {
			case n.class() == "STAR" && n.flag("columns"):
				refuse("COLUMNS")
			case n.text("ref_type") == "NATURAL":
				refuse("NATURAL JOIN")
			case n.kind() == "PIVOT":
				refuse("PIVOT")
			case n.class() == "POSITIONAL_REFERENCE":
				refuse("positional references")
			case n.class() == "STAR" && (relation == "" || pushdown.SameName(relation, alias)) && !excludes(n, column):
				n["qualified_exclude_list"] = append(n.list("qualified_exclude_list"), node{"table": alias, "column": column})
				q.tree.changed = true
			}
		})
	}
	return err
}

func excludes(star node, column string) bool {
	return slices.ContainsFunc(star.texts("exclude_list"), func(name string) bool { return pushdown.SameName(name, column) })
}
