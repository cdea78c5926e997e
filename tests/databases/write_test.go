package databases_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

func TestWriteStatements(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		const all = "SELECT * FROM t ORDER BY id"
		w.direct("CREATE TABLE t (id int PRIMARY KEY, k varchar(9), n int DEFAULT 7); CREATE VIEW v AS SELECT * FROM t")
		w.write("INSERT INTO t (k, id) VALUES ('a', 1), ('A', 2), ('a ', 3), (NULL, 4)", 4)
		w.write("INSERT OVERWRITE t PARTITION (k = 'a') VALUES (5, 0)", 1)
		w.holds(all, "2,A,7;3,a ,7;4,NULL,7;5,a,0")
		w.write("INSERT OVERWRITE t PARTITION (k = NULL) VALUES (6, NULL)", 1)
		w.holds(all, "2,A,7;3,a ,7;5,a,0;6,NULL,NULL")
		w.write("INSERT OVERWRITE t PARTITION (k, n) VALUES (7, 'A', 7), (8, NULL, NULL), (9, 'a', 1)", 3)
		w.holds(all, "3,a ,7;5,a,0;7,A,7;8,NULL,NULL;9,a,1")
		w.write("INSERT OVERWRITE t SELECT * FROM t WHERE false", 0)
		w.holds(all, "")

		w.write("CREATE TABLE made (a INTEGER, b VARCHAR)", 0)
		w.write("CREATE TABLE IF NOT EXISTS made AS SELECT 1 AS z", 0)
		pgExpect(t, w.Gateway, "SELECT count(a) FROM made", "[[0]]")
		w.write("CREATE OR REPLACE TABLE MADE AS SELECT 'x' AS c", 1)
		pgExpect(t, w.Gateway, "SELECT c FROM made", "[[x]]")
		w.refuses("CREATE TABLE made (a INTEGER)", codes.AlreadyExists, "made")
		w.write("DROP TABLE made", 0)
		w.refuses("INSERT INTO made VALUES ('y')", codes.NotFound, "made")
		w.refuses("DROP TABLE made", codes.NotFound, "made")
		w.refuses("CREATE TABLE p PARTITIONED BY (a) AS SELECT 1 AS a, 2 AS b", codes.Unimplemented, "PARTITIONED BY")
		w.refuses("CREATE TABLE p AS SELECT {'x': 1} AS nested", codes.Unimplemented, `"nested"`)
		for _, statement := range []string{"INSERT INTO v (id) VALUES (1)", "DROP TABLE v", "CREATE OR REPLACE TABLE v AS SELECT 1 AS a"} {
			w.refuses(statement, codes.InvalidArgument, "view")
		}

		const odd = "a\"`'); DROP TABLE t; --?"
		w.write(fmt.Sprintf("CREATE TABLE %s AS SELECT 1 AS %[1]s", conformance.Quote(odd)), 1)
		w.write(fmt.Sprintf("INSERT OVERWRITE %s PARTITION (%[1]s) VALUES (2)", conformance.Quote(odd)), 1)
		w.hasTables(odd + ";t")
		w.write("DROP TABLE "+conformance.Quote(odd), 0)
		w.hasTables("t")
	})
}

func TestWriteIngestAndBatches(t *testing.T) {
	const (
		create, need           = flightsql.TableDefinitionOptionsTableNotExistOptionCreate, flightsql.TableDefinitionOptionsTableNotExistOptionFail
		fail, add, replacement = flightsql.TableDefinitionOptionsTableExistsOptionFail, flightsql.TableDefinitionOptionsTableExistsOptionAppend,
			flightsql.TableDefinitionOptionsTableExistsOptionReplace
	)
	eachWritable(t, func(t *testing.T, w *writable) {
		for i, step := range []struct {
			options *flightsql.TableDefinitionOptions
			code    codes.Code
			want    string
		}{
			{&flightsql.TableDefinitionOptions{IfNotExist: need, IfExists: add}, codes.NotFound, ""},
			{&flightsql.TableDefinitionOptions{IfNotExist: create, IfExists: fail}, codes.OK, "1,é"},
			{&flightsql.TableDefinitionOptions{IfNotExist: create, IfExists: fail}, codes.AlreadyExists, "1,é"},
			{&flightsql.TableDefinitionOptions{IfNotExist: need, IfExists: add}, codes.OK, "1,é;3,é"},
			{&flightsql.TableDefinitionOptions{IfNotExist: create, IfExists: replacement}, codes.OK, "4,é"},
			{&flightsql.TableDefinitionOptions{IfNotExist: create, IfExists: add}, codes.OK, "4,é;5,é"},
		} {
			if _, err := w.ingest(step.options, fmt.Sprintf(`[{"id": %d, "label": "é"}]`, i)); status.Code(err) != step.code {
				t.Fatalf("step %d: got %v, want %v", i, err, step.code)
			}
			if step.want != "" {
				w.holds("SELECT * FROM t ORDER BY id", step.want)
			}
		}
		w.direct("CREATE UNIQUE INDEX once ON t (id)")
		for rows, code := range map[string]codes.Code{`[{"id": 6}, {"id": 7}]`: codes.OK, `[{"id": 8}, {"id": 4}]`: codes.InvalidArgument} {
			statement, err := w.Client().Prepare(t.Context(), "INSERT INTO t VALUES (?, ?)")
			harness.Must(t, err)
			statement.SetParameters(writeRows(t, rows))
			if _, err := statement.ExecuteUpdate(t.Context()); status.Code(err) != code {
				t.Errorf("%s: got %v, want %v", rows, err, code)
			}
		}
		w.holds("SELECT id FROM t ORDER BY id", "4;5;6;7")
	})
}

