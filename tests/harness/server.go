package harness

import (
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/gateway"
	"flightgate/internal/auth"
	"flightgate/internal/limits"
)

// Version is what an in-process gateway tells its clients.
const Version = "1.2.3"

// Options describe an in-process gateway. Zero values are the gateway's defaults.
type Options struct {
	// Mounts are the sources, which are closed when the test ends.
	Mounts []catalog.Mount
	Policy *auth.Policy
	// StateDir is what replicas share, and what outlasts a restart.
	StateDir         string
	Log              zerolog.Logger
	TicketLifetime   time.Duration
	DefaultEndpoints string
	Locations        []string
	Authenticator    *auth.Authenticator
	Limits           limits.Limits

	// Memory, if set, provides all batches, and must have them back in the end.
	Memory *memory.CheckedAllocator
	// Sent, if set, counts the bytes that go to clients.
	Sent *atomic.Int64
}

// A Server is a gateway in the test's process. It keeps its address over restarts.
type Server struct {
	*gateway.Server // nil while it is stopped
	Address
	Options // read by each Start

	listener net.Listener
	served   chan error
}

// Serve starts a gateway.
func Serve(t testing.TB, options Options) *Server {
	t.Helper()
	s := Reserve(t, options)
	Must(t, s.Start())
	return s
}

// Reserve gives a gateway its address without starting it, so that sources can name it first.
func Reserve(t testing.TB, options Options) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	s := &Server{Address: Address(listener.Addr().String()), Options: options, listener: listener}
	t.Cleanup(func() { s.finish(t) })
	return s
}

// Start runs a gateway that is reserved or killed.
func (s *Server) Start() error {
	tables, err := catalog.New()
	if err != nil {
		return err
	}
	if err := tables.Replace(s.Policy, s.Mounts...); err != nil {
		return err
	}
	if s.listener == nil {
		if s.listener, err = net.Listen("tcp", string(s.Address)); err != nil {
			return err
		}
	}
	options := gateway.Options{
		Catalog: tables, StateDir: s.StateDir, Log: s.Log, Version: Version, TicketLifetime: s.TicketLifetime,
		DefaultEndpoints: s.DefaultEndpoints, Locations: s.Locations, Authenticator: s.Authenticator, Limits: s.Limits,
	}
	if s.Memory != nil {
		options.Allocator = s.Memory
	}
	running, err := gateway.New(options)
	if err != nil {
		return err
	}
	listener, served := s.listener, make(chan error, 1)
	if s.Sent != nil {
		listener = countingListener{listener, s.Sent}
	}
	go func() { served <- running.Serve(listener) }()
	s.Server, s.served = running, served
	return nil
}

// Kill cuts every connection at once, and refuses new ones.
func (s *Server) Kill() {
	if s.listener != nil {
		_ = s.listener.Close() // Shutdown may have closed it
	}
	if s.Server != nil {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = s.Shutdown(now) // which reports the calls that it cut
	}
	s.Server, s.listener = nil, nil
}

func (s *Server) finish(t testing.TB) {
	if s.Server == nil {
		s.Kill()
	} else {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		Must(t, s.Shutdown(ctx))
		Must(t, <-s.served)
	}
	if s.Memory != nil {
		s.Memory.AssertSize(t, 0)
	}
	for _, mount := range s.Mounts {
		Must(t, mount.Source.Close())
	}
}

type countingListener struct {
	net.Listener
	sent *atomic.Int64
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, l.sent}, err
}

type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (c countingConn) Write(data []byte) (int, error) {
	c.sent.Add(int64(len(data)))
	return c.Conn.Write(data)
}

// A Log collects a gateway's log, and can be read while the gateway writes.
type Log struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *Log) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Take returns the log so far, and empties it.
func (l *Log) Take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.text.Reset()
	return l.text.String()
}
