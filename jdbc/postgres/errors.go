package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightgate/pushdown"
)

// codes is keyed by SQLSTATE, or by the class with which one starts.
var codes = map[string]pushdown.Code{
	"08":    pushdown.Unavailable,
	"0A":    pushdown.Unimplemented,
	"21":    pushdown.InvalidArgument, // a subquery of several rows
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
type stateError struct{ pgproto3.ErrorResponse }

func (e stateError) Error() string {
	return "PostgreSQL says: " + e.Message + " (SQLSTATE " + e.Code + ")"
}

func stateOf(err error) string {
	var reported stateError
	errors.As(err, &reported)
	return reported.Code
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
	return pushdown.Errorf(code, "%w", stateError{response})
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
		text = stateError{pgproto3.ErrorResponse{Code: refusal.Code, Message: refusal.Message}}.Error()
	}
	if password := d.config.Password; password != "" {
		text = strings.ReplaceAll(text, password, "***")
	}
	return pushdown.Errorf(pushdown.Unavailable, "cannot connect to PostgreSQL: %s", strings.Join(strings.Fields(text), " "))
}

// writeCodes amends codes, for writes.
var writeCodes = map[string]pushdown.Code{
	"22001": pushdown.OutOfRange, "3F000": pushdown.NotFound, "42P01": pushdown.NotFound,
	"42P07": pushdown.AlreadyExists, "42P10": pushdown.InvalidArgument, "55P03": pushdown.Aborted,
	"42701": pushdown.AlreadyExists, "42P06": pushdown.AlreadyExists, "428C9": pushdown.InvalidArgument,
}

const defineConstraint = `SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
 JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relname = $2 AND k.conname = $3`

// explainRefusal adds the column or constraint at fault to the server's error.
func (d *database) explainRefusal(ctx context.Context, err error) error {
	var reported stateError
	if !errors.As(err, &reported) || pushdown.CodeOf(err) == pushdown.Unavailable {
		return err
	}
	code := cmp.Or(writeCodes[reported.Code], pushdown.CodeOf(err))
	if reported.TableName == "pg_type" || reported.TableName == "pg_class" || reported.TableName == "pg_namespace" {
		return pushdown.Errorf(pushdown.Aborted, "another transaction created it meanwhile")
	}
	if strings.HasPrefix(reported.Code, "23") {
		code = pushdown.InvalidArgument
	}
	notes := []string{reported.Error(), reported.Detail, reported.Where}
	if reported.Code == "23514" && reported.TableName != "" { // the other violations name their columns
		ctx, cancel := context.WithTimeout(ctx, time.Second) // as a pooler may have no connection to spare
		defer cancel()
		if c, err := d.connect(ctx); err == nil {
			var rows [][]string
			_ = c.run(ctx, collect(&rows, defineConstraint, reported.SchemaName, reported.TableName, reported.ConstraintName))
			_ = c.Close()
			notes = slices.Insert(notes, 1, slices.Concat(rows...)...)
		}
	}
	return pushdown.Errorf(code, "%s", strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), "; "))
}
