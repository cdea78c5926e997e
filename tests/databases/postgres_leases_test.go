package databases_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/metadata"

	"flightgate/jdbc"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

const pgInTransaction = "xact_start IS NOT NULL"

// pgPlanLeased plans the balances, with a lease of the given length.
func pgPlanLeased(t *testing.T, g *conformance.Gateway, lease string) *flight.FlightInfo {
	info, err := g.Client().Execute(metadata.AppendToOutgoingContext(t.Context(), "flightgate-endpoints", "auto", "flightgate-lease", lease), pgBalances)
	harness.Must(t, err)
	if len(info.Endpoint) < 2 {
		t.Fatal("the table is not split")
	}
	return info
}

func pgCancel(t *testing.T, g *conformance.Gateway, info *flight.FlightInfo) {
	_, err := g.Client().CancelFlightInfo(t.Context(), &flight.CancelFlightInfoRequest{Info: info})
	harness.Must(t, err)
}

// Each wait here is shorter than the minute after which any lease would end.
func TestPostgresQueryLeavesNoTransaction(t *testing.T) {
	var cases sync.WaitGroup // which mostly wait for a lease to end, so all run at once
	defer cases.Wait()
	for name, client := range map[string]func(t *testing.T, planner, replica *conformance.Gateway){
		"read": func(t *testing.T, g, _ *conformance.Gateway) {
			pgExpectSum(t, g, pgPlan(t, g, pgBalances), pgTotal)
		},
		"read on two replicas": func(t *testing.T, g, replica *conformance.Gateway) {
			endpoints := pgPlanLeased(t, g, "auto").Endpoint
			first, err := pgSum(t.Context(), g, endpoints[:1])
			harness.Must(t, err)
			pgExpectSum(t, replica, endpoints[1:], pgTotal-first)
		},
		"never read": func(t *testing.T, g, _ *conformance.Gateway) { pgPlanLeased(t, g, "1s") },
		"cancelled":  func(t *testing.T, g, _ *conformance.Gateway) { pgCancel(t, g, pgPlanLeased(t, g, "1h")) },
		"cancelled on a replica": func(t *testing.T, g, replica *conformance.Gateway) {
			pgCancel(t, replica, pgPlanLeased(t, g, "1h"))
		},
		"cancelled by id": func(t *testing.T, g, _ *conformance.Gateway) {
			pgPlanLeased(t, g, "1h")
			id := g.Rows(t, "SELECT id FROM system.queries WHERE state = 'waiting' AND sql = '"+pgBalances+"'", nil)[0][0]
			g.Rows(t, fmt.Sprintf("CALL cancel_query('%s')", id), nil)
		},
		"hung up": func(t *testing.T, g, _ *conformance.Gateway) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			reader, err := g.Client().DoGet(ctx, pgPlan(t, g, "SELECT repeat(filler, 50) FROM accounts")[0].Ticket)
			harness.Must(t, err)
			reader.Release()
		},
		"failed": func(t *testing.T, g, _ *conformance.Gateway) {
			if _, err := pgSum(t.Context(), g, pgPlan(t, g, "SELECT filler::BIGINT FROM accounts")[:1]); err == nil {
				t.Error("the cast passed")
			}
		},
		"analyzed": func(t *testing.T, g, _ *conformance.Gateway) { g.Rows(t, "EXPLAIN ANALYZE "+pgBalances, nil) },
		"joined": func(t *testing.T, g, _ *conformance.Gateway) {
			rows := g.Rows(t, "SELECT count(*) FROM accounts a JOIN accounts b USING (id)", conformance.Settings{"pushdown": "scans"})
			harness.WantText(t, fmt.Sprint(rows), "[[12000]]")
		},
	} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				db, folder := services.Postgres(t), t.TempDir()
				db.Exec(pgAccounts)
				shared := func(o *harness.Options) { o.StateDir = folder }
				client(t, pgServe(t, db.URL, jdbc.Options{}, "", shared), pgServe(t, db.URL, jdbc.Options{}, "", shared))
				pgAwaitBackends(t, db, pgInTransaction, 0)
			})
		})
	}
}

func TestPostgresLeaseLastsAsAsked(t *testing.T) {
	t.Parallel()
	db := services.Postgres(t)
	db.Exec(pgAccounts)
	g := pgServe(t, db.URL, jdbc.Options{}, "")
	kept := pgPlanLeased(t, g, "10m").Endpoint
	pgExpectSum(t, g, kept, pgTotal)
	for range 6 {
		pgExpectSum(t, g, pgPlanLeased(t, g, "auto").Endpoint, pgTotal)
	}
	pgAwaitBackends(t, db, pgInTransaction, 1)
	db.Exec("UPDATE accounts SET balance = 0")
	pgExpectSum(t, g, kept, pgTotal)
}

func TestPostgresBehindPgBouncer(t *testing.T) {
	t.Parallel()
	db := services.Postgres(t)
	b := serverBank(t, db, pgAccounts+"; ANALYZE", pgOpen)
	b.keepTransferring(t)
	g := pgServe(t, db.PgBouncer(4), jdbc.Options{}, "")
	for range 8 {
		pgExpectSum(t, g, pgPlanLeased(t, g, "auto").Endpoint, pgTotal)
		if held := pgBackends(t, db, pgLeased); held > 2 {
			t.Errorf("finished queries hold %d of the pooler's connections", held)
		}
	}
	for query, want := range bankQueries {
		pgExpect(t, g, query, fmt.Sprintf("[[%d]]", want))
	}
	pgAwaitBackends(t, db, pgInTransaction, 0)
}

func TestPostgresReadThatWaitsForAReload(t *testing.T) {
	db := services.Postgres(t)
	db.Exec("CREATE TABLE t AS SELECT 1 AS n")
	g, exec := pgServe(t, db.URL, jdbc.Options{}, ""), pgSession(t, db.URL)
	endpoints := pgPlan(t, g, "SELECT n::BIGINT FROM t")
	exec("BEGIN; TRUNCATE t; INSERT INTO t VALUES (2)")
	var reader sync.WaitGroup
	defer reader.Wait()
	defer exec("COMMIT")
	reader.Go(func() { pgExpectSum(t, g, endpoints, 2) })
	pgAwaitBackends(t, db, "wait_event_type = 'Lock' AND query LIKE '%\"t\"%'", 1)
}

func TestPostgresCarefulSumWithinATransaction(t *testing.T) {
	db := services.Postgres(t)
	db.Exec("CREATE TABLE t (n float8); INSERT INTO t VALUES (1.7e308), (1.7e308); CREATE TABLE u AS SELECT 2.5::float8 AS n")
	pgExpect(t, pgServe(t, db.URL, jdbc.Options{}, ""), "SELECT isinf((SELECT sum(n) FROM t) + (SELECT sum(n) FROM u))", "[[true]]")
}

func TestPostgresWriteEndsItsLease(t *testing.T) {
	w := newWritable(t, "postgres")
	w.direct(pgAccounts + "; CREATE TABLE copied (LIKE accounts)")
	rows, err := w.Client().ExecuteUpdate(metadata.AppendToOutgoingContext(t.Context(), "flightgate-lease", "1h"), "INSERT INTO copied FROM accounts")
	if open := pgBackends(t, w.server, pgLeased); err != nil || rows != 12000 || open > 0 {
		t.Errorf("wrote %d rows, and left %d leases; error: %v", rows, open, err)
	}
}
