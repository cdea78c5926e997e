package databases_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/harness"
)

// eachServer runs a test on the databases where two transactions can write at once.
func eachServer(t *testing.T, test func(*testing.T, *writable)) {
	eachOf(t, test, "postgres", "postgres18", "mysql", "mysql8")
}

func eachDatabase(t *testing.T, test func(*testing.T, *writable)) {
	eachOf(t, test, "postgres", "mysql", "mysql8", "sqlite")
}

// transaction returns the database with its statements in a new transaction.
func (w writable) transaction() *writable {
	var err error
	w.tx, err = w.Client().BeginTransaction(w.t.Context())
	harness.Must(w.t, err)
	return &w
}

func (w *writable) commit() { w.t.Helper(); harness.Must(w.t, w.tx.Commit(w.t.Context())) }

func (w *writable) rollback() { w.t.Helper(); harness.Must(w.t, w.tx.Rollback(w.t.Context())) }

// sees checks a query within the transaction.
func (w *writable) sees(query string, rows ...string) {
	w.t.Helper()
	w.Client().All(w.tx.Execute(w.t.Context(), query)).Want(w.t, rows...)
}

const twoTables = `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);
	CREATE TABLE archive (id int, n int);`

func TestTransactionSeesItsOwnWritesAndCommitsThemAsOne(t *testing.T) {
	eachDatabase(t, func(_ *testing.T, w *writable) {
		w.direct(twoTables)
		const both = "SELECT id, n FROM t UNION ALL SELECT -id, n FROM archive ORDER BY 1"
		for _, commits := range []bool{false, true} {
			tx := w.transaction()
			tx.write("INSERT INTO archive FROM t WHERE id < 3", 2)
			tx.write("DELETE FROM t WHERE id IN (SELECT id FROM archive)", 2)
			tx.write("UPDATE archive SET n = n + 1", 2)
			tx.write("INSERT OVERWRITE t SELECT a.id + 1, b.n FROM t a JOIN t b USING (id)", 1)
			tx.sees(both, "-2,21", "-1,11", "4,30")
			w.holds(both, "1,10;2,20;3,30")
			w.reads(both, "1,10;2,20;3,30") // on the pool's one connection
			if commits {
				tx.commit()
			} else {
				tx.rollback()
			}
		}
		w.holds(both, "-2,21;-1,11;4,30")
	})
}

func TestTransactionDefinesTables(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct(twoTables)
		for _, commits := range []bool{false, true} {
			tx := w.transaction()
			tx.write("CREATE TABLE made AS FROM t", 3)
			tx.write("ALTER TABLE made ADD COLUMN note VARCHAR DEFAULT 'x'", 0)
			tx.write("UPDATE made SET note = upper(reverse(note)) WHERE id = 1", 1)
			tx.write("CREATE OR REPLACE TABLE archive AS SELECT 7 AS k", 1)
			tx.write("DROP TABLE t", 0)
			tx.write("ALTER TABLE made RENAME TO t", 0)
			tx.sees("SELECT id, note, k FROM t, archive ORDER BY id", "1,X,7", "2,x,7", "3,x,7")
			w.fails("FROM made", "made")
			if commits {
				tx.commit()
				break
			}
			tx.rollback()
			w.reads("FROM t WHERE id = 1 UNION ALL FROM archive", "1,10")
		}
		w.holds("SELECT * FROM t, archive WHERE id = 1", "1,10,X,7")
		w.hasTables("archive;t")
	}, "postgres", "postgres18", "sqlite")
}

func TestMySQLCommitsNoTransactionForADefinition(t *testing.T) {
	w := newWritable(t, "mysql")
	w.direct(twoTables)
	tx := w.transaction()
	tx.write("DELETE FROM t", 3)
	for _, statement := range []string{"CREATE TABLE made (id INT)", "DROP TABLE archive", "ALTER TABLE t ADD c INT", "CREATE SCHEMA other"} {
		tx.refuses(statement, codes.FailedPrecondition, "commits by itself")
	}
	tx.sees("SELECT count(*) FROM t", "0")
	tx.rollback()
	w.holds("SELECT count(*) FROM t", "3")
}

