package postgres

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

func (d *database) Default(field arrow.Field, value pushdown.Default) (string, error) {
	switch {
	case !value.IsNow:
		return d.constant(attribute{}, value.Value)
	case pushdown.TypeOf(field).Kind.IsZoned():
		return "now()", nil
	}
	return "(now() AT TIME ZONE 'UTC')", nil
}

// define runs statements under a savepoint, so that the server's refusal leaves the transaction as it was.
func (t *transaction) define(statements ...string) error {
	commands := []command{{sql: "SAVEPOINT undefined"}}
	for _, statement := range append(statements, "RELEASE undefined") {
		commands = append(commands, command{sql: statement})
	}
	err := t.run(commands...)
	if err != nil && !t.conn.busy {
		_ = t.promptly(command{sql: "ROLLBACK TO undefined"}, command{sql: "RELEASE undefined"}) // or else it is not intact
	}
	return err
}

func (t *transaction) alter(change string) error {
	return t.define("ALTER TABLE " + qualified(t.Name) + " " + change)
}

func (t *transaction) AddColumn(column dialect.Change) error {
	return t.alter("ADD COLUMN " + strings.Join(column.Elements(pushdown.QuoteName), ", ADD "))
}

// findShared names what the server would drop with a column, though it covers others too.
const findShared = `WITH RECURSIVE family (oid) AS (SELECT $1::text::regclass::oid UNION SELECT inhrelid FROM family JOIN pg_inherits ON inhparent = family.oid),
dropped AS (SELECT attrelid, attnum FROM pg_attribute WHERE attrelid IN (TABLE family) AND attname = $2::text::name)
SELECT 'constraint ' || quote_ident(conname) FROM pg_constraint JOIN dropped ON conrelid = attrelid WHERE attnum = ANY (conkey) AND attnum <> ANY (conkey)
UNION ALL SELECT pg_describe_object(own.classid, own.objid, own.objsubid) FROM dropped
 JOIN pg_depend own ON own.refclassid = 'pg_class'::regclass AND own.refobjid = attrelid AND own.refobjsubid = attnum
WHERE own.classid IN ('pg_class'::regclass, 'pg_statistic_ext'::regclass) AND (own.objsubid NOT IN (0, attnum) OR own.objsubid = 0 AND EXISTS (
 SELECT FROM pg_depend other WHERE (other.classid, other.objid, other.refclassid, other.refobjid) = (own.classid, own.objid, own.refclassid, own.refobjid)
  AND other.refobjsubid NOT IN (0, attnum)))
UNION ALL SELECT 'index ' || indexrelid::regclass FROM pg_index JOIN dropped ON indrelid = attrelid
WHERE attnum = ANY (indkey::int2[]) AND EXISTS (SELECT FROM unnest(indkey::int2[]) part WHERE part NOT IN (0, attnum))`

func (t *transaction) DropColumn(column string) error {
	var shared [][]string
	if err := t.run(collect(&shared, findShared, qualified(t.Name), column)); err != nil {
		return err
	} else if len(shared) > 0 {
		return dialect.SharedWith(column, shared[0][0])
	}
	return t.alter("DROP COLUMN " + pushdown.QuoteName(column))
}

func (t *transaction) RenameColumn(column, to string) error {
	return t.alter("RENAME COLUMN " + pushdown.QuoteName(column) + " TO " + pushdown.QuoteName(to))
}

func (t *transaction) RenameTable(to string) error {
	err := t.alter("RENAME TO " + pushdown.QuoteName(to))
	if err == nil && t.sealed == t.Name {
		t.sealed.Table = to
	}
	return err
}

func (t *transaction) CreateSchema() error {
	if err := t.conn.database.CheckNames(t.Name.Schema, []string{t.Name.Schema}); err != nil {
		return err
	}
	return t.define("CREATE SCHEMA " + pushdown.QuoteName(t.Name.Schema))
}

// findOutsider names a partition in another schema, which would go with its table.
const findOutsider = `SELECT c.oid::regclass::text FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_class parent ON parent.oid = inhparent
WHERE parent.relnamespace = $1::text::regnamespace AND c.relnamespace <> parent.relnamespace AND parent.relkind = 'p'
UNION ALL SELECT parent.oid::regclass::text FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_class parent ON parent.oid = inhparent
WHERE c.relnamespace = $1::text::regnamespace AND c.relnamespace <> parent.relnamespace AND c.relkind IN ('r', 'p')`

func (t *transaction) DropSchema(tables []pushdown.TableName) error {
	var outsiders [][]string
	schema := pushdown.QuoteName(t.Name.Schema)
	if err := t.run(collect(&outsiders, findOutsider, schema)); err != nil {
		return err
	} else if len(outsiders) > 0 {
		return pushdown.Errorf(pushdown.FailedPrecondition,
			"table %s of another schema shares rows with one of its tables, and would lose them; drop or detach the partition first", outsiders[0][0])
	}
	tables = append(slices.Clip(tables), pushdown.TableName{Schema: t.Name.Schema, Table: dialect.BatchTableName})
	return t.define("DROP TABLE IF EXISTS "+dialect.Join(tables, ", ", qualified), "DROP SCHEMA "+schema)
}