func TestWriteViolationsChangeNothing(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		w.direct(`CREATE TABLE parent (id int PRIMARY KEY);
			CREATE TABLE t (ticket int, needed int NOT NULL, amount int, owner int, short varchar(3), CONSTRAINT one UNIQUE (ticket),
				CONSTRAINT sane CHECK (amount > 0), CONSTRAINT owned FOREIGN KEY (owner) REFERENCES parent (id));
			INSERT INTO parent VALUES (1); INSERT INTO t VALUES (1, 1, 1, 1, 'old')`)
		const good = "INSERT OVERWRITE t SELECT i, 1, 1, 1, 'new' FROM range(2, 4000) r(i) UNION ALL SELECT "
		w.refuses(good+"2, 1, 1, 1, ''", codes.InvalidArgument, "ticket")
		w.refuses(good+"0, NULL, 1, 1, ''", codes.InvalidArgument, "needed")
		w.refuses(good+"0, 1, 1, 2, ''", codes.InvalidArgument, "owner")
		w.refuses(good+"0, 1, 0, 1, ''", codes.InvalidArgument, "sane")
		if w.server != nil {
			w.refuses(good+"0, 1, 0, 1, ''", codes.InvalidArgument, "amount")
			w.refuses(good+"0, 1, 1, 1, 'long'", codes.OutOfRange, "short")
		}
		w.refuses("INSERT OVERWRITE parent VALUES (2)", codes.InvalidArgument, "own")
		w.refuses("CREATE OR REPLACE TABLE parent AS SELECT 2 AS id", codes.FailedPrecondition, "parent")
		w.refuses("DROP TABLE parent", map[bool]codes.Code{true: codes.InvalidArgument, false: codes.FailedPrecondition}[w.kind == "mysql"], "parent")
		w.write("CREATE TABLE plain AS SELECT 5 AS id", 1)
		w.refuses("CREATE OR REPLACE TABLE plain AS SELECT TIMESTAMP_NS '2020-01-01 00:00:00.000000001' AS fine", codes.OutOfRange, `"fine"`)
		w.holds("SELECT * FROM t, parent, plain", "1,1,1,1,old,1,5")
		w.hasTables("parent;plain;t")
	})
}

func TestWriteFromItself(t *testing.T) {
	eachWritable(t, func(_ *testing.T, w *writable) {
		const sums = "SELECT count(*), sum(id), min(length(pad)) FROM t"
		w.write("CREATE TABLE t AS SELECT i AS id, repeat('x', 500) AS pad FROM range(20000) r(i)", 20000)
		w.write("INSERT OVERWRITE t SELECT a.id + 1, b.pad FROM t a JOIN t b USING (id)", 20000)
		w.holds(sums, "20000,200010000,500")
		w.write("CREATE OR REPLACE TABLE t AS SELECT id - 1 AS id, pad[:9] AS pad FROM t", 20000)
		w.write("INSERT INTO t SELECT * FROM t", 20000)
		w.holds(sums, "40000,399980000,9")
		w.hasTables("t")
	})
}

// lockWide fails at once while another connection is reading the table wide.
var lockWide = map[string]string{
	"postgres": "DO 'BEGIN LOCK TABLE wide NOWAIT; END'",
	"mysql":    "LOCK TABLES wide WRITE NOWAIT; UNLOCK TABLES",
	"sqlite":   "PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; COMMIT",
}

// eachPoolSize tries both ways in which a stalled read comes to let go. With one
// connection, the write's wait for it does that. With more, the write must ask.
func eachPoolSize(t *testing.T, test func(*testing.T, *writable)) {
	t.Run("one connection", func(t *testing.T) { eachWritable(t, test) })
	t.Run("spare connections", func(t *testing.T) {
		eachWritable(t, func(t *testing.T, w *writable) { test(t, w.through(w.url, jdbc.Options{})) })
	})
}

