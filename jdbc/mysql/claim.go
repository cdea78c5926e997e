package mysql

import (
	"fmt"
	"slices"
	"strings"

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
	sum, err := t.sumBothWays(t.Name, from, " FOR UPDATE")
	return number(sum[0]), err
}

func (t *transaction) sumBothWays(table pushdown.TableName, from, lock string) (none [2]string, _ error) {
	sum := "SELECT " + sumOf(digestOf(qualified(table)+".", t.described[table])) + " FROM " + from
	seen, err := t.Texts(sum)
	if err != nil {
		return none, err
	}
	newest, err := t.Texts(sum + lock)
	if err != nil {
		return none, err
	} else if !slices.Equal(seen[0], newest[0]) {
		return none, dialect.ErrConflict
	}
	return [2]string(seen[0]), nil
}

// cascade is a foreign key with an ON DELETE action.
type cascade struct {
	child             pushdown.TableName
	columns, referred []string
	deletes           bool
}

// deepestCascade is the most levels that InnoDB follows.
const deepestCascade = 15

// claimCascades claims what foreign keys would change, were the claimed rows of a FROM clause deleted.
func (t *transaction) claimCascades(from string) error {
	if t.span != dialect.Statements {
		return nil
	}
	type rows struct {
		table pushdown.TableName
		from  string
		depth int
	}
	followed := map[string]bool{}
	for deleted := []rows{{t.Name, from, 0}}; len(deleted) > 0 && deleted[0].depth < deepestCascade; deleted = deleted[1:] {
		parent := deleted[0]
		keys, err := t.cascadesFrom(parent.table)
		if err != nil {
			return err
		}
		for _, key := range keys {
			from := key.join(parent.table, parent.from)
			sum, err := t.sumBothWays(key.child, from, " LOCK IN SHARE MODE") // which needs only SELECT
			// The transaction has no snapshot of a table that it may not read.
			if err != nil && pushdown.CodeOf(queryError(t.ctx, err)) != pushdown.PermissionDenied {
				return err
			}
			if same := fmt.Sprint(qualified(key.child), sum); key.deletes && number(sum[0]) > 0 && !followed[same] {
				followed[same], deleted = true, append(deleted, rows{key.child, from, parent.depth + 1})
			}
		}
	}
	return nil
}

// join is a FROM clause for the rows that refer to those of another.
func (c cascade) join(parent pushdown.TableName, from string) string {
	var keys, matches []string
	for i, column := range c.columns {
		keys = append(keys, fmt.Sprintf("%s.%s AS %s", qualified(parent), quoteName(c.referred[i]), pushdown.AddressName(i)))
		matches = append(matches, fmt.Sprintf("%s.%s = %s.%s", qualified(c.child), quoteName(column), dialect.StagedAlias, pushdown.AddressName(i)))
	}
	return fmt.Sprintf("(SELECT DISTINCT %s FROM %s) AS %s STRAIGHT_JOIN %s ON %s",
		strings.Join(keys, ", "), from, dialect.StagedAlias, qualified(c.child), strings.Join(matches, " AND "))
}

// cascadesFrom asks once for each table, as MariaDB opens all of them to answer. A rule that is not shown may be CASCADE.
func (t *transaction) cascadesFrom(parent pushdown.TableName) ([]cascade, error) {
	if keys, ok := t.cascades[parent]; ok {
		return keys, nil
	}
	rows, err := t.conn.Keys(t.ctx, parent)
	var keys []cascade
	places := map[[3]string]int{}
	for _, row := range rows {
		name, child, rule := [3]string(row[1:4]), pushdown.TableName{Schema: row[2], Table: row[3]}, row[10]
		if (pushdown.TableName{Schema: row[6], Table: row[7]}) != parent || rule == "RESTRICT" || rule == "NO ACTION" {
			continue
		}
		if t.described[child] == nil {
			if t.described[child], err = t.conn.columns(t.ctx, child); pushdown.CodeOf(err) == pushdown.FailedPrecondition { // it shows none
				err = nil
				continue
			} else if err != nil {
				return nil, err
			}
		}
		if _, ok := places[name]; !ok {
			places[name], keys = len(keys), append(keys, cascade{child: child, deletes: rule != "SET NULL"})
		}
		key := &keys[places[name]]
		key.columns, key.referred = append(key.columns, row[4]), append(key.referred, row[8])
	}
	if err == nil {
		t.cascades[parent] = keys
	}
	return keys, err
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
