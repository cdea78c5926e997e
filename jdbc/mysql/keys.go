package mysql

import (
	"context"
	"fmt"
	"slices"

	"flightgate/pushdown"
)

// listKeys joins loosely, because MariaDB hides the rules from a user who may only read.
const listKeys = `SELECT k.ordinal_position, k.constraint_name, k.table_schema, k.table_name, k.column_name,
 r.unique_constraint_name, k.referenced_table_schema, k.referenced_table_name, k.referenced_column_name, r.update_rule, r.delete_rule
FROM information_schema.key_column_usage k LEFT JOIN information_schema.referential_constraints r
 ON CAST(r.constraint_schema AS BINARY) = CAST(k.table_schema AS BINARY) AND CAST(r.table_name AS BINARY) = CAST(k.table_name AS BINARY)
 AND r.constraint_name = k.constraint_name
WHERE k.table_schema = %[1]s AND k.table_name = %[2]s AND (k.constraint_name = 'PRIMARY' OR k.referenced_table_name IS NOT NULL)
 OR k.referenced_table_schema = %[1]s AND k.referenced_table_name = %[2]s`

func (c *conn) Keys(ctx context.Context, name pushdown.TableName) ([][]string, error) {
	rows, err := c.texts(ctx, fmt.Sprintf(listKeys, quoteText(name.Schema), quoteText(name.Table)))
	return slices.DeleteFunc(rows, func(row []string) bool { return !c.server.serves(row[2]) || !c.server.serves(row[6]) }), err
}
