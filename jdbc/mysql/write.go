package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

// tableOptions make a table that can undo a write, and compares text by its bytes.
const tableOptions = " ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

// writeSession amends session.
var writeSession = []string{
	"SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', sql_notes = 1, sql_safe_updates = 0," +
		" foreign_key_checks = 1, unique_checks = 1, sql_quote_show_create = 1, autocommit = 0," +
		fmt.Sprintf(" lock_wait_timeout = %[1]d, innodb_lock_wait_timeout = %[1]d", int(dialect.LockWait.Seconds())),
	"SET SESSION TRANSACTION READ WRITE",
}

func (s *server) CheckNames(schema string, names []string) error {
	if !s.serves(strings.ToLower(schema)) {
		return pushdown.Errorf(pushdown.PermissionDenied, "a system schema cannot be written")
	}
	for _, name := range names {
		if !canBeName(name) || strings.TrimSpace(name) != name {
			return pushdown.Errorf(pushdown.InvalidArgument,
				"%q cannot be a name in MySQL, which takes 1 to 64 characters, with no NUL, emoji or space at either end", name)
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
	// digest stands for the rows that a replacement's query read.
	digest []string
	// committed says that a change of definition has decided the write.
	committed bool
	// leftovers are tables to drop at the end.
	leftovers []string
}

func (s *server) Begin(ctx context.Context, intent dialect.Intent) (dialect.Transaction, error) {
	return s.begin(ctx, intent)
}

func (s *server) begin(ctx context.Context, intent dialect.Intent) (*transaction, error) {
	opened, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := opened.(*conn)
	t := &transaction{Intent: intent, ctx: ctx, conn: c}
	// The process list shows a trigger's statements untagged, so a named lock marks the connection.
	if t.run("DO GET_LOCK('"+c.tag+"', 0)") == nil {
		c.otherwise = " OR id = IS_USED_LOCK('" + c.tag + "')"
	}
	if err := t.run(writeSession...); err != nil {
		return nil, t.End(err)
	}
	return t, nil
}

func (t *transaction) End(failure error) error {
	defer t.dropLeftovers()
	defer func() { _ = t.conn.Close() }()
	switch {
	case failure == nil || pushdown.CodeOf(failure) == pushdown.Unavailable:
		return failure
	case t.ctx.Err() != nil:
		t.conn.kill(t.ctx)
		return context.Cause(t.ctx)
	}
	return t.conn.explainRefusal(t.ctx, t.Name, failure)
}

func (t *transaction) run(statements ...string) error { return t.conn.run(t.ctx, statements...) }

// Texts leaves the server's errors as they are, for End to word.
func (t *transaction) Texts(sql string) ([][]string, error) {
	return sqldb.Texts(t.ctx, t.conn.driver, t.conn.tag+sql)
}

func (c *conn) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := execute(ctx, c.driver, c.tag+statement); err != nil {
			return err
		}
	}
	return nil
}

// decide runs the statement that decides a write. A cancel during it could not
// say what became of the write.
func (t *transaction) decide(statement string) error {
	if t.ctx.Err() != nil {
		return t.ctx.Err()
	}
	ctx := context.WithoutCancel(t.ctx)
	err := t.conn.run(ctx, statement)
	if pushdown.CodeOf(queryError(ctx, err)) == pushdown.Unavailable {
		return dialect.UnknownOutcome(err)
	}
	t.committed = err == nil
	return err
}

func (t *transaction) Commit() error {
	if t.committed {
		return nil
	}
	return t.decide("COMMIT")
}

func (t *transaction) Drop() error { return t.decide("DROP TABLE " + qualified(t.Name)) }

