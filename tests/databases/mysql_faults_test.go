package databases_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/jdbc"
	"flightgate/pushdown"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

const mysqlWide = "CREATE TABLE t (id INT, s VARCHAR(200)); INSERT INTO t SELECT seq, repeat('x', 200) FROM seq_1_to_40000"

func mysqlFails(t *testing.T, g *conformance.Gateway, db *services.Database, query string, code codes.Code) {
	t.Helper()
	_, _, err := g.Query(conformance.Case{SQL: query})
	if status.Code(err) != code || strings.Contains(err.Error(), db.Password) {
		t.Errorf("%s: want %v without the password, got %v", query, code, err)
	}
}

func TestMySQLPartitionColumn(t *testing.T) {
	db := services.MariaDB(t)
	db.Exec(`SET sql_mode = ''; CREATE TABLE t (id INT, n INT, d DATE, ts DATETIME(6), tz TIMESTAMP NULL);
		INSERT INTO t SELECT seq, seq, '2024-01-01' + INTERVAL seq DAY, '2024-01-01' + INTERVAL seq DAY, '2024-01-01' + INTERVAL seq DAY FROM seq_1_to_200;
		INSERT INTO t VALUES (201, NULL, NULL, NULL, NULL), (202, -5, '2024-03-00', 0, 0)`)
	for _, options := range []jdbc.TableOptions{
		{PartitionColumn: "n"}, {PartitionColumn: "d"}, {PartitionColumn: "ts"}, {PartitionColumn: "tz"},
		{PartitionColumn: "n", LowerBound: "50", UpperBound: "70"},
		{PartitionColumn: "d", LowerBound: "2024-02-01", UpperBound: "2024-04-01"},
	} {
		options.Partitions = 4
		g := mysqlServe(t, db.URL, jdbc.Options{Tables: map[string]jdbc.TableOptions{"t": options}},
			"CREATE TABLE t AS SELECT i::INTEGER AS id FROM range(1, 203) r(i)")
		for _, query := range []string{"SELECT id FROM t", "SELECT count(*), avg(id) FROM t", "SELECT id FROM t ORDER BY id DESC LIMIT 3"} {
			g.CheckOnce(t, query)
		}
		if plan := g.Explain(t, "FROM t"); plan.Get("endpoints") != "1" || !strings.HasPrefix(plan.Get("remote statements"), "4,") {
			t.Errorf("%+v: want 4 statements in one endpoint:\n%v", options, plan)
		}
	}
}

func TestMySQLSmallPoolServesManyClients(t *testing.T) {
	db := services.MariaDB(t)
	// The server refuses a third connection.
	db.Exec(mysqlWide + "; CREATE USER narrow@'127.0.0.1' IDENTIFIED BY 'p@ss/word' WITH MAX_USER_CONNECTIONS 2; GRANT SELECT ON t TO narrow@'127.0.0.1'")
	t.Cleanup(func() { db.Exec("DROP USER narrow@'127.0.0.1'") })
	_, address, _ := strings.Cut(db.URL, "@")
	g := mysqlServe(t, "mysql://narrow@"+address, jdbc.Options{
		MaxConnections: 2, Password: "p@ss/word", Tables: map[string]jdbc.TableOptions{"t": {PartitionColumn: "id", Partitions: 16}},
	}, "")
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			result, endpoints, err := g.Query(conformance.Case{SQL: "FROM t", Settings: conformance.Settings{"endpoints": "auto"}})
			if err != nil || endpoints != 1 || len(result.Rows) != 40000 {
				t.Errorf("%d rows from %d endpoints: %v", len(result.Rows), endpoints, err)
			}
		})
	}
	clients.Wait()
}

func TestMySQLCutIsNeverAShortResult(t *testing.T) {
	db := services.MariaDB(t)
	db.Exec(mysqlWide)
	proxy := db.Proxy()
	g := mysqlServe(t, proxy.URL, jdbc.Options{}, "")
	// A row takes 211 bytes, so some of these cuts fall between two.
	cuts := []int64{0, 30, 4_000_000, 8_400_000}
	for i := range int64(211) {
		cuts = append(cuts, 10_000+i)
	}
	for _, n := range cuts {
		proxy.CutAfter(n)
		mysqlFails(t, g, db, "FROM t", codes.Unavailable)
		proxy.Heal()
		mysqlExpect(t, g, "SELECT id FROM t LIMIT 1", "[[1]]")
	}
}

