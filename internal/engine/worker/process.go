package worker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"flightgate/internal/engine"
	"flightgate/internal/engine/worker/internal/child"
	"flightgate/internal/engine/worker/internal/shared"
	"flightgate/internal/engine/worker/internal/wire"
	"flightgate/pushdown"
)

// marker in the environment makes this program a worker.
const marker = "FLIGHTGATE_IS_WORKER"

// Any program that links the engine can be its worker, a test too, with nothing to
// set up. Packages that would be initialized later cost a worker nothing.
func init() {
	if os.Getenv(marker) != "" {
		child.Main()
	}
}

// inherited are the only variables that a worker sees, as others may hold credentials.
var inherited = []string{"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "ZONEINFO", "GORACE"}

// process is one worker, as the server sees it.
type process struct {
	command  *exec.Cmd
	settings wire.Settings
	link     *wire.Link
	memory   *shared.Memory
	gauge    gauge
	stderr   firstLine

	requests atomic.Uint64
	runs     sync.Map // of *run, by request
	// spent says that it must serve no one after its present borrower.
	spent atomic.Bool
	// doom is set when it is killed or has exited. exited closes after that.
	doom   atomic.Pointer[error]
	exited chan struct{}

	account // the engine's lock guards it
}

func startProcess(settings wire.Settings, spillDir string) (_ *process, err error) {
	if spillDir != "" {
		if settings.Spill, err = filepath.Abs(filepath.Join(spillDir, "worker-"+rand.Text())); err != nil {
			return nil, err
		}
	}
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	own, workers, err := wire.Pair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = workers.Close() }()
	p := &process{settings: settings, exited: make(chan struct{})}
	if p.link, err = wire.NewLink(own, false); err != nil {
		return nil, err
	}
	if p.memory, err = shared.New(); err != nil {
		p.link.Close()
		return nil, err
	}
	p.command = &exec.Cmd{
		Path: program, Args: []string{"flightgate", "worker"}, Env: environment(settings.Threads), Dir: "/",
		ExtraFiles: []*os.File{workers, p.memory.File()}, Stderr: &p.stderr,
	}
	if err := start(p.command); err != nil {
		p.link.Close()
		p.memory.Close()
		return nil, err
	}
	if p.gauge, err = gaugeOf(p.command.Process.Pid); err != nil {
		p.kill(pushdown.Errorf(pushdown.Internal, "cannot measure a worker process: %w", err))
	}
	return p, nil
}

func environment(threads int) []string {
	// With no processor to spare, Go's monitor keeps waking to take them from DuckDB's threads.
	variables := []string{marker + "=1", "GOTRACEBACK=none", "GOGC=200", fmt.Sprint("GOMAXPROCS=", threads+2)}
	return append(variables, slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(inherited, name)
	})...)
}

// attend serves the process until it has exited, and removes what it spilled.
func (p *process) attend() {
	lost := p.link.Listen(p.feed, func(wire.Note, uint64) {})
	if errors.Is(lost, syscall.EMFILE) {
		p.kill(lost)
	}
	_ = p.command.Process.Kill() // if it is already ending, its own status stands
	status := p.command.Wait()
	p.doom.CompareAndSwap(nil, new(error(crash{pushdown.Errorf(pushdown.Internal,
		"the worker process that ran this statement ended abruptly (%s%s); no other statement is affected", pushdown.Public(fmt.Sprint(status)), p.stderr)})))
	p.link.Close()
	for _, threads := range []engine.Threads{engine.OneThread, engine.AllThreads} {
		_ = os.RemoveAll(p.settings.SpillDir(threads)) // the server removes its whole folder when it ends
	}
	close(p.exited)
}

// crash is an end that the server did not bring about.
type crash struct{ error }

func (c crash) Unwrap() error { return c.error }

// kill fails the process's calls with cause.
func (p *process) kill(cause error) {
	if p.doom.CompareAndSwap(nil, &cause) {
		_ = p.command.Process.Kill() // it may have exited
	}
}

func (p *process) isDoomed() bool { return p.doom.Load() != nil }

// firstLine keeps the start of what a process prints, which says why it crashed.
type firstLine struct{ text []byte }

func (f *firstLine) Write(text []byte) (int, error) {
	const most = 200
	f.text = append(f.text, text[:min(len(text), most-len(f.text))]...)
	return len(text), nil
}

func (f firstLine) String() string {
	if line, _, _ := strings.Cut(string(f.text), "\n"); line != "" {
		return ", " + strings.ToValidUTF8(line, "")
	}
	return ""
}
