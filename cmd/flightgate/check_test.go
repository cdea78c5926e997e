package main

import (
	"database/sql"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // the driver "sqlite"
)

// newConfig writes a file beside a SQLite database, app.db, with the table kinds.
func newConfig(t *testing.T, content string) string {
	t.Helper()
	dir := t.TempDir()
	db, err := sql.Open("sqlite", filepath.Join(dir, "app.db"))
	must(t, err)
	_, err = db.Exec("CREATE TABLE kinds (id INTEGER, label TEXT); INSERT INTO kinds VALUES (1, 'one'), (3, 'three'), (9, 'nine')")
	must(t, err)
	must(t, db.Close())
	path := filepath.Join(dir, "flightgate.yaml")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// silentServer takes connections and never answers.
func silentServer(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	return listener.Addr().String()
}

func TestTheFilesSourcesComeBeforeTheCommandLines(t *testing.T) {
	file := newConfig(t, "sources: {app: app.db}")
	flightgate(t, "", "query", "--source", newLake(t), "--config", file, "-f", "csv",
		"SELECT current_database() AS home, label, kind FROM kinds JOIN lake.items USING (id) ORDER BY id").
		prints("home,label,kind\napp,one,a\napp,three,c\n")
}

func TestCheck(t *testing.T) {
	withTables := func(tables string) string { return newConfig(t, "sources: {app: {url: app.db, tables: "+tables+"}}") }
	lake := newLake(t)
	flightgate(t, "", "check", "--config", withTables("{kinds: {partition_column: id}}"), lake).
		prints("ok      app (sqlite): 1 table\nok      lake (files): 1 table\n")
	for want, args := range map[string][]string{
		`options for "kind", but no such table`: {"--config", withTables("{kind: {partition_column: id}}")},
		"absent":                                {"--config", withTables("{kinds: {partition_column: absent}}")},
		"soon":                                  {"--config", withTables("{kinds: {partition_column: id, lower_bound: soon}}")},
		"FAILED  missing (files)":               {filepath.Join(lake, "missing")},
		"FAILED  gone (sqlite)":                 {"sqlite:" + filepath.Join(lake, "gone.db")},
		"(postgres): no answer within 500ms":    {"postgres://me@" + silentServer(t), "--timeout=500ms"},
		"(mysql): no answer within 500ms":       {"mysql://me@" + silentServer(t), "--timeout=500ms"},
	} {
		got := flightgate(t, "", append([]string{"check", lake}, args...)...)
		got.fails(exitFailure, "the check failed for")
		if !strings.Contains(got.out, want) || !strings.Contains(got.out, "ok      lake") {
			t.Errorf("%q or the good source is missing from\n%s", want, got.out)
		}
	}
	flightgate(t, "", "check").fails(exitFailure, "there is no source")
	flightgate(t, "", "check", lake, lake).fails(exitFailure, "two sources are named")
	flightgate(t, "", "check", "--config", newConfig(t, "\nsorces:")).fails(exitFailure, "flightgate.yaml, line 2")
}

func TestServeStartsWithoutASilentDatabase(t *testing.T) {
	banner := serve(t, "pg=postgres://me@"+silentServer(t), "my=mysql://me@"+silentServer(t), newLake(t))
	if strings.Count(banner, "No answer yet") != 2 {
		t.Errorf("the banner is\n%s", banner)
	}
	flightgate(t, "", "query", "--server", urlIn(banner, "grpc://"), "-f", "csv", "SELECT count(*) n FROM lake.items").
		prints("n\n3\n")
}

func TestAMisplacedURLDoesNotShowItsPassword(t *testing.T) {
	url := `postgres://me:se"cret@` + silentServer(t)
	for _, args := range [][]string{
		{url}, {"query", "SELECT 1", url}, {"query", "--server=" + url, "SELECT 1"}, {"check", "--config", url},
		{"check", "password=secret host=localhost"}, {"check", "--timeout=1ms", url + "?sslmode=unknown"},
	} {
		if got := flightgate(t, "", args...); got.code == 0 || strings.Contains(got.out+got.err, "cret") {
			t.Errorf("%q: exit %d with %s%s", args, got.code, got.out, got.err)
		}
	}
}
