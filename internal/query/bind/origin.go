package bind

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/carrier"
	"flightgate/internal/query/result"
	"flightgate/internal/query/sqltree"
)

// withOrigins marks the columns that a SELECT from one table takes from it unchanged.
func withOrigins(q *Query, columns []arrow.Field) []arrow.Field {
	query, from := singleTable(q.Tree.Root)
	if from == nil || q.Table(from) == nil || q.Table(from).Definition != nil {
		return columns
	}
	table := q.Table(from)
	columns = slices.Clone(columns)
	var isOwn []bool
	for _, item := range query.Items {
		if star, ok := item.(*sqltree.Star); ok && star.IsPlain() {
			isOwn = append(isOwn, slices.Repeat([]bool{true}, len(table.Columns))...)
		} else {
			column, ok := item.(*sqltree.Column) // and not a struct's field
			isOwn = append(isOwn, ok && slices.IndexFunc(column.Names, table.HasColumn) == len(column.Names)-1)
		}
	}
	if len(isOwn) != len(columns) { // an item gave several columns
		return columns
	}
	isWhole := len(query.Items) == 1 && sqltree.Is[*sqltree.Star](query.Items[0])
	for i, own := range isOwn {
		if own && isWhole { // which is how another gateway asks for a table's columns
			columns[i] = carrier.WithSourceTypes(columns[i], table.Columns[i])
		}
		if own && len(columns) <= result.MaxDetailedColumns {
			columns[i] = result.WithOrigin(columns[i], table.FullName())
		}
	}
	return columns
}

// singleTable returns nils unless root selects from one table, under its own column names.
func singleTable(root sqltree.Query) (*sqltree.Select, *sqltree.TableName) {
	if query, ok := root.(*sqltree.Select); ok && len(query.With) == 0 {
		if from, ok := query.From.(*sqltree.TableName); ok && len(from.Columns) == 0 {
			return query, from
		}
	}
	return nil, nil
}
