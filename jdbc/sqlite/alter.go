package sqlite

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const present = "replace(strftime('%Y-%m-%d %H:%M:%f000', 'now'), '.000000', '')"

func (d database) Default(field arrow.Field, value pushdown.Default) (string, error) {
	switch kind := pushdown.TypeOf(field).Kind; {
	case !value.IsNow:
		return constant(value.Value, declaration{declared: d.ColumnType(field)}, floatLiteral)
	case kind == pushdown.Date:
		return "CURRENT_DATE", nil
	case kind.IsZoned():
		return "(" + present + " || '+00:00')", nil
	}
	return "(" + present + ")", nil
}

// floatLiteral has no operator, which ADD COLUMN would refuse.
func floatLiteral(f float64) string {
	if math.IsInf(f, 0) {
		return exactFloat(f)
	}
	return strconv.FormatFloat(f, 'e', -1, 64)
}

func (t *transaction) alter(change string) error {
	return t.run("ALTER TABLE " + quoteName(t.Name.Table) + " " + change)
}

func (t *transaction) AddColumn(column dialect.Change) error {
	elements, name := column.Elements(quoteName), column.Schema.Field(0).Name
	if len(elements) > 1 {
		return pushdown.Errorf(pushdown.Unimplemented, "SQLite cannot add a column that is a key; add it without, or create the table anew")
	}
	if column.Constraints.Defaults[name].IsNow {
		if row, err := t.conn.text("SELECT 1 FROM " + quoteName(t.Name.Table) + " LIMIT 1"); err != nil || row != "" {
			return cmp.Or(err, pushdown.Errorf(pushdown.Unimplemented, "SQLite cannot give a table's rows a default that is not constant; add the column without, and then UPDATE it"))
		}
	}
	return t.alter("ADD COLUMN " + elements[0])
}

// DropColumn leaves it to SQLite to refuse one that a key, an index, a view or a trigger needs.
func (t *transaction) DropColumn(column string) error {
	return t.alter("DROP COLUMN " + quoteName(column))
}

func (t *transaction) RenameColumn(column, to string) error {
	return t.alter("RENAME COLUMN " + quoteName(column) + " TO " + quoteName(to))
}

// RenameTable changes a name's case by way of another name, as SQLite holds the two for one.
func (t *transaction) RenameTable(to string) error {
	if !strings.EqualFold(to, t.Name.Table) {
		return t.alter("RENAME TO " + quoteName(to))
	}
	between := dialect.StagingName()
	if err := t.run("SAVEPOINT unrenamed"); err != nil {
		return err
	}
	err := cmp.Or(t.alter("RENAME TO "+between), t.run("ALTER TABLE "+between+" RENAME TO "+quoteName(to)))
	if err != nil {
		_ = t.run("ROLLBACK TO unrenamed") // which fails only if all was rolled back
	}
	return cmp.Or(err, t.run("RELEASE unrenamed"))
}

var errOneSchema = pushdown.Errorf(pushdown.Unimplemented, "a SQLite file has only the schema %s", schemaName)

func (*transaction) CreateSchema() error                   { return errOneSchema }
func (*transaction) DropSchema([]pushdown.TableName) error { return errOneSchema }
