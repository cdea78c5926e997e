//go:build linux

package load

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flightgate/tests/harness"
)

// process is the real program with its default settings, as seen from outside.
type process struct {
	*harness.Process
	t *testing.T
}

func startProcess(t *testing.T, w *World) *process {
	return &process{harness.Start(t, harness.Binary(t),
		"lake="+w.Lake, "pg="+w.Postgres.URL, "--writable", "lake", "--writable", "pg", "--state", t.TempDir()), t}
}

// metrics returns each series of /metrics.
func (p *process) metrics() map[string]float64 {
	client := http.Client{Timeout: deadlockAfter, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get(p.HTTP + "/metrics")
	harness.Must(p.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	harness.Must(p.t, err)
	series := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			series[fields[0]], _ = strconv.ParseFloat(fields[1], 64)
		}
	}
	return series
}

// renewWorkers leaves one that has served nothing, since each keeps the sockets that it has used.
func (p *process) renewWorkers() {
	old := harness.Workers(p.Pid())
	for _, worker := range old {
		_ = worker.Kill() // it may just have been retired
	}
	harness.Within(p.t, deadlockAfter, "a new worker starts", func() bool {
		now := harness.Workers(p.Pid())
		return len(now) == 1 && !slices.ContainsFunc(old, func(worker *os.Process) bool { return worker.Pid == now[0].Pid })
	})
}

func (p *process) inProc(name string) string {
	return filepath.Join("/proc", strconv.Itoa(p.Pid()), name)
}

func (p *process) descriptors() (files, sockets float64) {
	links, err := filepath.Glob(p.inProc("fd/*"))
	harness.Must(p.t, err)
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "socket:") {
			sockets++
		} else if target != "anon_inode:inotify" && !strings.HasPrefix(target, "/memfd:") {
			// A ledger table may grow large enough to be watched, and emptied shared memory is kept.
			files++
		}
	}
	return files, sockets
}
