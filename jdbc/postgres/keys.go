package postgres

import (
	"context"

	"flightgate/pushdown"
)

// listKeys leaves out the copies of a foreign key that PostgreSQL makes for
// each partition of the table it refers to.
const listKeys = `WITH rule (code, name) AS (
 VALUES ('a', 'NO ACTION'), ('r', 'RESTRICT'), ('c', 'CASCADE'), ('n', 'SET NULL'), ('d', 'SET DEFAULT'))
SELECT part.position::text, k.conname, own_schema.nspname, own.relname, a.attname,
 i.relname, other_schema.nspname, other.relname, b.attname,
 (SELECT name FROM rule WHERE code = k.confupdtype::text), (SELECT name FROM rule WHERE code = k.confdeltype::text)
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY part (own, other, position)
JOIN pg_class own ON own.oid = k.conrelid JOIN pg_namespace own_schema ON own_schema.oid = own.relnamespace
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = part.own
LEFT JOIN pg_class other ON other.oid = k.confrelid LEFT JOIN pg_namespace other_schema ON other_schema.oid = other.relnamespace
LEFT JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = part.other
LEFT JOIN pg_class i ON i.oid = k.conindid
WHERE k.contype IN ('p', 'f') AND (` + namedRelation + `) IN (k.conrelid, k.confrelid)
 AND NOT EXISTS (SELECT FROM pg_constraint parent WHERE parent.oid = k.conparentid AND parent.conrelid = k.conrelid)`

func (c *conn) Keys(ctx context.Context, name pushdown.TableName) ([][]string, error) {
	var rows [][]string
	err := c.read(ctx, nil, collect(&rows, listKeys, name.Schema, name.Table))
	return rows, err
}
