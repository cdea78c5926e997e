package sqlite

import (
	"context"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// ledger needs no lock of its own, as a transaction has the whole file's.
func (c *conn) ledger(table pushdown.TableName, stream string) dialect.Ledger {
	return dialect.Ledger{From: quoteName(dialect.LedgerName), Stream: quoteText(stream), Table: quoteText(table.Table), Run: c.texts}
}

func (c *conn) record(change dialect.Change) error {
	if change.Stream == "" {
		return nil
	}
	ledger := c.ledger(change.Name, change.Stream)
	if err := c.run(ledger.Definition()); err != nil {
		return err
	}
	return ledger.Record(change.Batch, "ON CONFLICT DO NOTHING")
}

func (d database) LastBatch(ctx context.Context, table pushdown.TableName, stream string, hurry func() func()) (dialect.Batch, error) {
	last := dialect.NoBatch
	err := d.transact(ctx, hurry, func(c *conn) error {
		found, err := c.text("SELECT name FROM sqlite_schema WHERE name = " + quoteText(dialect.LedgerName))
		if found != "" {
			last, err = c.ledger(table, stream).Last()
		}
		return err
	})
	return last, err
}
