package postgres

import (
	"context"
	"hash/fnv"
	"strconv"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// commitDurably keeps a crash of the server from undoing a batch that its stream has passed.
const commitDurably = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"

// advisoryLock holds a name until the transaction ends.
func advisoryLock(name string) command {
	key := fnv.New64a()
	_, _ = key.Write([]byte(dialect.LedgerName + "/" + name)) // a hash never fails
	return command{sql: "SELECT pg_advisory_xact_lock($1::int8)", parameters: []string{strconv.FormatUint(key.Sum64()>>1, 10)}}
}

// ledger waits for any transaction of the stream, such as a killed gateway's. A
// lock on the row would not do, as an uncommitted row or ledger cannot be seen.
func (c *conn) ledger(ctx context.Context, table pushdown.TableName, stream string) (_ dialect.Ledger, exists bool, err error) {
	var found [][]string
	err = c.run(ctx, advisoryLock(stream), collect(&found, namedRelation, table.Schema, dialect.LedgerName))
	return dialect.Ledger{
		From: qualified(pushdown.TableName{Schema: table.Schema, Table: dialect.LedgerName}), Stream: quoteText(stream), Table: quoteText(table.Table),
		Run: func(sql string) (rows [][]string, err error) {
			err = c.run(ctx, collect(&rows, sql))
			return rows, err
		},
	}, len(found) > 0, err
}

func (c *conn) record(ctx context.Context, change dialect.Change) error {
	if change.Stream == "" {
		return nil
	}
	ledger, exists, err := c.ledger(ctx, change.Name, change.Stream)
	if err != nil {
		return err
	}
	first := []command{{sql: commitDurably}}
	if !exists { // even IF NOT EXISTS needs the right to create, and fails in a race
		first = append(first, advisoryLock("schema "+change.Name.Schema), command{sql: ledger.Definition()})
	}
	if err := c.run(ctx, first...); err != nil {
		return err
	}
	return ledger.Record(change.Batch, "ON CONFLICT DO NOTHING")
}

func (d *database) LastBatch(ctx context.Context, table pushdown.TableName, stream string, _ func() func()) (dialect.Batch, error) {
	last := dialect.NoBatch
	err := d.transact(ctx, func(c *conn) error {
		ledger, exists, err := c.ledger(ctx, table, stream)
		if err == nil && exists {
			last, err = ledger.Last()
		}
		return err
	})
	return last, err
}
