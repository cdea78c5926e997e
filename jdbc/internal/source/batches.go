package source

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// A stream's rows are written exactly once, because the transaction that adds them
// also raises the stream's batch number in [dialect.BatchTableName].

var _ pushdown.BatchRecorder = (*source)(nil)

const (
	batchColumns = "(stream_id VARCHAR(64) NOT NULL, table_name VARCHAR(255) NOT NULL," +
		" batch_id BIGINT NOT NULL, row_count BIGINT NOT NULL, version INTEGER NOT NULL, PRIMARY KEY (stream_id, table_name))"
	batchVersion = "1"
	noBatch      = -1
)

func isBatchTable(name pushdown.TableName) bool {
	return strings.EqualFold(name.Table, dialect.BatchTableName)
}

func checkNotBatchTable(name pushdown.TableName) error {
	if isBatchTable(name) {
		return pushdown.Errorf(pushdown.PermissionDenied, "%s records which batches of streams are written, and only they change it", dialect.BatchTableName)
	}
	return nil
}

func (s *source) LastBatch(ctx context.Context, name pushdown.TableName, stream string) (id, rows int64, err error) {
	t, err := s.target(ctx, name, nil)
	if pushdown.CodeOf(err) == pushdown.NotFound {
		return noBatch, 0, nil
	} else if err != nil {
		return noBatch, 0, err
	}
	intent := dialect.Intent{Name: t.Name()}
	tx, err := s.begin(ctx, dialect.OneWrite, intent)
	if err != nil {
		return noBatch, 0, t.blame(err)
	}
	defer func() { _ = tx.Close() }() // which never fails
	id = noBatch
	err = tx.step(ctx, intent, func(tx dialect.Write) error {
		batches, err := tx.BatchTable(stream)
		if err == nil && batches.Exists {
			id, rows, err = lastBatch(tx, batches)
		}
		return err
	})
	return id, rows, t.blame(err)
}

func rowOf(b dialect.BatchTable) string {
	return " WHERE stream_id = " + b.Stream + " AND table_name = " + b.Table
}

func lastBatch(tx dialect.Write, b dialect.BatchTable) (id, rows int64, err error) {
	found, err := tx.Texts("SELECT batch_id, row_count, version FROM " + b.From + rowOf(b) + b.Lock)
	if err != nil || len(found) == 0 {
		return noBatch, 0, err
	}
	id, badID := strconv.ParseInt(found[0][0], 10, 64)
	rows, badRows := strconv.ParseInt(found[0][1], 10, 64)
	if version := found[0][2]; version != batchVersion {
		return noBatch, 0, pushdown.Errorf(pushdown.FailedPrecondition, "its row in %s is of version %.20q; upgrade Flightgate", dialect.BatchTableName, version)
	} else if err := errors.Join(badID, badRows); err != nil {
		return noBatch, 0, pushdown.Errorf(pushdown.DataLoss, "its row in %s is damaged: %w", dialect.BatchTableName, err)
	}
	return id, rows, nil
}

// recordBatch stores a batch's number, or refuses one that the table already holds.
func recordBatch(tx dialect.Write, batch pushdown.StreamBatch, rows int64) error {
	b, err := tx.BatchTable(batch.Stream)
	if err == nil && !b.Exists {
		_, err = tx.Texts("CREATE TABLE IF NOT EXISTS " + b.From + " " + batchColumns + b.Options)
	}
	if err == nil {
		_, err = tx.Texts(fmt.Sprintf("INSERT INTO %s (stream_id, table_name, batch_id, row_count, version) VALUES (%s, %s, %d, 0, %s) %s",
			b.From, b.Stream, b.Table, noBatch, batchVersion, b.OnConflict))
	}
	if err != nil {
		return err
	}
	if last, _, err := lastBatch(tx, b); err != nil {
		return err
	} else if last >= batch.ID {
		return pushdown.Errorf(pushdown.Aborted, "it already holds batch %d of the stream, so batch %d was not written", last, batch.ID)
	}
	_, err = tx.Texts(fmt.Sprintf("UPDATE %s SET batch_id = %d, row_count = %d%s", b.From, batch.ID, rows, rowOf(b)))
	return err
}

// copyBatches gives a table's records to its new name. The old name keeps them, as it does
// after a DROP, so that no stream writes a batch again to a table that takes its place.
func (t *transaction) copyBatches(ctx context.Context, from, to pushdown.TableName) error {
	var old dialect.BatchTable
	var streams [][]string
	err := t.step(ctx, dialect.Intent{Name: from}, func(tx dialect.Write) (err error) {
		if old, err = tx.BatchTable(""); err == nil && old.Exists {
			streams, err = tx.Texts("SELECT stream_id FROM " + old.From + " WHERE table_name = " + old.Table)
		}
		return err
	})
	for i := 0; i < len(streams) && err == nil; i++ {
		err = t.change(ctx, dialect.Intent{Name: to}, func(tx dialect.Write) error {
			b, err := tx.BatchTable(streams[i][0])
			if old.Stream = b.Stream; err != nil {
				return err
			}
			id, rows, err := lastBatch(tx, old)
			if err != nil {
				return err
			}
			if known, _, err := lastBatch(tx, b); err != nil || known >= id {
				return err
			}
			return recordBatch(tx, pushdown.StreamBatch{Stream: streams[i][0], ID: id}, rows)
		})
	}
	return err
}
