package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"flightgate/internal/sqlgen"
	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// deletedAtOnce bounds the row ids that a DELETE holds in memory.
const deletedAtOnce = 500_000

// listUniqueKeys gives each key's columns in order. An index on an expression has one with no name.
const listUniqueKeys = `SELECT key, name FROM (
 SELECT '' AS key, pk AS place, name FROM pragma_table_info(@) WHERE pk > 0
 UNION ALL SELECT l.name, x.seqno, x.name FROM pragma_index_list(@) l, pragma_index_info(l.name) x
 WHERE l."unique" AND NOT l.partial AND l.origin <> 'pk' AND NOT EXISTS (SELECT 1 FROM pragma_index_info(l.name) WHERE cid < 0)
) ORDER BY key, place`

func (t *transaction) about(sql string) ([][]string, error) {
	return t.Texts(strings.ReplaceAll(sql, "@", quoteText(t.Name.Table)))
}

func (t *transaction) UniqueKeys() ([][]string, error) {
	rows, err := t.about(listUniqueKeys)
	return dialect.KeysOf(rows), err
}

// count runs a statement, and returns how many rows it changed by itself.
func (t *transaction) count(sql string) (int64, error) {
	err := t.run(sql)
	return sqlite3.Xsqlite3_changes64(t.conn.tls, t.conn.db), err
}

func (t *transaction) Push(push dialect.Push) (rows int64, taken bool, err error) {
	var set []string
	for _, a := range push.Set {
		value := stored(a.Column.Data.(reading), a.Value)
		if set = append(set, quoteName(a.Column.Name)+" = "+value); value == "" {
			return 0, false, nil
		}
	}
	table, err := t.written()
	if err != nil {
		return 0, false, err
	}
	defaultOf, err := t.defaults()
	if err != nil {
		return 0, false, err
	}
	sql := "DELETE FROM " + table.name
	if push.Verb == pushdown.Update {
		set = append(set, dialect.Staged{Defaults: push.Defaults}.Assignments(quoteName, defaultOf)...)
		sql = "UPDATE" + table.onConflict + " " + table.name + " SET " + strings.Join(set, ", ")
	}
	rows, err = t.count(sql + " WHERE " + push.Where)
	return rows, true, err
}

// Stored implements [dialect.Copier].
func (database) Stored(column *dialect.Column, value sqlgen.Term) string {
	return stored(column.Data.(reading), value)
}

// stored spells a value as [binderFor] would store it, or returns "".
func stored(r reading, value sqlgen.Term) string {
	if value.Constant != nil {
		sql, _ := constant(*value.Constant, r.declaration, exactFloat)
		return sql
	}
	switch t := value.Type; {
	case t != r.ownType() || isWide(t):
	case t.Kind == pushdown.Decimal && t.Scale > 0:
		if t.Precision <= floatDigits {
			return fmt.Sprintf("(%s / %d.0)", value.SQL, powerOfTen(t.Scale))
		}
	case t.Kind == pushdown.Timestamp:
		return "replace(" + value.SQL + ", '.000000', '')"
	case t.Kind == pushdown.TimestampTZ:
		return "(replace(" + value.SQL + ", '.000000', '') || '+00:00')"
	default:
		return value.SQL
	}
	return ""
}

// constant spells what [binderFor] would store.
func constant(v pushdown.Value, d declaration, spellFloat func(float64) string) (string, error) {
	if v.Null {
		return "NULL", nil
	}
	bound, err := binderFor(v.Type, d)(dialect.ArrayOf(v), 0)
	if err != nil {
		return "", err
	}
	switch bound := bound.(type) {
	case float64:
		return spellFloat(bound), nil
	case []byte:
		return fmt.Sprintf("x'%X'", bound), nil
	case string:
		if sql, ok := (syntax{}).Literal(pushdown.TextValue(bound)); ok {
			return sql, nil
		}
		return "", errors.New("the text has too many NUL characters")
	}
	return fmt.Sprint(bound), nil
}

// nameAsText matches a default that is written as a name, and stands for that text.
var nameAsText = regexp.MustCompile(`(?s)^(?:"((?:[^"]|"")*)"|\x60([^\x60]*)\x60|\[([^]]*)]|([\pL_][\pL\pN_$]*))$`)

// defaults spells each column's default, since an UPDATE has no word for it.
func (t *transaction) defaults() (func(*dialect.Column) string, error) {
	rows, err := t.about("SELECT name, dflt_value FROM pragma_table_info(@) WHERE dflt_value IS NOT NULL")
	return func(column *dialect.Column) string {
		at := slices.IndexFunc(rows, func(row []string) bool { return row[0] == column.Name })
		if at < 0 {
			return "NULL"
		}
		name := nameAsText.FindStringSubmatch(rows[at][1])
		if name != nil && firstKeyword(name[4], "NULL", "TRUE", "FALSE", "CURRENT_TIME", "CURRENT_DATE", "CURRENT_TIMESTAMP") == "" {
			return quoteText(cmp.Or(strings.ReplaceAll(name[1], `""`, `"`), name[2], name[3], name[4]))
		}
		return "(" + rows[at][1] + "\n)"
	}, err
}

