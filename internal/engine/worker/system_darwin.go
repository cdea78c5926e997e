package worker

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"
)

func ownProgram() (string, error) { return os.Executable() }

func start(worker *exec.Cmd) error {
	worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return worker.Start()
}

// gauge measures a process.
type gauge struct{ pid int }

func gaugeOf(pid int) (gauge, error) { return gauge{pid}, nil }

// read returns the process's physical footprint, or 0 once it has ended.
func (g gauge) read() int64 {
	const pidRusage, version0, footprint = 9, 0, 9 // of proc_pid_rusage and its rusage_info_v0
	var info [12]int64
	_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, pidRusage, uintptr(g.pid), version0, 0, uintptr(unsafe.Pointer(&info)), 0)
	return info[footprint]
}

func (gauge) close() {}