func TestMySQLDownAndRestarted(t *testing.T) {
	db := services.PrivateMariaDB(t)
	db.Exec("SET GLOBAL innodb_flush_log_at_trx_commit = 1; CREATE TABLE t (x INT); INSERT INTO t VALUES (1)")
	db.Stop()
	g := mysqlServe(t, db.URL, jdbc.Options{}, "")
	mysqlFails(t, g, db, "FROM t", codes.Unavailable)
	mysqlExpect(t, g, "SELECT 7", "[[7]]")
	db.Start()
	mysqlExpect(t, g, "FROM t", "[[1]]")
	db.Restart()
	mysqlExpect(t, g, "FROM t", "[[1]]")
	if plan := g.Explain(t, "FROM t").String(); strings.Contains(plan, db.Password) {
		t.Errorf("the plan holds the password:\n%s", plan)
	}
	mysqlFails(t, mysqlServe(t, db.URL, jdbc.Options{Password: db.Password + "x"}, ""), db, "FROM t", codes.Unavailable)
}

func TestMySQLChangedSchema(t *testing.T) {
	db := services.MariaDB(t)
	db.Exec("CREATE TABLE t (x INT, y INT); INSERT INTO t VALUES (1, 2)")
	g := mysqlServe(t, db.URL, jdbc.Options{}, "")
	last := "[[1 2]]"
	mysqlExpect(t, g, "FROM t", last)
	for _, step := range [][2]string{
		{"ALTER TABLE t DROP y", "[[1]]"},
		{"ALTER TABLE t MODIFY x VARCHAR(9); UPDATE t SET x = 'one'", "[[one]]"},
		{"ALTER TABLE t ADD z INT DEFAULT 3", "[[one 3]]"},
	} {
		db.Exec(step[0])
		harness.Eventually(t, "the gateway sees "+step[0], func() bool {
			result, _, err := g.Query(conformance.Case{SQL: "FROM t"})
			got := fmt.Sprint(result.Rows)
			if err == nil && got != last && got != step[1] || err != nil && status.Code(err) != codes.FailedPrecondition {
				t.Fatalf("after %s: %s, %v", step[0], got, err)
			}
			return got == step[1]
		})
		last = step[1]
	}
}

// mysqlRead starts reading a whole table.
func mysqlRead(ctx context.Context, t *testing.T, db *services.Database, name string) pushdown.Reader {
	source := mysqlOpen(t, db.URL, jdbc.Options{})
	t.Cleanup(func() { harness.Must(t, source.Close()) })
	table, err := source.Table(ctx, pushdown.TableName{Table: name})
	harness.Must(t, err)
	var reader pushdown.Reader
	for split, err := range table.Scan().Splits(ctx, pushdown.PlanOptions{}) {
		harness.Must(t, err)
		reader, err = table.Scan().Open(ctx, split, pushdown.ReadOptions{})
		harness.Must(t, err)
	}
	t.Cleanup(func() { harness.Must(t, reader.Close()) })
	return reader
}

func TestMySQLStoppedQuery(t *testing.T) {
	db := services.MariaDB(t)
	db.Exec("CREATE TABLE t (x INT); INSERT INTO t VALUES (0)" + strings.Repeat(", (1)", 999) +
		"; CREATE VIEW endless AS SELECT sum(a.x ^ b.x ^ c.x ^ d.x) AS n FROM t a, t b, t c, t d")
	running := func() (id int64) {
		harness.Must(t, db.DB.QueryRow("SELECT coalesce(max(id), 0) FROM information_schema.processlist"+
			" WHERE info LIKE '%`endless`' AND command = 'Execute'").Scan(&id))
		return id
	}
	for want, stop := range map[pushdown.Code]func(context.CancelFunc){
		pushdown.Canceled: func(cancel context.CancelFunc) { cancel() },
		pushdown.Aborted:  func(context.CancelFunc) { db.Exec(fmt.Sprint("KILL QUERY ", running())) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		reader, ended := mysqlRead(ctx, t, db, "endless"), make(chan error, 1)
		go func() { _, err := reader.Next(); ended <- err }()
		harness.Eventually(t, "the query runs", func() bool { return running() != 0 })
		stop(cancel)
		if err := <-ended; pushdown.CodeOf(err) != want {
			t.Errorf("want code %d, got %v", want, err)
		}
		harness.Eventually(t, "the query has left the process list", func() bool { return running() == 0 })
		cancel()
	}
}

func TestMySQLWaitsForASlowClient(t *testing.T) {
	t.Parallel()
	db := services.PrivateMariaDB(t)
	db.Exec("SET GLOBAL net_write_timeout = 1; CREATE VIEW large AS SELECT repeat('x', 1000) AS s FROM seq_1_to_200000")
	reader, rows := mysqlRead(t.Context(), t, db, "large"), int64(0)
	for {
		batch, err := reader.Next()
		if errors.Is(err, io.EOF) && rows == 200000 {
			return
		}
		harness.Must(t, err)
		if rows == 0 {
			time.Sleep(2500 * time.Millisecond) // longer than the server would wait
		}
		rows += batch.NumRows()
		batch.Release()
	}
}
