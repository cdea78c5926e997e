package remote

import (
	"cmp"
	"context"
	"time"

	"flightgate/pushdown"
)

// relistAfter is how old a listing must be for an unknown name to renew it.
const relistAfter = time.Second

type source struct {
	*upstream
	catalog string // the only one to serve, if set

	listings  cache[struct{}, *listing]
	tables    cache[listed, *table]
	estimates cache[[32]byte, pushdown.Estimate]
	// unread has the names of the splits whose tickets are good for one read, until that read.
	unread cache[string, struct{}]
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
	u, err := newUpstream(home, options)
	if err != nil {
		return nil, err
	}
	return &source{upstream: u, catalog: catalog}, nil
}

func (s *source) DefaultSchema() string { return defaultSchema }

func (s *source) Close() error { return s.close() }

func (s *source) listing(ctx context.Context, maxAge time.Duration) (*listing, error) {
	return s.listings.get(struct{}{}, maxAge, func() (*listing, error) { return s.list(ctx) })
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

func (s *source) Table(ctx context.Context, name pushdown.TableName) (pushdown.Table, error) {
	for _, maxAge := range []time.Duration{keepFor, relistAfter} {
		all, err := s.listing(ctx, maxAge)
		if err != nil {
			return nil, err
		}
		if entry, ok := all.find(name); ok {
			found, err := s.tables.get(entry, keepFor, func() (*table, error) { return s.describe(ctx, all.dialect, entry) })
			if err != nil {
				return nil, err
			}
			return found, nil
		}
	}
	return nil, s.errorf(pushdown.NotFound, "there is no table %s.%s", name.Schema, name.Table)
}

// forget drops all that is known of the upstream.
func (s *source) forget() {
	s.listings.clear()
	s.tables.clear()
	s.estimates.clear()
}
