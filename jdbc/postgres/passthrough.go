package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgproto3"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// The server takes one statement in a Parse. Only one that returns rows is run, which leaves out
// COMMIT, SET, DO and COPY. A read-only transaction refuses its writes, and the rollback undoes
// the few that it does not, with any set_config.

// computedNumeric holds a numeric of unknown scale. Its digits after the point are those of a quotient below one.
var computedNumeric = pushdown.Type{Kind: pushdown.Decimal, Precision: maxPrecision, Scale: 20}

// describeFields is describeColumns for rows of pg_attribute that are given as JSON.
const describeFields = `WITH RECURSIVE columns AS (SELECT * FROM json_populate_recordset(NULL::pg_attribute, $3::json))` + describeThose

const nameOrigin = `SELECT n.nspname, c.relname, a.attname FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
 JOIN pg_namespace n ON n.oid = c.relnamespace WHERE a.attrelid = $1 AND a.attnum = $2`

func (c *conn) DescribeStatement(ctx context.Context, sql string) (*dialect.Result, error) {
	fields, err := c.fieldsOf(ctx, sql)
	if err != nil {
		return nil, err
	}
	rows, names := make([]map[string]any, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		names[i] = fmt.Sprint("c", i)
		rows[i] = map[string]any{"attnum": i + 1, "attname": names[i], "atttypid": field.DataTypeOID, "atttypmod": field.TypeModifier}
	}
	encoded, _ := json.Marshal(rows) // numbers and text
	var d description
	if err := c.read(ctx, nil, collectJSON(&d, describeFields, "", "", string(encoded))); err != nil {
		return nil, err
	}
	result := &dialect.Result{Origins: map[int]dialect.Origin{}, SQL: func(columns []*dialect.Column) string {
		return dialect.Selected(sql, "q("+strings.Join(names, ", ")+")", columns, pushdown.QuoteName)
	}}
	for i, a := range d.resolve(d.Columns) {
		a.Shown = string(fields[i].Name)
		column := c.database.column(a.sized(computedNumeric))
		if result.Columns = append(result.Columns, column); !column.Inferred || fields[i].TableOID == 0 {
			continue
		}
		origins, err := c.texts(ctx, nameOrigin, fmt.Sprint(fields[i].TableOID), fmt.Sprint(int16(fields[i].TableAttributeNumber)))
		if err != nil {
			return nil, err
		}
		for _, origin := range origins {
			result.Origins[i] = dialect.Origin{Table: pushdown.TableName{Schema: origin[0], Table: origin[1]}, Column: origin[2]}
		}
	}
	return result, nil
}

// fieldsOf has the server parse a statement, and neither plan nor run it.
func (c *conn) fieldsOf(ctx context.Context, sql string) (fields []pgproto3.FieldDescription, failure error) {
	var request []byte
	for _, message := range []pgproto3.FrontendMessage{&pgproto3.Parse{Query: sql}, &pgproto3.Describe{ObjectType: 'S'}, &pgproto3.Sync{}} {
		var err error
		if request, err = message.Encode(request); err != nil {
			return nil, pushdown.Errorf(pushdown.ResourceExhausted, "the statement is too large for PostgreSQL: %w", err)
		}
	}
	defer context.AfterFunc(ctx, func() { _ = c.socket.SetDeadline(time.Now()) })() // parsing may wait for a lock
	c.busy = true
	if _, err := c.socket.Write(request); err != nil {
		return nil, lostError(err)
	}
	var result pgproto3.RowDescription
	var parameters pgproto3.ParameterDescription
	for c.busy {
		switch kind, body, err := c.message(); {
		case err != nil && failure == nil:
			return nil, lostError(err)
		case err != nil:
			return nil, failure
		case kind == 'E':
			failure = serverError(body)
		case kind == 't':
			failure = parameters.Decode(body)
		case kind == 'T' && failure == nil:
			failure = result.Decode(append([]byte(nil), body...)) // whose names it keeps
		case kind == 'Z':
			c.finish(body)
		}
	}
	if failure == nil && (len(result.Fields) == 0 || len(parameters.ParameterOIDs) > 0) {
		return nil, dialect.ErrNoResult
	}
	return result.Fields, failure
}

func (c *conn) QueryStatement(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	// After a first SELECT, nothing can make the transaction writable.
	if err := c.run(ctx, command{sql: beginStatement}, command{sql: pinSettings}); err != nil {
		return err
	}
	// Behind a pooler the session outlives the connection, and such locks would outlive the rollback.
	c.begun, c.check = true, command{sql: "SELECT pg_catalog.pg_client_encoding(), pg_catalog.pg_advisory_unlock_all()", row: func(values [][]byte) error {
		if string(values[0]) != "UTF8" {
			return pushdown.Errorf(pushdown.InvalidArgument, "the statement must not change client_encoding, as its text is read as UTF-8")
		}
		return nil
	}}
	if err := c.stream(ctx, statement, command{sql: statement.SQL}, emit); err != nil {
		return err
	}
	return c.run(ctx, command{sql: "ROLLBACK"})
}
