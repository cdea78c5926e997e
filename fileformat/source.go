package fileformat

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"flightgate/fileformat/hive"
	"flightgate/fileformat/internal/filestore"
	"flightgate/fileformat/internal/follow"
	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/refresh"
	"flightgate/fileformat/internal/scan"
	"flightgate/fileformat/internal/table"
	"flightgate/fileformat/journal"
	"flightgate/fileformat/tableformat"
	"flightgate/internal/cache"
	"flightgate/internal/inference"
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
	// Findings keeps what queries learn beyond the tables' samples: in memory if nil.
	Findings *inference.Findings
	// S3 applies to an s3:// location.
	S3 S3Options
	// OnRead, if set, is called with zero when a file is opened and with the
	// size of each read, from any goroutine. The path is relative to the source.
	OnRead func(path string, bytes int)
	// Writable allows writes, and has Open clear up after interrupted ones.
	Writable bool
	// Intercept, if set, wraps the store for writes and journals, to test faults.
	Intercept func(storage.Store) storage.Store
}

// S3Options has an endpoint, a region, keys and the like, for an s3:// location.
// What is left empty comes from the environment and the AWS files.
type S3Options = storage.S3Options

// Source is the tables in one directory, or in one file.
type Source struct {
	options    Options
	configured map[string]*tableformat.Options // by the keys of Options.Tables
	store      *filestore.Store
	lister     *listing.Lister
	plain      *hive.Tables
	names      *refresh.Value[*directory]
	set        *table.Set
	expiries   sync.Map // those that a goroutine waits for
}

// Open returns the source at a location. Unless it is writable, it reads nothing yet.
func Open(location string, options Options) (_ *Source, err error) {
	store, err := storage.Open(location, options.S3)
	if err != nil {
		return nil, err
	}
	options.Refresh = cmp.Or(options.Refresh, defaultRefresh)
	options.CacheBytes = cmp.Or(options.CacheBytes, defaultCacheBytes)
	s := &Source{options: options, store: filestore.New(store, location, options.CacheBytes)}
	s.store.OnRead = options.OnRead
	if options.Intercept != nil {
		store = options.Intercept(store)
	}
	s.lister = &listing.Lister{Store: s.store, Logs: tableFormats}
	s.plain = &hive.Tables{Lister: s.lister, Journals: store, ReadOnly: !options.Writable}
	s.set = &table.Set{
		Store: s.store, Loader: s.plain, Background: refresh.NewBackground(), Refresh: options.Refresh, Log: options.Log,
		Findings:    cmp.Or(options.Findings, inference.NewFindings("")),
		SchemaFiles: cmp.Or(max(options.SchemaFiles, 0), defaultSchemaFiles),
		Trackers:    cache.New[table.Location, *table.Tracker](options.CacheBytes),
	}
	s.names = &refresh.Value[*directory]{
		Background: s.set.Background, Period: options.Refresh, Load: s.readDirectory, Local: s.store.Local(), Matters: listing.MayBeSniffed,
	}
	if err := s.configure(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if options.Writable {
		s.recoverTables()
	}
	return s, nil
}

// DefaultSchema implements [pushdown.Source].
func (s *Source) DefaultSchema() string { return mainSchema }

// Tables implements [pushdown.Source]. It reads no footer.
func (s *Source) Tables(ctx context.Context) ([]pushdown.TableName, error) {
	found, err := s.names.Get(ctx)
	if err != nil {
		return nil, err
	}
	return found.names(), nil
}

// Table implements [pushdown.Source].
func (s *Source) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	name.Schema = cmp.Or(name.Schema, mainSchema)
	at, err := s.find(ctx, name, false, asFound)
	if err != nil {
		return nil, err
	}
	version, err := s.set.Tracker(at).Lookup(ctx)
	if err == nil && !version.Nested {
		return s.serve(version, nil)
	}
	// What is in its folder may have made it a schema, or nothing.
	if err != nil && !s.names.Local {
		if s.names.Expire(); !s.names.ExpireIfCheap() {
			return nil, err
		}
	}
	switch now, failure := s.find(ctx, name, true, asFound); {
	case failure != nil && (err == nil || pushdown.CodeOf(failure) != pushdown.Unavailable):
		return nil, failure
	case failure == nil && now != at:
		return s.serve(s.set.Tracker(now).Lookup(ctx))
	}
	return s.serve(version, err)
}

func (s *Source) find(ctx context.Context, name pushdown.TableName, inside bool, view func(*directory) *directory) (table.Location, error) {
	found, err := s.namesFor(ctx, name, inside)
	if err == nil && !inside && !s.names.Local && !view(found).has(name) && s.names.ExpireIfCheap() {
		found, err = s.names.Get(ctx) // the table may be new
	}
	if err != nil {
		return table.Location{}, err
	}
	return view(found).find(name)
}

// served is a version of a table, with what it takes the source to do.
type served struct {
	scan.Table
	source *Source
	// appended, if set, is its journal after appends whose files it lacks.
	appended *journal.View
}

var _ interface {
	pushdown.Refresher
	pushdown.Streamer
} = served{}

func (s *Source) serve(version *table.Table, err error) (pushdown.Table, error) {
	if err != nil {
		return nil, err
	}
	return served{Table: scan.Table{Table: version}, source: s}, nil
}

// Refresh expires every listing, as any table may share these files.
func (t served) Refresh(context.Context) error {
	t.source.names.Expire()
	t.Tracker.Shared().Distrust()
	for _, each := range t.source.set.Trackers.Values() {
		each.Expire()
	}
	return nil
}

func (t served) OpenStream(ctx context.Context, options pushdown.StreamOptions) (_ pushdown.Stream, err error) {
	version := t.Table.Table
	if t.Tracker.Pinned() { // a stream outlasts the transaction, and reads only what is committed
		if version, err = t.Tracker.Shared().Lookup(ctx); err != nil {
			return nil, err
		}
	}
	return follow.Open(version, options, t.source.options.CacheBytes/16)
}

// Close stops any listing in progress and waits for it.
func (s *Source) Close() error {
	s.set.Background.Close()
	return s.store.Close()
}
