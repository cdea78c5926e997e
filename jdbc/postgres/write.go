package postgres

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

const maxNameBytes = 63

// storedTypes has the kinds that remoteTypes lacks.
var storedTypes = map[pushdown.Kind]string{
	pushdown.TinyInt: "int2", pushdown.UTinyInt: "int2", pushdown.USmallInt: "int4", pushdown.UInteger: "int8",
	pushdown.UBigInt: "numeric(20,0)", pushdown.HugeInt: "numeric(38,0)", pushdown.JSON: "json", pushdown.Interval: "interval",
	pushdown.TimeNS: "time", pushdown.TimestampS: "timestamp", pushdown.TimestampMS: "timestamp", pushdown.TimestampNS: "timestamp",
	pushdown.TimestampTZNS: "timestamptz",
}

func (d *database) ColumnType(field arrow.Field) string {
	if list, ok := field.Type.(*arrow.ListType); ok {
		if element := d.ColumnType(list.ElemField()); element != "" && strings.Count(element, "[") < maxDimensions {
			return element + "[]"
		}
		return ""
	}
	t := pushdown.TypeOf(field)
	if t.Kind == pushdown.Decimal {
		return t.String()
	}
	return cmp.Or(storedTypes[t.Kind], remoteTypes[t.Kind])
}

func (*database) CheckNames(schema string, names []string) error {
	if schema == "information_schema" || strings.HasPrefix(schema, "pg_") {
		return pushdown.Errorf(pushdown.PermissionDenied, "a system schema cannot be written")
	}
	for _, name := range names {
		if name == "" || len(name) > maxNameBytes || !isStorable(name) {
			return pushdown.Errorf(pushdown.InvalidArgument, "%q cannot be a name in PostgreSQL, which takes 1 to %d bytes and no NUL", name, maxNameBytes)
		}
	}
	return nil
}

func qualified(name pushdown.TableName) string {
	return pushdown.QuoteName(name.Schema) + "." + pushdown.QuoteName(name.Table)
}

// commitDurably keeps a crash of the server from undoing a batch that its stream has passed.
const commitDurably = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"

// advisoryLock holds a name until the transaction ends.
func advisoryLock(name string) command {
	key := fnv.New64a()
	_, _ = key.Write([]byte(dialect.BatchTableName + "/" + name)) // a hash never fails
	return command{sql: "SELECT pg_advisory_xact_lock($1::int8)", parameters: []string{strconv.FormatUint(key.Sum64()>>1, 10)}}
}

// BatchTable waits for any transaction of the stream, such as a killed gateway's. A
// lock on the row would not do, as an uncommitted row or table cannot be seen.
func (t *transaction) BatchTable(stream string) (dialect.BatchTable, error) {
	var found [][]string
	name := pushdown.TableName{Schema: t.Name.Schema, Table: dialect.BatchTableName}
	commands := []command{collect(&found, namedRelation, name.Schema, name.Table)}
	if stream != "" {
		commands = append([]command{advisoryLock(stream), {sql: commitDurably}}, commands...)
	}
	err := t.run(commands...)
	if err == nil && len(found) == 0 && t.Verb != 0 { // even CREATE TABLE IF NOT EXISTS fails in a race
		err = t.run(advisoryLock("schema " + name.Schema))
	}
	return dialect.BatchTable{
		From: qualified(name), Stream: quoteText(stream), Table: quoteText(t.Name.Table),
		Exists: len(found) > 0, OnConflict: "ON CONFLICT DO NOTHING",
	}, err
}

func (t *transaction) Lock() (columns []dialect.Column, err error) {
	// A weaker lock would admit SELECT FOR UPDATE, which would then miss its row.
	mode := "EXCLUSIVE"
	switch t.Verb {
	case dialect.Append, dialect.Edit:
		mode = "ROW EXCLUSIVE"
	case dialect.Drop, dialect.Alter:
		mode = "ACCESS EXCLUSIVE"
	}
	var commands []command
	if t.IsFirst && t.span != dialect.OneWrite {
		t.hasSnapshot, t.sealed = t.span == dialect.Statements || t.Rewrites, pushdown.TableName{}
		if commands = append([]command{{sql: "ROLLBACK"}}, t.start()...); mode != "ROW EXCLUSIVE" {
			t.sealed = t.Name
		}
	} else if t.Verb == dialect.Edit && t.Rewrites && !t.hasSnapshot { // so the rows must stay as they are read
		mode = "EXCLUSIVE"
	}
	lock := []command{{sql: "LOCK TABLE " + qualified(t.Name) + " IN " + mode + " MODE"}}
	if t.hasSnapshot {
		lock = append(lock, checkUnchangedSinceBegin)
	}
	if t.hasSnapshot && !t.IsFirst {
		lock = checkNoNewerHeir(t.Name, lock)
	}
	commands = append(append(commands, lock...), collectColumns(&t.columns, t.Name))
	err = t.run(commands...)
	for _, a := range t.columns {
		columns = append(columns, t.conn.database.column(a))
	}
	return columns, err
}

