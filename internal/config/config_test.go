package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func checkRefusal(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
		t.Errorf("%s\ngot %v, want %q and no secret", input, err, want)
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "pw", " from file \r\n")
	write(t, dir, "app.bin", sqliteMagic)
	t.Setenv("TRICKY", "x\"\nmax_connections: 1 # ${HOME}")
	t.Setenv("POOL", "3")
	got, err := Load(write(t, dir, "f.yaml", `
version: 1
sources:
  zoo: ./lake
  pg:
    max_connections: ${POOL}
    url: postgres://me:old@localhost:${NO_SUCH_PORT:-5433}/shop?sslmode=disable
    password: $${a}$b${TRICKY}
    tables:
      sales.orders: &ranges {partition_column: day, lower_bound: 2024-01-01, upper_bound: 007, num_partitions: 16}
      refunds: *ranges
  my: {url: "mariadb://localhost", password_file: pw}
  app: {url: app.bin}
  lite: {url: "sqlite:sub/a.db"}
`))
	ranges := Table{"day", "2024-01-01", "007", 16, ""}
	want := []Source{
		{Name: "zoo", Kind: Files, Location: filepath.Join(dir, "lake")},
		{
			Name: "pg", Kind: Postgres, Location: "postgres://me@localhost:5433/shop?sslmode=disable", Database: "shop",
			Password: "${a}$b" + os.Getenv("TRICKY"), MaxConnections: 3,
			Tables: map[string]Table{"sales.orders": ranges, "refunds": ranges},
		},
		{Name: "my", Kind: MySQL, Location: "mysql://localhost/", Password: " from file "},
		{Name: "app", Kind: SQLite, Location: filepath.Join(dir, "app.bin")},
		{Name: "lite", Kind: SQLite, Location: filepath.Join(dir, "sub/a.db")},
	}
	if err != nil || !reflect.DeepEqual(got.Sources, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got.Sources, err, want)
	}
}

func TestBadFilesAreRefusedByLine(t *testing.T) {
	const pg = "sources:\n  pg:\n    url: postgres://localhost/d\n    "
	for content, want := range map[string]string{
		"source:\n  a: b":                                      `line 1: unknown key "source"; did you mean "sources"?`,
		"\nlisten: 1":                                          `line 2: unknown key "listen"; the keys here are `,
		"later: 1\nversion: 2":                                 "line 2: version must be 1",
		"sources: [a]":                                         "line 1: sources must have the form",
		"sources:\n  a: x\n  a: y":                             "line 3: this key is already on line 2",
		"sources:\n  a: {uri: x}":                              `line 2: unknown key "uri"; did you mean "url"?`,
		"sources:\n  a: {password: secret}":                    "line 2: the source a has no url",
		"sources:\n  a:":                                       "line 2: a has no value",
		"sources:\n  mysql://u:secret@localhost: x":            "line 2: a source's name",
		"sources:\n  a: mysql://u:x/secret@h":                  "line 2: a is not usable: the URL is malformed",
		"sources:\n  a: {url: x, tables: {t: {paths: [[x]]}}}": "line 2: an item of paths must be a single value",
		"sources:\n  a: {url: x, password: secret}":            `unknown key "password"; the keys here are cache_mib, refresh, tables, url`,
		"sources: {}\n---\nsources: {}":                        "a second document",
		"sources:\n\ta: b":                                     "line 2: found character",
		pg + "pasword: secret":                                 `line 4: unknown key "pasword"; did you mean "password"?`,
		pg + "maxConnections: 2":                               `did you mean "max_connections"?`,
		pg + "max_connections: secret":                         "line 4: max_connections must be a whole number from 1",
		pg + "password: secret${NO_SUCH_NAME}":                 "line 4: password uses the environment variable NO_SUCH_NAME",
		pg + "password: a${secret":                             "starts no ${NAME}",
		pg + "password: *secret":                               "line 4: this is not valid YAML",
		pg + "password: !secret":                               "line 4: password must be a single value",
		pg + "password: [secret]":                              "line 4: password must be a single value",
		pg + "password: #secret":                               "line 4: password has no value",
		pg + "password_file: secret":                           "line 4: password_file cannot be read: no such file",
		pg + "password_file: a\n    password: b":               "not both",
		pg + "tables: {t: {num_partition: 2}}":                 `did you mean "num_partitions"?`,
		pg + "tables: {t: {num_partitions: 2}}":                "need a partition_column",

		"sources:\n  a: {url: 'mysql://localhost', password: a,secret}": "line 2: unknown key; quote",
		strings.Repeat("#", maxFileBytes+1):                             "larger than 1 MiB",
	} {
		_, err := Load(write(t, t.TempDir(), "f.yaml", content))
		checkRefusal(t, content[:min(len(content), 200)], err, want)
	}
}

func TestLocate(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "pw", "filed\n")
	for location, want := range map[string]Source{
		"PostgreSQL://me:p%2Fa@s:s#+@[::1]:1,localhost:2/my%20db": {
			Kind: Postgres, Location: "postgres://me@[::1]:1,localhost:2/my%20db", Database: "my db", Password: "p/a@s:s#+",
		},
		"postgres:///d?host=/tmp&password=a+@b&user=me@work&max_connections=2&max_snapshots=3": {
			Kind: Postgres, Location: "postgres:///d?host=/tmp&user=me@work", Database: "d", Password: "a+@b", MaxConnections: 2, MaxSnapshots: 3,
		},
		"mysql://localhost?password_file=pw&num_partitions=4&partition_column=s.a.id&tls=true&partition_column=b.at&lower_bound=2024-01-01%2010:00": {
			Kind: MySQL, Location: "mysql://localhost/?tls=true", Password: "filed",
			Tables: map[string]Table{"s.a": {"id", "", "", 4, ""}, "b": {"at", "2024-01-01 10:00", "", 0, ""}},
		},
		"sqlite:///a/b%20c.db?max_connections=1": {Kind: SQLite, Location: "/a/b c.db", MaxConnections: 1},
		"sqlite":                                 {Kind: Files, Location: filepath.Join(dir, "sqlite")},
	} {
		if got, err := Locate(location, dir); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v", location, got, err, want)
		}
	}
}

func TestBadLocationsAreRefusedUnseen(t *testing.T) {
	for want, locations := range map[string][]string{
		"the URL is malformed": {
			"postgres://me:secret%zz@localhost", "postgres://me:12/secret@localhost/d", "postgres://me:12?secret@localhost",
			"postgres://me:secret/d", "postgres://me:1?a=secret@localhost", "postgres://localhost?password=a&secret",
			"postgres://localhost/d&password=secret", "mysql://me:secret@tcp(localhost:1)/d",
		},
		"neither a URL nor a path": {
			"postgres:/me:secret@localhost", "me:secret@tcp(localhost)/d", "host=localhost password = secret",
			"jdbc:postgresql://localhost/d?password=secret",
		},
		"gopher: URLs are not supported":  {"gopher://me:secret@localhost"},
		"partition_column=TABLE.COLUMN":   {"sqlite:a?partition_column=id", "sqlite:a?num_partitions=2"},
		"has options twice":               {"sqlite:a?partition_column=t.a&partition_column=t.b"},
		`did you mean "max_connections"?`: {"sqlite:a?max_conections=2"},
		"max_connections must be":         {"mysql://localhost?max_connections=0"},
		"has no path":                     {"", "sqlite:"},
	} {
		for _, location := range locations {
			_, err := Locate(location, "")
			checkRefusal(t, location, err, want)
		}
	}
}
