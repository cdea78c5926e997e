package sqlite

import (
	"context"
	"fmt"

	"flightgate/pushdown"
)

// listKeys names each foreign key by its number, since SQLite keeps no name. A
// key may spell its target in any case, or leave the columns to mean its primary key.
const listKeys = `SELECT pk, '', 'main', %[1]s, name, '', '', '', '', '', '' FROM pragma_table_info(%[1]s) WHERE pk > 0
UNION ALL
SELECT k.seq + 1, own.name || '_fk_' || k.id, 'main', own.name, k."from", '', 'main', other.name, target.name, k.on_update, k.on_delete
FROM sqlite_schema own CROSS JOIN pragma_foreign_key_list(own.name) k CROSS JOIN sqlite_schema other CROSS JOIN pragma_table_xinfo(other.name) target
WHERE own.type = 'table' AND other.type = 'table' AND other.name = k."table" COLLATE NOCASE AND %[1]s IN (own.name, other.name)
 AND coalesce(target.name = k."to" COLLATE NOCASE, target.pk = k.seq + 1)`

func (c *conn) Keys(ctx context.Context, name pushdown.TableName) (rows [][]string, err error) {
	err = c.transaction(ctx, func() (err error) {
		rows, err = c.texts(fmt.Sprintf(listKeys, quoteText(name.Table)))
		return err
	})
	return rows, err
}
