package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"flightgate/cmd/flightgate/internal/daemon"
	"flightgate/cmd/flightgate/internal/terminal"
	"flightgate/internal/config"
)

// serve runs the command until the test ends, and returns what it printed.
func serve(t *testing.T, args ...string) (banner string) {
	t.Helper()
	args = append([]string{"serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--state", t.TempDir()}, args...)
	printed, out := io.Pipe()
	ctx, stop := context.WithCancel(context.Background())
	exit := make(chan int, 1)
	go func() {
		exit <- run(ctx, args, terminal.Console{Out: out, Err: t.Output()})
		_ = out.Close()
	}()
	t.Cleanup(func() {
		stop()
		if code := <-exit; code != 0 {
			t.Errorf("serve exited with %d", code)
		}
	})
	for lines := bufio.NewScanner(printed); !strings.Contains(banner, "http://") && lines.Scan(); {
		banner += lines.Text() + "\n"
	}
	return banner
}

func urlIn(banner, scheme string) string {
	_, rest, _ := strings.Cut(banner, scheme)
	address, _, _ := strings.Cut(rest, "\n")
	return scheme + address
}

func TestServePrintsWhatItFoundAndWhereItListens(t *testing.T) {
	lake := newLake(t)
	must(t, os.WriteFile(filepath.Join(lake, "notes.md"), []byte("not a table"), 0o644))
	banner := serve(t, lake, "other="+lake)
	for _, want := range []string{"lake.main.items", "other.main.items", "notes.md: "} {
		if !strings.Contains(banner, want) {
			t.Errorf("%q is missing from\n%s", want, banner)
		}
	}
	flightgate(t, "", "query", "--server", urlIn(banner, "grpc://"), "-f", "csv", "SELECT count(*) n FROM other.items").
		prints("n\n3\n")
	response, err := http.Get(urlIn(banner, "http://") + "/healthz")
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Errorf("/healthz gave %s", response.Status)
	}
}

func TestServeRefusesBadSettings(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, busy.Close()) }()
	lake := newLake(t)
	for want, args := range map[string][]string{
		busy.Addr().String() + " is already in use": {lake, "--listen", busy.Addr().String()},
		"another port with --http":                  {lake, "--http", busy.Addr().String()},
		"--listen takes HOST:PORT":                  {lake, "--listen", "127.0.0.1"},
		"two sources are named":                     {lake, lake},
		"missing":                                   {filepath.Join(lake, "missing")},
		"has no path":                               {"lake="},
		"endpoints":                                 {lake, "--endpoints", "many"},
		"gopher: URLs are not supported":            {"gopher://me:secret@" + busy.Addr().String()},
	} {
		common := []string{"serve", "--listen=127.0.0.1:0", "--http=127.0.0.1:0", "--state", t.TempDir()}
		got := flightgate(t, "", append(common, args...)...)
		got.fails(exitFailure, want)
		if strings.Contains(got.err, "secret") {
			t.Errorf("a password was printed: %s", got.err)
		}
	}
}

func TestOnlyLoopbackAddressesNeedNoFlag(t *testing.T) {
	const local = "127.0.0.1:0"
	for address, safe := range map[string]bool{
		local: true, "[::1]:0": true, "localhost:0": true,
		":0": false, "0.0.0.0:0": false, "[::]:0": false, "localhost.invalid:0": false,
	} {
		for _, server := range []config.Server{{Listen: address, HTTP: local}, {Listen: local, HTTP: address}} {
			if err := daemon.CheckAddresses(config.File{Server: server}); (err == nil) != safe {
				t.Errorf("%+v: got %v", server, err)
			}
			server.Insecure = true
			must(t, daemon.CheckAddresses(config.File{Server: server}))
		}
	}
}

func TestFlagsWinOverTheFile(t *testing.T) {
	path := newConfig(t, `
sources: {app: app.db}
server: {listen: "127.0.0.1:1", http: "127.0.0.1:2", log_level: debug, advertise: [a, b], http_hosts: c, ticket_lifetime: 5m}`)
	flags := serveFlags{sourceFlags: sourceFlags{Config: path}, serverFlags: serverFlags{Listen: "127.0.0.1:3"}, Advertise: []string{"d"}}
	file, err := flags.settings(terminal.Console{LogLevel: "warn"})
	must(t, err)
	want := config.Server{
		Listen: "127.0.0.1:3", HTTP: "127.0.0.1:2", LogLevel: "warn", Advertise: []string{"d"}, HTTPHosts: []string{"c"},
		TicketLifetime: 5 * time.Minute, DrainTimeout: 30 * time.Second,
	}
	if !reflect.DeepEqual(file.Server, want) {
		t.Errorf("got %+v", file.Server)
	}
}
