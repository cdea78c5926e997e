package databases_test

import (
	"bufio"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// The tables few and many hold bankTotal between them, and the column k of many
// moves from one range to another.
const (
	bankRows   = 20_000
	bankTotal  = 100*bankRows + 100*10
	bankTables = `CREATE TABLE few (id BIGINT PRIMARY KEY, balance BIGINT);
		CREATE TABLE many (id BIGINT PRIMARY KEY, k BIGINT, balance BIGINT);
		INSERT INTO few VALUES (0, 100), (1, 100), (2, 100), (3, 100), (4, 100), (5, 100), (6, 100), (7, 100), (8, 100), (9, 100);
		INSERT INTO many SELECT a.id + 10 * b.id + 100 * c.id + 1000 * d.id + 10000 * e.id, a.id, 100 FROM few a, few b, few c, few d, few e WHERE e.id < 2`
	bankTransfer = "BEGIN; UPDATE few SET balance = balance - 7 WHERE id = 3; UPDATE many SET balance = balance + 7, k = 9 - k WHERE id = 3;" +
		" UPDATE many SET k = 9 - k WHERE id = 19990; COMMIT"
)

// bank is a database with those tables.
type bank struct {
	open func(jdbc.Options) pushdown.Source
	// transfer commits one on a connection of its own.
	transfer func()
	// lock fails if a transaction holds either table.
	lock func() error
}

func (b bank) serve(t *testing.T, options jdbc.Options) *conformance.Gateway {
	return conformance.Serve(t, conformance.NewNative(t), b.open(options))
}

func (b bank) keepTransferring(t *testing.T) {
	var writer sync.WaitGroup
	t.Cleanup(writer.Wait)
	writer.Go(func() {
		for t.Context().Err() == nil {
			b.transfer()
		}
	})
}

func serverBank(t *testing.T, db *services.Database, analyze string, open func(testing.TB, string, jdbc.Options) pushdown.Source) bank {
	db.Exec(bankTables + "; " + analyze)
	return bank{func(options jdbc.Options) pushdown.Source { return open(t, db.URL, options) }, func() {
		if _, err := db.DB.Exec(bankTransfer); err != nil {
			t.Error(err)
		}
	}, func() error {
		lock := "LOCK TABLES few WRITE, many WRITE NOWAIT; UNLOCK TABLES"
		if strings.HasPrefix(db.URL, "postgres") {
			lock = "DO 'BEGIN LOCK TABLE few, many NOWAIT; END'"
		}
		_, err := db.DB.Exec(lock)
		return err
	}}
}

// sqliteBank has Python's SQLite run a transfer for each line that it is sent.
func sqliteBank(t *testing.T, journal string) bank {
	path := filepath.Join(t.TempDir(), "bank.db")
	sqliteExec(t, path, "PRAGMA journal_mode = "+journal+"; "+bankTables)
	writer := python(t, `import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], timeout=60)
db.execute("PRAGMA synchronous = off")
for line in sys.stdin:
    db.executescript(line)
    print(flush=True)
    time.sleep(0.002)`, path)
	in, err := writer.StdinPipe()
	harness.Must(t, err)
	out, err := writer.StdoutPipe()
	harness.Must(t, err)
	harness.Must(t, writer.Start())
	t.Cleanup(func() {
		harness.Must(t, in.Close())
		harness.Must(t, writer.Wait())
	})
	done := bufio.NewScanner(out)
	return bank{func(options jdbc.Options) pushdown.Source { return sqliteOpen(t, path, options) }, func() {
		if _, err := fmt.Fprintln(in, bankTransfer); err != nil || !done.Scan() {
			t.Error("the writer has ended", err)
		}
	}, func() error {
		// In WAL mode a reader holds back only the checkpoint, and only behind a commit.
		return python(t, `import sqlite3, sys
db = sqlite3.connect(sys.argv[1], timeout=0)
db.executescript("PRAGMA synchronous = off; PRAGMA user_version = 1")
sys.exit(db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])`, path).Run()
	}}
}

func eachBank(t *testing.T, test func(*testing.T, bank)) {
	for name, create := range map[string]func(*testing.T) bank{
		"postgres": func(t *testing.T) bank { return serverBank(t, services.Postgres(t), "ANALYZE", pgOpen) },
		"mysql": func(t *testing.T) bank {
			return serverBank(t, services.MariaDB(t), "ANALYZE TABLE few, many", mysqlOpen)
		},
		"sqlite wal":      func(t *testing.T) bank { return sqliteBank(t, "wal") },
		"sqlite rollback": func(t *testing.T) bank { return sqliteBank(t, "delete") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

// bankQueries give these values at any one instant.
var bankQueries = map[string]int{
	"SELECT (SELECT sum(balance) FROM few) + (SELECT sum(balance) FROM many)":                     bankTotal,
	"SELECT sum(balance) FROM (SELECT balance FROM many UNION ALL SELECT balance FROM few)":       bankTotal,
	"SELECT sum(f.balance + m.balance) FROM few f JOIN many m USING (id)":                         2000,
	"SELECT sum(a.balance - b.balance) FROM many a JOIN many b USING (id)":                        0,
	"SELECT sum(balance) FROM many WHERE id IN (SELECT id FROM few) AND id <> 3":                  900,
	"SELECT count(*) + sum(id) FROM many":                                                         bankRows * (bankRows + 1) / 2,
	"SELECT count(*) + sum(xor(id, 0)) FROM many":                                                 bankRows * (bankRows + 1) / 2,
	"WITH c AS NOT MATERIALIZED (SELECT sum(balance) s FROM many) SELECT a.s - b.s FROM c a, c b": 0,
	// DuckDB runs a scan in each of these more than once.
	"WITH RECURSIVE r(i, s) AS (SELECT 0, 0::HUGEINT UNION ALL SELECT i + 1, (SELECT sum(balance) FROM many) FROM r WHERE i < 4) SELECT max(s) - min(s) FROM r WHERE i > 0": 0,
	"SELECT nullif((SELECT count(*) FROM many), 0)":                                                    bankRows,
	"SELECT count(*) FROM (SELECT id, count(*) OVER (PARTITION BY id % 2) AS n FROM many) WHERE n > 1": bankRows,
	// The first scan is abandoned, and the transaction must outlive it.
	"SELECT (SELECT count(*) FROM (FROM many WHERE xor(id, 1) >= 0 LIMIT 1)) + (SELECT sum(balance) FROM few) + (SELECT sum(balance) FROM many)": bankTotal + 1,
}

func TestQueryReadsOneInstant(t *testing.T) {
	ranges := map[string]jdbc.TableOptions{"many": {PartitionColumn: "k", LowerBound: "0", UpperBound: "10", Partitions: 4}}
	eachBank(t, func(t *testing.T, b bank) {
		b.keepTransferring(t)
		for _, options := range []jdbc.Options{{}, {Tables: ranges}, {Tables: ranges, MaxConnections: 1, MaxSnapshots: 1}} {
			g := b.serve(t, options)
			if options.MaxSnapshots == 1 {
				pgPlan(t, g, "FROM many") // which is never read, and leaves no lease free
			}
			var clients sync.WaitGroup
			for _, pushed := range []string{"scans", "on", "off"} {
				clients.Go(func() {
					for query, want := range bankQueries {
						result, _, err := g.Query(conformance.Case{SQL: query, Settings: conformance.Settings{"pushdown": pushed}})
						if got := fmt.Sprint(result.Rows); err != nil || got != fmt.Sprintf("[[%d]]", want) {
							t.Errorf("%+v, pushdown %s: %s gave %s, want %d; error: %v", options, pushed, query, got, want, err)
						}
					}
				})
			}
			clients.Wait()
		}
	})
}

// readSplit returns the rows of a split, as text.
func readSplit(t *testing.T, scan pushdown.Scan, split pushdown.Split, snapshot *pushdown.Snapshot) (rows []string) {
	reader, err := scan.Open(t.Context(), split, pushdown.ReadOptions{Snapshot: snapshot})
	harness.Must(t, err)
	defer func() { harness.Must(t, reader.Close()) }()
	for batch, err := reader.Next(); err == nil; batch, err = reader.Next() {
		for row := range int(batch.NumRows()) {
			rows = append(rows, batch.Column(0).ValueStr(row))
		}
		batch.Release()
	}
	return rows
}

func TestMySQLRangesShareAnInstantAcrossConnections(t *testing.T) {
	db := services.PrivateMariaDB(t)
	b := serverBank(t, db, "ANALYZE TABLE many", mysqlOpen)
	source := b.open(jdbc.Options{Tables: map[string]jdbc.TableOptions{"many": {PartitionColumn: "k", Partitions: 4}}})
	defer func() { harness.Must(t, source.Close()) }()
	table, err := source.Table(t.Context(), pushdown.TableName{Table: "many"})
	harness.Must(t, err)
	// read commits a change after each range, and counts the connections that began.
	read := func(change func()) int {
		snapshot, mark, ids := &pushdown.Snapshot{}, db.Mark(), map[string]int{}
		defer snapshot.Release()
		for split, err := range table.Scan().Splits(t.Context(), pushdown.PlanOptions{}) {
			harness.Must(t, err)
			for _, id := range readSplit(t, table.Scan(), split, snapshot) {
				if ids[id]++; ids[id] > 1 {
					t.Errorf("row %s came twice", id)
				}
			}
			change()
		}
		if len(ids) != bankRows {
			t.Errorf("got %d rows", len(ids))
		}
		return strings.Count(db.LogSince(mark), "START TRANSACTION")
	}
	if begun := read(b.transfer); begun < 2 {
		t.Errorf("%d connections read the ranges", begun)
	}
	writer, err := db.DB.Begin()
	harness.Must(t, err)
	_, err = writer.Exec("UPDATE many SET k = 9 - k WHERE id < 100")
	harness.Must(t, err)
	if begun := read(sync.OnceFunc(func() { harness.Must(t, writer.Commit()) })); begun != 1 {
		t.Errorf("%d connections began beside an open writer", begun)
	}
}

func TestMySQLTablesCannotBeSwappedDuringAQuery(t *testing.T) {
	db := services.MariaDB(t)
	g := serverBank(t, db, "ANALYZE TABLE few, many", mysqlOpen).serve(t, jdbc.Options{})
	// Whichever view is read first waits at the gate.
	gate, err := db.DB.Conn(t.Context())
	harness.Must(t, err)
	for _, table := range []string{"few", "many"} {
		db.Exec(fmt.Sprintf("CREATE VIEW gated_%s AS SELECT balance FROM %[1]s WHERE id < 10 AND GET_LOCK('%s', 60)", table, db.Name))
	}
	_, err = gate.ExecContext(t.Context(), "DO GET_LOCK(DATABASE(), 0)")
	harness.Must(t, err)
	var client sync.WaitGroup
	client.Go(func() {
		pgExpectSum(t, g, pgPlan(t, g, "FROM gated_few UNION ALL FROM gated_many"), 2000)
	})
	for waiting := 0; waiting == 0 && !t.Failed(); time.Sleep(10 * time.Millisecond) {
		harness.Must(t, db.DB.QueryRow("SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'").Scan(&waiting))
	}
	for _, table := range []string{"few", "many"} {
		if _, err := db.DB.Exec("RENAME TABLE " + table + " NOWAIT TO old"); err == nil || !strings.Contains(err.Error(), "Lock wait timeout") {
			t.Errorf("renaming %s: %v", table, err)
		}
	}
	_, err = gate.ExecContext(t.Context(), "DO RELEASE_LOCK(DATABASE())")
	harness.Must(t, errors.Join(err, gate.Close()))
	client.Wait()
}

func TestMySQLColumnThatLosesNotNull(t *testing.T) {
	const least = "SELECT x FROM t ORDER BY x LIMIT 1"
	db := services.MariaDB(t)
	db.Exec("CREATE TABLE t (x INT NOT NULL); INSERT INTO t VALUES (5), (9)")
	g := conformance.Serve(t, conformance.NewNative(t), mysqlOpen(t, db.URL, jdbc.Options{}))
	pgExpect(t, g, least, "[[5]]")
	db.Exec("ALTER TABLE t MODIFY x INT; INSERT INTO t VALUES (NULL)")
	result, _, err := g.Query(conformance.Case{SQL: least})
	if got := fmt.Sprint(result.Rows); err == nil && got != "[[5]]" || err != nil && !strings.Contains(err.Error(), "run the query again") {
		t.Errorf("just after the change: %s, %v", got, err)
	}
	pgExpect(t, g, least, "[[5]]")
}

func TestStalledJoinStarvesNobody(t *testing.T) {
	const wide = "SELECT balance, repeat('x', 4000) FROM (SELECT balance FROM many UNION ALL SELECT balance FROM few)"
	eachBank(t, func(t *testing.T, b bank) {
		g := b.serve(t, jdbc.Options{MaxConnections: 1})
		finish := pause(t, g, wide)
		pgExpect(t, g, "SELECT count(*) FROM few JOIN many USING (id)", "[[10]]")
		if rows := finish(); rows != bankRows+10 {
			t.Errorf("the stalled query gave %d rows", rows)
		}
		b.transfer() // which an open transaction would block in SQLite
	})
}

// pause reads the first batch of a query that scans each table. finish reads on, and counts all the rows.
func pause(t *testing.T, g *conformance.Gateway, query string) (finish func() int64) {
	reader := g.Client().WithHeader("flightgate-endpoints", "auto").WithHeader("flightgate-pushdown", "scans").Begin(query)
	return func() int64 {
		first := reader.RecordBatch().NumRows()
		rest, err := harness.Drain(reader)
		harness.Must(t, err)
		return first + rest
	}
}

func TestPausedQueryEndsItsTransactionWithItsScans(t *testing.T) {
	ranges := map[string]jdbc.TableOptions{"many": {PartitionColumn: "k", Partitions: 4}}
	eachBank(t, func(t *testing.T, b bank) {
		for g, queries := range map[*conformance.Gateway][]string{
			b.serve(t, jdbc.Options{}): {
				"FROM many WHERE EXISTS (FROM information_schema.tables) ORDER BY xor(id, 1)",
				"SELECT row_number() OVER (ORDER BY k) AS id FROM many",
				"SELECT m.id FROM many m JOIN few f ON m.k = f.id ORDER BY xor(m.id, f.balance)",
				"WITH c AS NOT MATERIALIZED (FROM many) SELECT a.id FROM c a JOIN c b USING (id) ORDER BY xor(a.id, b.k)",
				"WITH c AS MATERIALIZED (FROM many) SELECT a.id FROM c a JOIN c b USING (id) ORDER BY xor(a.id, b.k)",
			},
			b.serve(t, jdbc.Options{Tables: ranges}): {
				"FROM many ORDER BY xor(id, 1)",
			},
		} {
			for _, query := range queries {
				// The result is more than all buffers on the way hold.
				finish := pause(t, g, "SELECT repeat('x', 2000 + id % 2) FROM ("+query+")")
				if err := b.lock(); err != nil {
					t.Errorf("%s holds its table: %v", query, err)
				}
				if rows := finish(); rows != bankRows {
					t.Errorf("%s gave %d rows", query, rows)
				}
			}
		}
	})
}

func TestScanAfterTheLastExpectedFails(t *testing.T) {
	eachBank(t, func(t *testing.T, b bank) {
		source := b.open(jdbc.Options{})
		defer func() { harness.Must(t, source.Close()) }()
		table, err := source.Table(t.Context(), pushdown.TableName{Table: "few"})
		harness.Must(t, err)
		for split, err := range table.Scan().Splits(t.Context(), pushdown.PlanOptions{}) {
			harness.Must(t, err)
			for reads := range 3 {
				snapshot := &pushdown.Snapshot{}
				snapshot.Expect(reads)
				for range reads {
					readSplit(t, table.Scan(), split, snapshot)
				}
				harness.Must(t, b.lock())
				if _, err := table.Scan().Open(t.Context(), split, pushdown.ReadOptions{Snapshot: snapshot}); !errors.Is(err, pushdown.ErrSnapshotEnded) {
					t.Errorf("after %d reads: %v", reads, err)
				}
			}
		}
	})
}
