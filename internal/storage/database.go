package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
)

// ErrDatabase refuses a file that SQLite locks. Closing any descriptor of a file
// drops every POSIX lock that the process has on it, after which another program
// may overwrite or delete what the gateway has committed.
var ErrDatabase = errors.New("it belongs to a SQLite source; query that source")

var (
	// databases has a path for each owner. Like the locks, it is the whole process's.
	databases sync.Map
	// reservations counts the changes to it.
	reservations atomic.Uint64
)

// ReserveDatabase keeps every store from opening a SQLite database and the files
// beside it, under any name, until the owner releases it.
func ReserveDatabase(owner any, path string) {
	databases.Store(owner, path)
	reservations.Add(1)
}

// ReleaseDatabase ends the owner's reservation, if it has one.
func ReleaseDatabase(owner any) {
	if _, held := databases.LoadAndDelete(owner); held {
		reservations.Add(1)
	}
}

// IsDatabase reports, without opening it, whether a file is reserved.
func IsDatabase(file fs.FileInfo) bool { return reservedFiles().has(file) }

type fileSet []fs.FileInfo

// reservedFiles looks each time, since the files come and go.
func reservedFiles() (files fileSet) {
	for _, value := range databases.Range {
		path := value.(string)
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target // beside which SQLite keeps the others
		}
		for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
			if info, err := os.Stat(path + suffix); err == nil {
				files = append(files, info)
			}
		}
	}
	return files
}

func (s fileSet) has(file fs.FileInfo) bool {
	return slices.ContainsFunc(s, func(own fs.FileInfo) bool { return os.SameFile(own, file) })
}
