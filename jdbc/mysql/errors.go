package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/pushdown"
)

// codes maps the server's error numbers. Any other is a FailedPrecondition, such as a dropped column.
var codes = map[uint16]pushdown.Code{
	1020: pushdown.Aborted,           // a row is newer than the snapshot
	1037: pushdown.ResourceExhausted, // out of memory
	1038: pushdown.ResourceExhausted, // out of sort memory
	1040: pushdown.ResourceExhausted, // too many connections
	1044: pushdown.PermissionDenied,  // to a database
	1045: pushdown.Unavailable,       // the gateway's password is at fault, and not its client's
	1053: pushdown.Unavailable,       // shutting down
	1104: pushdown.ResourceExhausted, // max_join_size
	1114: pushdown.ResourceExhausted, // a temporary table is full
	1142: pushdown.PermissionDenied,  // to a table
	1143: pushdown.PermissionDenied,  // to a column
	1153: pushdown.ResourceExhausted, // max_allowed_packet
	1203: pushdown.ResourceExhausted, // max_user_connections
	1205: pushdown.Aborted,           // waited too long for a lock
	1213: pushdown.Aborted,           // deadlock
	1226: pushdown.ResourceExhausted, // an account's limit
	1242: pushdown.InvalidArgument,   // a subquery of several rows
	1317: pushdown.Aborted,           // KILL QUERY
	1412: pushdown.Aborted,           // a table is newer than the snapshot
	1927: pushdown.Unavailable,       // KILL CONNECTION
	1969: pushdown.DeadlineExceeded,  // max_statement_time
	3024: pushdown.DeadlineExceeded,  // max_execution_time
	4031: pushdown.Unavailable,       // closed while idle
}

const outOfRange = 1690

// valueError is a value that the gateway cannot take, on a connection that still works.
type valueError struct{ error }

func (e valueError) Unwrap() error { return e.error }

func queryError(ctx context.Context, err error) error {
	var reported *gomysql.MySQLError
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case pushdown.CodeOf(err) != pushdown.Internal:
		return err
	case !errors.As(err, &reported):
		return pushdown.Errorf(pushdown.Unavailable, "the connection to MySQL was lost (%v); run the query again", err)
	case reported.Number == outOfRange: // whose text quotes the remote SQL
		return pushdown.Errorf(pushdown.OutOfRange, "overflow in arithmetic; cast its operands to a wider type")
	}
	return pushdown.Errorf(cmp.Or(codes[reported.Number], pushdown.FailedPrecondition), "MySQL error %d: %s", reported.Number, reported.Message)
}

func connectError(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.As(err, new(*gomysql.MySQLError)) {
		return queryError(ctx, err)
	}
	return pushdown.Errorf(pushdown.Unavailable, "cannot connect to MySQL: %v", err)
}

const (
	deniedDatabase     = 1044
	duplicateKey       = 1062
	failedCheck        = 3819
	failedCheckMariaDB = 4025
)

// writeCodes amends codes, for writes.
var writeCodes = map[uint16]pushdown.Code{
	1007: pushdown.AlreadyExists,   // the database
	1048: pushdown.InvalidArgument, // NULL
	1049: pushdown.NotFound,        // the database
	1050: pushdown.AlreadyExists,
	1051: pushdown.NotFound,
	1060: pushdown.AlreadyExists, // the column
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
