package bind

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"flightgate/internal/engine"
	"flightgate/internal/query/sqltree"
)

// KeepAliases sets each table's Alias. Regular SQL drops aliases and keeps only the
// shadows' names, so a table that has several gets a shadow for each.
func (q *Query) KeepAliases(ctx context.Context) error {
	type use struct {
		table *Table
		alias string
	}
	others := map[use]*Table{}
	for place := range sqltree.Places(q.Tree.Root, nil) {
		name, ok := (*place).(*sqltree.TableName)
		if !ok || q.Table(name) == nil {
			continue
		}
		table, alias := q.Table(name), cmp.Or(name.Alias, name.Last)
		if table.Alias = cmp.Or(table.Alias, alias); table.Alias == alias {
			continue
		}
		other := others[use{table, alias}]
		if other == nil {
			copied := *table
			other, others[use{table, alias}] = &copied, &copied
			other.Alias, other.Shadow = alias, slices.Clone(table.Shadow)
			other.Shadow[2] += fmt.Sprintf(" (use %d)", len(others))
			q.Tables, q.byName[nameKey(other.Shadow)] = append(q.Tables, other), other
			q.Scope.Shadows = append(q.Scope.Shadows,
				engine.Shadow{Catalog: other.Shadow[0], Schema: other.Shadow[1], Table: other.Shadow[2], Columns: other.Columns})
		}
		if name.Alias == "" {
			name.Alias = alias
			DropQualifiers(q.Tree.Root, table.Shadow)
		}
		*place, q.Tree.Edited = sqltree.NewTableName(other.Shadow, name.Names()), true
	}
	return q.Tree.Reparse(ctx, q.Binder)
}
