package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// Two types are read by their values: a DECIMAL of over 38 digits, and TINYINT(1), which is
// how MySQL spells BOOLEAN but holds any TINYINT. For that, [dialect.Seen.Sorts] is 1 once
// a value is neither 0 nor 1.

func (c *conn) Survey(ctx context.Context, columns []*dialect.Column, from string) ([]dialect.Seen, int, error) {
	names, items := make([]string, len(columns)), []string{"COUNT(*)"}
	for i, column := range columns {
		names[i] = quoteName(column.Name)
		switch d := column.Data.(declaration); {
		case d.base == "tinyint":
			items = append(items, "0, 0, MAX("+column.Unfit+")")
		case d.scale <= dialect.KeptZeros:
			items = append(items, fmt.Sprintf("%s, %d, 0", wholeDigits(names[i]), d.scale))
		default:
			items = append(items, fmt.Sprintf("%s, MAX(LENGTH(TRIM(TRAILING '0' FROM SUBSTRING_INDEX(%s, '.', -1)))), 0", wholeDigits(names[i]), names[i]))
		}
	}
	rows, err := c.texts(ctx, c.tag+"SELECT "+strings.Join(items, ", ")+" FROM (SELECT "+strings.Join(names, ", ")+" FROM "+from+") AS surveyed")
	if ctx.Err() != nil && !c.isLent {
		c.kill(ctx)
	}
	if err != nil {
		return nil, 0, err
	}
	seen, count := dialect.SeenIn(rows[0])
	return seen, count, nil
}

func wholeDigits(name string) string {
	return "LENGTH(TRIM(LEADING '0' FROM SUBSTRING_INDEX(MAX(ABS(" + name + ")), '.', 1)))"
}

func (*server) Infer(column dialect.Column, seen dialect.Seen) (dialect.Column, bool) {
	if pushdown.TypeOf(column.Field).Kind == pushdown.Decimal {
		t, holds := seen.Decimal()
		return readAs(column, t), holds
	}
	if seen.Sorts != 0 {
		return readAs(column, typeOf(pushdown.TinyInt)), true
	}
	return column, true
}

func (*server) Retype(column dialect.Column, as arrow.Field) (dialect.Column, bool) {
	switch t, d := pushdown.TypeOf(as), column.Data.(declaration); {
	case t.Kind == pushdown.Varchar,
		t.Kind == pushdown.Decimal && t.Scale <= mostScale && d.base == "decimal",
		t.Kind == pushdown.Boolean && d.base == "tinyint", t.Kind == pushdown.TinyInt && d.full == "tinyint(1)":
		return readAs(column, t), true
	}
	return column, false
}

func readAs(column dialect.Column, t pushdown.Type) dialect.Column {
	d := column.Data.(declaration)
	d.as = t
	retyped := d.column(false)
	retyped.NotNull, retyped.Indexed, retyped.Unique = column.NotNull, column.Indexed, column.Unique
	return retyped
}

// takeTinyint keeps a number such as 5 from being stored as true.
func takeTinyint(given arrow.Field) arrow.Field {
	if kind := pushdown.TypeOf(given).Kind; isExactNumber(kind) || kind.IsFloat() {
		return typeOf(pushdown.TinyInt).Field(given.Name)
	}
	return typeOf(pushdown.Boolean).Field(given.Name)
}
