package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"

	"flightgate/catalog"
	"flightgate/gateway/console"
	"flightgate/gateway/flight"
	"flightgate/internal/app"
	"flightgate/internal/auth"
	"flightgate/internal/limits"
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

// Server is a Flight SQL server, with a handler for its HTTP port.
type Server struct {
	app     *app.App
	flight  *flight.Server
	console *console.Server
	free    func() error
}

// New prepares a server. Shutdown frees it, whether or not it ever served.
func New(o Options) (*Server, error) {
	replicas, err := flight.NewReplicas(o.Locations)
	if err != nil {
		return nil, err
	}
	a, err := app.New(app.Options{
		Catalog: o.Catalog, StateDir: o.StateDir, Log: o.Log, Version: o.Version, Allocator: o.Allocator,
		TicketLifetime: o.TicketLifetime, DefaultEndpoints: o.DefaultEndpoints, Authenticator: o.Authenticator, Limits: o.Limits,
	})
	if err != nil {
		return nil, err
	}
	return &Server{a, flight.NewServer(a, o.TLS, replicas), console.NewServer(a, o.HTTPHosts, o.TLS), sync.OnceValue(a.Close)}, nil
}

// Serve answers Flight calls on the listener. After Shutdown it returns nil.
func (s *Server) Serve(listener net.Listener) error {
	s.console.SetFlightAddress(listener.Addr())
	if err := s.flight.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Handler serves the HTTP port: the console, /metrics, and /healthz, which
// needs no credentials and fails once Shutdown is called.
func (s *Server) Handler() http.Handler { return s.console.Handler() }

// SetLimits replaces the limits. Times and counts also apply to running queries.
func (s *Server) SetLimits(changed limits.Limits) { s.app.SetLimits(changed) }

// RecordReload counts an attempt to reload the configuration.
func (s *Server) RecordReload(succeeded bool) { s.app.Metrics.RecordReload(succeeded) }

// Shutdown refuses new calls and lets running ones finish until ctx ends. It
// then fails those that remain, and returns an error that wraps ctx's. Either
// way it frees all that the server holds; the sources stay open.
func (s *Server) Shutdown(ctx context.Context) error {
	s.app.Drain()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		s.flight.Drain()
		s.console.Drain(ctx)
	}()
	var cut error
	select {
	case <-drained:
	case <-ctx.Done():
		if running := s.app.Calls(); running > 0 {
			cut = pushdown.Errorf(pushdown.CodeOf(ctx.Err()), "shutdown cut off running calls (%s): %w", pushdown.Public(fmt.Sprint(running)), ctx.Err())
		}
		s.flight.Stop()
		<-drained
	}
	return errors.Join(cut, s.free())
}
