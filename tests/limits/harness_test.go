package limits

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/gateway"
	"flightgate/internal/auth"
	"flightgate/internal/config"
)

const (
	patience = 30 * time.Second
	// endlessRows fills any window, and endlessWork sends nothing.
	endlessRows = "FROM range(1000000000000)"
	endlessWork = "SELECT max(hash(i)) FROM range(1000000000000) t(i)"

	users = `
roles:
  writer: [{read: lake}, {write: lake}]
  boss: [{admin: "*"}]
users:
  ann: {token: token-of-ann-0123456789abcdef, roles: [writer]}
  bob: {token: token-of-bob-0123456789abcdef, roles: [writer]}
  root: {token: token-of-root-0123456789abcdef, roles: [boss]}
`
)

func tokenOf(user string) string { return "Bearer token-of-" + user + "-0123456789abcdef" }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func wantError(t testing.TB, err error, code codes.Code, text string) {
	t.Helper()
	if status.Code(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %.400v; want %s with %q", err, code, text)
	}
}

func load(t *testing.T, yaml string) (config.File, error) {
	path := filepath.Join(t.TempDir(), "flightgate.yaml")
	check(t, os.WriteFile(path, []byte(yaml), 0o600))
	return config.Load(path)
}

type server struct {
	*gateway.Server
	t                *testing.T
	address, logPath string
}

// serve starts a server with three users and these limits.
func serve(t *testing.T, limits string) *server { return serveFile(t, users+"limits: {"+limits+"}") }

func serveFile(t *testing.T, yaml string) *server {
	file, err := load(t, yaml)
	check(t, err)
	lake, err := fileformat.Open(t.TempDir(), fileformat.Options{Writable: true})
	check(t, err)
	tables, err := catalog.New()
	check(t, err)
	check(t, tables.Replace(file.Policy(), catalog.Mount{Name: "lake", Source: lake, Writable: true}))
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	options := gateway.Options{Catalog: tables, StateDir: t.TempDir(), Limits: file.Limits, Log: zerolog.New(log), DefaultEndpoints: "auto"}
	if file.Login.Authenticates() {
		options.Authenticator = auth.NewAuthenticator(file.Login.Auth)
	}
	started, err := gateway.New(options)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	served := make(chan error, 1)
	go func() { served <- started.Serve(listener) }()
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		check(t, started.Shutdown(ctx))
		check(t, <-served)
		check(t, lake.Close())
		check(t, log.Close())
	})
	return &server{started, t, listener.Addr().String(), log.Name()}
}

type logLine struct {
	Message, ID, User, Outcome, SQL, Error, Limit string
	Duration                                      float64
	Rows, Bytes                                   int64
}

// logged returns the lines of queries whose SQL starts so.
func (s *server) logged(prefix string) (lines []logLine) {
	for text := range strings.Lines(s.logText()) {
		var line logLine
		if json.Unmarshal([]byte(text), &line) == nil && line.Message == "query" && strings.HasPrefix(line.SQL, prefix) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (s *server) logText() string {
	text, err := os.ReadFile(s.logPath)
	check(s.t, err)
	return string(text)
}

func (s *server) metric(series string) (value float64) {
	s.t.Helper()
	request, response := httptest.NewRequest(http.MethodGet, "http://localhost/metrics", nil), httptest.NewRecorder()
	request.Header.Set("Authorization", tokenOf("root"))
	s.Handler().ServeHTTP(response, request)
	_, rest, _ := strings.Cut(response.Body.String(), "\n"+series+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		s.t.Fatalf("no series %s in %d %.200s", series, response.Code, response.Body)
	}
	return value
}

type client struct {
	*flightsql.Client
	t   *testing.T
	ctx context.Context
}

// dial connects with a fixed window, so that a stream that is not read soon stalls.
func (s *server) dial(user string, middleware ...flight.ClientMiddleware) client {
	sql, err := flightsql.NewClient(s.address, nil, middleware,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10))
	check(s.t, err)
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*patience)
	s.t.Cleanup(func() {
		cancel()
		_ = sql.Close()
	})
	if user != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", tokenOf(user))
	}
	return client{sql, s.t, ctx}
}

// open plans a query and opens all its endpoints, as ADBC and JDBC do.
func (c client) open(sql string) (readers []*flight.Reader, err error) {
	info, err := c.Execute(c.ctx, sql)
	for _, endpoint := range info.GetEndpoint() {
		reader, err := c.DoGet(c.ctx, endpoint.Ticket)
		if err != nil {
			return nil, err
		}
		readers = append(readers, reader)
	}
	return readers, err
}

func (c client) stall(sql string) []*flight.Reader {
	c.t.Helper()
	readers, err := c.open(sql)
	check(c.t, err)
	return readers
}

// drain counts the rows, and keeps the first column of the first few.
func drain(readers []*flight.Reader) (first []string, rows int64, err error) {
	for _, reader := range readers {
		for reader.Next() {
			batch := reader.RecordBatch()
			for i := 0; i < int(batch.NumRows()) && len(first) < 20; i++ {
				first = append(first, strings.Clone(batch.Column(0).ValueStr(i)))
			}
			rows += batch.NumRows()
		}
		if reader.Err() != nil {
			return first, rows, reader.Err()
		}
	}
	return first, rows, nil
}

func (c client) try(sql string) ([]string, error) {
	readers, err := c.open(sql)
	if err != nil {
		return nil, err
	}
	first, _, err := drain(readers)
	return first, err
}

func (c client) run(sql string) []string {
	c.t.Helper()
	got, err := c.try(sql)
	check(c.t, err)
	return got
}

func (c client) want(sql string, want ...string) {
	c.t.Helper()
	if got := c.run(sql); !slices.Equal(got, want) {
		c.t.Errorf("%.100s: got %q, want %q", sql, got, want)
	}
}

func (c client) wantRefusal(sql string, code codes.Code, key string) {
	c.t.Helper()
	_, err := c.try(sql)
	wantError(c.t, err, code, "(limits."+key+")")
}

func (c client) inBackground(sql string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := c.try(sql)
		done <- err
	}()
	return done
}

// await returns the id of a query once it is in a state.
func (c client) await(state, prefix string) (id string) {
	c.t.Helper()
	eventually(c.t, prefix+" is "+state, func() bool {
		id = strings.Join(c.run("SELECT id FROM system.queries WHERE state = '"+state+"' AND starts_with(sql, '"+prefix+"') LIMIT 1"), "")
		return id != ""
	})
	return id
}

// createParts makes a table of eight endpoints that each overflow a window.
func (c client) createParts() {
	c.run("CREATE TABLE parts PARTITIONED BY (p) AS SELECT i, i % 8 AS p FROM range(800000) t(i)")
}