func TestTransactionRemovesOnlyWhatItArchived(t *testing.T) {
	eachServer(t, func(t *testing.T, w *writable) {
		removals := []string{
			"DELETE FROM t WHERE n > 0", "DELETE FROM t WHERE hash(id) >= 0", "TRUNCATE t", "INSERT OVERWRITE t FROM archive LIMIT 0",
			"UPDATE t SET n = 0",
		}
		if w.kind == "postgres" {
			removals = append(removals, "DROP TABLE t", "CREATE OR REPLACE TABLE t (id INT, n INT)", "ALTER TABLE t DROP COLUMN n")
		}
		for _, key := range []string{"", "PRIMARY KEY"} {
			w.direct("DROP TABLE IF EXISTS t, archive; CREATE TABLE t (id int " + key + ", n int); CREATE TABLE archive (id int, n int)")
			for i, removal := range removals {
				for _, meanwhile := range []string{"INSERT INTO t VALUES (4, 99)", "UPDATE t SET n = 99 WHERE id = 1"} {
					if key != "" && i > 4 {
						continue
					}
					w.direct("DELETE FROM t; DELETE FROM archive; INSERT INTO t VALUES (1, 10), (2, 20)")
					tx := w.transaction()
					tx.write("INSERT INTO archive FROM t WHERE n > 0", 2)
					w.direct(meanwhile)
					tx.sees("SELECT sum(n)::INT FROM t", "30")
					archived := "2"
					if _, err := tx.try(removal); err == nil {
						tx.commit()
					} else if archived = "0"; status.Code(err) != codes.Aborted {
						t.Errorf("%s after %s: %v", removal, meanwhile, err)
					}
					w.holds("SELECT (SELECT count(*) FROM t WHERE n = 99), (SELECT count(*) FROM archive)", "1,"+archived)
				}
			}
		}
		// Other rows are no conflict.
		w.direct("DELETE FROM t; INSERT INTO t VALUES (1, 10), (2, 20), (3, 30)")
		tx := w.transaction()
		tx.write("INSERT INTO archive FROM t WHERE id < 3", 2)
		w.direct("UPDATE t SET n = 99 WHERE id = 3")
		tx.write("DELETE FROM t WHERE id = 1", 1)
		tx.write("DELETE FROM t WHERE hash(id) = hash(2)", 1)
		tx.commit()
		w.holds("SELECT * FROM t", "3,99")
	})
}

func TestTransactionCascadesOnlyToWhatItSaw(t *testing.T) {
	eachServer(t, func(_ *testing.T, w *writable) {
		w.direct(`CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE archive (id int); CREATE TABLE line (
			id int, part int, owner int, up int, PRIMARY KEY (id, part), FOREIGN KEY (owner) REFERENCES t (id) ON DELETE CASCADE,
			FOREIGN KEY (up, part) REFERENCES line (id, part) ON DELETE CASCADE)`)
		eachPath(func(all string) {
			w.direct("DELETE FROM t; INSERT INTO t VALUES (1), (2); INSERT INTO line VALUES (1, 0, 1, 1), (2, 0, NULL, 1), (3, 0, 2, NULL)")
			after := func(meanwhile string) *writable {
				tx := w.transaction()
				tx.write("INSERT INTO archive SELECT id FROM line WHERE id < 3", 2)
				w.direct("INSERT INTO line VALUES " + meanwhile)
				return tx
			}
			remove := "DELETE FROM t WHERE id = 1 AND " + all
			after("(4, 0, 1, NULL)").refuses(remove, codes.Aborted, "")
			after("(5, 0, NULL, 2)").refuses(remove, codes.Aborted, "")
			tx := after("(6, 0, 2, 3)")
			tx.write(remove, 1)
			tx.commit()
			w.holds("SELECT id FROM line ORDER BY id", "3;6")
		})
		// A key acts whether or not the account may read its table.
		tx := w.as("GRANT SELECT, DELETE ON t TO @; GRANT INSERT ON line TO @").transaction()
		tx.write("DELETE FROM t", 1)
		tx.commit()
		w.holds("SELECT count(*) FROM line", "0")
	})
}

func TestPostgresTransactionNoticesNewerDefinitions(t *testing.T) {
	eachOf(t, func(_ *testing.T, w *writable) {
		w.direct(twoTables + "; CREATE TABLE heir (LIKE t)")
		for _, c := range [][3]string{
			{"CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE); INSERT INTO child VALUES (1)", "INSERT OVERWRITE t VALUES (7, 7)", "child"},
			{"ALTER TABLE heir INHERIT t", "DELETE FROM t", "inherit"},
			{"DROP TABLE heir; ALTER TABLE t ALTER n TYPE bigint", "DELETE FROM t", "rewritten"},
		} {
			tx := w.transaction()
			tx.write("INSERT INTO archive VALUES (1, 1)", 1)
			w.direct(c[0])
			tx.refuses(c[1], codes.Aborted, c[2])
		}
		w.holds("SELECT count(*) FROM t, child", "3")
		tx := w.transaction()
		tx.write("DROP TABLE child", 0)
		tx.write("INSERT OVERWRITE t VALUES (7, 7)", 1)
		tx.commit()
		w.holds("SELECT * FROM t", "7,7")
	}, "postgres", "postgres18")
}

