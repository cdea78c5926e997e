package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/keepalive"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/session"
	"flightgate/internal/state"
	"flightgate/internal/streaming"
	"flightgate/pushdown"
)

// Options configures a [Server]. Only Catalog is required.
type Options struct {
	Catalog *catalog.Catalog
	// StateDir holds the ticket key, large plans and spilled data. If empty, a
	// temporary folder serves until Shutdown.
	StateDir string
	// Log gets one line for each query.
	Log zerolog.Logger
	// Version is what clients are told.
	Version string
	// Allocator provides the memory of batches. Nil means a pool.
	Allocator memory.Allocator
	// TicketLifetime is how long a ticket can be redeemed. Zero means an hour.
	TicketLifetime time.Duration
	// DefaultEndpoints is the setting "endpoints" for clients that are not
	// known to read them all: "auto" or a maximum. Empty means 1.
	DefaultEndpoints string
	// Locations are the addresses of replicas that share this server's key and
	// sources, such as grpc://host:32010. Every endpoint of a query lists them
	// all, each starting at the next. With none, clients read from this server.
	Locations []string
	// Authenticator checks credentials. With nil, everyone is anonymous.
	Authenticator *auth.Authenticator
	// TLS, if set, secures the Flight port.
	TLS    *tls.Config
	Limits limits.Limits
	// HTTPHosts are the names, besides localhost and IP addresses, by which browsers
	// may reach the HTTP port.
	HTTPHosts []string
}

const (
	defaultTicketLifetime = time.Hour
	tidyEvery             = 10 * time.Minute
	// writeBufferBytes is how much goes to the socket in one call. See BenchmarkWire.
	writeBufferBytes = 512 << 10
	// uploadWindowBytes is fixed, which spares small queries gRPC's probing pings.
	uploadWindowBytes = 1 << 20
	// pingAfter is how long a client may be silent before it is pinged, and then
	// how long it has to answer. One that is gone behind a proxy, where TCP
	// notices nothing, would otherwise hold its query's slot until stream_idle.
	pingAfter = 30 * time.Second
)

// Server is a Flight SQL server.
type Server struct {
	service   *service
	grpc      *grpc.Server
	health    *health.Server
	httpHosts []string
	console   consoleState
	folder    *state.Folder
	draining  atomic.Bool
	calls     atomic.Int64
	stopTidy  chan struct{}
	tidying   sync.WaitGroup
	free      func() error
}

// New prepares a server. Shutdown frees it, whether or not it ever served.
func New(options Options) (*Server, error) {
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
	service, err := newService(options, folder)
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	s := &Server{service: service, folder: folder, httpHosts: options.HTTPHosts, stopTidy: make(chan struct{})}
	s.free = sync.OnceValue(s.release)
	s.grpc = grpc.NewServer(append(slices.Concat(transportOptions(), service.login.serverOptions(), service.messageOptions()),
		grpc.UnaryInterceptor(s.interceptUnary), grpc.StreamInterceptor(s.interceptStream))...)
	flight.RegisterFlightServiceServer(s.grpc, service)
	s.health = serveHealth(s.grpc)
	s.tidying.Go(s.tidy)
	return s, nil
}

func newService(options Options, folder *state.Folder) (*service, error) {
	seals, err := newSealer(folder.Key())
	if err != nil {
		return nil, err
	}
	replicas, err := newReplicas(options.Locations)
	if err != nil {
		return nil, err
	}
	if options.Catalog, err = options.Catalog.WithState(folder); err != nil {
		return nil, err
	}
	lifetime := cmp.Or(options.TicketLifetime, defaultTicketLifetime)
	s := &service{limits: limits.NewLive(options.Limits), seals: seals, log: options.Log, version: options.Version}
	s.tracker = limits.NewTracker(s.limits, s.report)
	options.Catalog = session.WithQueries(options.Catalog, s.tracker)
	queries, err := query.New(query.Options{
		Catalog: options.Catalog, SpillDir: folder.SpillDir(), Version: options.Version, Allocator: options.Allocator,
		EndpointLifetime: lifetime, Limits: s.limits, Mailboxes: folder,
	})
	if err != nil {
		return nil, err
	}
	options.Catalog = queries.Catalog()
	streams := streaming.New(options.Catalog, queries, folder, options.Authenticator, options.Log)
	sessions, err := session.NewManager(options.Catalog, queries, streams, s.tracker, options.DefaultEndpoints)
	if err != nil {
		streams.Close()
		queries.Close()
		return nil, err
	}
	sessions.Keep(folder.Sessions())
	s.catalog, s.queries, s.streams, s.sessions = options.Catalog, queries, streams, sessions
	s.login, s.tickets, s.metrics = newLogin(options, seals), ticketOffice{seals, folder, lifetime, replicas}, newMetrics(s)
	return s, nil
}

// SetLimits replaces the limits. Times and counts also apply to running queries.
func (s *Server) SetLimits(changed limits.Limits) {
	s.service.limits.Set(changed)
	s.service.tracker.Reconsider()
}

func transportOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(newCodec()),
		grpc.StatsHandler(ledgerKeeper{}),
		grpc.WriteBufferSize(writeBufferBytes),
		grpc.StaticStreamWindowSize(uploadWindowBytes),
		grpc.StaticConnWindowSize(4 * uploadWindowBytes),
		// Workers keep their grown stacks. Calls beyond them get a goroutine.
		grpc.NumStreamWorkers(uint32(2 * runtime.GOMAXPROCS(0))),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	}
}

// Serve answers Flight calls on the listener. After Shutdown it returns nil.
func (s *Server) Serve(listener net.Listener) error {
	s.console.flightListensOn(listener.Addr())
	if err := s.grpc.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Shutdown refuses new calls and lets running ones finish until ctx ends. It
// then fails those that remain, and returns an error that wraps ctx's. Either
// way it frees all that the server holds; the sources stay open.
func (s *Server) Shutdown(ctx context.Context) error {
	s.draining.Store(true)
	s.health.Shutdown()
	s.service.streams.EndFollows()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		s.grpc.GracefulStop()
		s.console.drain(ctx)
	}()
	var cut error
	select {
	case <-drained:
	case <-ctx.Done():
		if running := s.calls.Load(); running > 0 {
			cut = pushdown.Errorf(pushdown.CodeOf(ctx.Err()), "shutdown cut off running calls (%s): %w", pushdown.Public(fmt.Sprint(running)), ctx.Err())
		}
		s.grpc.Stop()
		<-drained
	}
	return errors.Join(cut, s.free())
}

func (s *Server) release() error {
	close(s.stopTidy)
	s.tidying.Wait()
	s.service.tracker.Close()
	s.service.streams.Close()
	s.service.queries.Close()
	return s.folder.Close()
}

func (s *Server) tidy() {
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for {
		s.folder.RemoveExpired(time.Now())
		select {
		case <-ticker.C:
		case <-s.stopTidy:
			return
		}
	}
}
