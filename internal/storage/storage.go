package storage

import (
	"context"
	"io"
	"slices"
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

// Key names a version in a cache, so that nothing known of one is ever applied to the next.
type Key struct {
	path, version string
	changed       int64
}

// Key returns the object's.
func (o Object) Key() Key { return Key{o.Path, o.Version, o.Changed} }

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

// Store is a tree of files. It is safe for concurrent use. A change to a folder survives
// a power cut only once that folder is synced. No change goes through a link.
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
	// Close drops any idle connections.
	Close() error

	// Local reports whether folders are real, and Lock excludes others.
	Local() bool
	// Probe looks a file up in one step, or a folder of a local store.
	Probe(ctx context.Context, name string) (entry Entry, found bool, err error)
	// Direct fails if the way to a folder leads through a link.
	Direct(folder string) error

	// Create starts a file in a folder that exists. Closing it syncs its content,
	// unless ctx is cancelled.
	Create(ctx context.Context, name string) (io.WriteCloser, error)
	// CreateIfAbsent makes a whole file appear at once, or fails with
	// AlreadyExists. It may use, and leave behind, a file named scratch.
	CreateIfAbsent(ctx context.Context, name, scratch string, content []byte) error
	// Move gives a file a new name. An object also keeps its old one.
	Move(ctx context.Context, from, to string) error
	// Copy makes a file appear whole under a second name, as a link if it can. It may use,
	// and leave behind, a file named scratch.
	Copy(ctx context.Context, from, to, scratch string) error
	// Remove deletes a file, if it is there.
	Remove(ctx context.Context, name string) error
	// MakeFolder makes a folder and those above it.
	MakeFolder(ctx context.Context, folder string) error
	// RemoveFolder deletes a folder if it is there and empty.
	RemoveFolder(ctx context.Context, folder string) error
	// Sync makes a folder's entries durable, if it is there.
	Sync(ctx context.Context, folder string) error

	// Lock takes a local folder's lock, unless someone holds it.
	Lock(folder string) (release func(), ok bool, err error)
	// Claim makes a marker file, and its folders, and shows by it that this
	// process is alive. It calls lost if others may have come to doubt that.
	Claim(ctx context.Context, marker string, lost func(error)) (release func(), err error)
	// Seize succeeds if a marker is missing or its process has let go or died.
	// Uploads whose names start with the marker are then discarded.
	Seize(ctx context.Context, marker string) (release func(), ok bool, err error)
}

// ChangedError is a read's failure when a file is no longer the version that was listed.
type ChangedError struct {
	error
	Path string
}

func (e ChangedError) Unwrap() error { return e.error }

func changed(path, how string) error {
	return ChangedError{pushdown.Errorf(pushdown.FailedPrecondition, "file %q %s after the query was planned; run the query again", path, how), path}
}

// Open returns the store at a local path, or at an s3:// URL, which Hadoop also spells
// s3a:// and s3n://. A single file is a store whose root holds only that file.
func Open(location string, options S3Options) (Store, error) {
	switch scheme, rest, isURL := strings.Cut(location, "://"); {
	case !isURL || strings.Contains(scheme, "/"):
		return openLocal(location)
	case slices.Contains([]string{"s3", "s3a", "s3n"}, strings.ToLower(scheme)):
		return openBucket(rest, options)
	default:
		return nil, pushdown.Errorf(pushdown.Unimplemented,
			"files cannot be read from %s:// locations; give a local path or an s3:// URL", scheme)
	}
}

func nothing() {}
