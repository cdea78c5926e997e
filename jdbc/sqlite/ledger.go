package sqlite

import (
	"context"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// ledger needs no lock of its own, as a transaction has the whole file's.
func (t *transaction) ledger(stream string) dialect.Ledger {
	return dialect.Ledger{From: quoteName(dialect.LedgerName), Stream: quoteText(stream), Table: quoteText(t.Name.Table), Run: t.Texts}
}

func (t *transaction) Record(stream string, batch dialect.Batch) error {
	ledger := t.ledger(stream)
	if err := t.run(ledger.Definition()); err != nil {
		return err
	}
	return ledger.Record(batch, "ON CONFLICT DO NOTHING")
}

func (d database) LastBatch(ctx context.Context, table pushdown.TableName, stream string, hurry func() func()) (last dialect.Batch, err error) {
	t, err := d.begin(ctx, dialect.Intent{Name: table, Hurry: hurry})
	if err != nil {
		return dialect.NoBatch, err
	}
	defer func() { err = t.End(err) }()
	if found, err := t.conn.text("SELECT name FROM sqlite_schema WHERE name = " + quoteText(dialect.LedgerName)); found == "" {
		return dialect.NoBatch, err
	}
	return t.ledger(stream).Last()
}
