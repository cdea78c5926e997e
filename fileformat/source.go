package fileformat

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"flightgate/fileformat/text"
	"flightgate/internal/storage"
	"flightgate/pushdown"
)

const (
	mainSchema         = "main"
	defaultRefresh     = 2 * time.Second
	defaultCacheBytes  = 256 << 20
	defaultSchemaFiles = 1000
)

// Options tunes a source. The zero value works.
type Options struct {
	Log zerolog.Logger
	// Refresh is how long a remote listing is trusted: two seconds if zero. A local
	// one is checked whenever it is used. If it is negative, every lookup lists again.
	Refresh time.Duration
	// CacheBytes bounds the cached footers, and separately the cached
	// listings: 256 MiB if zero.
	CacheBytes int64
	// SchemaFiles is the most footers that are merged into a table's schema:
	// 1,000 if zero or less.
	SchemaFiles int
	// Tables holds the options of tables, by table or by schema.table. Options
	// with a path define a new table.
	Tables map[string]map[string]string
	// S3 applies to an s3:// location.
	S3 S3Options
	// OnRead, if set, is called with zero when a file is opened and with the
	// size of each read, from any goroutine. The path is relative to the source.
	OnRead func(path string, bytes int)
	// Writable allows writes, and has Open clear up after interrupted ones.
	Writable bool
	// Intercept, if set, wraps the store for writes and journals, to test faults.
	Intercept func(storage.Mutable) storage.Mutable
}

// Source is the tables in one directory, or in one file.
type Source struct {
	options     Options
	store       storage.Store
	mutable     storage.Mutable // nil for a store that has no journals
	roots       roots
	configured  map[string]*tableOptions // by the keys of Options.Tables
	background  *background
	connections io.Closer // of a remote store
	names       *refreshed[*directory]
	tables      *cache[location, *tracker]
	footers     *cache[fileVersion, *footer]
	sniffed     *cache[fileVersion, bool]
	endings     *cache[fileVersion, text.Ending]
	streamed    sync.Map // the keys of the tables that a stream has read
}

// Open returns the source at a location. Unless it is writable, it reads nothing yet.
func Open(location string, options Options) (*Source, error) {
	store, err := openStore(location, options)
	if err != nil {
		return nil, err
	}
	options.Refresh = cmp.Or(options.Refresh, defaultRefresh)
	options.CacheBytes = cmp.Or(options.CacheBytes, defaultCacheBytes)
	options.SchemaFiles = cmp.Or(max(options.SchemaFiles, 0), defaultSchemaFiles)
	source := newSource(store, options)
	source.roots = rootsOf(location)
	if err := source.configure(); err != nil {
		return nil, errors.Join(err, source.Close())
	}
	if options.Writable {
		source.recoverTables()
	}
	return source, nil
}

func newSource(store storage.Store, options Options) *Source {
	s := &Source{
		options:    options,
		store:      loggedStore{store},
		background: newBackground(),
		tables:     newCache[location, *tracker](options.CacheBytes),
		footers:    newCache[fileVersion, *footer](options.CacheBytes),
		sniffed:    newCache[fileVersion, bool](options.CacheBytes / 16),
		endings:    newCache[fileVersion, text.Ending](options.CacheBytes / 16),
	}
	s.adapt(store)
	if s.mutable, _ = store.(storage.Mutable); options.Intercept != nil {
		s.mutable = options.Intercept(s.mutable)
	}
	s.names = newRefreshed(s.background, options.Refresh, s.readDirectory)
	s.names.local, s.names.matters = s.connections == nil, mayBeSniffed
	return s
}

// DefaultSchema implements [pushdown.Source].
func (s *Source) DefaultSchema() string { return mainSchema }

// Tables implements [pushdown.Source]. It reads no footer.
func (s *Source) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	found, err := s.names.get(ctx)
	if err != nil {
		return nil, err
	}
	names := make([]pushdown.TableName, len(found.tables))
	for i, table := range found.tables {
		names[i] = table.name
	}
	return names, nil
}

// Table implements [pushdown.Source].
func (s *Source) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	name.Schema = cmp.Or(name.Schema, mainSchema)
	at, err := s.find(ctx, name, false)
	if err != nil {
		return nil, err
	}
	snapshot, err := s.snapshot(ctx, s.trackerOf(at))
	if err == nil && !snapshot.nested {
		return snapshot, nil
	}
	// What is in its folder may have made it a schema, or nothing.
	if err != nil && !s.names.local {
		if s.names.expire(); !s.names.expireIfCheap() {
			return nil, err
		}
	}
	switch now, failure := s.find(ctx, name, true); {
	case failure != nil && (err == nil || pushdown.CodeOf(failure) != pushdown.Unavailable):
		return nil, failure
	case failure == nil && now != at:
		return asTable(s.snapshot(ctx, s.trackerOf(now)))
	}
	return asTable(snapshot, err)
}

func asTable(snapshot *table, err error) (pushdown.Table, error) {
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}

func (s *Source) find(ctx context.Context, name pushdown.TableName, inside bool) (location, error) {
	found, err := s.namesFor(ctx, name, inside)
	if err == nil && !inside && !s.names.local && !found.has(name) && s.names.expireIfCheap() {
		found, err = s.names.get(ctx) // the table may be new
	}
	if err != nil {
		return location{}, err
	}
	return found.find(name)
}

func (s *Source) trackerOf(at location) *tracker {
	return s.tables.obtain(at, func() *tracker { return newTracker(s, at, at.options) })
}

func (s *Source) snapshot(ctx context.Context, of *tracker) (*table, error) {
	snapshot, err := of.currentIn(ctx, of.beforePruning)
	if err != nil {
		return nil, inTable(of.at.name.Table, err)
	}
	return snapshot, nil
}

func inTable(name string, err error) error {
	return pushdown.Errorf(pushdown.CodeOf(err), "table %q: %w", name, err)
}

// Close stops any listing in progress and waits for it.
func (s *Source) Close() error {
	s.background.close()
	return s.disconnect()
}
