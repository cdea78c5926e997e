package gateway

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"flightgate/internal/auth"
	"flightgate/internal/session"
)

const sessionCookie = "arrow_flight_session_id"

// principalOf says who is calling. There is no authentication: all are anonymous.
func principalOf(context.Context) auth.Principal { return auth.Principal{} }

func clientOf(ctx context.Context) session.Client {
	headers, _ := metadata.FromIncomingContext(ctx)
	client := session.Client{
		Principal: principalOf(ctx),
		UserAgent: strings.Join(headers["user-agent"], " "),
		Token:     tokenIn(headers),
		Headers:   map[string]string{},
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
		if scheme, value, _ := strings.Cut(line, " "); strings.EqualFold(scheme, "Bearer") && session.IsToken(value) {
			return value
		}
	}
	return ""
}

// tokenHeaders gives the token both ways, because ADBC ignores cookies.
func tokenHeaders(token string) metadata.MD {
	return metadata.MD{"set-cookie": {sessionCookie + "=" + token}, "authorization": {"Bearer " + token}}
}

// inSession does work in the caller's session. If the token has changed, the
// response carries the new one, so work must send nothing itself.
func inSession[T any](ctx context.Context, sessions *session.Manager, work func(*session.Session) (T, error)) (T, error) {
	client := clientOf(ctx)
	current := sessions.Open(client)
	result, err := work(current)
	if token := current.Token(); token != client.Token {
		_ = grpc.SetHeader(ctx, tokenHeaders(token)) // fails only when the call is over
	}
	return result, err
}

// Handshake gives any caller a session, whatever credentials it shows.
func (s *service) Handshake(stream flight.FlightService_HandshakeServer) error {
	token := s.sessions.Open(clientOf(stream.Context())).Token()
	if err := stream.SendHeader(tokenHeaders(token)); err != nil {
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
