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

// transact runs work in a transaction, which closing the connection rolls back.
func (d *database) transact(ctx context.Context, work func(*conn) error) error {
	c, err := d.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	if err = c.run(ctx, command{sql: "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE"}, command{sql: pinSettings},
		command{sql: fmt.Sprint("SET LOCAL lock_timeout = ", dialect.LockWait.Milliseconds())}); err == nil {
		err = cmp.Or(work(c), context.Cause(ctx))
	}
	if err == nil {
		// A cancel now could not say what became of the write.
		if err = c.run(context.WithoutCancel(ctx), command{sql: "COMMIT"}); err != nil && c.busy {
			return dialect.UnknownOutcome(err)
		}
	}
	return d.explainRefusal(ctx, err)
}

func (d *database) Drop(ctx context.Context, table *dialect.Table) error {
	return d.transact(ctx, func(c *conn) error { return c.run(ctx, command{sql: "DROP TABLE " + table.From}) })
}

func (d *database) Apply(ctx context.Context, change dialect.Change) error {
	return d.transact(ctx, func(c *conn) error {
		if change.Table == nil {
			return c.create(ctx, change)
		}
		if err := c.record(ctx, change); err != nil {
			return err
		}
		// Without the stronger lock, two overwrites would each keep the other's rows.
		mode := "ROW EXCLUSIVE"
		if len(change.Deletes) > 0 {
			mode = "SHARE ROW EXCLUSIVE"
		}
		first := []command{{sql: "LOCK TABLE " + change.Table.From + " IN " + mode + " MODE"}}
		for _, condition := range change.Deletes {
			first = append(first, command{sql: "DELETE FROM " + change.Table.From + " WHERE " + condition})
		}
		for _, step := range first {
			if err := c.run(ctx, step); err != nil {
				return err
			}
		}
		return c.load(ctx, change.Name, change)
	})
}

// create fills a replacement under another name, so that the old table can be
// read until the end.
func (c *conn) create(ctx context.Context, change dialect.Change) error {
	name := change.Name
	if change.Replace {
		name.Table = dialect.StagingName()
	}
	columns := change.List(func(field arrow.Field) string { return quoteName(field.Name) + " " + c.database.ColumnType(field) })
	if err := c.run(ctx, command{sql: "CREATE TABLE " + qualified(name) + " (" + columns + ")"}); err != nil {
		return err
	}
	if err := c.load(ctx, name, change); err != nil || !change.Replace {
		return err
	}
	defer change.Hurry()()
	return c.run(ctx, command{sql: "DROP TABLE IF EXISTS " + qualified(change.Name)},
		command{sql: "ALTER TABLE " + qualified(name) + " RENAME TO " + quoteName(change.Name.Table)})
}

// load asks for the columns' types under the table's lock, as the server would
// take binary values for any type of their size.
func (c *conn) load(ctx context.Context, name pushdown.TableName, change dialect.Change) error {
	var all, written []attribute
	if err := c.run(ctx, collectJSON(&all, describeColumns, name.Schema, name.Table)); err != nil {
		return err
	}
	for _, field := range change.Schema.Fields() {
		at := slices.IndexFunc(all, func(a attribute) bool { return a.Name == field.Name })
		if at < 0 || change.Table != nil && !c.database.column(all[at]).Takes(field) {
			return dialect.ErrChanged
		}
		written = append(written, all[at])
	}
	format, options := newRowFormat(written), "FORMAT binary"
	if format.asText {
		options = "FORMAT text"
	}
	if change.Table == nil { // or a reader whose snapshot is older would find the table empty
		options += ", FREEZE"
	}
	columns := change.List(func(field arrow.Field) string { return quoteName(field.Name) })
	return c.copyIn(ctx, "COPY "+qualified(name)+" ("+columns+") FROM STDIN ("+options+")",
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
