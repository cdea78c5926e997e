package filestore

import (
	"context"
	"errors"
	"sync"

	"flightgate/fileformat/journal"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

// A compaction retires files that queries and streams may have yet to read. They go on
// naming each by its old path and version, and the store finds it.

// Retired returns where a file is kept that a compaction has replaced.
func (s *Store) Retired(ctx context.Context, file storage.Object) (kept storage.Object, found bool, err error) {
	kept, found, err = journal.FindRetired(ctx, s.Store, file)
	return kept, found && kept.Size == file.Size, err
}

// retiredAfter returns where a file has gone, or else the failure to find it in its place.
func (s *Store) retiredAfter(ctx context.Context, file storage.Object, failure error) (storage.Object, error) {
	if pushdown.CodeOf(failure) == pushdown.FailedPrecondition {
		if kept, found, err := s.Retired(ctx, file); found || pushdown.CodeOf(err) == pushdown.Unavailable {
			return kept, err
		}
	}
	return file, failure
}

// openAnywhere opens a file in its place, or where it is retired.
func (s *Store) openAnywhere(ctx context.Context, object storage.Object) (storage.File, error) {
	file, err := s.Open(ctx, object)
	if remote, ok := file.(storage.Remote); ok {
		return &followedFile{store: s, ctx: ctx, object: object, first: remote}, nil
	} else if err == nil { // a local file stays open wherever it goes
		return file, nil
	}
	if object, err = s.retiredAfter(ctx, object, err); err != nil {
		return nil, err
	}
	return s.Open(ctx, object)
}

// followedFile is an object that may be retired between any two requests.
type followedFile struct {
	store   *Store
	ctx     context.Context
	object  storage.Object
	observe func(bytes int)
	first   storage.Remote

	mu      sync.Mutex
	retired storage.Remote
}

func (f *followedFile) current() storage.Remote {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.retired != nil {
		return f.retired
	}
	return f.first
}

func (f *followedFile) Observe(request func(bytes int)) {
	f.observe = request
	f.first.Observe(request)
}

func (f *followedFile) Prefetch(ranges [][2]int64) { f.current().Prefetch(ranges) }

func (f *followedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	file := f.current()
	n, err := file.ReadAt(buffer, offset)
	if file != f.first || pushdown.CodeOf(err) != pushdown.FailedPrecondition {
		return n, err
	}
	if err := f.follow(err); err != nil {
		return n, err
	}
	return f.current().ReadAt(buffer, offset)
}

func (f *followedFile) follow(failure error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.retired != nil {
		return nil
	}
	kept, err := f.store.retiredAfter(f.ctx, f.object, failure)
	if err != nil {
		return err
	}
	file, err := f.store.Open(f.ctx, kept)
	if err == nil {
		f.retired = file.(storage.Remote)
		f.retired.Observe(f.observe)
	}
	return err
}

func (f *followedFile) Close() error {
	if file := f.current(); file != f.first {
		return errors.Join(file.Close(), f.first.Close())
	}
	return f.first.Close()
}
