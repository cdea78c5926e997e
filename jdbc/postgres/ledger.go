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
func (t *transaction) ledger(stream string) (_ dialect.Ledger, exists bool, err error) {
	var found [][]string
	err = t.run(advisoryLock(stream), collect(&found, namedRelation, t.Name.Schema, dialect.LedgerName))
	return dialect.Ledger{
		From:   qualified(pushdown.TableName{Schema: t.Name.Schema, Table: dialect.LedgerName}),
		Stream: quoteText(stream), Table: quoteText(t.Name.Table), Run: t.Texts,
	}, len(found) > 0, err
}

func (t *transaction) Record(stream string, batch dialect.Batch) error {
	ledger, exists, err := t.ledger(stream)
	if err != nil {
		return err
	}
	first := []command{{sql: commitDurably}}
	if !exists { // even IF NOT EXISTS needs the right to create, and fails in a race
		first = append(first, advisoryLock("schema "+t.Name.Schema), command{sql: ledger.Definition()})
	}
	if err := t.run(first...); err != nil {
		return err
	}
	return ledger.Record(batch, "ON CONFLICT DO NOTHING")
}

func (d *database) LastBatch(ctx context.Context, table pushdown.TableName, stream string, _ func() func()) (last dialect.Batch, err error) {
	t, err := d.begin(ctx, dialect.Intent{Name: table})
	if err != nil {
		return dialect.NoBatch, err
	}
	defer func() { err = t.End(err) }()
	last = dialect.NoBatch
	ledger, exists, err := t.ledger(stream)
	if err == nil && exists {
		last, err = ledger.Last()
	}
	if err == nil { // so that a pooler can keep the connection
		err = t.run(command{sql: "ROLLBACK"})
	}
	return last, err
}
