package mysql

import (
	"context"
	"errors"

	gomysql "github.com/go-sql-driver/mysql"

	"flightgate/pushdown"
)

// codes maps the server's error numbers. Any other is a FailedPrecondition, such as a dropped column.
var codes = map[uint16]pushdown.Code{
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
	1317: pushdown.Aborted,           // KILL QUERY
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
	case ctx.Err() != nil:
		return ctx.Err()
	case pushdown.CodeOf(err) != pushdown.Internal:
		return err
	case !errors.As(err, &reported):
		return pushdown.Errorf(pushdown.Unavailable, "the connection to MySQL was lost (%v); run the query again", err)
	case reported.Number == outOfRange: // whose text quotes the remote SQL
		return pushdown.Errorf(pushdown.OutOfRange, "overflow in arithmetic; cast its operands to a wider type")
	}
	code, known := codes[reported.Number]
	if !known {
		code = pushdown.FailedPrecondition
	}
	return pushdown.Errorf(code, "MySQL error %d: %s", reported.Number, reported.Message)
}

func connectError(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.As(err, new(*gomysql.MySQLError)) {
		return queryError(ctx, err)
	}
	return pushdown.Errorf(pushdown.Unavailable, "cannot connect to MySQL: %v", err)
}
