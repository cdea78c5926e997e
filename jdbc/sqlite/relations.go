package sqlite

// relation is what pragma_table_list says of a table or a view.
type relation struct {
	// kind is "table", "view", "virtual" or "shadow".
	kind                   string
	withoutRowID, isStrict bool
	// These are of its row in sqlite_schema.
	rowID, definition string
}

const listRelations = `WITH listed AS MATERIALIZED (SELECT * FROM pragma_table_list WHERE schema = 'main')
SELECT s.name, l.type, l.wr, l.strict, s.rowid, s.sql FROM sqlite_schema s JOIN listed l ON l.name = s.name WHERE s.type IN ('table', 'view')`

// relation finds one by its exact name. SQLite reads its whole schema to do that, so a
// connection keeps all that it found, and uses an entry while its row has the same definition.
func (c *conn) relation(name string) (found relation, ok bool, _ error) {
	const definition = "SELECT sql FROM sqlite_schema WHERE type IN ('table', 'view') AND name = "
	if found, ok = c.relations[name]; ok {
		if now, err := c.text(definition + quoteText(name) + " AND rowid = " + found.rowID); err != nil || now == found.definition {
			return found, true, err
		}
	}
	if now, err := c.text(definition + quoteText(name)); err != nil || now == "" {
		return found, false, err
	}
	rows, err := c.texts(listRelations)
	c.relations = make(map[string]relation, len(rows))
	for _, row := range rows {
		c.relations[row[0]] = relation{row[1], row[2] == "1", row[3] == "1", row[4], row[5]}
	}
	found, ok = c.relations[name]
	return found, ok, err
}
