package bind

import (
	"cmp"
	"slices"

	"flightgate/internal/query/sqltree"
	"flightgate/pushdown"
)

// In a larger query, a predicate of some WHERE may go to a table of that SELECT's FROM if
// nothing else reads the table, and no join pads its rows or picks among them.

// member is a table of a FROM.
type member struct {
	alias string
	// isTable is false for a subquery and the like, whose columns only DuckDB knows.
	isTable bool
	// isPreserved says that a filter on it gives the same before the joins as after.
	isPreserved bool
}

// preserving lists, for the left and the right side, the joins that a filter may pass.
var preserving = [2][]sqltree.JoinType{{sqltree.Inner, sqltree.Left, sqltree.Semi, sqltree.Anti}, {sqltree.Inner, sqltree.Right}}

func membersOf(from sqltree.Node, isPreserved bool) []member {
	table := from.(sqltree.Table).Reference()
	isPreserved = isPreserved && table.Sample == nil
	switch from := from.(type) {
	case *sqltree.TableName:
		return []member{{cmp.Or(from.Alias, from.Last), from.Common == nil && len(from.Columns) == 0, isPreserved}}
	case *sqltree.Join:
		if from.Alias == "" {
			isPreserved = isPreserved && slices.Contains([]sqltree.JoinManner{sqltree.Regular, sqltree.Natural, sqltree.Cross}, from.Manner)
			return append(membersOf(from.Left, isPreserved && slices.Contains(preserving[0], from.Type)),
				membersOf(from.Right, isPreserved && slices.Contains(preserving[1], from.Type))...)
		}
	}
	return []member{{alias: table.Alias}}
}

// filteredSelects leaves out those within a result column, which is named by its text.
func filteredSelects(root sqltree.Query) (found []*sqltree.Select) {
	if sqltree.Has[*sqltree.Pivot](root, nil) || sqltree.Has[*sqltree.Show](root, nil) {
		return nil
	}
	naming := map[*sqltree.Select]bool{}
	for query := range sqltree.All[*sqltree.Select](root) {
		if naming[query] {
			continue
		}
		for _, item := range query.Items {
			for inner := range sqltree.All[*sqltree.Select](item) {
				naming[inner] = true
			}
		}
		if query.Where != nil && query.Sample == nil {
			found = append(found, query)
		}
	}
	return found
}

// tableFor returns the table that has a predicate's column, and its alias. It is nil if there
// is any doubt. from is nil in a query of one table.
func (q *Query) tableFor(column []string, from []member) (found *Table, alias string) {
	if from == nil {
		if _, only := singleTable(q.Tree.Root); only != nil {
			return q.Table(only), cmp.Or(only.Alias, only.Last)
		}
		return nil, ""
	}
	for _, each := range from {
		if len(column) == 2 && !pushdown.SameName(each.alias, column[0]) {
			continue
		}
		table, uses := q.tableCalled(each.alias)
		switch {
		case !each.isTable || table == nil:
			return nil, ""
		case !table.HasColumn(column[len(column)-1]):
		case found != nil || !each.isPreserved || uses > 1:
			return nil, ""
		default:
			found, alias = table, each.alias
		}
	}
	return found, alias
}

// tableCalled returns the one table that has an alias anywhere in the query, and how often it is read.
func (q *Query) tableCalled(alias string) (found *Table, uses int) {
	read := map[*Table]int{}
	for name := range sqltree.All[*sqltree.TableName](q.Tree.Root) {
		table := q.Table(name)
		if read[table]++; !pushdown.SameName(cmp.Or(name.Alias, name.Last), alias) {
			continue
		}
		if table == nil || found != nil && found != table {
			return nil, 0
		}
		found = table
	}
	return found, read[found]
}
