package postgres

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/jdbc/internal/dialect"
	"flightgate/jdbc/postgres/internal/decode"
	"flightgate/pushdown"
)

// A lone statement takes its snapshot once it has its locks. A transaction's
// would be older, and find a table empty after waiting for TRUNCATE and a reload.
const beginStatement = "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY"

// These settings decide how odd types are written as text. They last for one
// transaction, so behind a pooler they reach nobody else.
var pinned = [][2]string{{"intervalstyle", "postgres"}, {"extra_float_digits", "3"}, {"bytea_output", "hex"}, {"jit", "off"}}

var pinSettings = "SELECT " + dialect.Join(pinned, ", ", func(setting [2]string) string {
	return "set_config('" + setting[0] + "', '" + setting[1] + "', true)"
})

// read runs commands in the open transaction. Otherwise it runs them in a
// read-only one of their own, under the snapshot if any.
func (c *conn) read(ctx context.Context, under *snapshot, commands ...command) error {
	if c.begun {
		return c.run(ctx, append(commands, c.check)...)
	}
	if commands = slices.Insert(commands, 0, command{sql: pinSettings}); under != nil {
		commands = under.around(commands)
	} else {
		commands = slices.Insert(commands, 0, command{sql: beginStatement})
	}
	return c.run(ctx, append(commands, command{sql: "COMMIT"})...)
}

func (c *conn) Query(ctx context.Context, statement dialect.Statement, emit func(arrow.RecordBatch) error) error {
	if !strings.Contains(statement.SQL, carefulFlag) {
		return c.stream(ctx, statement, command{sql: statement.SQL}, emit)
	}
	if !c.begun {
		return c.streamQuickly(ctx, statement, "ROLLBACK", emit)
	}
	if err := c.run(ctx, command{sql: "SAVEPOINT quick"}); err != nil {
		return err
	}
	if err := c.streamQuickly(ctx, statement, "ROLLBACK TO quick", emit); err != nil {
		return err
	}
	return c.run(ctx, command{sql: "RELEASE quick"}) // a subtransaction cannot export its snapshot
}

// streamQuickly runs a statement's quick spelling and, if that fails, undo and
// the careful one.
func (c *conn) streamQuickly(ctx context.Context, statement dialect.Statement, undo string, emit func(arrow.RecordBatch) error) error {
	// The window holds every row back until all are known to be good.
	query := command{sql: "SELECT *, count(*) OVER () FROM (" + statement.SQL + ") AS checked"}.withCare(false)
	emitted := false
	err := c.stream(ctx, statement, query, func(batch arrow.RecordBatch) error {
		emitted = true
		return emit(batch)
	})
	if emitted || !needsCare(err) {
		return err
	}
	if err := c.run(ctx, command{sql: undo}); err != nil {
		return err
	}
	return c.stream(ctx, statement, command{sql: statement.SQL}.withCare(true), emit)
}

func (c *conn) stream(ctx context.Context, statement dialect.Statement, query command, emit func(arrow.RecordBatch) error) error {
	var rows *decode.Builder
	defer func() {
		if rows != nil {
			rows.Release()
		}
	}()
	query.binary = true
	query.start = func(oids []uint32) (err error) {
		wireTypes := map[uint32]uint32{}
		for _, column := range statement.Columns {
			if column != nil {
				column.Data.(attribute).addWireTypes(wireTypes)
			}
		}
		rows, err = decode.NewBuilder(statement.Schema, oids, wireTypes, statement.Allocator)
		return err
	}
	query.row = func(values [][]byte) error {
		if err := rows.Append(values); err != nil || !rows.Full() {
			return err
		}
		return emit(rows.Batch())
	}
	before := c.received
	err := c.read(ctx, snapshotNamed(statement.Snapshot), slices.Concat([]command{query}, checkNeverNull(statement), checkTypes(statement))...)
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

// texts reads a small result, as [collect] gives it.
func (c *conn) texts(ctx context.Context, sql string, parameters ...string) (rows [][]string, err error) {
	err = c.read(ctx, nil, collect(&rows, sql, parameters...))
	return rows, err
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
