package query

import (
	"cmp"
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"flightgate/catalog"
	"flightgate/internal/engine"
	"flightgate/internal/engine/worker"
	"flightgate/internal/limits"
	"flightgate/internal/query/bind"
	"flightgate/internal/query/exec"
	"flightgate/internal/query/lease"
	"flightgate/internal/query/policy"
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
	Mailboxes lease.Mailboxes
}

// Service plans and reads queries. It is safe for concurrent use.
type Service struct {
	catalog   *catalog.Catalog
	engine    engine.Engine
	binder    *bind.Binder
	runner    *exec.Runner
	leases    *lease.Leases
	allocator memory.Allocator
	lifetime  time.Duration
	// uncommitted names the source that is seen through a transaction, if any.
	uncommitted string
}

// New starts a service.
func New(options Options) (*Service, error) {
	if options.Catalog == nil {
		return nil, pushdown.Errorf(pushdown.InvalidArgument, "a catalog is required")
	}
	allowed := cmp.Or(options.Limits, limits.NewLive(limits.Limits{}))
	workers, err := worker.New(allowed, options.SpillDir)
	if err != nil {
		return nil, err
	}
	e := engine.WithMemo(workers)
	tables, allocator := options.Catalog.WithGuard(policy.Guard(e)), cmp.Or[memory.Allocator](options.Allocator, exec.Pool{})
	return &Service{
		catalog: tables, engine: e, allocator: allocator, lifetime: options.EndpointLifetime,
		binder: bind.New(e, tables, options.Version), leases: lease.New(options.Mailboxes),
		runner: exec.New(exec.Options{
			Engine: e, Catalog: tables, Allocator: allocator, Limits: allowed, SpillDir: options.SpillDir, Lifetime: options.EndpointLifetime,
		}),
	}, nil
}

// Within returns the service with one source as a transaction sees it. It is not closed.
func (s *Service) Within(catalogName string, transaction pushdown.Transaction) *Service {
	within := *s
	within.uncommitted = catalogName
	within.catalog = s.catalog.Within(catalogName, transaction)
	within.binder, within.runner = s.binder.WithCatalog(within.catalog), s.runner.WithCatalog(within.catalog)
	return &within
}

// Catalog returns the service's, which can apply policies.
func (s *Service) Catalog() *catalog.Catalog { return s.catalog }

// Engine, Binder and Runner are for work that is built on queries, as a write is.
func (s *Service) Engine() engine.Engine { return s.engine }
func (s *Service) Binder() *bind.Binder  { return s.binder }
func (s *Service) Runner() *exec.Runner  { return s.runner }

// Close ends the leases and frees the engine. Reads still running keep their
// part of it until they end.
func (s *Service) Close() {
	s.leases.Close()
	s.engine.Close()
}

// TimeZone checks a zone's name and returns its usual spelling.
func (s *Service) TimeZone(ctx context.Context, name string) (canonical string, err error) {
	canonical, err = s.engine.Binder("").TimeZone(ctx, name)
	if name == "" || err != nil && !engine.IsFailure(err) {
		return "", pushdown.Errorf(pushdown.InvalidArgument, "timezone: %q is no time zone; use a name such as UTC or Europe/Paris", name)
	}
	return canonical, err
}
