package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// countedRows is the size up to which a table's rows are counted, not guessed.
const countedRows = 2000

// catalog runs a query on the file's schema.
func (c *conn) catalog(ctx context.Context, sql string) (rows [][]string, err error) {
	err = c.transaction(ctx, func() (err error) {
		rows, err = c.texts(sql)
		return err
	})
	return rows, err
}

func (c *conn) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	rows, err := c.catalog(ctx, `SELECT 'main', name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 2`)
	return dialect.NamesOf(rows), err
}

func (*conn) Schemas(context.Context) ([]string, error) { return []string{schemaName}, nil }

func (c *conn) Describe(ctx context.Context, name pushdown.TableName) (table *dialect.Table, err error) {
	err = c.transaction(ctx, func() error {
		about, exists, err := c.relation(name.Table)
		if err == nil && exists && name.Schema == schemaName {
			if table, err = c.describe(name, about); err != nil {
				return fmt.Errorf("table %s: %w", name.Table, err)
			}
		}
		return err
	})
	return table, err
}

func columnsSQL(table string) string {
	return `SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(` + quoteText(table) + `) WHERE hidden <> 1`
}

func (c *conn) describe(name pushdown.TableName, about relation) (*dialect.Table, error) {
	quoted, isView, isTable := quoteText(name.Table), about.kind == "view", about.kind == "table"
	var results [3][][]string
	for i, sql := range []string{
		columnsSQL(name.Table),
		`SELECT x.name, upper(x.coll), l."unique" AND (SELECT count(*) FROM pragma_index_info(l.name)) = 1, l.origin
		FROM pragma_index_list(` + quoted + `) l, pragma_index_xinfo(l.name) x WHERE x.seqno = 0 AND NOT l.partial`,
		`PRAGMA encoding`,
	} {
		var err error
		if results[i], err = c.texts(sql); err != nil {
			return nil, err
		}
	}
	columns, indexes, encoding := results[0], results[1], results[2][0][0]
	hasRowID := isTable && !about.withoutRowID
	// A primary key without an index of its own is the rowid.
	keyIsRowID := hasRowID && !slices.ContainsFunc(indexes, func(index []string) bool { return index[3] == "pk" })
	table := &dialect.Table{Name: name, From: quoteName(name.Table), Data: columns, IsView: isView}
	for _, row := range columns {
		// A virtual table enforces nothing that it declares, and STRICT may leave
		// generated columns unchecked.
		d := declaration{name: row[0], declared: row[1], notNull: row[2] == "1" && isTable,
			stored: isTable, strict: about.isStrict && row[4] == "0", wideText: encoding != "UTF-8"}
		if d.rowID = keyIsRowID && row[3] == "1"; d.rowID {
			d.collation, d.unique = "BINARY", true
		}
		for _, index := range indexes {
			// Other collations exist only in the program that made the file.
			if index[0] == d.name && d.collation != "BINARY" && slices.Contains([]string{"BINARY", "NOCASE", "RTRIM"}, index[1]) {
				d.collation = index[1]
			}
			d.unique = d.unique || index[0] == d.name && index[2] == "1" && d.collation != ""
		}
		if kind := d.ownType().Kind; d.collation != "" && !d.rowID && !d.strict && (kind == pushdown.BigInt || kind == pushdown.Double) {
			empty, err := c.text("SELECT 1 FROM " + table.From + " WHERE " + quoteName(d.name) + " COLLATE " + d.collation + " = '' LIMIT 1")
			d.filled = empty == "" && err == nil
		}
		table.Columns = append(table.Columns, d.column())
	}
	if !isView {
		table.Rows = c.estimateRows(table, hasRowID)
	}
	return table, nil
}

// estimateRows reads a few pages at most. A guess that fails is left unknown:
// many files have no statistics, and a read will report any real fault.
func (c *conn) estimateRows(table *dialect.Table, hasRowID bool) int64 {
	number := func(sql string) int64 {
		text, _ := c.text(sql)
		first, _, _ := strings.Cut(text, " ")
		n, _ := strconv.ParseInt(first, 10, 64)
		return n
	}
	if rows := number(fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d)", table.From, countedRows)); rows < countedRows {
		return max(rows, 1)
	}
	rows := number("SELECT max(CAST(stat AS INTEGER)) FROM sqlite_stat1 WHERE tbl = " + quoteText(table.Name.Table))
	if rows < countedRows && hasRowID {
		// Row ids may be sparse, but each row takes some bytes.
		rows = number(fmt.Sprintf("SELECT CAST(min((SELECT max(_rowid_) FROM %[1]s) - (SELECT min(_rowid_) FROM %[1]s) + 1, "+
			"page_count * page_size / 8) AS INTEGER) FROM pragma_page_count, pragma_page_size", table.From))
	}
	if rows < countedRows {
		return 0
	}
	return rows
}

// listKeys names each foreign key by its number, since SQLite keeps no name. A
// key may spell its target in any case, or leave the columns to mean its primary key.
const listKeys = `SELECT pk, '', 'main', %[1]s, name, '', '', '', '', '', '' FROM pragma_table_info(%[1]s) WHERE pk > 0
UNION ALL
SELECT k.seq + 1, own.name || '_fk_' || k.id, 'main', own.name, k."from", '', 'main', other.name, target.name, k.on_update, k.on_delete
FROM sqlite_schema own CROSS JOIN pragma_foreign_key_list(own.name) k CROSS JOIN sqlite_schema other CROSS JOIN pragma_table_xinfo(other.name) target
WHERE own.type = 'table' AND other.type = 'table' AND other.name = k."table" COLLATE NOCASE AND %[1]s IN (own.name, other.name)
 AND coalesce(target.name = k."to" COLLATE NOCASE, target.pk = k.seq + 1)`

func (c *conn) Keys(ctx context.Context, name pushdown.TableName) ([][]string, error) {
	return c.catalog(ctx, fmt.Sprintf(listKeys, quoteText(name.Table)))
}
