package flight

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"flightgate/internal/app"
	"flightgate/internal/session"
)

const sessionCookie = "arrow_flight_session_id"

type callerKey struct{}

var healthMethods = "/" + grpc_health_v1.Health_ServiceDesc.ServiceName + "/"

// identify returns a context that holds the caller. Health checks need none.
func (s *service) identify(ctx context.Context, method string) (context.Context, error) {
	if strings.HasPrefix(method, healthMethods) {
		return ctx, nil
	}
	shown := app.Credentials{Authorization: metadata.ValueFromIncomingContext(ctx, "authorization")}
	if from, ok := peer.FromContext(ctx); ok {
		shown.Address = from.Addr.String()
		if secured, ok := from.AuthInfo.(credentials.TLSInfo); ok {
			shown.TLS = &secured.State
		}
	}
	who, err := s.app.Identify(ctx, shown)
	return context.WithValue(ctx, callerKey{}, who), err
}

func callerOf(ctx context.Context) app.Caller {
	who, _ := ctx.Value(callerKey{}).(app.Caller)
	return who
}

func clientOf(ctx context.Context) session.Client {
	headers, _ := metadata.FromIncomingContext(ctx)
	client := session.Client{
		Principal:  callerOf(ctx).Principal,
		UserAgent:  strings.Join(headers["user-agent"], " "),
		Token:      cmp.Or(tokenIn(headers), callerOf(ctx).Session),
		Headers:    map[string]string{},
		Connection: &connectionOf(ctx).transactions,
	}
	for header, values := range headers {
		if name, ok := strings.CutPrefix(header, session.HeaderPrefix); ok && len(values) > 0 {
			client.Headers[name] = values[len(values)-1]
		}
	}
	return client
}

// tokenIn prefers the cookie, because JDBC never refreshes its bearer token.
func tokenIn(headers metadata.MD) string {
	for _, line := range headers["cookie"] {
		for cookie := range strings.SplitSeq(line, ";") {
			name, value, _ := strings.Cut(strings.TrimSpace(cookie), "=")
			if value = strings.Trim(value, `"`); name == sessionCookie && session.IsToken(value) {
				return value
			}
		}
	}
	for _, line := range headers["authorization"] {
		if value := app.BearerIn(line); session.IsToken(value) {
			return value
		}
	}
	return ""
}

// tokenHeaders gives the token both ways, because ADBC ignores cookies.
// The cookie names only the session, and so lets nobody in.
func tokenHeaders(who app.Caller, token string) metadata.MD {
	headers := metadata.MD{"set-cookie": {sessionCookie + "=" + token}}
	if token = who.Token(token); token != "" {
		headers.Set("authorization", "Bearer "+token)
	}
	return headers
}

// inSession does work in the caller's session. If the token has changed, the
// response carries the new one, so work must send nothing itself.
func inSession[T any](ctx context.Context, s *service, work func(app.Client) (T, error)) (T, error) {
	client := clientOf(ctx)
	current := s.app.Open(client, hangUp(ctx))
	result, err := work(current)
	if who, token := callerOf(ctx), current.Token(); token != client.Token || who.Renewed {
		_ = grpc.SetHeader(ctx, tokenHeaders(who, token)) // fails only when the call is over
	}
	return result, err
}

// Handshake gives the caller a session. Its credentials were checked as any call's are.
func (s *service) Handshake(stream flight.FlightService_HandshakeServer) error {
	token := s.app.Open(clientOf(stream.Context()), nil).Token()
	if err := stream.SendHeader(tokenHeaders(callerOf(stream.Context()), token)); err != nil {
		return err
	}
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = stream.Send(&flight.HandshakeResponse{ProtocolVersion: request.GetProtocolVersion()})
		}
		if err != nil {
			return err
		}
	}
}
