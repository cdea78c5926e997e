package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/internal/sqldb"
	"flightgate/pushdown"
)

// writeSession amends session.
var writeSession = []string{
	"SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', sql_notes = 1, sql_safe_updates = 0," +
		" foreign_key_checks = 1, unique_checks = 1, autocommit = 0," +
		fmt.Sprintf(" lock_wait_timeout = %[1]d, innodb_lock_wait_timeout = %[1]d", int(dialect.LockWait.Seconds())),
	"SET SESSION TRANSACTION READ WRITE",
}

func (s *server) CheckName(table pushdown.TableName, columns []arrow.Field) error {
	if !s.serves(strings.ToLower(table.Schema)) {
		return pushdown.Errorf(pushdown.PermissionDenied, "a system schema cannot be written")
	}
	for _, name := range dialect.Names(table, columns) {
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
	// mayHideKeys says that Ties could not rule out a foreign key with an action.
	mayHideKeys bool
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
	if err != nil && pushdown.CodeOf(queryError(ctx, err)) == pushdown.Unavailable {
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

func (t *transaction) Insert(change dialect.Change) error {
	if !t.Rewrites {
		return t.insertInZone(change)
	}
	return t.withoutTriggers("storing its own rows again", 0, func() error { return t.insertInZone(change) })
}

// insertInZone has defaults and triggers see the server's own clock. It takes the zone's
// present offset, since in the zone itself one text may name two instants.
func (t *transaction) insertInZone(change dialect.Change) error {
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

const (
	duplicateKey       = 1062
	failedCheck        = 3819
	failedCheckMariaDB = 4025
)

// writeCodes amends codes, for writes.
var writeCodes = map[uint16]pushdown.Code{
	1048: pushdown.InvalidArgument, // NULL
	1049: pushdown.NotFound,        // the database
	1050: pushdown.AlreadyExists,
	1051: pushdown.NotFound,
	1146: pushdown.NotFound,
	1264: pushdown.OutOfRange,
	1265: pushdown.OutOfRange,       // truncated
	1290: pushdown.PermissionDenied, // a read-only server
	1292: pushdown.OutOfRange,       // a date or time
	1364: pushdown.InvalidArgument,  // no default
	1366: pushdown.OutOfRange,       // outside the character set
	1406: pushdown.OutOfRange,       // too long
	1451: pushdown.InvalidArgument,  // a foreign key's parent
	1452: pushdown.InvalidArgument,  // a foreign key's child
	1906: pushdown.InvalidArgument,  // a generated column, in MariaDB
	3105: pushdown.InvalidArgument,  // and in MySQL

	duplicateKey: pushdown.InvalidArgument, failedCheck: pushdown.InvalidArgument, failedCheckMariaDB: pushdown.InvalidArgument,
}

// explainRefusal adds the columns of a key or check that the server only names.
func (c *conn) explainRefusal(ctx context.Context, name pushdown.TableName, err error) error {
	var reported *gomysql.MySQLError
	if errors.Is(err, gomysql.ErrPktTooLarge) {
		return pushdown.Errorf(pushdown.ResourceExhausted, "a row is too large to send to MySQL")
	} else if !errors.As(err, &reported) {
		return queryError(ctx, err)
	}
	var rules [][]string
	switch reported.Number {
	case duplicateKey:
		rules, _ = c.about(ctx, name, "index_name, CONCAT('the key is on ', GROUP_CONCAT(column_name ORDER BY seq_in_index SEPARATOR ', '))",
			"statistics", " GROUP BY table_schema, table_name, index_name")
	case failedCheck, failedCheckMariaDB:
		rules, _ = c.texts(ctx, "SELECT constraint_name, CONCAT('the check is ', check_clause) FROM information_schema.check_constraints"+
			" WHERE constraint_schema = "+quoteText(name.Schema)+" /*M! AND table_name = "+fmt.Sprintf("X'%X'", name.Table)+" */")
	}
	err = queryError(ctx, err)
	code := cmp.Or(writeCodes[reported.Number], pushdown.CodeOf(err))
	for _, rule := range rules {
		for _, quoted := range []string{"'" + rule[0] + "'", "." + rule[0] + "'", "`" + rule[0] + "`"} {
			if strings.Contains(reported.Message, quoted) {
				return pushdown.Errorf(code, "%w; %s", err, rule[1])
			}
		}
	}
	return pushdown.Errorf(code, "%w", err)
}
