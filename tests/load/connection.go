package load

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"flightgate/tests/harness"
)

// window is small and fixed, so that a client that stalls soon stalls the server.
const window = 256 << 10

// A connection is a client with a socket of its own, which it can misuse.
type connection struct {
	*flightsql.Client
	socket *socket
}

func connect(address harness.Address) (*connection, error) {
	tcp, err := net.Dial("tcp", string(address))
	if err != nil {
		return nil, err
	}
	c := &connection{socket: &socket{Conn: tcp}}
	// There is no second dial, which would hide that the server had hung up.
	var dialled atomic.Bool
	dial := func(context.Context, string) (net.Conn, error) {
		if dialled.Swap(true) {
			return nil, net.ErrClosed
		}
		return c.socket, nil
	}
	c.Client, err = flightsql.NewClient("passthrough:///"+string(address), nil, []flight.ClientMiddleware{flight.NewClientCookieMiddleware()},
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithContextDialer(dial),
		grpc.WithStaticStreamWindowSize(window), grpc.WithStaticConnWindowSize(16*window))
	return c, err
}

func (c *connection) close() {
	_ = c.Close() // fails only if a fault came first
	_ = c.socket.Close()
}

type socket struct {
	net.Conn
	silent atomic.Bool
}

// cut resets the connection.
func (s *socket) cut() {
	_ = s.Conn.(*net.TCPConn).SetLinger(0)
	_ = s.Conn.Close()
}

// silence leaves the server what a proxy does when its client is gone: a
// healthy TCP connection on which nothing is read or written again.
func (s *socket) silence() {
	s.silent.Store(true)
	_ = s.SetDeadline(time.Now())
}

func (s *socket) Write(data []byte) (int, error) {
	if s.silent.Load() {
		return 0, net.ErrClosed
	}
	return s.Conn.Write(data)
}

func (s *socket) Close() error {
	if s.silent.Load() {
		return s.SetDeadline(time.Now())
	}
	return s.Conn.Close()
}