// Claim leaves a DELETE to the server, which sees only the snapshot's rows and fails on one that has
// changed. But a DROP takes newer rows too. Only the validation of a constraint sees those, so one that
// always holds adds them up.
func (t *transaction) Claim(string) error {
	if t.span != dialect.Statements || t.Verb&(dialect.Drop|dialect.Replace|dialect.Alter) == 0 || t.sealed == t.Name {
		return nil
	}
	defer t.Hurry()()
	const sum = "current_setting('flightgate.sum')::numeric"
	table, hash := qualified(t.Name), "hashtextextended(ROW("+dialect.Join(t.columns, ", ", func(a attribute) string { return pushdown.QuoteName(a.Name) })+`)::text COLLATE "C", 0)`
	var same [][]string
	if err := t.run(command{sql: "SAVEPOINT unclaimed"}, command{sql: "SET LOCAL flightgate.sum = 0"},
		command{sql: "ALTER TABLE " + table + " ADD CHECK (set_config('flightgate.sum', (" + sum + " + " + hash + ")::text, true) IS NOT NULL)"},
		collect(&same, "SELECT coalesce(sum("+hash+"), 0) = "+sum+" FROM "+table),
		command{sql: "ROLLBACK TO unclaimed"}, command{sql: "RELEASE unclaimed"}); err != nil || same[0][0] == "t" {
		return err
	}
	return dialect.ErrConflict
}

const obstructedReads = `SELECT 1 FROM pg_locks reader, unnest(pg_blocking_pids(reader.pid)) AS ahead(pid)
WHERE NOT reader.granted AND reader.mode = 'AccessShareLock' AND pg_backend_pid() = ANY (pg_blocking_pids(ahead.pid))`

func (t *transaction) Obstructs() (bool, error) {
	rows, err := t.Texts(obstructedReads)
	return len(rows) > 0, err
}

func (t *transaction) Drop() error {
	defer t.Hurry()()
	return t.run(command{sql: "DROP TABLE " + qualified(t.Name)})
}

// Create fills a replacement under another name, so that the old table can be
// read until the end.
func (t *transaction) Create(change dialect.Change, _ func() error) error {
	name := t.Name
	if t.Verb == dialect.Replace && change.Constraints.IsZero() {
		name.Table = dialect.StagingName()
	} else if t.Verb == dialect.Replace { // whose constraints are named after it
		if err := t.Drop(); err != nil {
			return err
		}
	}
	if err := t.run(command{sql: "CREATE TABLE " + qualified(name) + " " + change.Definition(pushdown.QuoteName)}, collectColumns(&t.columns, name)); err != nil {
		return err
	}
	if err := t.copyTo(qualified(name), change); err != nil || name == t.Name {
		return err
	}
	defer t.Hurry()()
	return t.run(command{sql: "DROP TABLE " + qualified(t.Name)},
		command{sql: "ALTER TABLE " + qualified(name) + " RENAME TO " + pushdown.QuoteName(t.Name.Table)})
}

// unlikeCopy lists what COPY would not treat as INSERT does: the columns that are
// always generated, and with no name, row security or a rule on INSERT.
const unlikeCopy = `SELECT attname::text FROM pg_attribute WHERE attrelid = $1::text::regclass AND (attidentity = 'a' OR attgenerated <> '')
UNION ALL SELECT '' WHERE row_security_active($1::text::regclass)
 OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::text::regclass AND ev_type = '3')`

func (t *transaction) Insert(change dialect.Change) error {
	var found [][]string
	if err := t.run(collect(&found, unlikeCopy, qualified(t.Name))); err != nil {
		return err
	}
	unlike := slices.Concat(found...)
	if at := slices.IndexFunc(unlike, func(name string) bool {
		return slices.ContainsFunc(change.Schema.Fields(), func(field arrow.Field) bool { return change.NameOf(field) == name })
	}); at >= 0 {
		return pushdown.Errorf(pushdown.InvalidArgument, "column %q is GENERATED ALWAYS, and takes no value; "+
			"list the other columns, or make an identity column GENERATED BY DEFAULT", unlike[at])
	}
	if !slices.Contains(unlike, "") {
		return t.copyTo(qualified(t.Name), change)
	}
	staged, err := t.Stage(dialect.StagingName(), change)
	if err != nil {
		return err
	}
	return t.run(command{sql: "INSERT INTO " + qualified(t.Name) + " (" + change.List(pushdown.QuoteName) + ") SELECT * FROM " + staged})
}

func (t *transaction) copyTo(table string, change dialect.Change) error {
	if change.Query != nil {
		commands := []command{{sql: "INSERT INTO " + table + " (" + change.List(pushdown.QuoteName) + ") " + change.Query.SQL, count: change.Copied}}
		if t.hasSnapshot {
			commands = append(commands, checkUnchangedSinceBegin)
		}
		return t.run(commands...)
	}
	var written []attribute
	for _, field := range change.Schema.Fields() {
		at := slices.IndexFunc(t.columns, func(a attribute) bool { return a.Name == change.NameOf(field) })
		switch {
		case at >= 0:
			written = append(written, t.columns[at])
		case strings.HasPrefix(field.Name, pushdown.AddressPrefix):
			written = append(written, change.Columns[field.Name].Data.(attribute))
		default:
			return dialect.ErrChanged
		}
	}
	format, options := newRowFormat(written, change), "FORMAT binary"
	if format.asText {
		options = "FORMAT text"
	}
	if t.Verb&(dialect.Create|dialect.Replace) != 0 { // or a reader whose snapshot is older would find the table empty
		options += ", FREEZE"
	}
	return t.conn.copyIn(t.ctx, "COPY "+table+" ("+change.List(pushdown.QuoteName)+") FROM STDIN ("+options+")",
		func(to *copySender) error { return format.encode(change, to) })
}
