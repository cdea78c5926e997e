package mysql

import (
	"slices"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// InnoDB's reads see the snapshot, while its writes and its locking reads see the newest rows. So before a
// change, its rows are summed up both ways. If the sums agree they are the same rows, and the locks keep them so.

func (t *transaction) Claim(condition string) error {
	if t.span != dialect.Statements {
		return nil
	}
	_, err := t.claim(qualified(t.Name) + " WHERE " + condition)
	return err
}

// claim locks and counts the table's rows that a FROM clause gives, if they are as the snapshot has them.
func (t *transaction) claim(from string) (count int64, err error) {
	sum := "SELECT " + sumOf(digestOf(qualified(t.Name)+".", t.described[t.Name])) + " FROM " + from
	seen, err := t.Texts(sum)
	if err != nil {
		return 0, err
	}
	newest, err := t.Texts(sum + " FOR UPDATE")
	if err != nil {
		return 0, err
	} else if !slices.Equal(seen[0], newest[0]) {
		return 0, dialect.ErrConflict
	}
	return number(seen[0][0]), nil
}

// digestOf stands for a row's values, in any time zone. The prefix qualifies its columns.
func digestOf(prefix string, columns []dialect.Column) string {
	return "SHA2(CONCAT_WS(',', " + dialect.Join(columns, ", ", func(column dialect.Column) string {
		value := prefix + quoteName(column.Name)
		switch d := column.Data.(declaration); {
		case d.base == "float": // whose text has only six digits
			value += " + 0e0"
		case d.base == "timestamp":
			value = "IF(" + value + " + 0 = 0, 0, UNIX_TIMESTAMP(" + value + "))"
		case d.base == "enum" || d.base == "set": // whose labels may be empty
			value += " + 0"
		case d.isShort():
		default:
			return "IFNULL(SHA2(" + asBinary(value) + ", 224), '')"
		}
		return "IFNULL(" + asBinary(value) + ", '')"
	}) + "), 224)"
}

// isShort reports whether a value's text is brief, never empty, and has no comma.
func (d declaration) isShort() bool {
	return integers[d.base][0] != pushdown.Other || calendarKinds[d.base] != pushdown.Other || d.base == "decimal" || d.base == "double"
}

// sumOf counts rows and sums up their digests, whatever their order.
func sumOf(digest string) string {
	return "COUNT(*), SUM(CAST(CONV(LEFT(" + digest + ", 16), 16, 10) AS UNSIGNED))"
}
