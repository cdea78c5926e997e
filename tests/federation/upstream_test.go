package federation_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/pushdown"
	"flightgate/remote"
	"flightgate/tests/conformance"
	"flightgate/tests/harness"
)

// server is a gateway that keeps its key over restarts, and whose log and traffic are watched.
type server struct {
	*harness.Server
	t   testing.TB
	log *harness.Log
}

func reserve(t testing.TB) *server {
	log := new(harness.Log)
	return &server{harness.Reserve(t, harness.Options{StateDir: t.TempDir(), Log: zerolog.New(log), Sent: new(atomic.Int64)}), t, log}
}

func (s *server) start(mounts ...catalog.Mount) *server {
	s.Mounts = append(s.Mounts, mounts...)
	harness.Must(s.t, s.Start())
	return s
}

// logged returns the log since it was last asked for.
func (s *server) logged() string { return strings.ReplaceAll(s.log.Take(), `\"`, "") }

func clientOf(t *testing.T, s *server) harness.Client { return s.Dial(t, harness.FixedWindow) }

// store writes native tables as Parquet, the partitioned ones as a file for
// each partition.
func store(t testing.TB, native *conformance.Native, dir string, tables ...conformance.Table) {
	for _, table := range tables {
		path, options := filepath.Join(dir, table.Name+".parquet"), ""
		if table.PartitionBy != nil {
			path = filepath.Join(dir, table.Name)
			options = ", WRITE_PARTITION_COLUMNS true, PARTITION_BY (" + strings.Join(table.PartitionBy, ", ") + ")"
			if rows := native.Strings(t, "SELECT count(*)::VARCHAR FROM "+conformance.Quote(table.Name)); rows[0] == "0" {
				path, options = path+".parquet", ""
			}
		}
		harness.Must(t, os.MkdirAll(dir, 0o750))
		native.Exec(t, fmt.Sprintf("COPY %s TO %s (FORMAT parquet%s)", conformance.Quote(table.Name), conformance.Literal(path), options))
	}
}

func lake(t testing.TB, native *conformance.Native, tables ...conformance.Table) catalog.Mount {
	dir := t.TempDir()
	store(t, native, dir, tables...)
	return folder(t, "lake", dir)
}

func folder(t testing.TB, name, dir string) catalog.Mount {
	source, err := fileformat.Open(dir, fileformat.Options{})
	harness.Must(t, err)
	return catalog.Mount{Name: name, Source: source}
}

func mount(t testing.TB, name, url string) catalog.Mount {
	return catalog.Mount{Name: name, Source: open(t, url, remote.Options{Name: name})}
}

func open(t testing.TB, url string, options remote.Options) pushdown.Source {
	source, err := remote.Open(url, options)
	harness.Must(t, err)
	return source
}

func wantRows(t testing.TB, g *conformance.Gateway, query, want string) {
	t.Helper()
	if got := fmt.Sprint(g.Rows(t, query, nil)); got != want {
		t.Errorf("%s\ngot  %s\nwant %s", query, got, want)
	}
}

func failure(g *conformance.Gateway, query string) error {
	_, _, err := g.Query(conformance.Case{SQL: query})
	return err
}
