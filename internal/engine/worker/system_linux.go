package worker

import (
	"fmt"
	"os"
	"syscall"
)

// ownProgram stays this very build after its file has been replaced.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// attributes keep a terminal's signals from a worker, and let one that is paused see the server's end.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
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
