package harness

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// Binary returns the program that FLIGHTGATE_BINARY names, as `make test` sets it,
// or else builds one.
func Binary(t testing.TB) string {
	t.Helper()
	if binary := os.Getenv("FLIGHTGATE_BINARY"); binary != "" {
		_, err := os.Stat(binary) // also tells go test to drop a cached result when the file changes
		Must(t, err)
		return binary
	}
	binary := filepath.Join(t.TempDir(), "flightgate")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "flightgate/cmd/flightgate").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return binary
}

// A Process is the real program, serving.
type Process struct {
	Address
	HTTP string // the URL of the HTTP port

	command *exec.Cmd
}

var addressInBanner = regexp.MustCompile(`(grpc|http)://(127\.0\.0\.1:\d+)`)

// Start runs `binary serve` with the arguments, and waits until it listens. If the
// test fails, it shows the end of the program's log and its goroutines.
func Start(t testing.TB, binary string, arguments ...string) *Process {
	t.Helper()
	arguments = append([]string{"serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, arguments...)
	p := &Process{command: exec.Command(binary, arguments...)}
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	Must(t, err)
	p.command.Stderr = log
	banner, err := p.command.StdoutPipe()
	Must(t, err)
	Must(t, p.command.Start())
	t.Cleanup(func() {
		if t.Failed() {
			_ = p.Stop(syscall.SIGQUIT) // at which Go prints the goroutines
			t.Logf("the end of the gateway's log:\n%.50000s", endOfLog(t, log.Name()))
		}
		p.Kill()
	})
	Must(t, log.Close())
	for lines := bufio.NewScanner(banner); lines.Scan(); {
		switch found := addressInBanner.FindStringSubmatch(lines.Text()); {
		case found == nil:
		case found[1] == "grpc":
			p.Address = Address(found[2])
		default:
			p.HTTP = found[0]
		}
		if p.Address != "" && p.HTTP != "" {
			return p
		}
	}
	t.Fatal("the gateway did not start")
	return nil
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.command.Process.Pid }

// Stop sends a signal, and returns how the program ended.
func (p *Process) Stop(signal os.Signal) error {
	if err := p.command.Process.Signal(signal); err != nil {
		return err
	}
	return p.command.Wait()
}

// Kill ends the program as a crash would. It does nothing to one that has ended.
func (p *Process) Kill() { _ = p.Stop(os.Kill) }

// Workers returns the worker processes of a gateway on Linux, which may be this process.
func Workers(gateway int) (workers []*os.Process) {
	all, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range all {
		stat, _ := os.ReadFile(path) // a process may end meanwhile
		var pid, parent int
		var state string
		if _, err := fmt.Sscanf(string(stat), "%d (flightgate-work) %s %d", &pid, &state, &parent); err == nil && parent == gateway && state != "Z" {
			if worker, err := os.FindProcess(pid); err == nil {
				workers = append(workers, worker)
			}
		}
	}
	return workers
}

// WatchMemory samples the resident size of the gateway and its workers on Linux, with
// their shared code counted once, and returns how to ask for the highest so far.
func (p *Process) WatchMemory(t testing.TB) (peak func() int64) {
	var highest atomic.Int64
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			total, _ := residentPages(p.Pid())
			for _, worker := range Workers(p.Pid()) {
				all, mapped := residentPages(worker.Pid)
				total += all - mapped
			}
			highest.Store(max(highest.Load(), total*int64(os.Getpagesize())))
		}
	}()
	return highest.Load
}

func residentPages(pid int) (all, mapped int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)) // a process may end meanwhile
	_, _ = fmt.Sscan(string(text), new(int64), &all, &mapped)
	return all, mapped
}

var (
	startOfCrash = regexp.MustCompile(`(?m)^(SIG[A-Z]+|panic|fatal error): |\z`)
	stackNoise   = regexp.MustCompile(`(?m)^(\t/|runtime\.).*\n`)
)

// endOfLog returns a log's last lines, and the stack traces that follow them.
func endOfLog(t testing.TB, path string) string {
	const lastLines = 20
	log, err := os.ReadFile(path)
	Must(t, err)
	crash := startOfCrash.FindIndex(log)[0]
	lines := strings.SplitAfter(string(log[:crash]), "\n")
	return strings.Join(lines[max(0, len(lines)-lastLines):], "") + string(stackNoise.ReplaceAll(log[crash:], nil))
}
