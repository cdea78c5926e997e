package console

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"

	"flightgate/internal/app"
	"flightgate/pushdown"
)

var errShuttingDown = pushdown.Errorf(pushdown.Unavailable, "the server is shutting down; try again later, or on another replica")

// Server answers the HTTP port's requests. It is safe for concurrent use.
type Server struct {
	app *app.App
	// hosts are the names, besides localhost and IP addresses, that it answers to.
	hosts []string
	// The connection snippets describe the Flight port.
	flightTLS     *tls.Config
	flightAddress atomic.Pointer[net.TCPAddr]

	// aborted ends when Drain has run out of time.
	aborted context.Context
	abort   context.CancelFunc

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// NewServer takes the Flight port's TLS settings, which may be nil.
func NewServer(application *app.App, hosts []string, flightTLS *tls.Config) *Server {
	aborted, abort := context.WithCancel(context.Background())
	return &Server{app: application, hosts: hosts, flightTLS: flightTLS, aborted: aborted, abort: abort}
}

// SetFlightAddress notes where the connection snippets should point.
func (s *Server) SetFlightAddress(address net.Addr) {
	tcp, _ := address.(*net.TCPAddr)
	s.flightAddress.Store(tcp)
}

// during does work that Drain has to wait for.
func (s *Server) during(ctx context.Context, work func(context.Context) error) error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return errShuttingDown
	}
	s.running.Add(1)
	s.mu.Unlock()
	defer s.running.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.aborted, cancel)()
	return work(ctx)
}

// Drain refuses new statements and waits for the running ones, which it cancels once ctx ends.
func (s *Server) Drain(ctx context.Context) {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	defer context.AfterFunc(ctx, s.abort)()
	s.running.Wait()
}
