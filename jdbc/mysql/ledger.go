package mysql

import (
	"context"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// ledger reads with a lock, which in InnoDB also waits for an uncommitted row.
func (c *conn) ledger(ctx context.Context, table pushdown.TableName, stream string) (_ dialect.Ledger, exists bool, err error) {
	name := pushdown.TableName{Schema: table.Schema, Table: dialect.LedgerName}
	found, err := c.about(ctx, name, "table_type", "tables", "")
	return dialect.Ledger{
		From: qualified(name), Stream: quoteText(stream), Table: quoteText(table.Table), Lock: " FOR UPDATE",
		Run: func(sql string) ([][]string, error) { return c.texts(ctx, c.tag+sql) },
	}, len(found) > 0, err
}

// begin starts a write's transaction, and records its batch if it is a stream's.
func (c *conn) begin(ctx context.Context, change dialect.Change) error {
	if change.Stream == "" {
		return c.run(ctx, "BEGIN")
	}
	ledger, exists, err := c.ledger(ctx, change.Name, change.Stream)
	if err == nil && !exists { // first, as a definition would commit the transaction
		err = c.run(ctx, ledger.Definition()+" ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	}
	if err == nil {
		err = c.run(ctx, "BEGIN")
	}
	if err != nil {
		return err
	}
	return ledger.Record(change.Batch, "ON DUPLICATE KEY UPDATE batch_id = batch_id")
}

func (s *server) LastBatch(ctx context.Context, table pushdown.TableName, stream string, _ func() func()) (dialect.Batch, error) {
	last := dialect.NoBatch
	err := s.write(ctx, table, func(c *conn) error {
		ledger, exists, err := c.ledger(ctx, table, stream)
		if err == nil && exists {
			last, err = ledger.Last()
		}
		return err
	})
	return last, err
}
