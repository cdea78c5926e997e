package remote

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/cache"
	"flightgate/internal/inference"
	"flightgate/pushdown"
)

const (
	// keepFor is how long the upstream's tables, columns and sizes are trusted.
	keepFor = 30 * time.Second
	// relistAfter is how old a listing must be for an unknown name to renew it.
	relistAfter = time.Second
	// These bound the two caches.
	knownBytes, unreadBytes = 64 << 20, 4096 * cache.EntryBytes
)

type source struct {
	*upstream
	catalog string // the only one to serve, if set
	types   map[string][]arrow.Field

	// known holds the listing, tables and estimates, whose keys differ in type.
	known *cache.Cache[any, dated]
	// unread has the names of the splits whose tickets are good for one read, until that
	// read. A split whose name is evicted is planned again.
	unread *cache.Cache[string, struct{}]
}

type dated struct {
	value any
	at    time.Time
}

// recall returns what is known under a key, or else loads it. Callers do not share a
// load: in a cycle of gateways, it would wait for itself.
func recall[V any](s *source, key any, maxAge time.Duration, load func() (V, error)) (V, error) {
	if entry, found := s.known.Get(key); found && time.Since(entry.at) < maxAge {
		return entry.value.(V), nil
	}
	value, err := load()
	if err == nil {
		s.known.Put(key, dated{value, time.Now()}, sizeOf(value))
	}
	return value, err
}

// sizeOf takes each table of a listing, and each column of a table, for a cache's entry.
func sizeOf(known any) int64 {
	switch known := known.(type) {
	case *listing:
		return int64(len(known.tables)) * cache.EntryBytes
	case *table:
		return int64(known.Schema().NumFields()) * cache.EntryBytes
	}
	return 0
}

// Open returns the tables of the Flight SQL server at grpc://HOST:PORT or
// grpc+tls://HOST:PORT, or with /CATALOG those of one catalog. It connects to
// nothing, so the server may be down.
func Open(url string, options Options) (pushdown.Source, error) {
	home, catalog, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(options.check(home), options.checkTransport(url, home)); err != nil {
		return nil, err
	}
	types, err := options.declaredTypes()
	if err != nil {
		return nil, err
	}
	options.Findings = cmp.Or(options.Findings, inference.NewFindings(""))
	u, err := newUpstream(home, options)
	if err != nil {
		return nil, err
	}
	return &source{upstream: u, catalog: catalog, types: types, known: cache.New[any, dated](knownBytes), unread: cache.New[string, struct{}](unreadBytes)}, nil
}

func (s *source) DefaultSchema() string { return defaultSchema }

func (s *source) Close() error { return s.close() }

func (s *source) listing(ctx context.Context, maxAge time.Duration) (*listing, error) {
	return recall(s, struct{}{}, maxAge, func() (*listing, error) { return s.list(ctx) })
}

func (s *source) Tables(ctx context.Context) (names []pushdown.TableName, err error) {
	maxAge := keepFor
	if len(hops(ctx)) > 0 { // a cache would hide a cycle from the gateway that asks
		maxAge = 0
	}
	all, err := s.listing(ctx, maxAge)
	if err != nil {
		return nil, err
	}
	for _, entry := range all.tables {
		names = append(names, entry.name)
	}
	return names, nil
}

// tableKey changes with each finding, whichever replica makes it.
type tableKey struct {
	listed
	findings int
}

func (s *source) typesOf(name pushdown.TableName) []arrow.Field {
	if fields, ok := s.types[pushdown.FoldName(name.Schema+"."+name.Table)]; ok {
		return fields
	}
	return s.types[pushdown.FoldName(name.Table)]
}

func (s *source) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	for _, maxAge := range []time.Duration{keepFor, relistAfter} {
		all, err := s.listing(ctx, maxAge)
		if err != nil {
			return nil, err
		}
		if entry, ok := all.find(name); ok {
			key := tableKey{entry, len(s.options.Findings.Of(findingsKey(entry.name)))}
			found, err := recall(s, key, keepFor, func() (*table, error) { return s.describe(ctx, all.dialect, entry) })
			if err != nil {
				return nil, err
			}
			return found, nil
		}
	}
	return nil, s.errorf(pushdown.NotFound, "there is no table %s.%s", name.Schema, name.Table)
}

// forget drops all that is known of the upstream.
func (s *source) forget() { s.known.Clear() }
