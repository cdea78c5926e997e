package filestore

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/fileformat/format"
	"flightgate/fileformat/formats"
	"flightgate/fileformat/internal/statistics"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/cache"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	// How many listings or footers one step reads at a time. Remote reads mostly wait.
	localWorkers, remoteWorkers = 8, 32

	requests pushdown.Metric = "requests"
)

// Store is the files of one source. It is safe for concurrent use.
type Store struct {
	storage.Store
	Roots
	// OnRead, if set, is called with zero when a file is opened and with the size of each read.
	OnRead func(path string, bytes int)

	// Statistics outlast the footers that they came from.
	Statistics *statistics.Cache

	footers  *cache.Cache[storage.Key, *Footer]
	sniffed  *cache.Cache[storage.Key, *format.Format]
	measures *cache.Cache[measureKey, []arrow.Field]
	endings  *cache.Cache[storage.Key, format.Ending]
}

// New wraps the store at a location. Its footers take up to cacheBytes.
func New(store storage.Store, location string, cacheBytes int64) *Store {
	return &Store{
		Store: store, Roots: rootsOf(location),
		Statistics: cache.New[statistics.Key, *statistics.Column](cacheBytes / 2),
		footers:    cache.New[storage.Key, *Footer](cacheBytes),
		sniffed:    cache.New[storage.Key, *format.Format](cacheBytes / 16),
		measures:   cache.New[measureKey, []arrow.Field](cacheBytes / 16),
		endings:    cache.New[storage.Key, format.Ending](cacheBytes / 16),
	}
}

// Workers is how many files are worth reading at a time.
func (s *Store) Workers() int {
	if s.Local() {
		return localWorkers
	}
	return remoteWorkers
}

// File returns one version of a file for its format to open. counters may be nil.
func (s *Store) File(object storage.Object, counters *pushdown.Counters) format.File {
	return format.File{Name: object.Path, Size: object.Size, Open: func(ctx context.Context) (format.Content, error) {
		return s.open(ctx, object, counters)
	}}
}

func (s *Store) open(ctx context.Context, object storage.Object, counters *pushdown.Counters) (_ storage.File, err error) {
	if tableformat.IsLogged(object) {
		if object, err = s.stored(ctx, object); err != nil {
			return nil, err
		}
	}
	file, err := s.openAnywhere(ctx, object)
	if err != nil {
		return nil, err
	}
	count := func(bytes int) {
		if counters.Add(pushdown.BytesRead, int64(bytes)); s.OnRead != nil {
			s.OnRead(object.Path, bytes)
		}
	}
	count(0)
	remote, ok := file.(storage.Remote)
	if !ok {
		return countedFile{file, count}, nil
	}
	remote.Observe(func(bytes int) { // it fetches more than is read, and that is what costs
		if counters.Add(requests, 1); bytes > 0 {
			count(bytes)
		}
	})
	return remote, nil
}

type countedFile struct {
	storage.File
	count func(bytes int)
}

func (f countedFile) Descriptor() *os.File {
	file, _ := f.File.(*os.File)
	return file
}

func (f countedFile) Count(bytes int) { f.count(bytes) }

func (f countedFile) ReadAt(buffer []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(buffer, offset)
	if n > 0 {
		f.count(n)
	}
	return n, err
}

// stored finds the version in storage of a file that is known only from a log.
func (s *Store) stored(ctx context.Context, object storage.Object) (storage.Object, error) {
	entry, err := s.Stat(ctx, object.Path)
	switch {
	case pushdown.CodeOf(err) == pushdown.NotFound:
		err = pushdown.Errorf(pushdown.FailedPrecondition,
			"file %q is in the table's log but not in storage; run the query again, or restore the file", object.Path)
	case err == nil && entry.Err != nil:
		err = entry.Err
	case err == nil && entry.Size != object.Size:
		err = pushdown.Errorf(pushdown.DataLoss, "file %q has %d bytes, but %d in the table's log", object.Path, entry.Size, object.Size)
	}
	return entry.Object, err
}

// Read implements [tableformat.Store].
func (s *Store) Read(ctx context.Context, file storage.Entry, use func(io.ReaderAt) error) error {
	if file.Err != nil {
		return file.Err
	}
	return s.read(ctx, file.Object, nil, use)
}

func (s *Store) read(ctx context.Context, object storage.Object, counters *pushdown.Counters, use func(io.ReaderAt) error) error {
	file, err := s.open(ctx, object, counters)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing was written
	if err = use(file); err != nil {
		err = format.File{Name: object.Path}.Fault(err)
	}
	return s.Conclude(ctx, object, err)
}

// Conclude gives the outcome of reading a file. A change outranks whatever the
// reader made of the mixed bytes, success included.
func (s *Store) Conclude(ctx context.Context, object storage.Object, err error) error {
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case tableformat.IsLogged(object) && s.Local(): // remote reads are pinned
		_, changed := s.stored(ctx, object)
		return cmp.Or(changed, err)
	}
	changed := s.Check(ctx, object)
	if changed != nil {
		var kept storage.Object
		if kept, changed = s.retiredAfter(ctx, object, changed); changed == nil {
			kept.Version = object.Version // which a local file keeps when it is renamed
			changed = s.Check(ctx, kept)
		}
	}
	return cmp.Or(changed, err)
}

// Sniff returns the format that a file's first bytes show, or nil.
func (s *Store) Sniff(ctx context.Context, object storage.Object) (*format.Format, error) {
	if known, ok := s.sniffed.Get(object.Key()); ok {
		return known, nil
	}
	settled := object.Settled()
	file, err := s.open(ctx, object, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // nothing was written
	start := make([]byte, formats.MagicBytes)
	if _, err := file.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	found := formats.OfContent(start)
	if settled {
		s.sniffed.Put(object.Key(), found, 0)
	}
	return found, nil
}

// Ref is one version of a file, as tickets and the logs of streams spell it.
type Ref struct {
	Path    string `json:"path,omitempty"`
	RawPath []byte `json:"raw,omitempty"` // in place of a path that JSON would mangle
	Size    int64  `json:"size"`
	Version string `json:"version"`
	Changed int64  `json:"changed,omitempty"`
	// Modified is in Unix milliseconds.
	Modified *int64 `json:"modified,omitempty"`
}

// RefOf leaves out the times, for the caller to add those that it needs.
func RefOf(object storage.Object) Ref {
	if !utf8.ValidString(object.Path) {
		return Ref{RawPath: []byte(object.Path), Size: object.Size, Version: object.Version}
	}
	return Ref{Path: object.Path, Size: object.Size, Version: object.Version}
}

// Object returns the file.
func (r Ref) Object() storage.Object {
	object := storage.Object{Path: r.Path + string(r.RawPath), Size: r.Size, Version: r.Version, Changed: r.Changed}
	if r.Modified != nil {
		object.Modified = time.UnixMilli(*r.Modified)
	}
	return object
}