// BatchTable reads with a lock, which in InnoDB also waits for an uncommitted row.
// Creating the table commits the transaction, while that is still empty.
func (t *transaction) BatchTable(stream string) (dialect.BatchTable, error) {
	name := pushdown.TableName{Schema: t.Name.Schema, Table: dialect.BatchTableName}
	found, err := t.conn.about(t.ctx, name, "table_type", "tables", "")
	return dialect.BatchTable{
		From: qualified(name), Stream: quoteText(stream), Table: quoteText(t.Name.Table), Exists: len(found) > 0,
		Options: tableOptions, Lock: " FOR UPDATE", OnConflict: "ON DUPLICATE KEY UPDATE batch_id = batch_id",
	}, err
}

func (t *transaction) Lock() ([]dialect.Column, error) {
	if t.Verb == dialect.Drop { // which the server checks by itself, under its own lock
		return nil, nil
	}
	if _, err := t.Texts("SELECT 1 FROM " + qualified(t.Name) + " LIMIT 0"); err != nil {
		return nil, err
	}
	columns, err := t.conn.columns(t.ctx, t.Name)
	if err == nil && t.Verb != dialect.Replace {
		err = t.checkEngine()
	}
	if err == nil && t.Rewrites {
		err = t.lockRows(columns)
	}
	return columns, err
}

func (t *transaction) checkEngine() error {
	engines, err := t.conn.about(t.ctx, t.Name, "engine, (SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)", "tables t", "")
	switch {
	case err != nil:
		return err
	case len(engines) == 0:
		return dialect.ErrChanged
	case engines[0][1] != "YES":
		return pushdown.Errorf(pushdown.FailedPrecondition, "its engine, %s, cannot undo a failed write; convert it to InnoDB", engines[0][0])
	}
	return nil
}

// lockRows locks every row and the gaps between them. LOCK TABLES would keep out
// the write's own query too.
func (t *transaction) lockRows(columns []dialect.Column) error {
	summary := "SUM(1)"
	if t.Verb == dialect.Replace {
		summary = digestOf(columns)
	}
	rows, err := t.Texts("SELECT " + summary + " FROM " + qualified(t.Name) + " USE INDEX () FOR UPDATE")
	if err != nil {
		return err
	}
	if t.digest != nil && !slices.Equal(t.digest, rows[0]) {
		return pushdown.Errorf(pushdown.Aborted, "another connection changed its rows during the write; run it again, or use INSERT OVERWRITE")
	}
	t.digest = rows[0]
	return nil
}

// longestInfo is where the process list cuts a statement off.
const longestInfo = 65535

// Obstructs cannot see who waits for whom, so it goes by the tables that a waiting read names.
func (t *transaction) Obstructs() (bool, error) {
	rows, err := t.Texts("SELECT info FROM information_schema.processlist WHERE time > 0 AND state = 'Waiting for table metadata lock'" +
		" AND info LIKE '/* flightgate % */ SELECT %'")
	return slices.ContainsFunc(rows, func(row []string) bool {
		return len(row[0]) >= longestInfo ||
			slices.ContainsFunc(t.Reads, func(name pushdown.TableName) bool { return strings.Contains(row[0], qualified(name)) })
	}), err
}

// widestOffset is the most minutes by which MariaDB lets a session be ahead of UTC.
const widestOffset = 13 * 60

// Insert has defaults and triggers see the server's own clock. It takes the zone's
// present offset, since in the zone itself one text may name two instants.
func (t *transaction) Insert(change dialect.Change) error {
	ahead, err := t.Texts("SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', @@global.time_zone))")
	if err != nil {
		return err
	}
	minutes := min(number(ahead[0][0]), widestOffset)
	if minutes == 0 {
		return t.conn.insert(t.ctx, qualified(t.Name), change, 0)
	}
	offset := time.Duration(minutes) * time.Minute
	if err := t.run("SET time_zone = '" + time.Time{}.In(time.FixedZone("", int(offset.Seconds()))).Format("-07:00") + "'"); err != nil {
		return err
	}
	if err := t.conn.insert(t.ctx, qualified(t.Name), change, offset); err != nil {
		return err
	}
	return t.run("SET time_zone = '+00:00'")
}

func isView(tableType string) bool {
	return strings.Contains(tableType, "VIEW") || tableType == "SEQUENCE"
}
