package dialect

import (
	"errors"
	"fmt"
	"strconv"

	"flightgate/pushdown"
)

const (
	// LedgerName is the table, one to a schema, that holds each stream's last batch.
	LedgerName    = "_flightgate_streams"
	ledgerVersion = "1"
)

// Batch is a stream's batch in a table. With none, the ID is -1.
type Batch struct{ ID, Rows int64 }

// NoBatch is the last batch of a stream that has written none.
var NoBatch = Batch{ID: -1}

// Ledger is one stream's row for one table in [LedgerName].
type Ledger struct {
	// From is the ledger's quoted name, and Stream and Table are literals.
	From, Stream, Table string
	// Lock, if set, is the clause with which a SELECT waits for a row's writer.
	Lock string
	// Run runs a statement in the write's transaction.
	Run func(sql string) ([][]string, error)
}

// Definition is the statement that creates the ledger.
func (l Ledger) Definition() string {
	return "CREATE TABLE IF NOT EXISTS " + l.From + " (stream_id VARCHAR(64) NOT NULL, table_name VARCHAR(255) NOT NULL," +
		" batch_id BIGINT NOT NULL, row_count BIGINT NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (stream_id, table_name))"
}

func (l Ledger) where() string {
	return " WHERE stream_id = " + l.Stream + " AND table_name = " + l.Table
}

// Last reads the row.
func (l Ledger) Last() (Batch, error) {
	rows, err := l.Run("SELECT batch_id, row_count, version FROM " + l.From + l.where() + l.Lock)
	if err != nil || len(rows) == 0 {
		return NoBatch, err
	}
	id, badID := strconv.ParseInt(rows[0][0], 10, 64)
	count, badCount := strconv.ParseInt(rows[0][1], 10, 64)
	if version := rows[0][2]; version != ledgerVersion {
		return NoBatch, pushdown.Errorf(pushdown.FailedPrecondition, "its row in %s is of version %.20q; upgrade Flightgate", LedgerName, version)
	} else if err := errors.Join(badID, badCount); err != nil {
		return NoBatch, pushdown.Errorf(pushdown.DataLoss, "its row in %s is damaged: %w", LedgerName, err)
	}
	return Batch{id, count}, nil
}

// Record stores a batch, or refuses one that the table already holds. The
// clause ifPresent makes an INSERT leave an existing row as it is.
func (l Ledger) Record(batch Batch, ifPresent string) error {
	if _, err := l.Run(fmt.Sprintf("INSERT INTO %s (stream_id, table_name, batch_id, row_count, version) VALUES (%s, %s, %d, 0, %s) %s",
		l.From, l.Stream, l.Table, NoBatch.ID, ledgerVersion, ifPresent)); err != nil {
		return err
	}
	last, err := l.Last()
	if err != nil {
		return err
	}
	if last.ID >= batch.ID {
		return pushdown.Errorf(pushdown.Aborted, "it already holds batch %d of the stream, so batch %d was not written", last.ID, batch.ID)
	}
	_, err = l.Run(fmt.Sprintf("UPDATE %s SET batch_id = %d, row_count = %d%s", l.From, batch.ID, batch.Rows, l.where()))
	return err
}
