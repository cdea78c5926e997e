package sqlite

import (
	"context"
	"path/filepath"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (d database) Realm() string {
	target, err := filepath.EvalSymlinks(d.path)
	if err != nil { // then nothing can be read
		target = d.path
	}
	return "sqlite:" + filepath.ToSlash(target) + "/"
}

func (c *conn) Relations(ctx context.Context) (_ string, relations []dialect.Relation, err error) {
	err = c.transaction(ctx, func() error {
		entries, err := c.texts(`SELECT s.name, s.tbl_name, s.rootpage, coalesce(l.type, s.type) FROM sqlite_schema s
			LEFT JOIN pragma_table_list l ON l.schema = 'main' AND l.name = s.name WHERE s.type <> 'trigger'`)
		owners := map[string]pushdown.TableName{} // by the root page of a table or an index
		for _, entry := range entries {
			owners[entry[2]] = pushdown.TableName{Schema: schemaName, Table: entry[1]}
		}
		for _, entry := range entries {
			relation := dialect.Relation{Name: pushdown.TableName{Schema: schemaName, Table: entry[0]}}
			switch kind := entry[3]; {
			case kind == "index":
				continue
			case kind == "view":
				relation.Derived = true
				relation.Reads, relation.Opaque = c.tablesOfView(entry[0], owners)
			case kind != "table" || entry[0] == "sqlite_stat4": // a full-text index, or samples, of any table
				relation.Derived, relation.Opaque = true, true
			}
			relations = append(relations, relation)
		}
		return err
	})
	return "", relations, err
}

// tablesOfView asks which b-trees the view's program opens, as SQLite records no dependencies.
func (c *conn) tablesOfView(view string, owners map[string]pushdown.TableName) (reads []pushdown.TableName, opaque bool) {
	const opcode, rootPage = 1, 3
	program, err := c.texts("EXPLAIN SELECT * FROM " + quoteName(view))
	for _, step := range program {
		if step[opcode] == "OpenRead" || step[opcode] == "ReopenIdx" {
			reads = append(reads, owners[step[rootPage]])
		}
		opaque = opaque || step[opcode] == "VOpen"
	}
	return reads, opaque || err != nil
}
