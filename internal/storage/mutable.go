package storage

import (
	"context"
	"io"
)

// Mutable is a Store that can be changed. A change to a folder survives a power
// cut only once that folder is synced. No change goes through a link.
type Mutable interface {
	Store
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

var (
	_ Mutable = (*local)(nil)
	_ Mutable = (*bucketStore)(nil)
)

func nothing() {}
