package protocol

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	_ "github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver"

	"flightgate/tests/harness"
)

func scanRow(t *testing.T, db *sql.DB, query string, arguments ...any) string {
	t.Helper()
	rows, err := db.Query(query, arguments...)
	harness.Must(t, err)
	columns, err := rows.Columns()
	harness.Must(t, err)
	values := make([]any, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	if rows.Next() {
		harness.Must(t, rows.Scan(targets...))
	}
	text := fmt.Sprint(values)
	harness.Must(t, errors.Join(rows.Err(), rows.Close()))
	return text
}

func TestDatabaseSQLDriver(t *testing.T) {
	s := serveLake(t)
	db, err := sql.Open("flightsql", "flightsql://"+string(s.Address)+"?flightgate-unsigned=widen")
	harness.Must(t, err)
	defer func() { harness.Must(t, db.Close()) }()
	everyType, err := os.ReadFile("testdata/every_type.sql")
	harness.Must(t, err)
	_, err = db.Exec("CREATE VIEW every_type AS " + string(everyType))
	harness.Must(t, err)
	want := func(want, query string, arguments ...any) {
		t.Helper()
		if got := scanRow(t, db, query, arguments...); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
	want("[true -128 -32768 -2147483648 -9223372036854775808 9223372036854775807 255 65535 4294967295 1.8446744073709552e+19 "+
		`1.5 -2.25 1.234567125e+06 zoë [97 98 99] 00112233-4455-6677-8899-aabbccddeeff {"a":1} 2024-02-29 00:00:00 +0000 UTC `+
		strings.Repeat("1970-01-01 12:34:56.789 +0000 UTC ", 2)+
		"2024-07-01 12:34:56 +0000 UTC 2024-07-01 12:34:56.789 +0000 UTC 2024-07-01 12:34:56.789012 +0000 UTC "+
		"2024-07-01 12:34:56.789012345 +0000 UTC 2024-07-01 12:34:56.789012 +0000 UTC]",
		"SELECT * EXCLUDE (id, interval, list, fixed, struct, map) FROM every_type WHERE id = 1")
	// The driver scans no interval or nested type.
	want("[1 month 2 days 00:00:03 [255, NULL] [1, 2] {'a': 1, 'b': x} {k=1}]",
		"SELECT COLUMNS('^(interval|list|fixed|struct|map)$')::VARCHAR FROM every_type WHERE id = 1")
	want("[1]", "SELECT id FROM every_type WHERE smallint = ? AND float = ? AND varchar = ? AND date = ?::VARCHAR::DATE", -32768, 1.5, "zoë", "2024-02-29")
	want("[events,every_type,orders]", "SELECT string_agg(table_name ORDER BY table_name) FROM information_schema.tables WHERE table_catalog = ?", "lake")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	endless, err := db.QueryContext(ctx, "FROM faults.endless")
	harness.Must(t, err)
	cancel()
	harness.Eventually(t, "the query stops", func() bool { return s.faults.readers.Load() == 0 && !endless.Next() })
	if !errors.Is(endless.Err(), context.Canceled) {
		t.Errorf("got %v", endless.Err())
	}
	for query, cause := range map[string]string{"FROM nobody": `"nobody" does not exist`, "SELECT sum(n) FROM faults.fails": "the disk went away"} {
		if err := db.QueryRow(query).Scan(new(any)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", query, err)
		}
	}
}
