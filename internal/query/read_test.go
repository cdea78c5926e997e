package query

import (
	"slices"
	"strings"
	"testing"

	"flightgate/internal/query/bind"
	"flightgate/internal/query/plan"
	"flightgate/pushdown"
)

func TestAnswers(t *testing.T) {
	service := newService(t)
	for sql, want := range map[string]string{
		"SELECT count(*), sum(qty), avg(qty), min(note) FROM orders":                               "0 | (null) | (null) | (null)",
		"SELECT current_user, current_database(), current_schema()":                                "anonymous | partial | main",
		"SELECT table_name FROM information_schema.tables WHERE table_catalog='bare'":              "lineitem,orders",
		`WITH "lİneitem" AS (SELECT 1) SELECT count(*) FROM lineitem`:                              "0",
		"SELECT lpad(rpad(lpad('a', 2, 'x'), 3, 'y'), 4, 'z')":                                     "zxay",
		"SELECT 2 AS n, repeat(repeat(repeat('a', n), n), 1 + 1)":                                  "2 | aaaaaaaa",
		"SELECT count(bare.orders.id), count(main.lineitem.l_tax) FROM bare.orders, main.lineitem": "0 | 0",
		"SHOW TABLES":    "lineitem,orders",
		"SHOW DATABASES": "bare,complete,keyed,partial",
		"SELECT data_type FROM information_schema.columns WHERE column_name = 'tags' AND table_catalog = 'bare'": "VARCHAR[]",
		"SELECT count(partial.main.orders.id) FROM partial.main.orders":                                          "0",
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT sum(i) FROM n":       "6",
		"SELECT length(s), s = 'a' FROM (SELECT 'a' || chr(0) || 'b' AS s FROM range(1))":                        "3 | false",
		"SELECT [1, NULL, 3][2:], {'a': NULL::INT}, 0.1::DOUBLE + 0.2":                                           `[null,3] | {"a":null} | 0.30000000000000004`,
		"SELECT count(*) FROM (SELECT DISTINCT repeat('x', 400) || i FROM range(300000) t(i))":                   "300000", // spills
	} {
		for _, off := range []bool{false, true} {
			result, err := run(t, service, bind.Request{SQL: sql, Settings: plan.Settings{NoPushdown: off}})
			if got := strings.Join(result.rows, ","); err != nil || got != want {
				t.Errorf("%s (pushdown off: %v) = %q, %v; want %q", sql, off, got, err, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	service := newService(t)
	for sql, want := range map[string]struct {
		code pushdown.Code
		text string
	}{
		"SELEC 1":                            {pushdown.InvalidArgument, "SELEC"},
		"SELECT 1; SELECT 2":                 {pushdown.InvalidArgument, "one statement"},
		"SELECT ?":                           {pushdown.InvalidArgument, "none were bound"},
		"SELECT rowid FROM orders":           {pushdown.InvalidArgument, "rowid"},
		"FROM ordrs":                         {pushdown.NotFound, "partial.main.orders"},
		"FROM duckdb_tables":                 {pushdown.NotFound, "does not exist"},
		"FROM flightgate_scan(0)":            {pushdown.PermissionDenied, "flightgate_scan"},
		"SELECT 'threads'.current_setting()": {pushdown.PermissionDenied, "current_setting"},
		"SELECT range(1000000000)":           {pushdown.ResourceExhausted, "limits.query_memory"},
		"SELECT 9223372036854775807::HUGEINT + i FROM range(2) t(i)":                             {pushdown.OutOfRange, "hugeint = decimal"},
		"WITH duckdb_logs AS (FROM duckdb_logs) FROM duckdb_logs":                                {pushdown.NotFound, "does not exist"},
		`WITH "pg_settİngs" AS (SELECT 1) FROM pg_settings`:                                      {pushdown.NotFound, "does not exist"},
		`WITH RECURSIVE "pg_settİngs"(n) AS (SELECT 1 UNION SELECT 1 FROM pg_settings) SELECT 1`: {pushdown.NotFound, "does not exist"},
		"WITH gone AS (DELETE FROM orders RETURNING *) FROM gone":                                {pushdown.PermissionDenied, "writes"},
		"SELECT CASE WHEN i < 900000 THEN i ELSE error('late') END FROM range(1000000) t(i)":     {pushdown.InvalidArgument, "late"},
	} {
		_, err := run(t, service, bind.Request{SQL: sql})
		if err == nil || pushdown.CodeOf(err) != want.code || !strings.Contains(err.Error(), want.text) {
			t.Errorf("%s: got %v (code %d), want code %d and %q", sql, err, pushdown.CodeOf(err), want.code, want.text)
		}
	}
}

func TestErrorsHoldNoGeneratedName(t *testing.T) {
	_, err := run(t, newService(t), bind.Request{SQL: "SELECT s::INT FROM (SELECT 'x' || i AS s FROM range(3) t(i) ORDER BY i)"})
	if err == nil || !strings.HasSuffix(err.Error(), "'x0' to INT32") {
		t.Errorf("got %v", err)
	}
}

func TestWideRowsAreCutToFitAMessage(t *testing.T) {
	result, err := run(t, newService(t), bind.Request{SQL: "SELECT [repeat('x', 5000 + i::INT)] FROM range(3000) t(i)"})
	if err != nil || len(result.rows) != 3000 || result.largest > 2<<20 {
		t.Fatalf("%d rows, largest batch %d bytes, error %v", len(result.rows), result.largest, err)
	}
}

func TestDuplicateNamesGetASuffix(t *testing.T) {
	description, err := newService(t).Describe(t.Context(), bind.Request{SQL: "SELECT 1 AS a, 2 AS A, 3 AS a_1, 4 AS é, 5 AS É, ? IS NULL"})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, field := range description.Schema.Fields() {
		names = append(names, field.Name)
	}
	if want := []string{"a", "A_2", "a_1", "é", "É", "($1 IS NULL)"}; !slices.Equal(names, want) {
		t.Errorf("names = %q, want %q", names, want)
	}
}

func TestAKeptPlanDoesNotKeepTheTime(t *testing.T) {
	service, seen := newService(t), map[string]bool{}
	for _, off := range []bool{false, false, true, true, true} {
		result, err := run(t, service, bind.Request{SQL: "SELECT epoch_us(now())", Settings: plan.Settings{NoPushdown: off}})
		if err != nil || seen[result.rows[0]] {
			t.Fatalf("got %v, %v after %v", result.rows, err, seen)
		}
		seen[result.rows[0]] = true
	}
}
