package storage

import (
	"context"
	"io"
	"strings"
	"time"

	"flightgate/pushdown"
)

// Root is the path of a store's top folder. Other paths are relative to it and
// separated by slashes.
const Root = "."

// Object is one version of a file.
type Object struct {
	Path     string
	Size     int64
	Modified time.Time
	// Version is an ETag, or a local file's inode, size and modification time. For
	// a folder it is the same under every link that leads there, or empty where
	// there are no links.
	Version string
	// Changed is a local file's change time, in Unix nanoseconds. It shows a rewrite
	// that kept the Version, but a rename or a new link moves it too. Zero matches any.
	Changed int64
}

// A file system stamps changes with a clock that moves in ticks: of at most 10 ms,
// or where times are whole seconds, of up to two.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// Settled reports whether any change from now on would alter the object's identity.
// Until then, nothing read from it may be cached under that identity.
func (o Object) Settled() bool { return settled(o.Changed, time.Now()) }

func settled(changed int64, now time.Time) bool {
	tick := fineTick
	if changed%int64(time.Second) == 0 {
		tick = coarseTick
	}
	return now.Sub(time.Unix(0, changed)).Abs() > tick
}

// Entry is a file or a folder in a listing.
type Entry struct {
	Object
	Name   string
	Folder bool
	// Err says why the entry cannot be read, as for a link that leaves the
	// store or a named pipe.
	Err error
}

// File reads one version of an object, from any number of goroutines.
type File interface {
	io.ReaderAt
	io.Closer
}

// Store is a tree of files. It is safe for concurrent use.
type Store interface {
	// Name is the last part of the store's location.
	Name() string
	// List returns one folder's entries sorted by name, or a NotFound error.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Stat describes one path, or returns a NotFound error.
	Stat(ctx context.Context, path string) (Entry, error)
	// Open, or else each read, fails with FailedPrecondition if the object has
	// changed or is gone.
	Open(ctx context.Context, object Object) (File, error)
	// Check, called after the last read, fails in that way unless all reads saw
	// one version.
	Check(ctx context.Context, object Object) error
	// Above looks in each folder that encloses the store for a folder of this
	// name, and returns the names in the nearest.
	Above(ctx context.Context, name string) (names []string, found bool)
	// Locator returns a new one.
	Locator() *Locator
}

// Open returns the store at a local path. A single file is a store whose root
// holds only that file.
func Open(location string) (Store, error) {
	if scheme, _, ok := strings.Cut(location, "://"); ok && !strings.Contains(scheme, "/") {
		return nil, pushdown.Errorf(pushdown.Unimplemented,
			"files cannot be read from %s:// locations; give a local path or an s3:// URL", scheme)
	}
	return openLocal(location)
}

func changed(path, how string) error {
	return pushdown.Errorf(pushdown.FailedPrecondition,
		"file %q %s after the query was planned; run the query again", path, how)
}