func TestWriteIsNotHeldUpByAStalledRead(t *testing.T) {
	const total = 48000 // rows of 1 kB, which is more than all buffers on the way hold
	eachPoolSize(t, func(t *testing.T, w *writable) {
		w.write("CREATE TABLE t AS SELECT 1 AS id", 1)
		w.write(fmt.Sprintf("CREATE TABLE wide AS SELECT repeat('x', 1000) AS pad FROM range(%d)", total), total)
		own := w.own()
		_, err := own.Exec(lockWide[w.kind])
		harness.Must(t, err)
		finish := pause(t, w.Gateway, "SELECT pad FROM wide LIMIT 1000000") // which is not split
		if _, err := own.Exec(lockWide[w.kind]); err == nil {
			t.Fatal("the read holds no lock, so it could not have held up a write")
		}
		w.write("DROP TABLE wide", 0)
		w.hasTables("t")
		if rows := finish(); rows != total {
			t.Errorf("the read went on to %d rows", rows)
		}
	})
}

func TestWriteIsNotHeldUpByAStalledJoin(t *testing.T) {
	const total = 6000 // rows of 1 kB: too few for PostgreSQL's scan to be split
	eachPoolSize(t, func(t *testing.T, w *writable) {
		w.write("CREATE TABLE t AS SELECT range % 2 AS id FROM range(20)", 20)
		w.write(fmt.Sprintf("CREATE TABLE wide AS SELECT range %% 2 AS id, repeat('x', 1000) AS pad FROM range(%d)", total), total)
		finish := pause(t, w.Gateway, "FROM wide JOIN t USING (id)")
		w.write("CREATE OR REPLACE TABLE t AS SELECT 5 AS id", 1)
		if rows := finish(); rows != 10*total {
			t.Errorf("the join went on to %d rows", rows)
		}
	})
}

func TestWriteIsSeenWholeAmongOtherWrites(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		w.write("CREATE TABLE t AS SELECT 0 AS id FROM range(500)", 500)
		var writers sync.WaitGroup
		for n, verb := range []string{"INSERT OVERWRITE t", "INSERT OVERWRITE t", "CREATE OR REPLACE TABLE t AS"} {
			writers.Go(func() {
				for range 6 {
					if _, err := w.try(fmt.Sprintf("%s SELECT %d AS id FROM range(500)", verb, n)); err != nil && status.Code(err) != codes.Aborted {
						t.Error(err)
					}
				}
			})
		}
		defer writers.Wait()
		for range 30 {
			pgExpect(t, w.Gateway, "SELECT count(*), count(DISTINCT id) FROM t", "[[500 1]]")
		}
	})
}

// slowRow makes the database take seconds over a row whose id is 2.
var slowRow = map[string]string{
	"postgres": `CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(60); RETURN NEW; END';
		CREATE TRIGGER nap BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION nap()`,
	"mysql": "CREATE TRIGGER nap BEFORE INSERT ON t FOR EACH ROW SET @nap = IF(NEW.id = 2, SLEEP(60), 0)",
	"sqlite": `CREATE VIEW endless AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r) SELECT max(i) FROM r;
		CREATE TRIGGER nap BEFORE INSERT ON t WHEN NEW.id = 2 BEGIN SELECT * FROM endless; END`,
}

func TestWriteCancelRollsBackAndFreesLocks(t *testing.T) {
	eachWritable(t, func(t *testing.T, w *writable) {
		w.direct("CREATE TABLE t (id int); INSERT INTO t VALUES (0);" + slowRow[w.kind])
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		if _, err := w.Client().ExecuteUpdate(ctx, "INSERT OVERWRITE t VALUES (1), (2)"); status.Code(err) != codes.DeadlineExceeded {
			t.Fatalf("got %v", err)
		}
		w.write("INSERT OVERWRITE t PARTITION (id) VALUES (3)", 1)
		w.holds("SELECT id FROM t ORDER BY id", "0;3")
	})
}

// The connection is cut ever later, until the write gets through.
func TestWriteCutIsWholeOrSaysSo(t *testing.T) {
	for _, kind := range []string{"postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			w := newWritable(t, kind)
			w.direct("CREATE TABLE t (id int)")
			w.write("INSERT INTO t VALUES (0)", 1)
			before := w.proxy.Bytes()
			w.write("INSERT OVERWRITE t VALUES (0)", 1)
			whole, unknown := w.proxy.Bytes()-before, false
			for _, short := range []int64{3, 40, 90, 400} {
				w.write("INSERT OVERWRITE t VALUES (0)", 1)
				w.proxy.CutAfter(whole - short)
				_, err := w.try("INSERT OVERWRITE t VALUES (1)")
				w.proxy.Heal()
				switch {
				case err == nil:
					w.holds("SELECT id FROM t", "1")
				case status.Code(err) != codes.Unavailable:
					t.Errorf("got %v", err)
				case strings.Contains(err.Error(), "unknown"):
					unknown = true
				default:
					w.holds("SELECT id FROM t", "0")
				}
			}
			if !unknown {
				t.Error("no cut was reported as an unknown outcome")
			}
		})
	}
}
