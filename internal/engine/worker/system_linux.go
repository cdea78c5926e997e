package worker

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ownProgram stays this very build after its file has been replaced.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// timerSlack calms Go's monitor thread, which would wake every 20 µs beside DuckDB's
// and take 4% of a join's CPU. A process inherits it from the thread that starts it.
const timerSlack = time.Millisecond

func start(worker *exec.Cmd) error {
	// No terminal's signal reaches it, and if it is paused it still sees the server's end.
	worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0, 0, 0)
	defer func() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0) }() // which restores it
	return worker.Start()
}

// gauge measures a process.
type gauge struct{ statm *os.File }

func gaugeOf(pid int) (gauge, error) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/statm", pid))
	return gauge{file}, err
}

// read returns the resident bytes that the process has to itself, or 0 once it has ended.
func (g gauge) read() int64 {
	var text [128]byte
	var size, resident, mapped int64
	n, _ := g.statm.ReadAt(text[:], 0)
	_, _ = fmt.Sscan(string(text[:n]), &size, &resident, &mapped)
	return (resident - mapped) * int64(os.Getpagesize())
}

func (g gauge) close() { _ = g.statm.Close() }
