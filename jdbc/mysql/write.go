package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// writeSession amends session.
var writeSession = []string{
	"SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', sql_notes = 1, sql_safe_updates = 0," +
		" foreign_key_checks = 1, unique_checks = 1," +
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

// write runs work on a new connection, whose closing rolls back what is left.
func (s *server) write(ctx context.Context, name pushdown.TableName, work func(*conn) error) error {
	opened, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	c := opened.(*conn)
	defer func() { _ = c.Close() }()
	// The process list shows a trigger's statements untagged, so a named lock marks the connection.
	if c.run(ctx, "DO GET_LOCK('"+c.tag+"', 0)") == nil {
		c.otherwise = " OR id = IS_USED_LOCK('" + c.tag + "')"
	}
	if err = c.run(ctx, writeSession...); err == nil {
		err = work(c)
	}
	switch {
	case err == nil || pushdown.CodeOf(err) == pushdown.Unavailable:
		return err
	case ctx.Err() != nil:
		c.kill(ctx)
		return context.Cause(ctx)
	}
	return c.explainRefusal(ctx, name, err)
}

func (c *conn) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := execute(ctx, c.driver, c.tag+statement); err != nil {
			return err
		}
	}
	return nil
}

// commit runs the statement that decides a write. A cancel during it could not
// say what became of the write.
func (c *conn) commit(ctx context.Context, statement string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx = context.WithoutCancel(ctx)
	err := c.run(ctx, statement)
	if err != nil && pushdown.CodeOf(queryError(ctx, err)) == pushdown.Unavailable {
		return dialect.UnknownOutcome(err)
	}
	return err
}

func (s *server) Drop(ctx context.Context, table *dialect.Table) error {
	return s.write(ctx, table.Name, func(c *conn) error { return c.commit(ctx, "DROP TABLE "+table.From) })
}

func (s *server) Apply(ctx context.Context, change dialect.Change) error {
	if change.Table == nil {
		return s.create(ctx, change)
	}
	return s.write(ctx, change.Name, func(c *conn) error {
		if err := c.begin(ctx, change); err != nil {
			return err
		}
		if err := c.checkTable(ctx, change); err != nil {
			return err
		}
		for _, condition := range change.Deletes {
			if err := c.run(ctx, "DELETE FROM "+change.Table.From+" WHERE "+condition); err != nil {
				return err
			}
		}
		if err := c.insert(ctx, change.Table.From, change); err != nil {
			return err
		}
		return c.commit(ctx, "COMMIT")
	})
}

// checkTable locks the table's definition, and refuses one that has changed or
// that could not roll back.
func (c *conn) checkTable(ctx context.Context, change dialect.Change) error {
	if _, err := c.texts(ctx, c.tag+"SELECT 1 FROM "+change.Table.From+" LIMIT 0"); err != nil {
		return err
	}
	engines, err := c.about(ctx, change.Name, "engine, (SELECT transactions FROM information_schema.engines e WHERE e.engine = t.engine)", "tables t", "")
	switch {
	case err != nil:
		return err
	case len(engines) == 0:
		return dialect.ErrChanged
	case engines[0][1] != "YES":
		return pushdown.Errorf(pushdown.FailedPrecondition, "its engine, %s, cannot undo a failed write; convert it to InnoDB", engines[0][0])
	}
	columns, err := c.columns(ctx, change.Name)
	for _, now := range columns {
		if before := change.Column(now.Field.Name); before != nil && before.RemoteType != now.RemoteType {
			return dialect.ErrChanged
		}
	}
	return err
}

// create fills a table under another name and then renames it, because MySQL
// commits each change of definition at once.
func (s *server) create(ctx context.Context, change dialect.Change) error {
	staged := qualified(pushdown.TableName{Schema: change.Name.Schema, Table: dialect.StagingName()})
	retired := qualified(pushdown.TableName{Schema: change.Name.Schema, Table: dialect.StagingName()})
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dialect.LockWait)
		defer cancel()
		// The write's outcome stands even if these are left behind.
		_ = s.write(ctx, change.Name, func(c *conn) error { return c.run(ctx, "DROP TABLE IF EXISTS "+staged+", "+retired) })
	}()
	return s.write(ctx, change.Name, func(c *conn) error {
		if err := c.stage(ctx, staged, change); err != nil {
			return err
		}
		renames := staged + " TO " + qualified(change.Name)
		if exists, err := c.isReplaced(ctx, change); err != nil {
			return err
		} else if exists {
			renames = qualified(change.Name) + " TO " + retired + ", " + renames
			defer change.Hurry()()
		}
		return c.commit(ctx, "RENAME TABLE "+renames)
	})
}

func (c *conn) stage(ctx context.Context, staged string, change dialect.Change) error {
	hasUUID, err := c.texts(ctx, "SELECT 0 /*M!100700 + 1 */")
	if err != nil {
		return err
	}
	columns := change.List(func(field arrow.Field) string {
		if pushdown.TypeOf(field).Kind == pushdown.UUID && hasUUID[0][0] == "1" {
			return quoteName(field.Name) + " UUID NULL"
		}
		return quoteName(field.Name) + " " + c.server.ColumnType(field) + " NULL"
	})
	if err := c.run(ctx, "CREATE TABLE "+staged+" ("+columns+") ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "BEGIN"); err != nil {
		return err
	}
	if err := c.insert(ctx, staged, change); err != nil {
		return err
	}
	return c.run(ctx, "COMMIT")
}

// isReplaced reports whether a table must make way. It refuses one that foreign
// keys refer to, as they would follow it to its new name.
func (c *conn) isReplaced(ctx context.Context, change dialect.Change) (bool, error) {
	kinds, err := c.about(ctx, change.Name, "table_type", "tables", "")
	if err != nil || !change.Replace || len(kinds) == 0 || isView(kinds[0][0]) {
		return false, err
	}
	schema, table := quoteText(change.Name.Schema), quoteText(change.Name.Table)
	children, err := c.texts(ctx, "SELECT table_name FROM information_schema.referential_constraints WHERE unique_constraint_schema = "+
		schema+" AND referenced_table_name = "+table+" AND (constraint_schema, table_name) <> ("+schema+", "+table+")")
	if len(children) > 0 {
		return false, dialect.Referenced(children[0][0])
	}
	return true, err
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