func TestUpsertOfAKeyNewerThanTheSnapshotIsAborted(t *testing.T) {
	eachServer(t, func(_ *testing.T, w *writable) {
		w.direct(twoTables)
		const merge = "MERGE INTO t USING (SELECT %d AS id) s ON t.n = s.id WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0)"
		w.refuses(fmt.Sprintf(merge, 1), codes.InvalidArgument, "id")
		tx := w.transaction()
		tx.write("INSERT INTO archive VALUES (1, 1)", 1)
		w.direct("INSERT INTO t VALUES (4, 40)")
		tx.refuses("INSERT INTO t VALUES (4, 0) ON CONFLICT DO UPDATE SET n = excluded.n", codes.Aborted, "again")
		w.holds("SELECT n FROM t WHERE id = 4 UNION ALL SELECT n FROM archive", "40")
	})
}

func TestConcurrentUpdatesAreAllKept(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int PRIMARY KEY, n bigint); INSERT INTO t VALUES (1, 0)")
		w = w.through(w.url, jdbc.Options{})
		var clients sync.WaitGroup
		for client := range 4 {
			clients.Go(func() {
				isStaged := client%2 == 0
				statement := map[bool]string{false: "UPDATE t SET n = n + 1", true: "UPDATE t SET n = n + 1 WHERE hash(id) >= 0"}[isStaged]
				for done := 0; done < 5; {
					if rows, err := w.try(statement); err == nil && rows == 1 {
						done++
					} else if !isStaged || status.Code(err) != codes.Aborted {
						t.Errorf("%s: %d rows and %v", statement, rows, err)
						return
					}
				}
			})
		}
		clients.Wait()
		w.holds("SELECT n FROM t", "20")
	})
}

// endless is a view whose first row takes a minute or more.
var endless = map[string]string{
	"postgres": "CREATE VIEW endless AS SELECT 1 AS i FROM pg_sleep(60)",
	"mysql":    "CREATE VIEW endless AS SELECT max(a.id + b.id + c.id) AS i FROM wide a, wide b, wide c",
	"sqlite":   "CREATE VIEW endless AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT id AS i FROM t WHERE id = (SELECT max(i) FROM r)",
}

func TestTransactionOutlivesItsReads(t *testing.T) {
	eachDatabase(t, func(t *testing.T, w *writable) {
		const total = 5 * pushdown.BatchRows
		w.write(fmt.Sprintf("CREATE TABLE wide AS SELECT range AS id, repeat('x', 100) AS pad FROM range(%d)", total), total)
		w.direct(twoTables + endless[w.kind])
		tx := w.transaction()
		tx.write("DELETE FROM t WHERE id = 1", 1)
		tx.sees("SELECT count(*) FROM (FROM wide WHERE hash(pad, id) >= 0 LIMIT 2)", "2")
		tx.sees("SELECT count(*) FROM wide a JOIN wide b USING (id, pad) JOIN wide c USING (id, pad)", fmt.Sprint(total))
		for _, failing := range []string{"SELECT id FROM wide WHERE id * id * id * id * id > 0", "SELECT (pad || id)::INT FROM wide"} {
			if _, err := w.Client().Fetch(tx.tx.Execute(t.Context(), failing)); err == nil {
				t.Errorf("%s did not fail", failing)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := tx.tx.Execute(ctx, "FROM endless")
		harness.WantStatus(t, err, codes.DeadlineExceeded)
		tx.write("DELETE FROM t WHERE id = 2", 1)
		tx.write("UPDATE wide SET pad = repeat('y', 100)", total) // which is more than SQLite's own cache holds
		w.holds("SELECT max(substr(pad, 1, 1)) FROM wide", "x")
		tx.commit()
		w.holds("SELECT id FROM t", "3")
	})
}

func TestTransactionKeepsItsTypesToItself(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		w.fillPastSample(unsized[w.kind], "1", "2")
		before, _ := w.read("SELECT typeof(v) FROM t LIMIT 1", nil)
		tx := w.transaction()
		tx.write("UPDATE t SET v = 0.1234567890123 WHERE id = 1", 1)
		_, _ = w.Client().Fetch(tx.tx.Execute(w.t.Context(), "SELECT v FROM t WHERE id = 1")) // which may only widen the type
		tx.sees("SELECT v::VARCHAR FROM t WHERE id = 1", "0.1234567890123")
		tx.rollback()
		w.reads("SELECT typeof(v) FROM t LIMIT 1", before)
	})
}

func TestTransactionBehindAPooler(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(twoTables)
	w = w.through(w.server.PgBouncer(2), jdbc.Options{MaxConnections: 1})
	for range 3 {
		tx := w.transaction()
		tx.write("MERGE INTO t USING range(3, 5) s(id) USING (id) WHEN MATCHED THEN UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (id, 0)", 2)
		tx.sees("SELECT count(*) FROM t", "4")
		w.reads("SELECT count(*) FROM archive", "0")
		tx.commit()
	}
	w.holds("SELECT n FROM t ORDER BY id", "10;20;33;2")
}

