package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// listUniqueKeys has none for a table with heirs, whose rows its indexes do not cover.
const listUniqueKeys = `SELECT indexrelid::text, attname FROM pg_index JOIN pg_class c ON c.oid = indrelid
CROSS JOIN unnest(indkey::int2[]) WITH ORDINALITY part (attnum, place) JOIN pg_attribute a ON attrelid = indrelid AND a.attnum = part.attnum
WHERE indrelid = $1::text::regclass AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND place <= indnkeyatts
 AND (relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = indrelid))
ORDER BY indisprimary DESC, indexrelid, place`

func (t *transaction) UniqueKeys() ([][]string, error) {
	var rows [][]string
	err := t.run(collect(&rows, listUniqueKeys, qualified(t.Name)))
	return dialect.KeysOf(rows), err
}

func toDefault(*dialect.Column) string { return "DEFAULT" }

func (t *transaction) Push(push dialect.Push) (rows int64, taken bool, err error) {
	var set []string
	for _, a := range push.Set {
		value := t.conn.database.stored(a.Column.Data.(attribute), a.Value)
		if set = append(set, pushdown.QuoteName(a.Column.Name)+" = "+value); value == "" {
			return 0, false, nil
		}
	}
	sql := "DELETE FROM " + qualified(t.Name)
	if push.Verb == pushdown.Update {
		set = append(set, dialect.Staged{Defaults: push.Defaults}.Assignments(pushdown.QuoteName, toDefault)...)
		sql = "UPDATE " + qualified(t.Name) + " SET " + strings.Join(set, ", ")
	}
	err = t.run(command{sql: sql + " WHERE " + push.Where, count: &rows})
	return rows, true, err
}

// Stored implements [dialect.Copier].
func (d *database) Stored(column *dialect.Column, value sqlgen.Term) string {
	return d.stored(column.Data.(attribute), value)
}

// stored spells a value that the column keeps as it would from COPY, or returns "".
func (d *database) stored(a attribute, value sqlgen.Term) string {
	if value.Constant != nil {
		sql, _ := d.constant(a, *value.Constant)
		return sql
	}
	isOwn := kinds[a.OID] == value.Type.Kind && a.Dimensions == 0 && !a.AsText && remoteTypes[value.Type.Kind] != ""
	switch {
	case !isOwn:
		return ""
	case a.OID == pgtype.VarcharOID && a.Modifier >= 0: // which would drop the spaces beyond its length, but fails on anything else
		return expand(fmt.Sprintf("(CASE WHEN length(@1) > %d THEN @1 || '.' ELSE @1 END)", a.Modifier-4), value.SQL)
	case a.fitCheck(value.Type, false) != nil:
		return ""
	}
	return value.SQL
}

// constant is text of no type, which the column's type reads as it does in COPY.
func (d *database) constant(a attribute, v pushdown.Value) (string, error) {
	if v.Null {
		return "NULL", nil
	}
	values := dialect.ArrayOf(v)
	if err := checkElements(values, a.fitCheck(v.Type, false)); err != nil {
		return "", err
	}
	text, err := a.text(v.Type, values, 0)
	if err != nil {
		return "", err
	} else if !d.holds(text) && a.OID != 0 { // a new column's default is the server's to refuse
		return "", errors.New("the database's encoding may not have the text")
	}
	return quoteText(text), nil
}

// Address is the place of a row's version. Nothing moves that while the table is locked and the snapshot holds it.
func (t *transaction) Address() ([]dialect.Address, error) {
	table := dialect.NewAddress(0, pushdown.BigInt, "tableoid::int8", "int8", attribute{Name: "tableoid", OID: pgtype.Int8OID, Modifier: -1})
	tuple := dialect.NewAddress(1, pushdown.Varchar, "ctid::text", "text", attribute{Name: "ctid", OID: pgtype.TextOID, Modifier: -1})
	table.Own, table.Staged = qualified(t.Name)+".tableoid", table.Staged+"::oid"
	tuple.Own, tuple.Staged = qualified(t.Name)+".ctid", tuple.Staged+"::tid"
	return []dialect.Address{table, tuple}, nil
}

// Stage uses a table again, as each new one would hold locks until the commit.
func (t *transaction) Stage(name string, rows dialect.Change) (string, error) {
	staged := "pg_temp." + name
	if err := t.run(command{sql: "CREATE TABLE IF NOT EXISTS " + staged + " " + rows.Definition(pushdown.QuoteName) + " ON COMMIT DROP"}); err != nil {
		return "", err
	}
	return staged, t.copyTo(staged, rows)
}

// Apply runs one statement, as MERGE would. After a first, a trigger or a key's action could have moved the rows of a second.
func (t *transaction) Apply(address []dialect.Address, changes []dialect.Staged) ([]int64, error) {
	table, counts := qualified(t.Name), make([]int64, len(changes))
	var before []command
	var statements, parts, totals []string
	for i, change := range changes {
		sql, joined := "INSERT INTO "+change.Insert(table, pushdown.QuoteName), change.From+" AS "+dialect.StagedAlias+" WHERE "+dialect.Match(address)
		switch change.Verb {
		case pushdown.Delete:
			sql = "DELETE FROM " + table + " USING " + joined
		case pushdown.Update:
			sql = "UPDATE " + table + " SET " + strings.Join(change.Assignments(pushdown.QuoteName, toDefault), ", ") + " FROM " + joined
		}
		if change.Verb != pushdown.Insert { // so that a few rows are fetched, and many are joined
			before = append(before, command{sql: "ANALYZE " + change.From + " (" + address[0].Name + ", " + address[1].Name + ")"})
		}
		name := fmt.Sprint("flightgate_change_", i)
		statements, parts, totals = append(statements, sql), append(parts, name+" AS ("+sql+" RETURNING 1)"), append(totals, "(SELECT count(*) FROM "+name+")")
	}
	apply := command{sql: statements[0], count: &counts[0]} // which a rule may rewrite
	if len(changes) > 1 {
		apply = command{sql: "WITH " + strings.Join(parts, ", ") + " SELECT " + strings.Join(totals, ", "), row: func(values [][]byte) (err error) {
			for i := 0; i < len(values) && err == nil; i++ {
				counts[i], err = strconv.ParseInt(string(values[i]), 10, 64)
			}
			return err
		}}
	}
	discard := command{sql: "TRUNCATE " + dialect.Join(changes, ", ", func(change dialect.Staged) string { return change.From })}
	first := slices.IndexFunc(changes, func(change dialect.Staged) bool { return change.Verb == pushdown.Insert })
	if first < 0 {
		return counts, t.run(append(before, apply, discard)...)
	}
	err := t.run(append(before, command{sql: "SAVEPOINT unapplied"}, apply, command{sql: "RELEASE unapplied"}, discard)...)
	if stateOf(err) == "23505" && t.meetsNewerKey(statements[first:]) {
		return nil, dialect.ErrConflict
	}
	return counts, err
}

// meetsNewerKey tells why new rows broke a unique key. ON CONFLICT fails only on a row that the snapshot does not hold.
func (t *transaction) meetsNewerKey(inserts []string) bool {
	commands := []command{{sql: "ROLLBACK TO unapplied"}}
	for _, insert := range inserts {
		commands = append(commands, command{sql: insert + " ON CONFLICT DO NOTHING"})
	}
	return stateOf(t.run(commands...)) == "40001"
}

func (t *transaction) InsertDefaults() error {
	return t.run(command{sql: "INSERT INTO " + qualified(t.Name) + " DEFAULT VALUES"})
}
