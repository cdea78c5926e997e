package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestQueryReportsSkippedFilesOnce(t *testing.T) {
	lake := t.TempDir()
	must(t, os.Mkdir(filepath.Join(lake, "sales"), 0o755))
	for _, name := range []string{"sales/jan.csv", "sales/apr.csv.1", "feb.csv~"} {
		must(t, os.WriteFile(filepath.Join(lake, name), []byte("id\n1\n"), 0o600))
	}
	got := flightgate(t, "", "query", "--source", "lake="+lake, "-f", "csv", "SELECT count(*) n FROM sales; EXPLAIN FROM sales; EXPLAIN ANALYZE FROM sales")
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
