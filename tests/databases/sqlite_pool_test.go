package databases_test

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"flightgate/internal/limits"
	"flightgate/internal/room"
	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

const (
	sqliteWideRows = 100_000
	sqliteWide     = `CREATE TABLE wide (id INTEGER PRIMARY KEY, s TEXT);
		INSERT INTO wide WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < 99999) SELECT i, printf('%200d', i) FROM r;
		CREATE VIEW endless AS WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r) SELECT i FROM r WHERE i < 9000`
)

// sqliteSource fails the test if goroutines or batches outlive it.
func sqliteSource(t *testing.T, options jdbc.Options) (pushdown.Source, pushdown.ReadOptions) {
	path, allocator := filepath.Join(t.TempDir(), "data.db"), memory.NewCheckedAllocator(memory.DefaultAllocator)
	sqliteExec(t, path, sqliteWide)
	before, source := goleak.IgnoreCurrent(), sqliteOpen(t, path, options)
	t.Cleanup(func() {
		harness.Must(t, source.Close())
		allocator.AssertSize(t, 0)
		goleak.VerifyNone(t, before)
	})
	return source, pushdown.ReadOptions{Allocator: allocator}
}

func sqliteReaders(ctx context.Context, t *testing.T, source pushdown.Source, name string, options pushdown.ReadOptions) (readers []pushdown.Reader) {
	table, err := source.Table(ctx, pushdown.TableName{Table: name})
	harness.Must(t, err)
	for split, err := range table.Scan().Splits(ctx, pushdown.PlanOptions{}) {
		harness.Must(t, err)
		reader, err := table.Scan().Open(ctx, split, options)
		harness.Must(t, err)
		t.Cleanup(func() { harness.Must(t, reader.Close()) })
		readers = append(readers, reader)
	}
	return readers
}

// sqliteDrain expects the ids from first on, in order.
func sqliteDrain(first int64, readers ...pushdown.Reader) error {
	for _, reader := range readers {
		batch, err := reader.Next()
		for ; err == nil; batch, err = reader.Next() {
			for _, id := range batch.Column(0).(*array.Int64).Int64Values() {
				if id != first {
					return errors.New("rows are lost, repeated or out of order")
				}
				first++
			}
			batch.Release()
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	if first != sqliteWideRows {
		return errors.New("the result is short")
	}
	return nil
}

func sqliteFirstBatch(t *testing.T, reader pushdown.Reader) int64 {
	batch, err := reader.Next()
	harness.Must(t, err)
	defer batch.Release()
	return batch.NumRows()
}

func TestSQLiteTwoConnectionsServeEightClients(t *testing.T) {
	source, options := sqliteSource(t, jdbc.Options{MaxConnections: 2, Tables: map[string]jdbc.TableOptions{"wide": {PartitionColumn: "id", Partitions: 16}}})
	var clients sync.WaitGroup
	defer clients.Wait()
	for range 8 {
		readers := sqliteReaders(t.Context(), t, source, "wide", options)
		if len(readers) != 16 {
			t.Fatalf("got %d splits, want 16", len(readers))
		}
		clients.Go(func() {
			if err := sqliteDrain(0, readers...); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSQLiteStalledReaderGivesWay(t *testing.T) {
	source, options := sqliteSource(t, jdbc.Options{MaxConnections: 1})
	stalled := sqliteReaders(t.Context(), t, source, "wide", options)[0]
	read := sqliteFirstBatch(t, stalled)
	harness.Must(t, sqliteDrain(0, sqliteReaders(t.Context(), t, source, "wide", options)...))
	if held := options.Allocator.(*memory.CheckedAllocator).CurrentAlloc(); held > 12<<20 {
		t.Errorf("the stalled reader holds %d bytes of memory", held)
	}
	harness.Must(t, sqliteDrain(read, stalled))

	nowhere, end := room.NewPool(limits.NewLive(limits.Limits{}), filepath.Join(t.TempDir(), "missing")).Lend(t.Context(), room.Account{Memory: new(atomic.Int64)})
	defer end()
	stalled = sqliteReaders(nowhere, t, source, "wide", options)[0]
	read = sqliteFirstBatch(t, stalled)
	_, err := source.Tables(t.Context())
	harness.Must(t, err)
	if err := sqliteDrain(read, stalled); pushdown.CodeOf(err) != pushdown.ResourceExhausted {
		t.Errorf("with nowhere to spill, got %v", err)
	}
}

func TestSQLiteCancelInterruptsBetweenRows(t *testing.T) {
	source, options := sqliteSource(t, jdbc.Options{MaxConnections: 1})
	ctx, cancel := context.WithCancel(t.Context())
	running := sqliteReaders(ctx, t, source, "endless", options)[0]
	sqliteFirstBatch(t, running)
	waiting := sqliteReaders(ctx, t, source, "endless", options)[0]
	cancel()
	for _, reader := range []pushdown.Reader{running, waiting} {
		if _, err := reader.Next(); pushdown.CodeOf(err) != pushdown.Canceled {
			t.Errorf("got %v, want a cancellation", err)
		}
	}
	harness.Must(t, sqliteDrain(0, sqliteReaders(t.Context(), t, source, "wide", options)...))
}
