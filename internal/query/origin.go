package query

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// withOrigins marks the columns that a SELECT from one table takes from it unchanged.
func (q *boundQuery) withOrigins(columns []arrow.Field) []arrow.Field {
	root := q.tree.root()
	from := root.child("from_table")
	table := q.tables[nameKey(from.tableName())]
	if root.kind() != "SELECT_NODE" || from.kind() != "BASE_TABLE" || table == nil || table.Definition != nil ||
		len(root.commonTables()) > 0 || len(from.list("column_name_alias")) > 0 || len(columns) > maxDetailedColumns {
		return columns
	}
	var isOwn []bool
	for _, item := range root.nodes("select_list") {
		if isPlainStar(item) {
			isOwn = append(isOwn, slices.Repeat([]bool{true}, len(table.columns))...)
		} else {
			isOwn = append(isOwn, table.isColumn(item))
		}
	}
	if len(isOwn) != len(columns) { // an item gave several columns
		return columns
	}
	columns = slices.Clone(columns)
	for i, own := range isOwn {
		if own {
			columns[i] = withOrigin(columns[i], table.FullName())
		}
	}
	return columns
}

func isPlainStar(n node) bool {
	for _, list := range []string{"exclude_list", "qualified_exclude_list", "replace_list", "rename_list"} {
		if len(n.list(list)) > 0 {
			return false
		}
	}
	return n.class() == "STAR" && n.text("relation_name") == "" && !n.flag("columns") && n["expr"] == nil
}

// isColumn reports whether an expression is a column, and not a struct's field.
func (t *boundTable) isColumn(n node) bool {
	names := n.texts("column_names")
	return n.class() == "COLUMN_REF" && slices.IndexFunc(names, t.hasColumn) == len(names)-1
}