// findRowID gives a name for the row id that no column has taken.
const findRowID = `SELECT column1 FROM (VALUES ('rowid'), ('_rowid_'), ('oid')), pragma_table_list(@)
WHERE NOT wr AND column1 NOT IN (SELECT lower(name) FROM pragma_table_xinfo(@))`

const listKeyParts = `SELECT x.name, x.coll FROM pragma_table_list(@) t, pragma_index_list(@) l, pragma_index_xinfo(l.name) x
WHERE t.wr AND l.origin = 'pk' AND x.key ORDER BY x.seqno`

// A key may hold any storage class, so it travels as text that starts with a letter for that.
const (
	keyAsText   = `CASE typeof(@) WHEN 'integer' THEN 'i' || @ WHEN 'real' THEN 'r' || quote(@) WHEN 'text' THEN 't' || hex(@) ELSE 'b' || hex(@) END`
	keyFromText = `(CASE substr(@, 1, 1) WHEN 'i' THEN CAST(substr(@, 2) AS INTEGER) WHEN 'r' THEN CAST(substr(@, 2) AS REAL)` +
		` WHEN 't' THEN CAST(unhex(substr(@, 2)) AS TEXT) ELSE unhex(substr(@, 2)) END)`
)

func (t *transaction) Address() (address []dialect.Address, _ error) {
	table := quoteName(t.Name.Table)
	if names, err := t.about(findRowID); err != nil {
		return nil, err
	} else if len(names) > 0 {
		part := dialect.NewAddress(0, pushdown.BigInt, names[0][0], "", reading{enforced: true})
		part.Own = table + "." + names[0][0]
		return []dialect.Address{part}, nil
	}
	key, err := t.about(listKeyParts)
	if err != nil || len(key) == 0 {
		return nil, cmp.Or(err, pushdown.Errorf(pushdown.FailedPrecondition, "its columns rowid, _rowid_ and oid hide its row ids; rename one of them"))
	}
	for i, column := range key {
		part := dialect.NewAddress(i, pushdown.Varchar, strings.ReplaceAll(keyAsText, "@", quoteName(column[0])), "", reading{enforced: true})
		part.Own, part.Staged = table+"."+quoteName(column[0]), strings.ReplaceAll(keyFromText, "@", part.Staged)+" COLLATE "+quoteName(column[1])
		address = append(address, part)
	}
	return address, nil
}

// Stage declares no types, so that only the table's own affinity converts a value. A table that got no rows is left for the next.
func (t *transaction) Stage(name string, rows dialect.Change) (string, error) {
	if err := t.run("CREATE TEMP TABLE IF NOT EXISTS " + name + " (" + rows.List(quoteName) + ")"); err != nil {
		return "", err
	}
	return "temp." + name, t.load("INSERT INTO temp."+name, rows)
}

func (t *transaction) Apply(address []dialect.Address, changes []dialect.Staged) ([]int64, error) {
	table, err := t.written()
	if err != nil {
		return nil, err
	}
	defaultOf, err := t.defaults()
	counts := make([]int64, len(changes))
	for i := 0; i < len(changes) && err == nil; i++ {
		switch change := changes[i]; change.Verb {
		case pushdown.Delete:
			counts[i], err = t.delete(address, change)
		case pushdown.Update:
			counts[i], err = t.count(fmt.Sprintf("UPDATE%s %s SET %s FROM %s AS %s WHERE %s", table.onConflict, table.name,
				strings.Join(change.Assignments(quoteName, defaultOf), ", "), change.From, dialect.StagedAlias, dialect.Match(address)))
		case pushdown.Insert:
			counts[i], err = t.count("INSERT" + table.onConflict + " INTO " + change.Insert(table.name, quoteName))
		}
		if err == nil {
			err = t.run("DROP TABLE " + changes[i].From)
		}
	}
	return counts, err
}

// delete takes several statements, unless a key of the table to itself must be checked after all of its rows.
func (t *transaction) delete(address []dialect.Address, change dialect.Staged) (total int64, _ error) {
	own, err := t.about(`SELECT 1 FROM pragma_foreign_key_list(@) WHERE "table" = @ COLLATE NOCASE`)
	step := int64(deletedAtOnce)
	if len(own) > 0 {
		step = change.Rows
	}
	for done := int64(0); done < change.Rows && err == nil; done += step {
		var count int64
		count, err = t.count(fmt.Sprintf("DELETE FROM %s WHERE (%s) IN (SELECT %s FROM %s AS %s WHERE %[5]s.rowid BETWEEN %d AND %d)",
			quoteName(t.Name.Table), dialect.Join(address, ", ", func(part dialect.Address) string { return part.Own }),
			dialect.Join(address, ", ", func(part dialect.Address) string { return part.Staged }), change.From, dialect.StagedAlias, done+1, done+step))
		total += count
	}
	return total, err
}

func (t *transaction) InsertDefaults() error {
	table, err := t.written()
	if err != nil {
		return err
	}
	return t.run("INSERT" + table.onConflict + " INTO " + table.name + " DEFAULT VALUES")
}
