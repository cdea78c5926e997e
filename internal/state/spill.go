package state

import (
	"errors"
	"io/fs"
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
	for {
		path, err := os.MkdirTemp(f.spillRoot(), spillPrefix)
		if err != nil {
			return err
		}
		// Until it is locked, another process may take it for a dead one's and remove it.
		dir, err := os.Open(path)
		if err == nil {
			// Where the file system has no locks, others cannot take this one either,
			// and so leave the folder alone.
			lock(dir, syscall.LOCK_EX)
			if _, err = os.Stat(path); err == nil {
				f.spill = dir
				return nil
			}
			_ = dir.Close()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
}

func removeDeadSpills(root string) {
	removeUnlocked(root, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), spillPrefix) })
}

// removeTemporarySpills is for this user's temporary state folders, which nobody opens again.
func removeTemporarySpills() {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), temporaryPrefix+"*"))
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			removeDeadSpills(At(path).spillRoot())
		}
	}
}

// removeAbandoned deletes the folders whose owners have had time to lock them, and have died.
func removeAbandoned(root, prefix string, now time.Time) {
	removeUnlocked(root, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), prefix) && isOld(entry, now) })
}

func removeUnlocked(root string, isChosen func(fs.DirEntry) bool) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if !isChosen(entry) {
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
