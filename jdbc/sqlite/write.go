package sqlite

import (
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

func (database) CheckNames(schema string, names []string) error {
	if schema != schemaName {
		return pushdown.Errorf(pushdown.NotFound, "a SQLite file has only the schema %s", schemaName)
	}
	for _, name := range names {
		if name == "" || strings.Contains(name, "\x00") {
			return pushdown.Errorf(pushdown.InvalidArgument, "%q cannot be a name in SQLite", name)
		}
	}
	return nil
}

// BatchTable needs no lock of its own, as a transaction has the whole file's.
func (t *transaction) BatchTable(stream string) (dialect.BatchTable, error) {
	found, err := t.conn.text("SELECT name FROM sqlite_schema WHERE name = " + quoteText(dialect.BatchTableName))
	return dialect.BatchTable{
		From: quoteName(dialect.BatchTableName), Stream: quoteText(stream), Table: quoteText(t.Name.Table),
		Exists: found != "", OnConflict: "ON CONFLICT DO NOTHING",
	}, err
}

func (t *transaction) Lock() ([]dialect.Column, error) {
	about, exists, err := t.conn.relation(t.Name.Table)
	if err != nil || !exists || about.kind == "view" {
		return nil, cmp.Or(err, pushdown.Errorf(pushdown.NotFound, "it no longer exists"))
	}
	if err := t.checkOwner(); err != nil {
		return nil, err
	}
	table, err := t.conn.describe(t.Name, about)
	if err != nil {
		return nil, err
	}
	return table.Columns, nil
}

// Obstructs is never so, as a writer that waits for the file holds up no reader.
func (*transaction) Obstructs() (bool, error) { return false, nil }

// Claim has nothing to check, as nobody else writes while the transaction lasts.
func (*transaction) Claim(string) error { return nil }

func (t *transaction) Drop() error { return t.run("DROP TABLE " + quoteName(t.Name.Table)) }

func (t *transaction) Create(change dialect.Change, _ func() error) error {
	if t.Verb == dialect.Replace {
		if err := t.Drop(); err != nil {
			return err
		}
	}
	if taken, _ := t.conn.text("SELECT type FROM sqlite_schema WHERE type <> 'trigger' AND name = " + quoteText(t.Name.Table) + " COLLATE NOCASE"); taken != "" {
		return pushdown.Errorf(pushdown.AlreadyExists, "a %s of that name already exists", taken)
	}
	if err := t.run("CREATE TABLE " + quoteName(t.Name.Table) + " " + change.Definition(quoteName)); err != nil {
		return err
	}
	return t.Insert(change)
}

func (t *transaction) Insert(change dialect.Change) error {
	table, err := t.written()
	if err != nil {
		return err
	}
	return t.load("INSERT"+table.onConflict+" INTO "+table.name, change)
}

// written is how a statement names the table that it changes.
type written struct{ name, onConflict string }

// written has OR ABORT override a constraint's ON CONFLICT, which might skip or replace rows.
// It is left out otherwise, as it also overrides the statements of triggers.
func (t *transaction) written() (written, error) {
	table := written{name: quoteName(t.Name.Table)}
	definition, err := t.conn.text("SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = " + quoteText(t.Name.Table))
	if firstKeyword(definition, "CONFLICT") != "" && firstKeyword(definition, "IGNORE", "REPLACE") != "" {
		table.onConflict = " OR ABORT"
	}
	return table, err
}

// load runs an INSERT, given up to the table's name, for each row, or once for a query.
func (t *transaction) load(insert string, change dialect.Change) (err error) {
	if change.Query != nil {
		if err = t.conn.check(*change.Query); err == nil {
			*change.Copied, err = t.count(insert + " (" + change.List(quoteName) + ") " + change.Query.SQL)
		}
		return err
	}
	statement, err := t.conn.query(insert + " (" + change.List(quoteName) + ") VALUES " + change.Placeholders())
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	return sqldb.Rows(change, func(field arrow.Field) sqldb.Binder {
		d := declaration{declared: change.Types[field.Name]}
		if column := change.Columns[field.Name]; column != nil {
			d = column.Data.(reading).declaration
		}
		return binderFor(pushdown.TypeOf(field), d)
	}, statement.run)
}
