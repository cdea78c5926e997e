package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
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

func (*database) CheckName(table pushdown.TableName, columns []arrow.Field) error {
	if table.Schema == "information_schema" || strings.HasPrefix(table.Schema, "pg_") {
		return pushdown.Errorf(pushdown.PermissionDenied, "a system schema cannot be written")
	}
	for _, name := range dialect.Names(table, columns) {
		if name == "" || len(name) > maxNameBytes || !isStorable(name) {
			return pushdown.Errorf(pushdown.InvalidArgument, "%q cannot be a name in PostgreSQL, which takes 1 to %d bytes and no NUL", name, maxNameBytes)
		}
	}
	return nil
}

func qualified(name pushdown.TableName) string {
	return quoteName(name.Schema) + "." + quoteName(name.Table)
}

// transaction is rolled back by closing its connection.
type transaction struct {
	dialect.Intent
	ctx  context.Context
	conn *conn
	// columns were described under the lock, as the server would take binary values
	// for any type of their size.
	columns []attribute
}

func (d *database) Begin(ctx context.Context, intent dialect.Intent) (dialect.Transaction, error) {
	return d.begin(ctx, intent)
}

func (d *database) begin(ctx context.Context, intent dialect.Intent) (*transaction, error) {
	c, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	t := &transaction{Intent: intent, ctx: ctx, conn: c}
	if err := t.run(command{sql: "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE"}, command{sql: pinSettings},
		command{sql: fmt.Sprint("SET LOCAL lock_timeout = ", dialect.LockWait.Milliseconds())}); err != nil {
		return nil, t.End(err)
	}
	return t, nil
}

func (t *transaction) run(commands ...command) error { return t.conn.run(t.ctx, commands...) }

func (t *transaction) Texts(sql string) (rows [][]string, err error) {
	err = t.run(collect(&rows, sql))
	return rows, err
}

func (t *transaction) Commit() error {
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	// A cancel now could not say what became of the write.
	err := t.conn.run(context.WithoutCancel(t.ctx), command{sql: "COMMIT"})
	if err != nil && t.conn.busy {
		return dialect.UnknownOutcome(err)
	}
	return err
}

func (t *transaction) End(failure error) error {
	_ = t.conn.Close()
	if pushdown.CodeOf(failure) == pushdown.Unavailable { // which may say that the outcome is unknown
		return failure
	}
	return t.conn.database.explainRefusal(t.ctx, failure)
}

func (t *transaction) Lock() (columns []dialect.Column, err error) {
	// A weaker lock would admit SELECT FOR UPDATE, which would then miss its row.
	mode := "EXCLUSIVE"
	switch t.Verb {
	case dialect.Append:
		mode = "ROW EXCLUSIVE"
	case dialect.Drop:
		mode = "ACCESS EXCLUSIVE"
	}
	err = t.run(command{sql: "LOCK TABLE " + qualified(t.Name) + " IN " + mode + " MODE"}, t.describe(t.Name))
	for _, a := range t.columns {
		columns = append(columns, t.conn.database.column(a))
	}
	return columns, err
}

func (t *transaction) describe(name pushdown.TableName) command {
	t.columns = nil
	return collectJSON(&t.columns, describeColumns, name.Schema, name.Table)
}

const obstructedReads = `SELECT 1 FROM pg_locks reader, unnest(pg_blocking_pids(reader.pid)) AS ahead(pid)
WHERE NOT reader.granted AND reader.mode = 'AccessShareLock' AND pg_backend_pid() = ANY (pg_blocking_pids(ahead.pid))`

func (t *transaction) Obstructs() (bool, error) {
	rows, err := t.Texts(obstructedReads)
	return len(rows) > 0, err
}

