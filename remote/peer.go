package remote

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"flightgate/internal/parallel"
)

const (
	maxMessageBytes = 512 << 20
	// windowBytes is all that a stream receives while nobody reads it.
	windowBytes = 2 << 20
	// redialWithin is how long a call waits for a server that was down.
	redialWithin  = 200 * time.Millisecond
	connectWithin = 10 * time.Second
)

// peer is one server that may be called.
type peer struct {
	options Options
	conns   []*grpc.ClientConn
	turn    atomic.Uint32
	login   atomic.Pointer[string] // what the last handshake gave
}

// newPeer connects to nothing: each connection opens on first use.
func newPeer(at address, options Options, config *tls.Config) (*peer, error) {
	transport := insecure.NewCredentials()
	if at.secure {
		transport = credentials.NewTLS(config)
	}
	retry := backoff.DefaultConfig
	retry.MaxDelay = 5 * time.Second
	p := &peer{options: options}
	for range min(8, (parallel.Cores+1)/2) {
		conn, err := grpc.NewClient("passthrough:///"+at.hostPort,
			grpc.WithTransportCredentials(transport), grpc.WithUserAgent("Flightgate"),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: connectWithin}),
			grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(16*windowBytes),
			grpc.WithReadBufferSize(256<<10),
			// Servers drop a client that pings more often, unless told otherwise.
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute}),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)))
		if err != nil {
			return nil, errors.Join(invalid("cannot use %s: %v", at, err), p.close())
		}
		p.conns = append(p.conns, conn)
	}
	return p, nil
}

func (p *peer) close() (err error) {
	for _, conn := range p.conns {
		err = errors.Join(err, conn.Close())
	}
	return err
}

// request is some calls on one connection. It may be repeated.
type request func(ctx context.Context, client *flightsql.Client) error

// do runs a request with credentials, and logs in again if they have lapsed.
// With spread, any connection may serve it.
func (p *peer) do(ctx context.Context, spread bool, run request) error {
	conn := p.conns[0]
	if spread {
		conn = p.conns[int(p.turn.Add(1))%len(p.conns)]
	}
	redial(ctx, conn)
	client := &flightsql.Client{Client: flight.NewClientFromConn(conn, nil), Alloc: memory.DefaultAllocator}
	as := func(authorization string) error {
		return run(metadata.AppendToOutgoingContext(ctx, "authorization", authorization), client)
	}
	switch {
	case p.options.Token != "":
		return as("Bearer " + p.options.Token)
	case p.options.User == "":
		return run(ctx, client)
	}
	if login := p.login.Load(); login != nil {
		if err := as(*login); status.Code(err) != codes.Unauthenticated {
			return err
		}
	}
	login, err := p.handshake(ctx, client.Client)
	if err != nil {
		return err
	}
	p.login.Store(&login)
	return as(login)
}

// redial spares a server that has come back the rest of gRPC's backoff.
func redial(ctx context.Context, conn *grpc.ClientConn) {
	if conn.GetState() == connectivity.TransientFailure {
		ctx, cancel := context.WithTimeout(ctx, redialWithin)
		defer cancel()
		conn.ResetConnectBackoff()
		conn.WaitForStateChange(ctx, connectivity.TransientFailure)
	}
}

// handshake returns the header that later calls carry. A server that issues no
// token gets the password each time.
func (p *peer) handshake(ctx context.Context, client flight.Client) (string, error) {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(p.options.User+":"+p.options.Password))
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Handshake(metadata.AppendToOutgoingContext(ctx, "authorization", basic))
	if err != nil {
		return "", err
	}
	_ = stream.Send(&flight.HandshakeRequest{}) // Recv gives the cause of a failure
	for err = stream.CloseSend(); err == nil; {
		_, err = stream.Recv()
	}
	if !errors.Is(err, io.EOF) && status.Code(err) != codes.Unimplemented {
		return "", err
	}
	header, _ := stream.Header() // the call has ended well, or without headers
	for _, issued := range metadata.Join(header, stream.Trailer()).Get("authorization") {
		if issued != "" {
			return issued, nil
		}
	}
	return basic, nil
}