func TestOpenTransactionsAreBoundedAndHoldUpNoOtherWork(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(twoTables)
	var open []*writable
	for range 4 {
		open = append(open, w.transaction())
		open[len(open)-1].write("INSERT INTO archive VALUES (1, 1)", 1)
	}
	last := w.transaction()
	last.refuses("INSERT INTO archive VALUES (2, 2)", codes.ResourceExhausted, "max_connections")
	w.write("UPDATE t SET n = 0", 3)
	open[0].rollback()
	last.write("INSERT INTO archive VALUES (2, 2)", 1)
	last.commit()
	w.reads("FROM archive", "2,2")
}

// begun returns a transaction of the source itself, which has deleted every row of t.
func (w *writable) begun() pushdown.Transaction {
	tx, err := w.source.(pushdown.Transactor).Begin(w.t.Context(), pushdown.TransactionOptions{})
	harness.Must(w.t, err)
	w.t.Cleanup(func() { harness.Must(w.t, tx.Close()) })
	editor, err := tx.BeginEdit(w.t.Context(), sinkTable, pushdown.EditOptions{ReadOptions: pushdown.ReadOptions{Allocator: memory.DefaultAllocator}})
	harness.Must(w.t, err)
	if rows, taken, err := editor.Push(pushdown.Action{Verb: pushdown.Delete}, nil, nil); rows != 3 || !taken || err != nil {
		w.t.Fatalf("got %d rows, %v and %v", rows, taken, err)
	}
	harness.Must(w.t, errors.Join(editor.Commit(), editor.Close()))
	return tx
}

func TestLostConnectionNeverPassesForACommit(t *testing.T) {
	eachOf(t, func(t *testing.T, w *writable) {
		w.direct(twoTables)
		tx := w.begun()
		w.proxy.CutAfter(0)
		_, err := tx.Tables(t.Context())
		w.proxy.Heal()
		if pushdown.CodeOf(err) != pushdown.Unavailable || tx.Err() == nil || tx.Commit(t.Context()) == nil {
			t.Errorf("a read gave %v, and left the transaction with %v", err, tx.Err())
		}
		// The cut comes ever later, until it takes only the answer to COMMIT.
		var outcomes []string
		for sent := int64(0); !slices.Contains(outcomes, "unknown"); sent += 11 {
			w.holds("SELECT count(*) FROM t", "3")
			tx := w.begun()
			w.proxy.CutAfter(sent)
			err := tx.Commit(t.Context())
			if w.proxy.Heal(); pushdown.CodeOf(err) != pushdown.Unavailable {
				t.Fatalf("after %q, a cut at %d bytes gave %v", outcomes, sent, err)
			}
			outcomes = append(outcomes, map[bool]string{true: "unknown", false: "lost"}[strings.Contains(err.Error(), "unknown")])
		}
		if outcomes[0] != "lost" {
			t.Error("a connection that was lost before the commit left its outcome unknown")
		}
	}, "postgres", "mysql")
}

func TestKilledGatewayLeavesNothingOfATransaction(t *testing.T) {
	binary := harness.Binary(t)
	eachWritable(t, func(t *testing.T, w *writable) {
		w.direct(twoTables)
		gateway := harness.Start(t, binary, "db="+w.url, "--writable", "db", "--state", t.TempDir())
		tx, err := gateway.Dial(t).BeginTransaction(t.Context())
		harness.Must(t, err)
		for _, statement := range []string{"INSERT INTO db.archive FROM db.t", "DELETE FROM db.t WHERE hash(id) >= 0"} {
			_, err := tx.ExecuteUpdate(t.Context(), statement)
			harness.Must(t, err)
		}
		gateway.Kill()
		w.write("UPDATE t SET n = 1", 3) // so its locks are gone
		w.holds("SELECT sum(n), (SELECT count(*) FROM archive) FROM t", "3,0")
	})
}

func TestSQLiteChecksDeferredKeysAtTheCommit(t *testing.T) {
	w := newWritable(t, "sqlite")
	w.direct(twoTables + "CREATE TABLE child (id int REFERENCES t (id) DEFERRABLE INITIALLY DEFERRED)")
	for parent, code := range map[int]codes.Code{7: codes.OK, 9: codes.InvalidArgument} {
		tx := w.transaction()
		tx.write(fmt.Sprintf("INSERT INTO child VALUES (%d)", parent), 1)
		tx.write("INSERT INTO t VALUES (7, 0) ON CONFLICT DO UPDATE SET n = 0", 1)
		tx.write("INSERT INTO archive VALUES (0, 0)", 1)
		if err := tx.tx.Commit(t.Context()); status.Code(err) != code {
			t.Errorf("a child of %d: got %v", parent, err)
		}
	}
	w.holds("SELECT id FROM child", "7")
}
