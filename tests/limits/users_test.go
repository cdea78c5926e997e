package limits

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/fileformat"
	"flightgate/internal/auth"
	"flightgate/internal/config"
	"flightgate/tests/harness"
)

const (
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

func load(t *testing.T, yaml string) (config.File, error) {
	path := filepath.Join(t.TempDir(), "flightgate.yaml")
	harness.Must(t, os.WriteFile(path, []byte(yaml), 0o600))
	return config.Load(path)
}

type server struct {
	*harness.Server
	t   *testing.T
	log *harness.Log
}

// serve starts a server with three users and these limits.
func serve(t *testing.T, limits string) *server { return serveFile(t, users+"limits: {"+limits+"}") }

func serveFile(t *testing.T, yaml string) *server {
	file, err := load(t, yaml)
	harness.Must(t, err)
	lake, err := fileformat.Open(t.TempDir(), fileformat.Options{Writable: true})
	harness.Must(t, err)
	log := new(harness.Log)
	options := harness.Options{
		Mounts: []catalog.Mount{{Name: "lake", Source: lake, Writable: true}}, Policy: file.Policy(),
		StateDir: t.TempDir(), Limits: file.Limits, Log: zerolog.New(log), DefaultEndpoints: "auto",
	}
	if file.Login.Authenticates() {
		options.Authenticator = auth.NewAuthenticator(file.Login.Auth)
	}
	return &server{harness.Serve(t, options), t, log}
}

type logLine struct {
	Message, ID, User, Outcome, SQL, Error, Limit string
	Duration                                      float64
	Rows, Bytes                                   int64
}

// logged returns the lines of queries whose SQL starts so.
func (s *server) logged(prefix string) (lines []logLine) {
	for text := range strings.Lines(s.log.String()) {
		var line logLine
		if json.Unmarshal([]byte(text), &line) == nil && line.Message == "query" && strings.HasPrefix(line.SQL, prefix) {
			lines = append(lines, line)
		}
	}
	return lines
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

type client struct{ harness.Client }

// dial connects with a fixed window, so that a stream that is not read soon stalls.
func (s *server) dial(user string) client { return as(user, s.Dial(s.t, harness.FixedWindow)) }

func as(user string, c harness.Client) client {
	if user != "" {
		c = c.WithHeader("authorization", tokenOf(user))
	}
	return client{c}
}

func (c client) wantRefusal(sql string, code codes.Code, key string) {
	c.T.Helper()
	c.WantFailure(sql, code, "(limits."+key+")")
}

func (c client) inBackground(sql string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := c.Try(sql)
		done <- err
	}()
	return done
}

// await returns the id of a query once it is in a state.
func (c client) await(state, prefix string) (id string) {
	c.T.Helper()
	harness.Eventually(c.T, prefix+" is "+state, func() bool {
		id = strings.Join(c.Query("SELECT id FROM system.queries WHERE state = '"+state+"' AND starts_with(sql, '"+prefix+"') LIMIT 1").Rows(), "")
		return id != ""
	})
	return id
}

// createParts makes a table of eight endpoints that each overflow a window.
func (c client) createParts() {
	c.Query("CREATE TABLE parts PARTITIONED BY (p) AS SELECT i, i % 8 AS p FROM range(800000) t(i)")
}
