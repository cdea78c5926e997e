package load

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

const (
	customerRows = 5_000
	// paymentRows fill more than the 8 MiB from which PostgreSQL is read in parallel.
	paymentRows = 20_000
	groupRows   = 50
)

// World is the data under load. A gateway serves Lake as "lake" and Postgres as
// "pg", both writable.
type World struct {
	Lake     string
	Postgres *services.Database

	native *conformance.Native
	jobs   []job
	// restarts is odd while PostgreSQL is down.
	restarts atomic.Int64

	mu sync.Mutex
	// arrived has the time at which each file of lake.arrivals appeared.
	arrived []time.Time
	writes  []write
}

// NewWorld makes the tables, and has native DuckDB answer the fixed queries.
func NewWorld(t *testing.T, orderRows int) *World {
	w := &World{Lake: t.TempDir(), Postgres: services.PrivatePostgres(t), native: conformance.NewNative(t)}
	payments := fmt.Sprintf(`SELECT i::BIGINT AS id, (i * 7 %% %d + 1)::BIGINT AS order_id, (i %% 997 * 0.25)::FLOAT8 AS amount,
		CASE WHEN i %% 11 > 0 THEN repeat(md5(i::TEXT), 16) END AS receipt FROM generate_series(1, %d) AS t(i)`, orderRows, paymentRows)
	w.Postgres.Exec("CREATE TABLE payments AS " + payments + `; ALTER TABLE payments ADD PRIMARY KEY (id); ANALYZE payments;
		CREATE TABLE ledger (entry BIGINT, n BIGINT); CREATE INDEX ON ledger (entry)`)
	// Totals are multiples of a quarter, so their sums are exact in any order.
	w.native.Exec(t, fmt.Sprintf(`
		CREATE TABLE orders AS SELECT i AS id, i * 31 %% %[2]d + 1 AS customer_id, DATE '2024-01-01' + (i %% 365)::INTEGER AS day,
			CASE WHEN i %% 13 > 0 THEN (i %% 4001 / 4)::DOUBLE END AS total, md5(i::TEXT) AS note, 'r' || i %% 8 AS region
			FROM generate_series(1, %[1]d) AS t(i);
		CREATE TABLE customers AS SELECT i AS id, 'customer ' || i AS name, i %% 25 AS nation FROM generate_series(1, %[2]d) AS t(i);
		ATTACH ':memory:' AS pg; CREATE SCHEMA pg.public; CREATE TABLE pg.public.payments AS %[3]s;
		COPY orders TO %[4]s (FORMAT parquet, PARTITION_BY region, ROW_GROUP_SIZE 8192);
		COPY customers TO %[5]s (FORMAT parquet, PER_THREAD_OUTPUT)`,
		orderRows, customerRows, payments, w.quotedPath("orders"), w.quotedPath("customers")))
	harness.Must(t, os.Mkdir(filepath.Join(w.Lake, "arrivals"), 0o700))
	harness.Must(t, w.addFile())
	w.jobs = w.listJobs(t, orderRows)
	return w
}

func (w *World) quotedPath(table string) string {
	return conformance.Literal(filepath.Join(w.Lake, table))
}

// addFile makes the next file of lake.arrivals appear whole, as an outside writer would.
func (w *World) addFile() error {
	type row struct {
		File int64 `parquet:"file"`
		N    int64 `parquet:"n"`
	}
	number := w.filesBy(time.Now())
	rows := make([]row, groupRows)
	for i := range rows {
		rows[i] = row{number, int64(i + 1)}
	}
	hidden := filepath.Join(w.Lake, ".arriving")
	if err := parquet.WriteFile(hidden, rows); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.arrived = append(w.arrived, time.Now())
	return os.Rename(hidden, filepath.Join(w.Lake, "arrivals", fmt.Sprintf("%06d.parquet", number)))
}

// filesBy returns how many files had arrived by then.
func (w *World) filesBy(then time.Time) (files int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, at := range w.arrived {
		if !at.After(then) {
			files++
		}
	}
	return files
}

func (w *World) restartPostgres() {
	w.restarts.Add(1)
	defer w.restarts.Add(1)
	w.Postgres.Restart()
}

// watchPostgres returns a function that tells whether it has been down since.
func (w *World) watchPostgres() (wasDown func() bool) {
	before := w.restarts.Load()
	return func() bool { return before%2 == 1 || w.restarts.Load() != before }
}
