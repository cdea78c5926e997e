package mysql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// serves keeps out the server's own databases, which hold password hashes, unless the URL names one.
func (s *server) serves(schema string) bool { return schema == s.database || !isSystemSchema(schema) }

func isSystemSchema(schema string) bool {
	return slices.Contains([]string{"information_schema", "mysql", "performance_schema", "sys"}, schema)
}

func (c *conn) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	rows, err := c.texts(ctx, "SELECT table_schema, table_name FROM information_schema.tables")
	return dialect.NamesOf(slices.DeleteFunc(rows, func(row []string) bool { return !c.server.serves(row[0]) })), err
}

func (c *conn) Schemas(ctx context.Context) ([]string, error) {
	rows, err := c.texts(ctx, "SELECT schema_name FROM information_schema.schemata")
	return slices.DeleteFunc(slices.Concat(rows...), func(schema string) bool { return !c.server.serves(schema) }), err
}

// canBeName reports whether the server's catalog, which is in utf8mb3, can be asked about text.
func canBeName(text string) bool {
	return text != "" && utf8.RuneCountInString(text) <= 64 &&
		!strings.ContainsFunc(text, func(r rune) bool { return r == 0 || r >= utf8.RuneError })
}

// about reads a view of information_schema for one table. The view may ignore case, so names are rechecked.
func (c *conn) about(ctx context.Context, name pushdown.TableName, columns, view, rest string) ([][]string, error) {
	rows, err := c.texts(ctx, "SELECT table_schema, table_name, "+columns+" FROM information_schema."+view+
		" WHERE table_schema = "+quoteText(name.Schema)+" AND table_name = "+quoteText(name.Table)+rest)
	var exact [][]string
	for _, row := range rows {
		if row[0] == name.Schema && row[1] == name.Table {
			exact = append(exact, row[2:])
		}
	}
	return exact, err
}

func (c *conn) Describe(ctx context.Context, name pushdown.TableName) (*dialect.Table, error) {
	if !c.server.serves(name.Schema) || !canBeName(name.Schema) || !canBeName(name.Table) {
		return nil, nil
	}
	sizes, err := c.about(ctx, name, "table_rows, data_length, table_type, engine", "tables", "")
	if len(sizes) == 0 {
		return nil, err
	}
	table := &dialect.Table{
		Name: name, From: qualified(name), IsView: isView(sizes[0][2]),
		Rows: number(sizes[0][0]), Bytes: number(sizes[0][1]), Data: engine(sizes[0][3]),
	}
	if table.Columns, err = c.columns(ctx, name); err != nil {
		return nil, err
	}
	// An engine that reads another server or a file does not enforce NOT NULL.
	if !slices.Contains([]string{"InnoDB", "MyISAM", "Aria", "MEMORY"}, sizes[0][3]) {
		for i := range table.Columns {
			table.Columns[i].NotNull = false
		}
	}
	return table, c.markIndexed(ctx, table)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // NULL is zero
	return n
}

func (c *conn) columns(ctx context.Context, name pushdown.TableName) ([]dialect.Column, error) {
	rows, err := c.about(ctx, name, "column_name, data_type, column_type, is_nullable, character_set_name, collation_name,"+
		" character_maximum_length, numeric_precision, numeric_scale, generation_expression", "columns", " ORDER BY ordinal_position")
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition,
			"MySQL shows no columns; a view may refer to something that is gone, or the user may lack the SELECT privilege")
	}
	columns := make([]dialect.Column, len(rows))
	for i, row := range rows {
		columns[i] = declaration{
			name: row[0], base: row[1], full: row[2], notNull: row[3] == "NO", charset: row[4], collation: row[5],
			length: number(row[6]), precision: number(row[7]), scale: number(row[8]), isGenerated: row[9] != "",
		}.column(c.server.tinyintsAreBool)
	}
	return columns, nil
}

func (c *conn) markIndexed(ctx context.Context, table *dialect.Table) error {
	rows, err := c.about(ctx, table.Name, "index_name, seq_in_index, column_name, non_unique", "statistics", "")
	width := map[string]int{}
	for _, row := range rows {
		width[row[0]]++
	}
	for _, row := range rows {
		at := slices.IndexFunc(table.Columns, func(column dialect.Column) bool { return column.Field.Name == row[2] })
		if at >= 0 && row[1] == "1" {
			column := &table.Columns[at]
			column.Indexed, column.Unique = true, column.Unique || row[3] == "0" && width[row[0]] == 1
		}
	}
	return err
}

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
