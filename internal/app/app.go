package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/codes"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/cache"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/internal/session/transaction"
	"flightgate/internal/state"
	"flightgate/internal/streaming"
	"flightgate/pushdown"
)

const (
	defaultTicketLifetime = time.Hour
	tidyEvery             = 10 * time.Minute
)

// Options are the part of gateway.Options that belongs to no protocol. They are described there.
type Options struct {
	Catalog                             *catalog.Catalog
	StateDir, Version, DefaultEndpoints string
	Log                                 zerolog.Logger
	Allocator                           memory.Allocator
	TicketLifetime                      time.Duration
	Authenticator                       *auth.Authenticator
	Limits                              limits.Limits
}

// App is safe for concurrent use.
type App struct {
	Version string
	Log     zerolog.Logger
	Metrics *Metrics

	folder       *state.Folder
	users        *auth.Authenticator
	limits       *limits.Live
	tracker      *limits.Tracker
	queries      *query.Service
	streams      *streaming.Manager
	sessions     *session.Manager
	transactions *transaction.Manager
	seals        *sealer
	tickets      ticketIssuer

	calls    atomic.Int64
	draining atomic.Bool
	stopTidy context.CancelFunc
	tidying  sync.WaitGroup
}

// New builds the services, and resumes the streams that write into tables.
func New(options Options) (*App, error) {
	if options.Catalog == nil {
		return nil, errors.New("the gateway needs a catalog")
	}
	if options.TicketLifetime < 0 {
		return nil, fmt.Errorf("the ticket lifetime is %s; it must be positive", options.TicketLifetime)
	}
	folder, err := state.Open(options.StateDir)
	if err != nil {
		return nil, err
	}
	a := &App{
		Version: options.Version, Log: options.Log, Metrics: newMetrics(),
		folder: folder, users: options.Authenticator, limits: limits.NewLive(options.Limits),
	}
	cache.SetTotal(a.Limits().CacheMemory())
	if err := a.build(options); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	a.Metrics.observe(a.tracker, a.sessions, a.transactions, a.queries)
	ctx, stop := context.WithCancel(context.Background())
	a.stopTidy = stop
	a.tidying.Go(func() { a.tidy(ctx) })
	return a, nil
}

// build makes each service from those before it.
func (a *App) build(options Options) (err error) {
	if a.seals, err = newSealer(a.folder.Key()); err != nil {
		return err
	}
	a.tickets = ticketIssuer{a.seals, a.folder, cmp.Or(options.TicketLifetime, defaultTicketLifetime)}
	a.tracker = limits.NewTracker(a.limits, queryLog{a.Log, a.Metrics}.record)
	tables, err := options.Catalog.WithState(a.folder)
	if err != nil {
		return err
	}
	a.queries, err = query.New(query.Options{
		Catalog: session.WithQueries(tables, a.tracker), SpillDir: a.folder.SpillDir(), Version: a.Version, Allocator: options.Allocator,
		EndpointLifetime: a.tickets.lifetime, Limits: a.limits, Mailboxes: a.folder,
	})
	if err != nil {
		return err
	}
	tables = a.queries.Catalog()
	a.streams = streaming.New(tables, a.queries, a.folder, a.users, a.Log)
	a.transactions = transaction.NewManager(a.queries, a.tracker, a.folder.Transactions(), a.Log)
	services := session.Services{Queries: a.queries, Streams: a.streams, Transactions: a.transactions, Tracker: a.tracker, Roster: a.folder.Sessions()}
	if a.sessions, err = session.NewManager(services, options.DefaultEndpoints); err != nil {
		a.streams.Close()
		a.queries.Close()
	}
	return err
}

func (a *App) tidy(ctx context.Context) {
	for ticks := time.Tick(tidyEvery); ctx.Err() == nil; {
		a.folder.RemoveExpired(time.Now())
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// Limits returns those in force, which the caller must not change.
func (a *App) Limits() *limits.Limits { return a.limits.Get() }

// SetLimits replaces the limits. Times and counts also apply to running queries.
func (a *App) SetLimits(changed limits.Limits) {
	a.limits.Set(changed)
	cache.SetTotal(a.Limits().CacheMemory())
	a.tracker.Reconsider()
}

// Call runs one call of any protocol. It counts the call while it runs, turns a
// panic into its error, and logs an error that is the server's own fault.
func (a *App) Call(method string, handle func() error) error {
	a.calls.Add(1)
	defer a.calls.Add(-1)
	_, err := pushdown.Recovering(func() (any, error) { return nil, handle() })
	if err != nil && StatusOf(err).Code() == codes.Internal {
		a.Log.Error().Str("method", method).Err(err).Msg("internal error")
	}
	return err
}

// CheckMessage enforces the limit on the size of one message of a call.
func (a *App) CheckMessage(bytes int64) error {
	if limit := a.Limits().MessageSize; bytes > limit {
		a.Metrics.refused(limits.MessageSize)
		return limits.MessageSize.Refuse("a message has %d bytes and the limit is %d; send smaller batches or statements", bytes, limit)
	}
	return nil
}

// Calls returns how many calls are running.
func (a *App) Calls() int64 { return a.calls.Load() }

// Drain starts a shutdown by ending the work that would never end by itself.
func (a *App) Drain() {
	a.draining.Store(true)
	a.transactions.Drain()
	a.streams.EndFollows()
}

// IsDraining reports whether Drain has been called.
func (a *App) IsDraining() bool { return a.draining.Load() }

// Close frees the services, once no call is running.
func (a *App) Close() error {
	a.stopTidy()
	a.tidying.Wait()
	a.transactions.Close()
	a.tracker.Close()
	a.streams.Close()
	a.queries.Close()
	return a.folder.Close()
}
