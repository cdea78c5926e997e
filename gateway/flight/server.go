package flight

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"flightgate/internal/app"
	"flightgate/internal/limits"
	"flightgate/internal/parallel"
)

const (
	// writeBufferBytes is how much goes to the socket in one call. See BenchmarkWire.
	writeBufferBytes = 512 << 10
	// uploadWindowBytes is fixed, which spares small queries gRPC's probing pings.
	uploadWindowBytes = 1 << 20
	// pingAfter is how long a client may be silent before it is pinged, and then
	// how long it has to answer. One that is gone behind a proxy, where TCP
	// notices nothing, would otherwise hold its query's slot until stream_idle.
	pingAfter = 30 * time.Second
	// leastCeiling is the smallest message that gRPC itself may refuse. Its refusal
	// cannot name limits.message_size, so it only stops what is far too large to read.
	leastCeiling = 32 << 20
)

// Server is a gRPC server with the Flight service and the standard health checks.
type Server struct {
	*grpc.Server
	health *health.Server
}

// NewServer returns a server that is not yet listening. security may be nil.
func NewServer(application *app.App, security *tls.Config, replicas Replicas) *Server {
	s := &service{app: application, replicas: replicas}
	options := append(transportOptions(), grpc.MaxRecvMsgSize(int(max(2*application.Limits().MessageSize, leastCeiling))),
		grpc.UnaryInterceptor(s.interceptUnary), grpc.StreamInterceptor(s.interceptStream))
	if security != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(security)))
	}
	server := grpc.NewServer(options...)
	flight.RegisterFlightServiceServer(server, s)
	return &Server{server, serveHealth(server)}
}

// Drain fails the health checks, refuses new calls, and waits for the running ones or for Stop.
func (s *Server) Drain() {
	s.health.Shutdown()
	s.GracefulStop()
}

func transportOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(newCodec()),
		grpc.StatsHandler(connectionWatcher{}),
		grpc.WriteBufferSize(writeBufferBytes),
		grpc.StaticStreamWindowSize(uploadWindowBytes),
		grpc.StaticConnWindowSize(4 * uploadWindowBytes),
		// Workers keep their grown stacks. Calls beyond them get a goroutine.
		grpc.NumStreamWorkers(uint32(2 * parallel.Cores)),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	}
}

// intercept surrounds every call: it identifies the caller, and turns the error into a status.
func (s *service) intercept(ctx context.Context, method string, handle func(context.Context) error) error {
	return app.StatusOf(s.app.Call(method, func() error {
		ctx, err := s.identify(ctx, method)
		if err != nil {
			return err
		}
		return handle(ctx)
	})).Err()
}

func (s *service) interceptUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	err = s.intercept(ctx, info.FullMethod, func(ctx context.Context) (err error) {
		if err = s.checkSize(request); err == nil {
			response, err = handle(ctx, request)
		}
		return err
	})
	return response, err
}

func (s *service) interceptStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	return s.intercept(stream.Context(), info.FullMethod, func(ctx context.Context) error { return handle(server, checkedStream{stream, ctx, s}) })
}

// checkedStream knows its caller, and checks the size of each message that it receives.
type checkedStream struct {
	grpc.ServerStream
	ctx     context.Context
	service *service
}

func (s checkedStream) Context() context.Context { return s.ctx }

func (s checkedStream) RecvMsg(message any) error {
	if err := s.ServerStream.RecvMsg(message); err != nil {
		return err
	}
	return s.service.checkSize(message)
}

func (s *service) checkSize(message any) error {
	decoded, _ := message.(proto.Message)
	return s.app.CheckMessage(int64(proto.Size(decoded)))
}

// hangUp ends a call from outside. A stream whose client has stopped reading
// waits inside gRPC, which heeds no context but its own.
func hangUp(ctx context.Context) limits.HangUp {
	return func(cause error) {
		if call, ok := grpc.ServerTransportStreamFromContext(ctx).(interface{ WriteStatus(*status.Status) error }); ok {
			_ = call.WriteStatus(app.StatusOf(cause)) // fails only when the call is over
		}
	}
}
