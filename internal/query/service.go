package query

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/pushdown"
)

// Options configure a [Service].
type Options struct {
	Catalog *catalog.Catalog
	// SpillDir takes what exceeds an executor's memory limit.
	SpillDir string
	// Version is what version() reports.
	Version string
	// Allocator provides every batch's memory. Nil means a pool.
	Allocator memory.Allocator
	// Limits may be nil, for the defaults.
	Limits *limits.Live
	// EndpointLifetime is how long after planning an endpoint may be read.
	EndpointLifetime time.Duration
	// Mailboxes may be nil, if no other process reads the endpoints.
	Mailboxes Mailboxes
}

// Service plans and reads queries. It is safe for concurrent use.
type Service struct {
	catalog   *catalog.Catalog
	streams   Streams
	version   string
	engine    *engine.Engine
	allocator memory.Allocator
	limits    *limits.Live
	spillDir  string
	lifetime  time.Duration
	leases    *leases
	// workers holds a token for each goroutine that is reading ahead.
	workers chan struct{}

	policies  policyCache
	templates templateCache

	mu        sync.Mutex
	running   map[string]*runningQuery
	governing bool
}

// New starts a service.
func New(options Options) (*Service, error) {
	if options.Catalog == nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "a catalog is required")
	}
	s := &Service{
		catalog: options.Catalog, version: options.Version, allocator: options.Allocator,
		limits:   cmp.Or(options.Limits, limits.NewLive(limits.Limits{})),
		spillDir: options.SpillDir, lifetime: options.EndpointLifetime, leases: newLeases(options.Mailboxes),
		workers: make(chan struct{}, 2*runtime.GOMAXPROCS(0)),
		running: map[string]*runningQuery{},
	}
	if s.allocator == nil {
		s.allocator = &pool{}
	}
	s.catalog = s.catalog.WithGuard(s.guard)
	s.engine = engine.New(engine.Options{SpillDir: options.SpillDir, Allowance: func() engine.Allowance {
		allowed := s.limits.Get()
		return engine.Allowance{Memory: allowed.QueryMemory, Spill: allowed.QuerySpill}
	}})
	return s, nil
}

// Catalog returns the service's, which can apply policies.
func (s *Service) Catalog() *catalog.Catalog { return s.catalog }

// Close ends the leases and frees the engine. Reads still running keep their
// part of it until they end.
func (s *Service) Close() {
	s.leases.close()
	s.engine.Close()
}

// TimeZone checks a zone's name and returns its usual spelling.
func (s *Service) TimeZone(ctx context.Context, name string) (canonical string, err error) {
	err = s.engine.Bind(ctx, "", func(binder *engine.Binder) error {
		canonical, err = binder.TimeZone(name)
		return err
	})
	if name == "" || err != nil && ctx.Err() == nil {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "timezone: %q is no time zone; use a name such as UTC or Europe/Paris", name)
	}
	return canonical, err
}
