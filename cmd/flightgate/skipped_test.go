package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func lakeWithBackups(t *testing.T) string {
	lake := t.TempDir()
	must(t, os.Mkdir(filepath.Join(lake, "sales"), 0o755))
	for _, name := range []string{"sales/jan.csv", "sales/apr.csv.1", "feb.csv~"} {
		must(t, os.WriteFile(filepath.Join(lake, name), []byte("id\n1\n"), 0o600))
	}
	return lake
}

func TestQueryReportsSkippedFilesOnce(t *testing.T) {
	got := flightgate(t, "", "query", "--source", "lake="+lakeWithBackups(t), "-f", "csv", "SELECT count(*) n FROM sales; EXPLAIN FROM sales; EXPLAIN ANALYZE FROM sales")
	for _, want := range []string{"n\n1\n", `skipped files: ""sales/apr.csv.1""`, "files_skipped,1"} {
		if got.code != 0 || !strings.Contains(got.out, want) {
			t.Errorf("exit %d, and no %q in\n%s", got.code, want, got.out)
		}
	}
	for _, want := range []string{"Skipped sales/apr.csv.1 in lake: named as a backup", "Skipped feb.csv~ in lake"} {
		if strings.Count(got.err, want) != 1 {
			t.Errorf("want %q once in\n%s", want, got.err)
		}
	}
}

func TestAServerWarnsOfSkippedFiles(t *testing.T) {
	server := urlIn(serve(t, "lake="+lakeWithBackups(t)), "grpc://")
	got := flightgate(t, "", "query", "--server", server, "-f", "csv", "FROM sales; FROM sales a, sales b")
	if want := `Warning: lake.main.sales: skipped "sales/apr.csv.1" (named as a backup`; got.code != 0 || strings.Count(got.err, want) != 1 {
		t.Errorf("exit %d, and want %q once in\n%s", got.code, want, got.err)
	}
}

func TestCheckWarnsOfSkippedFiles(t *testing.T) {
	file := newConfig(t, "sources: {app: app.db, here: .}")
	got := flightgate(t, "", "check", "--config", file, "lake="+lakeWithBackups(t))
	for _, want := range []string{
		"warning lake: skipped sales/apr.csv.1: named as a backup", "warning lake: skipped feb.csv~", "warning here: skipped app.db: belongs to a SQLite source",
	} {
		if got.code != 0 || !strings.Contains(got.out, want) {
			t.Errorf("exit %d, and no %q in\n%s", got.code, want, got.out)
		}
	}
}