func (t *transaction) Delete(conditions []string) error {
	for _, condition := range conditions {
		if err := t.run(command{sql: "DELETE FROM " + qualified(t.Name) + " WHERE " + condition}); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) Drop() error { return t.run(command{sql: "DROP TABLE " + qualified(t.Name)}) }

// Create fills a replacement under another name, so that the old table can be
// read until the end.
func (t *transaction) Create(change dialect.Change, _ func() error) error {
	name := t.Name
	if t.Verb == dialect.Replace {
		name.Table = dialect.StagingName()
	}
	columns := change.List(func(field arrow.Field) string {
		return quoteName(field.Name) + " " + cmp.Or(change.Types[field.Name], t.conn.database.ColumnType(field))
	})
	if err := t.run(command{sql: "CREATE TABLE " + qualified(name) + " (" + columns + ")"}, t.describe(name)); err != nil {
		return err
	}
	if err := t.copyTo(qualified(name), change); err != nil || t.Verb != dialect.Replace {
		return err
	}
	defer t.Hurry()()
	return t.run(command{sql: "DROP TABLE " + qualified(t.Name)},
		command{sql: "ALTER TABLE " + qualified(name) + " RENAME TO " + quoteName(t.Name.Table)})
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
	if at := slices.IndexFunc(unlike, change.Schema.HasField); at >= 0 {
		return pushdown.Errorf(pushdown.InvalidArgument, "column %q is GENERATED ALWAYS, and takes no value; "+
			"list the other columns, or make an identity column GENERATED BY DEFAULT", unlike[at])
	}
	if !slices.Contains(unlike, "") {
		return t.copyTo(qualified(t.Name), change)
	}
	staged := "pg_temp." + dialect.StagingName()
	columns := change.List(func(f arrow.Field) string { return quoteName(f.Name) + " " + change.Column(f.Name).RemoteType })
	if err := t.run(command{sql: "CREATE TABLE " + staged + " (" + columns + ") ON COMMIT DROP"}); err != nil {
		return err
	}
	if err := t.copyTo(staged, change); err != nil {
		return err
	}
	return t.run(command{sql: "INSERT INTO " + qualified(t.Name) + " (" + columnNames(change) + ") SELECT * FROM " + staged})
}

func columnNames(change dialect.Change) string {
	return change.List(func(field arrow.Field) string { return quoteName(field.Name) })
}

func (t *transaction) copyTo(table string, change dialect.Change) error {
	var written []attribute
	for _, field := range change.Schema.Fields() {
		at := slices.IndexFunc(t.columns, func(a attribute) bool { return a.Name == field.Name })
		if at < 0 {
			return dialect.ErrChanged
		}
		written = append(written, t.columns[at])
	}
	format, options := newRowFormat(written, change.Exact), "FORMAT binary"
	if format.asText {
		options = "FORMAT text"
	}
	if change.Table == nil { // or a reader whose snapshot is older would find the table empty
		options += ", FREEZE"
	}
	return t.conn.copyIn(t.ctx, "COPY "+table+" ("+columnNames(change)+") FROM STDIN ("+options+")",
		func(to *copySender) error { return format.encode(change, to) })
}

// writeCodes amends codes, for writes.
var writeCodes = map[string]pushdown.Code{
	"22001": pushdown.OutOfRange, "3F000": pushdown.NotFound, "42P01": pushdown.NotFound,
	"42P07": pushdown.AlreadyExists, "42P10": pushdown.InvalidArgument, "55P03": pushdown.Aborted,
}

const defineConstraint = `SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
 JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2 AND k.conname = $3`

// explainRefusal adds the column or constraint at fault to the server's error.
func (d *database) explainRefusal(ctx context.Context, err error) error {
	var reported stateError
	if !errors.As(err, &reported) {
		return err
	}
	response, code := reported.response, cmp.Or(writeCodes[reported.state], pushdown.CodeOf(err))
	if response.TableName == "pg_type" || response.TableName == "pg_class" {
		return pushdown.Errorf(pushdown.Aborted, "another transaction created it meanwhile")
	}
	if strings.HasPrefix(reported.state, "23") {
		code = pushdown.InvalidArgument
	}
	notes := []string{reported.Error(), response.Detail, response.Where}
	if reported.state == "23514" && response.TableName != "" { // the other violations name their columns
		if c, err := d.connect(ctx); err == nil {
			var rows [][]string
			_ = c.run(ctx, collect(&rows, defineConstraint, response.SchemaName, response.TableName, response.ConstraintName))
			_ = c.Close()
			notes = slices.Insert(notes, 1, slices.Concat(rows...)...)
		}
	}
	return pushdown.Errorf(code, "%s", strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; "))
}
