package sqlite

import (
	"cmp"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// check fails unless each table, and each value that pushed work reads, is as the statement takes it to be.
func (c *conn) check(statement dialect.Statement) error {
	reads := statement.Reads
	if reads == nil {
		reads = []dialect.Statement{statement}
	}
	for _, read := range reads {
		if err := c.checkSchema(read.Table); err != nil {
			return err
		}
		for _, column := range read.Used {
			if err := c.checkColumn(read, column); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *conn) checkSchema(table *dialect.Table) error {
	columns, err := c.texts(columnsSQL(table.Name.Table))
	if err == nil && !slices.EqualFunc(columns, table.Data.([][]string), slices.Equal) {
		return pushdown.Errorf(pushdown.FailedPrecondition, "its columns have changed; run the query again")
	}
	return err
}

// checkColumn fails if a column that pushed work reads holds a value of another
// type, which that work might otherwise skip or misplace.
func (c *conn) checkColumn(statement dialect.Statement, column *dialect.Column) error {
	r := column.Data.(reading)
	all := "SELECT " + column.Select + " FROM " + statement.Table.From
	checked := fmt.Sprint(all, pushdown.TypeName(column.Field), r.filled)
	if r.enforced || c.checked[checked] {
		return nil
	}
	strict := *column
	r.checksFilled = r.filled
	strict.Data = r
	check := func(sql string) error {
		return c.read(dialect.Statement{
			SQL: sql, Schema: arrow.NewSchema([]arrow.Field{*cmp.Or(column.Text, &column.Field)}, nil),
			Columns: []*dialect.Column{&strict}, Allocator: statement.Allocator,
		}, func(batch arrow.RecordBatch) error { batch.Release(); return nil })
	}
	if statement.Key == nil {
		err := check(all)
		c.checked[checked] = err == nil
		return err
	}
	// A lookup must not cost a scan. It checks the rows that it finds, and the
	// ends of its index, where other storage classes sort.
	if column == statement.Key {
		key := r.indexed
		for _, direction := range []string{"ASC", "DESC"} {
			if err := check(all + " WHERE " + key + " IS NOT NULL ORDER BY " + key + " " + direction + " LIMIT 1"); err != nil {
				return err
			}
		}
	}
	return check(all + " WHERE " + statement.Lookup)
}

func mismatch(field arrow.Field, column *dialect.Column, value driver.Value) error {
	if column == nil {
		return pushdown.Errorf(pushdown.OutOfRange, "a value computed by SQLite does not fit %s", pushdown.TypeName(field))
	}
	if value == "" && column.Data.(reading).checksFilled {
		return pushdown.Errorf(pushdown.FailedPrecondition, "column %q has gained empty text, which is read as NULL; run the query again", field.Name)
	}
	class := strings.NewReplacer("int64", "an integer", "float64", "a real", "string", "a text", "[]uint8", "a blob").Replace(fmt.Sprintf("%T", value))
	return dialect.Unfit(field, class+" value")
}
