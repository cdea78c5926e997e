package state

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const spillPrefix = "process-"

func (f *Folder) spillRoot() string { return filepath.Join(f.path, "spill") }

// SpillDir returns an empty folder for this process alone.
func (f *Folder) SpillDir() string { return f.spill.Name() }

func (f *Folder) claimSpill() error {
	dir, err := os.MkdirTemp(f.spillRoot(), spillPrefix)
	if err != nil {
		return err
	}
	if f.spill, err = os.Open(dir); err != nil {
		return err
	}
	// Where the file system has no locks, others cannot take this one either,
	// and so leave the folder alone.
	tryLock(f.spill)
	return nil
}

// removeAbandoned deletes the folders whose owners have died.
func removeAbandoned(root, prefix string, now time.Time) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) || !isOld(entry, now) {
			continue
		}
		dir, err := os.Open(filepath.Join(root, entry.Name()))
		if err != nil {
			continue
		}
		if tryLock(dir) {
			_ = os.RemoveAll(dir.Name())
		}
		_ = dir.Close()
	}
}

// tryLock takes a lock that lasts until the file is closed or the process ends.
func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
