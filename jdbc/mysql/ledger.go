package mysql

import (
	"context"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// ledger reads with a lock, which in InnoDB also waits for an uncommitted row.
func (t *transaction) ledger(stream string) (_ dialect.Ledger, exists bool, err error) {
	name := pushdown.TableName{Schema: t.Name.Schema, Table: dialect.LedgerName}
	found, err := t.conn.about(t.ctx, name, "table_type", "tables", "")
	return dialect.Ledger{
		From: qualified(name), Stream: quoteText(stream), Table: quoteText(t.Name.Table), Lock: " FOR UPDATE", Run: t.Texts,
	}, len(found) > 0, err
}

func (t *transaction) Record(stream string, batch dialect.Batch) error {
	ledger, exists, err := t.ledger(stream)
	if err == nil && !exists { // which commits the transaction, while it is still empty
		err = t.run(ledger.Definition() + " ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
	}
	if err != nil {
		return err
	}
	return ledger.Record(batch, "ON DUPLICATE KEY UPDATE batch_id = batch_id")
}

func (s *server) LastBatch(ctx context.Context, table pushdown.TableName, stream string, _ func() func()) (last dialect.Batch, err error) {
	t, err := s.begin(ctx, dialect.Intent{Name: table})
	if err != nil {
		return dialect.NoBatch, err
	}
	defer func() { err = t.End(err) }()
	ledger, exists, err := t.ledger(stream)
	if err != nil || !exists {
		return dialect.NoBatch, err
	}
	return ledger.Last()
}
