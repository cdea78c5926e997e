package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestParseSource(t *testing.T) {
	home := filepath.Join(t.TempDir(), "here")
	must(t, os.MkdirAll(filepath.Join(home, "year=2024"), 0o755))
	must(t, os.Mkdir(filepath.Join(home, "sales.db"), 0o755))
	must(t, os.WriteFile(filepath.Join(home, "trips.parquet"), nil, 0o644))
	t.Chdir(home)
	t.Setenv("HOME", home)
	for arg, want := range map[string]sourceSpec{
		"./lake/":                      {"lake", "", "./lake/"},
		".":                            {"here", "", "."},
		"/":                            {"data", "", "/"},
		"trips.parquet":                {"trips", "", "trips.parquet"},
		"sales.db":                     {"sales_db", "", "sales.db"},
		"my lake-2":                    {"my_lake_2", "", "my lake-2"},
		"2024":                         {"data_2024", "", "2024"},
		"a/Temp":                       {"data_Temp", "", "a/Temp"},
		"year=2024":                    {"year_2024", "", "year=2024"},
		"t/day=1":                      {"day_1", "", "t/day=1"},
		"x=t/day=1":                    {"x", "", "t/day=1"},
		"x=~/t":                        {"x", "", filepath.Join(home, "t")},
		"a:b":                          {"a_b", "", "a:b"},
		"sqlite:a=b.db":                {"sqlite", "sqlite", "sqlite:a=b.db"},
		"postgres://localhost/d?a=b":   {"postgres", "postgres", "postgres://localhost/d?a=b"},
		"p=postgres://localhost/d?a=b": {"p", "postgres", "postgres://localhost/d?a=b"},
	} {
		if got := parseSource(arg); got != want {
			t.Errorf("%s: got %+v, want %+v", arg, got, want)
		}
	}
}

func TestTheDefaultStateFolderIsNeverInsideASource(t *testing.T) {
	home, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(home, link))
	t.Setenv("HOME", home)
	t.Setenv("XDG_STATE_HOME", "")
	dir, err := defaultStateDir([]sourceSpec{{location: filepath.Join(home, "lake")}})
	if err != nil || dir != filepath.Join(home, ".local/state/flightgate") {
		t.Errorf("got %q, %v", dir, err)
	}
	if _, err := defaultStateDir([]sourceSpec{{location: link}}); err == nil || !strings.Contains(err.Error(), "--state") {
		t.Errorf("got %v", err)
	}
}
