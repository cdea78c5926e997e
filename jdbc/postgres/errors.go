package postgres

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightgate/pushdown"
)

// codes is keyed by SQLSTATE, or by the class with which one starts.
var codes = map[string]pushdown.Code{
	"08":    pushdown.Unavailable,
	"0A":    pushdown.Unimplemented,
	"22":    pushdown.InvalidArgument,
	"22003": pushdown.OutOfRange,
	"22008": pushdown.OutOfRange,
	"25006": pushdown.PermissionDenied, // a view that writes
	"40":    pushdown.Aborted,
	"42501": pushdown.PermissionDenied,
	"53":    pushdown.ResourceExhausted,
	"54":    pushdown.ResourceExhausted,
	"57":    pushdown.Unavailable,
	"57014": pushdown.DeadlineExceeded, // the server's own timeout, or its administrator
	"XX":    pushdown.DataLoss,
	"XX000": pushdown.Internal,
}

// stateError is an error that the server reported.
type stateError struct {
	state, message string
	response       *pgproto3.ErrorResponse
}

func (e stateError) Error() string {
	return "PostgreSQL says: " + e.message + " (SQLSTATE " + e.state + ")"
}

func stateOf(err error) string {
	var reported stateError
	errors.As(err, &reported)
	return reported.state
}

func serverError(body []byte) error {
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil || len(response.Code) != 5 {
		return pushdown.Errorf(pushdown.Unavailable, "PostgreSQL sent a malformed error")
	}
	code, known := codes[response.Code]
	if !known {
		code, known = codes[response.Code[:2]]
	}
	switch {
	case response.SeverityUnlocalized == "FATAL":
		code = pushdown.Unavailable
	case !known: // mostly a table or column that is no longer as described
		code = pushdown.FailedPrecondition
	}
	return pushdown.Errorf(code, "%w", stateError{response.Code, response.Message, &response})
}

func lostError(err error) error {
	return pushdown.Errorf(pushdown.Unavailable, "the connection to PostgreSQL was lost: %s", err.Error())
}

// connectError keeps the text alone, because pgx's error holds the password.
func (d *database) connectError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	text := err.Error()
	var refusal *pgconn.PgError
	if errors.As(err, &refusal) {
		text = stateError{state: refusal.Code, message: refusal.Message}.Error()
	}
	if password := d.config.Password; password != "" {
		text = strings.ReplaceAll(text, password, "***")
	}
	return pushdown.Errorf(pushdown.Unavailable, "cannot connect to PostgreSQL: %s", strings.Join(strings.Fields(text), " "))
}
