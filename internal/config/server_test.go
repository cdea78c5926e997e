package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestTheServerSectionAndValuesFromFiles(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"port": "7\n", "host": "${HOME}: #x\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file, err := parseFile([]byte(`
server:
  listen: &address 127.0.0.1:${file:port} # a comment
  http: *address
  state: state
  insecure: true
  endpoints: auto
  advertise: grpc://a:1
  ticket_lifetime: 2h
  drain_timeout: 5s
  log_level: warn
  http_hosts:
    - ${file:`+filepath.Join(dir, "host")+`}
    - $${file:port}
`), dir)
	want := Server{
		Listen: "127.0.0.1:7", HTTP: "127.0.0.1:7", State: filepath.Join(dir, "state"), Insecure: true, Endpoints: "auto",
		Advertise: []string{"grpc://a:1"}, TicketLifetime: 2 * time.Hour, DrainTimeout: 5 * time.Second, LogLevel: "warn",
		HTTPHosts: []string{"${HOME}: #x", "${file:port}"},
	}
	if err != nil || !reflect.DeepEqual(file.Server, want) {
		t.Errorf("got %+v, %v", file.Server, err)
	}
}

func TestBadServerSettingsAreNamedWithTheirLine(t *testing.T) {
	for setting, want := range map[string]string{
		"drain_timout: 5s":         `did you mean "drain_timeout"?`,
		"drain_timeout: 5":         "must be a positive duration",
		"ticket_lifetime: -1h":     "must be a positive duration",
		"listen: secret":           "must be HOST:PORT",
		"http: 127.0.0.1:99999":    "must be HOST:PORT",
		"log_level: secret":        "must be debug, info, warn or error",
		"http_hosts: [[secret]]":   "must be a single value",
		"state: ${file:secret}":    "has a ${file:PATH} that cannot be read",
		"state: ${file:}":          "starts no ${NAME}",
		"state: ${file:a:-secret}": "starts no ${NAME}",
	} {
		_, err := parseFile([]byte("server:\n  "+setting), t.TempDir())
		if err == nil || !strings.HasPrefix(err.Error(), "line 2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}
