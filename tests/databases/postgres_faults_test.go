package databases_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/jdbc"
	"flightgate/jdbc/postgres"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
	"flightgate/tests/services"
)

func pgUnavailable(t *testing.T, g *conformance.Gateway, query, secret string) {
	t.Helper()
	if _, _, err := g.Query(conformance.Case{SQL: query}); status.Code(err) != codes.Unavailable || strings.Contains(err.Error(), secret) {
		t.Errorf("%s: want Unavailable without the password, got %v", query, err)
	}
}

func TestPostgresCutIsNeverAShortResult(t *testing.T) {
	db := services.Postgres(t)
	db.Exec(pgAccounts + "; CREATE VIEW whole AS TABLE accounts")
	proxy := db.Proxy()
	g := pgServe(t, proxy.URL, jdbc.Options{}, "")
	for _, query := range []string{"SELECT balance, filler FROM accounts", "SELECT balance, filler FROM whole"} {
		for _, bytes := range []int64{0, 5_000_000, 12_000_000} {
			proxy.CutAfter(bytes)
			pgUnavailable(t, g, query, db.Password)
			proxy.Heal()
			pgExpectSum(t, g, pgPlan(t, g, query), pgTotal)
		}
	}
}

func TestPostgresDownAndRestarted(t *testing.T) {
	db := services.PrivatePostgres(t)
	db.Exec(pgAccounts)
	db.Stop()
	g := pgServe(t, db.URL, jdbc.Options{MaxSnapshots: 1}, "")
	pgUnavailable(t, g, pgBalances, db.Password)
	pgExpect(t, g, "SELECT 1", "[[1]]")
	db.Start()
	before := pgPlan(t, g, pgBalances)
	pgExpectSum(t, g, before, pgTotal)
	db.Restart()
	after := pgPlan(t, g, pgBalances)
	if len(after) != len(before) {
		t.Errorf("%d endpoints before the restart and %d after", len(before), len(after))
	}
	pgExpectStale(t, g, before, "snapshot has ended")
	pgExpectSum(t, g, after, pgTotal)
}

func TestPostgresChangedSchema(t *testing.T) {
	db := services.Postgres(t)
	db.Exec("CREATE TABLE t AS SELECT 1 AS a, 2.5::numeric(3,1) AS b")
	g := pgServe(t, db.URL, jdbc.Options{}, "")
	previous := "[[1 25]]"
	pgExpect(t, g, "FROM t", previous)
	for _, step := range [][2]string{
		{"ALTER a TYPE float4", "[[1 25]]"}, {"ALTER b TYPE numeric(5,2) USING b + 0.01", "[[1 251]]"},
		{"DROP b", "[[1]]"}, {"ADD c text DEFAULT 'x'", "[[1 x]]"},
	} {
		db.Exec("ALTER TABLE t " + step[0])
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
			result, _, err := g.Query(conformance.Case{SQL: "FROM t"})
			got := fmt.Sprint(result.Rows)
			if err == nil && got == step[1] {
				break
			}
			if isStale := err == nil && got == previous || status.Code(err) == codes.FailedPrecondition; !isStale || time.Now().After(deadline) {
				t.Fatalf("after %s: %s, %v", step[0], got, err)
			}
		}
		previous = step[1]
	}
}

func TestPostgresCancelStopsTheServer(t *testing.T) {
	db := services.Postgres(t)
	db.Exec("CREATE VIEW slow AS SELECT 1::int8 AS n FROM pg_sleep(600); CREATE VIEW quick AS SELECT 1 AS n")
	g := pgServe(t, db.URL, jdbc.Options{MaxConnections: 1}, "")
	const sleeping = "wait_event = 'PgSleep'"
	for _, timeout := range []time.Duration{time.Hour, time.Second} {
		endpoints, ended := pgPlan(t, g, "FROM slow"), make(chan error)
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		go func() {
			_, err := pgSum(ctx, g, endpoints)
			ended <- err
		}()
		pgAwaitBackends(t, db, sleeping, 1)
		if timeout == time.Hour {
			cancel()
		}
		if <-ended == nil {
			t.Error("the read succeeded")
		}
		cancel()
		pgAwaitBackends(t, db, sleeping, 0)
		pgExpect(t, g, "FROM quick", "[[1]]")
	}
}

func TestPostgresPasswords(t *testing.T) {
	db := services.Postgres(t)
	db.Exec("CREATE TABLE t AS SELECT 1 AS n")
	bare, file := strings.Replace(db.URL, ":"+db.Password, "", 1), filepath.Join(t.TempDir(), "pgpass")
	harness.Must(t, os.WriteFile(file, []byte("*:*:*:*:"+db.Password+"\n"), 0o600))
	works := func(url, password string) {
		t.Helper()
		g := pgServe(t, url, jdbc.Options{Password: password}, "")
		pgExpect(t, g, "FROM t", "[[1]]")
		if plan := g.Explain(t, "FROM t"); strings.Contains(plan.String(), db.Password) {
			t.Errorf("the plan has the password:\n%v", plan)
		}
	}
	wrong := strings.Replace(db.URL, db.Password, "hunter2", 1)
	pgUnavailable(t, pgServe(t, wrong, jdbc.Options{}, ""), "FROM t", "hunter2")
	works(wrong, db.Password)
	works(bare+"?passfile="+file, "")
	t.Setenv("PGPASSWORD", db.Password)
	works(bare, "")
	for _, url := range []string{"postgres://u:hunter2@127.0.0.1:port/d", "postgres://u:1/hunter2@127.0.0.1/d", "postgres://u:hunter2%zz@127.0.0.1/d"} {
		if _, err := postgres.Open(url, jdbc.Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}
