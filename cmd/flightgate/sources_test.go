package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestParseSource(t *testing.T) {
	home := filepath.Join(t.TempDir(), "here")
	must(t, os.MkdirAll(filepath.Join(home, "year=2024"), 0o755))
	must(t, os.Mkdir(filepath.Join(home, "sales.db"), 0o755))
	must(t, os.WriteFile(filepath.Join(home, "trips.parquet"), nil, 0o644))
	must(t, os.WriteFile(filepath.Join(home, "app.data"), []byte("SQLite format 3\x00"), 0o644))
	t.Chdir(home)
	t.Setenv("HOME", home)
	for arg, want := range map[string][3]string{
		"./lake/":                      {"lake", "files", "./lake/"},
		".":                            {"here", "files", "."},
		"/":                            {"data", "files", "/"},
		"trips.parquet":                {"trips", "files", "trips.parquet"},
		"sales.db":                     {"sales_db", "files", "sales.db"},
		"my lake-2":                    {"my_lake_2", "files", "my lake-2"},
		"2024":                         {"data_2024", "files", "2024"},
		"a/Temp":                       {"data_Temp", "files", "a/Temp"},
		"year=2024":                    {"year_2024", "files", "year=2024"},
		"t/day=1":                      {"day_1", "files", "t/day=1"},
		"x=t/day=1":                    {"x", "files", "t/day=1"},
		"x=~/t":                        {"x", "files", filepath.Join(home, "t")},
		"a:b":                          {"a_b", "files", "a:b"},
		"sqlite:a=b.db":                {"a_b", "sqlite", "a=b.db"},
		"app.data":                     {"app", "sqlite", "app.data"},
		"mariadb://localhost":          {"mysql", "mysql", "mysql://localhost/"},
		"postgres://localhost/d?a=b":   {"d", "postgres", "postgres://localhost/d?a=b"},
		"p=postgres://localhost/d?a=b": {"p", "postgres", "postgres://localhost/d?a=b"},
	} {
		source, err := parseSource(arg)
		must(t, err)
		if got := [3]string{source.Name, string(source.Kind), source.Location}; got != want {
			t.Errorf("%s: got %+v, want %+v", arg, got, want)
		}
	}
}
