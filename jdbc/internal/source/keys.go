package source

import (
	"context"
	"strconv"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (t *table) Keys(ctx context.Context) (keys []pushdown.KeyColumn, _ error) {
	var rows [][]string
	if err := t.source.pool.borrow(ctx, func(conn dialect.Conn) (err error) {
		if lister, ok := conn.(dialect.KeyLister); ok {
			rows, err = lister.Keys(ctx, t.Name())
		}
		return err
	}); err != nil {
		return nil, t.blame(err)
	}
	for _, row := range rows {
		position, err := strconv.Atoi(row[0])
		if err != nil {
			return nil, t.blame(err)
		}
		key := pushdown.KeyColumn{KeyPart: keyPart(row[1:]), Position: position}
		if target := keyPart(row[5:]); target.Table.Table != "" {
			key.References, key.OnUpdate, key.OnDelete = &target, row[9], row[10]
		}
		// A database's catalog may ignore case where its tables do not.
		if key.Table == t.Name() || key.References != nil && key.References.Table == t.Name() {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func keyPart(row []string) pushdown.KeyPart {
	return pushdown.KeyPart{Key: row[0], Table: pushdown.TableName{Schema: row[1], Table: row[2]}, Column: row[3]}
}
