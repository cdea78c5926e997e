package services

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
)

// nobody is the user and group that runs the servers in place of root.
const nobody = 65534

// findProgram follows the link that `make services` left in the project around the working folder.
func findProgram(name string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if path, err := filepath.EvalSymlinks(filepath.Join(dir, ".cache", "services", name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: run `make services`", name)
}

func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

// confine makes a command run in the server's folder, not as root, and no longer than this process.
func (s *Server) confine(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LD_LIBRARY_PATH=" + s.unpackedLibraries()}
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	signalWhenOrphaned(cmd.SysProcAttr, s.stopSignal)
	if os.Geteuid() == 0 && !s.mayBeRoot {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// unpackedLibraries lists the folders of libraries that were unpacked along with the program.
func (s *Server) unpackedLibraries() (list string) {
	for dir := filepath.Dir(s.path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders, _ := filepath.Glob(filepath.Join(dir, "lib", "*-linux-gnu"))
		for _, folder := range folders {
			list += folder + ":"
		}
	}
	return list + filepath.Dir(s.path)
}

func (s *Server) run(cmd *exec.Cmd) error {
	if output, err := s.confine(cmd).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd.Path, err, output)
	}
	return nil
}

func (s *Server) writeFile(name, text string) error {
	return errors.Join(os.WriteFile(s.file(name), []byte(text), 0o600), handOver(s.file(name)))
}

// spawn starts a command and closes the channel when it has ended.
func spawn(cmd *exec.Cmd) (chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The orphan's signal is sent when the thread that started it ends.
		runtime.LockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
		}
	}()
	return exited, <-started
}
