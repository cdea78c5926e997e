package databases_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/jackc/pgx/v5/pgconn"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

// The accounts fill enough pages to be split, and their balances sum to pgTotal.
const (
	pgAccountRows = "SELECT i AS id, 100::int8 AS balance, repeat('x', 1000) AS filler FROM generate_series(1, 12000) i"
	pgAccounts    = "CREATE TABLE accounts AS " + pgAccountRows + "; CREATE INDEX ON accounts (id); ANALYZE accounts"
	pgPartitioned = `CREATE TABLE accounts (id int, balance int8, filler text) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF accounts FOR VALUES FROM (1) TO (1001);
		CREATE TABLE high (filler text, balance int8, id int); ALTER TABLE accounts ATTACH PARTITION high DEFAULT;
		INSERT INTO accounts ` + pgAccountRows + "; CREATE INDEX ON accounts (id); ANALYZE accounts"
	pgBalances = "SELECT balance FROM accounts"
	pgTotal    = 1_200_000
)

// pgSession returns a function that runs statements on one connection.
func pgSession(t *testing.T, url string) func(sql string) {
	conn, err := pgconn.Connect(t.Context(), url)
	harness.Must(t, err)
	t.Cleanup(func() { harness.Must(t, conn.Close(context.Background())) })
	return func(sql string) {
		if err := conn.Exec(context.Background(), sql).Close(); err != nil {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func pgPlan(t *testing.T, g *conformance.Gateway, query string) []*flight.FlightEndpoint {
	t.Helper()
	info, err := g.Client().Execute(metadata.AppendToOutgoingContext(t.Context(), "flightgate-endpoints", "auto", "flightgate-pushdown", "scans"), query)
	if err != nil {
		t.Errorf("%s: %v", query, err)
	}
	return info.GetEndpoint()
}

// pgSum opens every endpoint and then drains them in order, as ADBC does. It
// adds up the first column.
func pgSum(ctx context.Context, g *conformance.Gateway, endpoints []*flight.FlightEndpoint) (sum int64, err error) {
	readers, err := g.Client().WithContext(ctx).Open(&flight.FlightInfo{Endpoint: endpoints}, nil)
	if err != nil {
		return 0, err
	}
	for _, reader := range readers {
		for reader.Next() {
			for _, n := range reader.RecordBatch().Column(0).(*array.Int64).Int64Values() {
				sum += n
			}
		}
		if err := reader.Err(); err != nil {
			return 0, err
		}
	}
	return sum, nil
}

func pgExpectSum(t *testing.T, g *conformance.Gateway, endpoints []*flight.FlightEndpoint, want int64) {
	t.Helper()
	if sum, err := pgSum(t.Context(), g, endpoints); sum != want || err != nil {
		t.Errorf("%d endpoints sum to %d, want %d; error: %v", len(endpoints), sum, want, err)
	}
}

func pgExpectStale(t *testing.T, g *conformance.Gateway, endpoints []*flight.FlightEndpoint, text string) {
	t.Helper()
	_, err := pgSum(t.Context(), g, endpoints)
	harness.WantStatus(t, err, codes.FailedPrecondition, text)
}

// pgBackends counts the gateway's connections that meet a condition.
func pgBackends(t *testing.T, db *services.Database, condition string) (count int) {
	harness.Must(t, db.DB.QueryRow(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
		AND application_name = 'flightgate' AND backend_type = 'client backend' AND `+condition).Scan(&count))
	return count
}

const pgLeased = "state = 'idle in transaction' AND query LIKE '%pg_export_snapshot%'"

func pgAwaitBackends(t *testing.T, db *services.Database, condition string, want int) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(want, " connections have ", condition), func() bool { return pgBackends(t, db, condition) == want })
}

func TestPostgresReadsOneInstant(t *testing.T) {
	byBalance := jdbc.Options{Tables: map[string]jdbc.TableOptions{"accounts": {PartitionColumn: "balance", LowerBound: "98", UpperBound: "104", Partitions: 3}}}
	for name, c := range map[string]struct {
		setup   string
		options jdbc.Options
	}{"heap": {setup: pgAccounts}, "children": {setup: pgPartitioned}, "partition_column": {pgAccounts, byBalance}} {
		t.Run(name, func(t *testing.T) {
			db := services.Postgres(t)
			db.Exec(c.setup)
			g, exec := pgServe(t, db.URL, c.options, ""), pgSession(t, db.URL)
			ctx, stop := context.WithCancel(t.Context())
			var transfers sync.WaitGroup
			transfers.Go(func() {
				for i := 0; ctx.Err() == nil; i++ {
					exec(fmt.Sprintf("UPDATE accounts SET balance = balance - 7 WHERE id = %d; UPDATE accounts SET balance = balance + 7 WHERE id = %d", 1+i%1000, 12000-i%5000))
				}
			})
			for range 6 {
				endpoints := pgPlan(t, g, pgBalances)
				if len(endpoints) < 3 {
					t.Errorf("%d endpoints", len(endpoints))
				}
				pgExpectSum(t, g, endpoints, pgTotal)
				pgExpectSum(t, g, pgPlan(t, g, "SELECT sum(balance) FROM accounts WHERE id <= 1000 UNION ALL SELECT sum(balance) FROM accounts WHERE id > 1000"), pgTotal)
			}
			stop()
			transfers.Wait()
			endpoints := pgPlan(t, g, pgBalances)
			exec("UPDATE accounts SET balance = 0 WHERE id % 3 = 0")
			pgExpectSum(t, g, endpoints, pgTotal)
		})
	}
}

func TestPostgresLeases(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(pgAccounts + "; CREATE TABLE small AS SELECT 5::int8 AS n; ALTER DATABASE " + db.Name + " SET idle_in_transaction_session_timeout = 300")
	g := pgServe(t, db.URL, jdbc.Options{MaxSnapshots: 1}, "")
	for query, want := range map[string]int64{
		"FROM small": 5, pgBalances + " WHERE id = 7": 100, pgBalances + " WHERE id > 11990": 1000, "SELECT sum(balance) FROM accounts": pgTotal,
	} {
		pgExpectSum(t, g, pgPlan(t, g, query), want)
	}
	if plan := g.Explain(t, pgBalances); !strings.Contains(plan.Get("remote SQL"), "ctid") || pgBackends(t, db, pgLeased) != 0 {
		t.Errorf("a small read or EXPLAIN took a lease, or the table is not split:\n%v", plan)
	}

	first := pgPlan(t, g, pgBalances)
	pgAwaitBackends(t, db, pgLeased+" AND now() - state_change > '400 ms'", 1)
	_, err := pgSum(t.Context(), g, first[1:])
	harness.Must(t, err)
	second := pgPlan(t, g, pgBalances)
	if len(first) < 2 || len(second) != 1 {
		t.Errorf("%d endpoints with a lease, and %d with none free", len(first), len(second))
	}
	pgExpectSum(t, g, second, pgTotal)
	pgExpectSum(t, g, first, pgTotal)
	pgExpectSum(t, g, first, pgTotal)

	third := pgPlan(t, g, pgBalances)
	if len(third) != len(first) || pgBackends(t, db, pgLeased) != 1 {
		t.Errorf("the served lease did not give way: %d endpoints", len(third))
	}
	pgExpectStale(t, g, first, "snapshot has ended")
	pgExpectSum(t, g, third, pgTotal)
}

func TestPostgresLostLeaseGivesWay(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(pgAccounts)
	g := pgServe(t, db.URL, jdbc.Options{MaxSnapshots: 1}, "")
	lost := pgPlan(t, g, pgBalances)
	db.Exec("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND " + pgLeased)
	next := pgPlan(t, g, pgBalances)
	if len(lost) < 2 || len(next) != len(lost) {
		t.Errorf("%d endpoints, and %d after their lease was lost", len(lost), len(next))
	}
	pgExpectStale(t, g, lost, "snapshot has ended")
	pgExpectSum(t, g, next, pgTotal)
}

func TestPostgresLeaseExpires(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(pgAccounts)
	g := pgServe(t, db.URL, jdbc.Options{}, "", func(o *harness.Options) { o.TicketLifetime = time.Second })
	endpoints := pgPlan(t, g, pgBalances)
	pgAwaitBackends(t, db, pgLeased, 0)
	if _, err := pgSum(t.Context(), g, endpoints); len(endpoints) < 2 || err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("%d endpoints: %v", len(endpoints), err)
	}
}

func TestPostgresChangesThatIgnoreSnapshots(t *testing.T) {
	const twice = "SELECT balance FROM every UNION ALL SELECT 0 * balance FROM accounts"
	for _, c := range []struct{ setup, query, change string }{
		{pgAccounts, pgBalances, "TRUNCATE accounts"},
		{pgAccounts, pgBalances, "VACUUM FULL accounts"},
		{pgAccounts, pgBalances, "ALTER TABLE accounts ADD noise float8 DEFAULT random()"},
		{pgAccounts, pgBalances, "DROP TABLE accounts CASCADE; " + pgAccounts},
		{pgAccounts + "; CREATE TABLE spare (LIKE accounts)", pgBalances, "ALTER TABLE accounts RENAME TO old; ALTER TABLE spare RENAME TO accounts"},
		{pgPartitioned, pgBalances, "TRUNCATE low"},
		{pgPartitioned, twice, "TRUNCATE low"},
		{pgPartitioned, twice, "ALTER TABLE accounts DETACH PARTITION low"},
	} {
		t.Run(c.change, func(t *testing.T) {
			services.EachPostgres(t, func(t *testing.T, db *services.Database) {
				db.Exec(c.setup + "; CREATE VIEW every AS SELECT balance FROM accounts")
				g := pgServe(t, db.URL, jdbc.Options{}, "")
				endpoints := pgPlan(t, g, c.query)
				pgExpectSum(t, g, endpoints, pgTotal)
				db.Exec(c.change)
				pgExpectStale(t, g, endpoints, "after the query began")
			})
		})
	}
}

func TestPostgresChildren(t *testing.T) { services.EachPostgres(t, pgCheckChildren) }

func pgCheckChildren(t *testing.T, db *services.Database) {
	role := db.Name + "reader"
	db.Exec(pgPartitioned + `; CREATE TABLE elder AS SELECT 1::int8 AS balance; CREATE TABLE heir (id int, filler text) INHERITS (elder);
		INSERT INTO heir (id, balance, filler) ` + pgAccountRows + `; CREATE TABLE secured AS ` + pgAccountRows + `;
		ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON secured USING (id <= 10);
		CREATE ROLE ` + role + "; GRANT SELECT ON accounts, secured TO " + role)
	g, limited := pgServe(t, db.URL, jdbc.Options{}, ""), pgServe(t, db.URL+"?role="+role, jdbc.Options{}, "")
	for _, c := range []struct {
		g             *conformance.Gateway
		query         string
		sum           int64
		logged, never string
	}{
		{g, pgBalances, pgTotal, `ONLY "public"."low"`, `ONLY "public"."accounts"`},
		{g, pgBalances + " WHERE id >= 1001", pgTotal - 100_000, `ONLY "public"."high"`, `"public"."low"`},
		{g, "SELECT balance FROM elder", pgTotal + 1, `ONLY "public"."elder"`, `FROM "public"."heir"`},
		{limited, pgBalances, pgTotal, `"accounts" WHERE (ctid`, "ONLY \"public\""},
		{limited, "SELECT balance FROM secured", 1000, `"secured"`, "ctid"},
	} {
		mark := db.Mark()
		pgExpectSum(t, c.g, pgPlan(t, c.g, c.query), c.sum)
		if log := db.LogSince(mark); !strings.Contains(log, c.logged) || strings.Contains(log, c.never) {
			t.Errorf("%s: the log should have %s and not %s:\n%v", c.query, c.logged, c.never, c.g.Explain(t, c.query))
		}
	}
	limited.CheckRefused(t, "FROM low", "permission denied")
	endpoints := pgPlan(t, g, pgBalances)
	db.Exec("CREATE INDEX ON accounts (balance); ALTER TABLE accounts DETACH PARTITION low")
	pgExpectSum(t, g, endpoints, pgTotal)
}

func TestPostgresSmallPoolServesManyClients(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(pgAccounts)
	g := pgServe(t, db.URL, jdbc.Options{
		MaxConnections: 2, MaxSnapshots: 8, Tables: map[string]jdbc.TableOptions{"accounts": {PartitionColumn: "id", Partitions: 16}},
	}, "")
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			endpoints := pgPlan(t, g, "SELECT balance, filler FROM accounts")
			if len(endpoints) != 16 {
				t.Errorf("%d endpoints", len(endpoints))
			}
			pgExpectSum(t, g, endpoints, pgTotal)
		})
	}
	clients.Wait()
	if readers := pgBackends(t, db, "NOT ("+pgLeased+")"); readers > 2 {
		t.Errorf("%d connections besides the leases", readers)
	}
}
