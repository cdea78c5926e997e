package fileformat

import (
	"context"
	"io"

	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	requests pushdown.Metric = "requests"
	// remoteWorkers replaces ioWorkers where reads mostly wait.
	remoteWorkers = 32
	// A remote footer is guessed to be this share of its file, within bounds.
	footerShare, minFooterGuess, maxFooterGuess = 512, 64 << 10, 1 << 20
)

// S3Options has an endpoint, a region, keys and the like, for an s3:// location.
// What is left empty comes from the environment and the AWS files.
type S3Options = storage.S3Options

func openStore(location string, options Options) (storage.Store, error) {
	if storage.IsS3(location) {
		return storage.OpenS3(location, options.S3)
	}
	return storage.Open(location)
}

type workersKey struct{}

// adapt suits a new source to a store that is reached over connections.
func (s *Source) adapt(store storage.Store) {
	if connections, remote := store.(io.Closer); remote {
		s.connections = connections
		s.background.ctx = context.WithValue(s.background.ctx, workersKey{}, remoteWorkers)
	}
}

func (s *Source) disconnect() error {
	if s.connections == nil {
		return nil
	}
	return s.connections.Close()
}

func workersFor(ctx context.Context) int {
	if workers, ok := ctx.Value(workersKey{}).(int); ok {
		return workers
	}
	return ioWorkers
}

// walking says that everything beneath these folders is about to be listed.
func walking(ctx context.Context, folders []*visit) context.Context {
	paths := make([]string, len(folders))
	for i, folder := range folders {
		paths[i] = folder.Path
	}
	return storage.WithWalk(ctx, paths...)
}

// countRequests has a remote file counted by what it fetches, not by its reads.
func (f *openFile) countRequests() {
	if f.remote, _ = f.file.(storage.Remote); f.remote != nil {
		f.remote.Observe(func(bytes int) {
			if f.counters.Add(requests, 1); bytes > 0 {
				f.count(bytes)
			}
		})
	}
}

// expectFooter fetches enough of a remote file's end to need no second request.
func (f *openFile) expectFooter(size int64) {
	if f.remote != nil {
		tail := min(max(size/footerShare, minFooterGuess), maxFooterGuess, size)
		f.remote.Prefetch([][2]int64{{size - tail, tail}})
	}
}
