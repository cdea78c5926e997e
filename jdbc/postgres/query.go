package postgres

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/postgres/internal/decode"
	"flightgate/pushdown"
)

const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

// These settings decide how odd types are written as text. They last for one
// transaction, so behind a pooler they reach nobody else.
const pinSettings = `SELECT set_config('intervalstyle', 'postgres', true), set_config('extra_float_digits', '3', true),
 set_config('bytea_output', 'hex', true), set_config('jit', 'off', true)`

// read runs commands in one read-only transaction, under the snapshot if any.
func (c *conn) read(ctx context.Context, under *snapshot, commands ...command) error {
	commands = append([]command{{sql: pinSettings}}, commands...)
	if under != nil {
		commands = under.around(commands)
	}
	commands = append(append([]command{{sql: begin}}, commands...), command{sql: "COMMIT"})
	return c.run(ctx, commands...)
}

func (c *conn) Query(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	var under *snapshot
	if statement.Data != nil {
		var data partData
		if err := json.Unmarshal(statement.Data, &data); err != nil {
			return pushdown.Errorf(pushdown.InvalidArgument, "the ticket names no snapshot: %w", err)
		}
		under = &data.snapshot
	}
	if !strings.Contains(statement.SQL, carefulFlag) {
		return c.stream(ctx, under, statement, command{sql: statement.SQL}, emit)
	}
	// The window holds every row back until all are known to be good.
	query := command{sql: "SELECT *, count(*) OVER () FROM (" + statement.SQL + ") AS checked"}.withCare(false)
	emitted := false
	err := c.stream(ctx, under, statement, query, func(batch arrow.RecordBatch) error {
		emitted = true
		return emit(batch)
	})
	if emitted || !needsCare(err) {
		return err
	}
	if err := c.run(ctx, command{sql: "ROLLBACK"}); err != nil {
		return err
	}
	return c.stream(ctx, under, statement, command{sql: statement.SQL}.withCare(true), emit)
}

func (c *conn) stream(ctx context.Context, under *snapshot, statement dialect.Statement, query command, emit func(arrow.RecordBatch) error) error {
	var rows *decode.Builder
	defer func() {
		if rows != nil {
			rows.Release()
		}
	}()
	query.binary = true
	query.start = func(oids []uint32) (err error) {
		rows, err = decode.NewBuilder(statement.Schema, oids, statement.Allocator)
		return err
	}
	query.row = func(values [][]byte) error {
		if err := rows.Append(values); err != nil || !rows.Full() {
			return err
		}
		return emit(rows.Batch())
	}
	before := c.received
	err := c.read(ctx, under, query)
	statement.Counters.Add(pushdown.BytesRead, c.received-before)
	if err != nil || rows.Rows() == 0 {
		return err
	}
	return emit(rows.Batch())
}

// collect returns a command that appends its rows, as text, to a list. NULL is
// the empty string.
func collect(into *[][]string, sql string, parameters ...string) command {
	return command{sql: sql, parameters: parameters, row: func(values [][]byte) error {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		*into = append(*into, row)
		return nil
	}}
}

// collectJSON returns a command that decodes a result of one JSON value.
func collectJSON(into any, sql string, parameters ...string) command {
	return command{sql: sql, parameters: parameters, row: func(values [][]byte) error {
		if values[0] == nil {
			return nil
		}
		return json.Unmarshal(values[0], into)
	}}
}
