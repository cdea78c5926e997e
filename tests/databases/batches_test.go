package databases_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

var sinkTable = pushdown.TableName{Table: "t"}

func (w *writable) putBatch(stream string, id int64, rows string) error {
	return w.put(writeRows(w.t, rows), stream, id)
}

func (w *writable) put(batch arrow.RecordBatch, stream string, id int64) error {
	defer batch.Release()
	write := pushdown.Write{Table: sinkTable, Mode: pushdown.Append, Schema: batch.Schema(), Batch: &pushdown.StreamBatch{Stream: stream, ID: id}}
	writer, err := w.source.(pushdown.Writable).BeginWrite(w.t.Context(), write, pushdown.ReadOptions{Allocator: memory.DefaultAllocator})
	if err != nil {
		return err
	}
	defer func() { _ = writer.Close() }()
	if err := writer.Write(batch); err != nil {
		return err
	}
	return writer.Commit()
}

func (w *writable) hasLastBatch(stream, want string) {
	w.t.Helper()
	id, rows, err := w.source.(pushdown.BatchRecorder).LastBatch(w.t.Context(), sinkTable, stream)
	if got := fmt.Sprintf("%d of %d rows", id, rows); err != nil || got != want {
		w.t.Errorf("the last batch is %s (%v), want %s", got, err, want)
	}
}

func TestBatchesOfStreams(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		refused := func(err error, code pushdown.Code) {
			t.Helper()
			if pushdown.CodeOf(err) != code {
				t.Errorf("got %v, want %v", err, code)
			}
		}
		w.hasLastBatch("a", "-1 of 0 rows")
		w.direct("CREATE TABLE t (id bigint PRIMARY KEY, label text)")
		w.hasLastBatch("a", "-1 of 0 rows")
		w.hasTables("t")

		harness.Must(t, w.putBatch("a", 0, `[{"id": 1}, {"id": 2}]`))
		refused(w.putBatch("a", 0, `[{"id": 9}]`), pushdown.Aborted)
		refused(w.putBatch("a", 1, `[{"id": 9}, {"id": 1}]`), pushdown.InvalidArgument)
		w.hasLastBatch("a", "0 of 2 rows")
		w.hasLastBatch("A", "-1 of 0 rows")
		harness.Must(t, w.putBatch("a", 2, `[]`))
		refused(w.putBatch("a", 1, `[{"id": 9}]`), pushdown.Aborted)
		harness.Must(t, w.putBatch("A", 0, `[{"id": 3}]`))
		w.holds("SELECT id FROM t ORDER BY id", "1;2;3")

		w.write("INSERT OVERWRITE t VALUES (4, 'x')", 1)
		w.refuses("DROP TABLE _flightgate_streams", codes.PermissionDenied, "streams")
		w.hasLastBatch("a", "2 of 0 rows")
		names, err := w.source.Tables(t.Context())
		if names = slices.DeleteFunc(names, func(name pushdown.TableName) bool { return name.Schema != w.source.DefaultSchema() }); err != nil || len(names) != 1 {
			t.Errorf("the tables are %v (%v), want t alone", names, err)
		}

		w.direct("UPDATE _flightgate_streams SET version = 2")
		refused(w.putBatch("a", 3, `[]`), pushdown.FailedPrecondition)
	})
}

// Each source stands for a process, and none finds the table of batches at first.
func TestRacingBatchesLandOnce(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct("CREATE TABLE t (id bigint, label text)")
	var racers errgroup.Group
	for i := range 6 {
		racer := *w
		racer.source = pgOpen(t, w.server.URL, jdbc.Options{})
		racers.Go(func() error {
			if err := racer.putBatch(fmt.Sprint("s", i%3), 0, fmt.Sprintf(`[{"id": %d}]`, i%3)); pushdown.CodeOf(err) != pushdown.Aborted {
				return err
			}
			return nil
		})
	}
	harness.Must(t, racers.Wait())
	w.holds("SELECT id FROM t ORDER BY id", "0;1;2")
}

func TestLastBatchAwaitsACommitUnderWay(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(`CREATE TABLE t (id bigint, label text);
		CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dawdle()`)
	other, done := *w, make(chan error, 1)
	other.source = pgOpen(t, w.server.URL, jdbc.Options{})
	go func() { done <- other.putBatch("a", 0, `[{"id": 1}]`) }()
	for w.stored("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query = 'COMMIT' AND wait_event = 'PgSleep'") == "0" {
		if len(done) > 0 {
			t.Fatalf("the commit was never seen under way: %v", <-done)
		}
	}
	w.hasLastBatch("a", "0 of 1 rows")
	harness.Must(t, <-done)
}
