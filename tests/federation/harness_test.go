package federation_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/gateway"
	"flightgate/pushdown"
	"flightgate/remote"
	"flightgate/tests/conformance"
)

var must = conformance.Must

// server is a gateway that keeps its address and key over restarts, and whose
// log and traffic are watched.
type server struct {
	t        testing.TB
	listener net.Listener
	state    string
	mounts   []catalog.Mount
	running  *gateway.Server
	sent     *atomic.Int64

	mu  sync.Mutex
	log bytes.Buffer
}

func reserve(t testing.TB) *server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s := &server{t: t, listener: listener, state: t.TempDir(), sent: new(atomic.Int64)}
	t.Cleanup(func() {
		s.kill()
		for _, mount := range s.mounts {
			must(t, mount.Source.Close())
		}
	})
	return s
}

func (s *server) url() string { return "grpc://" + s.listener.Addr().String() }

func (s *server) start(mounts ...catalog.Mount) *server {
	s.kill()
	s.mounts = append(s.mounts, mounts...)
	tables, err := catalog.New(s.mounts...)
	must(s.t, err)
	s.running, err = gateway.New(gateway.Options{Catalog: tables, StateDir: s.state, Log: zerolog.New(s)})
	must(s.t, err)
	listener, err := net.Listen("tcp", s.listener.Addr().String())
	must(s.t, err)
	s.listener = listener
	go func(running *gateway.Server) { _ = running.Serve(countingListener{listener, s.sent}) }(s.running)
	return s
}

// kill cuts every connection at once.
func (s *server) kill() {
	_ = s.listener.Close() // it may be closed already
	if s.running != nil {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = s.running.Shutdown(now) // which reports the calls that it cut
		s.running = nil
	}
}

func (s *server) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(line)
}

// logged returns the log since it was last asked for.
func (s *server) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.log.Reset()
	return strings.ReplaceAll(s.log.String(), `\"`, "")
}

type countingListener struct {
	net.Listener
	sent *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, l.sent}, err
}

type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c countingConn) Write(data []byte) (int, error) {
	c.sent.Add(int64(len(data)))
	return c.Conn.Write(data)
}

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
		must(t, os.MkdirAll(dir, 0o750))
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
	must(t, err)
	return catalog.Mount{Name: name, Source: source}
}

func mount(t testing.TB, name, url string) catalog.Mount {
	return catalog.Mount{Name: name, Source: open(t, url, remote.Options{Name: name})}
}

func open(t testing.TB, url string, options remote.Options) pushdown.Source {
	source, err := remote.Open(url, options)
	must(t, err)
	return source
}

func wantError(t testing.TB, err error, code codes.Code, texts ...string) {
	t.Helper()
	if status.Code(err) != code {
		t.Fatalf("got %v, want %s", err, code)
	}
	wantText(t, err.Error(), texts...)
}

func wantText(t testing.TB, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is not in: %s", text, got)
		}
	}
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
