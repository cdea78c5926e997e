package databases_test

import (
	"database/sql"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// dumpedRow is a row of any table, each of which has the columns id and k.
type dumpedRow struct {
	id, k int
	// rest has the other columns, in a form that hides no difference.
	rest string
}

type dumpedTable struct {
	definition string
	rows       []dumpedRow
}

// dumpQueries lists the tables with their definitions, and for the table in place
// of @ gives an expression for each column but id and k.
var dumpQueries = map[string]struct{ tables, columns string }{
	"postgres": {`SELECT relname, concat_ws(' ', relkind, relrowsecurity, relispartition,
			(SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod), attnotnull), ',' ORDER BY attnum)
				FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
			ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = c.oid
				UNION SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = c.oid
				UNION SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal
				UNION SELECT pg_get_ruledef(oid) FROM pg_rewrite WHERE ev_class = c.oid
				UNION SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = c.oid ORDER BY 1))
		FROM pg_class c WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') ORDER BY 1`,
		`SELECT format('quote_nullable(%I::text)', attname) FROM pg_attribute
		WHERE attrelid = '@'::regclass AND attnum > 2 ORDER BY attnum`},
	"mysql": {`SELECT table_name, (SELECT GROUP_CONCAT(trigger_name) FROM information_schema.triggers
			WHERE event_object_schema = DATABASE() AND event_object_table = table_name)
		FROM information_schema.tables WHERE table_schema = DATABASE()`,
		`SELECT CONCAT('HEX(CAST(', column_name, IF(data_type = 'float', ' + 0e0', ''), ' AS BINARY))') FROM information_schema.columns
		WHERE table_schema = DATABASE() AND table_name = '@' AND ordinal_position > 2 ORDER BY ordinal_position`},
	"sqlite": {`SELECT lower(tbl_name), group_concat(sql) FROM sqlite_schema GROUP BY 1`,
		`SELECT format('typeof("%w") || quote("%w") || hex("%w")', name, name, name) FROM pragma_table_info('@') WHERE cid > 1`},
}

var partitionSuffix = regexp.MustCompile(`_part\d$`)

// dump reads every table with the database's own driver. The rows of a partition
// count as those of its table.
func (w *writable) dump(db *sql.DB) map[string]dumpedTable {
	queries, tables := dumpQueries[w.kind], map[string]dumpedTable{}
	for _, listed := range textRows(w.t, db, queries.tables) {
		from, name := listed[0], partitionSuffix.ReplaceAllString(listed[0], "")
		table := tables[name]
		table.definition += listed[1]
		columns := slices.Concat(textRows(w.t, db, strings.ReplaceAll(queries.columns, "@", from))...)
		switch w.kind {
		case "postgres":
			from = "ONLY " + from
		case "mysql":
			table.definition += textRows(w.t, db, "SHOW CREATE TABLE "+from)[0][1]
		}
		for _, row := range textRows(w.t, db, "SELECT "+strings.Join(append([]string{"id", "k"}, columns...), ", ")+" FROM "+from) {
			id, _ := strconv.Atoi(row[0]) // NULL is 0, which is no row's id or k
			k, _ := strconv.Atoi(row[1])
			table.rows = append(table.rows, dumpedRow{id, k, strings.Join(row[2:], ", ")})
		}
		table.rows = sortedRows(table.rows)
		tables[name] = table
	}
	return tables
}

func sortedRows(rows []dumpedRow) []dumpedRow {
	return slices.SortedFunc(slices.Values(rows), func(a, b dumpedRow) int { return a.id - b.id })
}

func rowsWhere(rows []dumpedRow, keep func(dumpedRow) bool) []dumpedRow {
	return slices.DeleteFunc(slices.Clone(rows), func(row dumpedRow) bool { return !keep(row) })
}
