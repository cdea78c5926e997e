//go:build linux

package load

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"flightgate/tests/conformance"
)

// process is the real program with its default settings.
type process struct {
	t            *testing.T
	command      *exec.Cmd
	flight, http string
}

var addressInBanner = regexp.MustCompile(`(grpc|http)://(127\.0\.0\.1:\d+)`)

// startProcess runs FLIGHTGATE_BINARY, or else builds the program.
func startProcess(t *testing.T, w *World) *process {
	binary := os.Getenv("FLIGHTGATE_BINARY")
	if binary == "" {
		binary = filepath.Join(t.TempDir(), "flightgate")
		if output, err := exec.Command("go", "build", "-o", binary, "flightgate/cmd/flightgate").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	conformance.Must(t, err)
	p := &process{t: t, command: exec.Command(binary, "serve", "lake="+w.Lake, "pg="+w.Postgres.URL, "--writable", "lake", "--writable", "pg",
		"--state", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")}
	p.command.Stderr = log
	banner, err := p.command.StdoutPipe()
	conformance.Must(t, err)
	conformance.Must(t, p.command.Start())
	conformance.Must(t, log.Close())
	t.Cleanup(func() { p.stop(log.Name()) })
	for lines := bufio.NewScanner(banner); (p.flight == "" || p.http == "") && lines.Scan(); {
		for _, found := range addressInBanner.FindAllStringSubmatch(lines.Text(), -1) {
			*map[string]*string{"grpc": &p.flight, "http": &p.http}[found[1]] = found[2]
		}
	}
	if p.flight == "" || p.http == "" {
		t.Fatal("the gateway did not start")
	}
	return p
}

// stop has the program print its goroutines. They, or else its crash, end its log.
func (p *process) stop(logPath string) {
	_ = p.command.Process.Signal(syscall.SIGQUIT)
	_ = p.command.Wait()
	if !p.t.Failed() {
		return
	}
	log, err := os.ReadFile(logPath)
	conformance.Must(p.t, err)
	if at := regexp.MustCompile(`(?m)^(SIG[A-Z]+|panic|fatal error): `).FindIndex(log); at != nil {
		log = log[at[0]:]
	}
	noise := regexp.MustCompile(`(?m)^(\t/|runtime\.).*\n`)
	p.t.Logf("the gateway's last words:\n%.50000s", noise.ReplaceAll(log, nil))
}

// metrics returns each series of /metrics.
func (p *process) metrics() map[string]float64 {
	client := http.Client{Timeout: deadlockAfter, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + p.http + "/metrics")
	conformance.Must(p.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	conformance.Must(p.t, err)
	series := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			series[fields[0]], _ = strconv.ParseFloat(fields[1], 64)
		}
	}
	return series
}

func (p *process) inProc(name string) string {
	return filepath.Join("/proc", strconv.Itoa(p.command.Process.Pid), name)
}

func (p *process) descriptors() (files, sockets float64) {
	links, err := filepath.Glob(p.inProc("fd/*"))
	conformance.Must(p.t, err)
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "socket:") {
			sockets++
		} else if target != "anon_inode:inotify" { // a ledger may grow large enough to be watched
			files++
		}
	}
	return files, sockets
}

func (p *process) peakBytes() float64 {
	status, err := os.ReadFile(p.inProc("status"))
	conformance.Must(p.t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	kilobytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	conformance.Must(p.t, err)
	return kilobytes * 1024
}
