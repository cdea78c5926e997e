package gateway

import (
	"cmp"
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

// caller is whoever was admitted to a call. The zero value is anonymous.
type caller struct {
	auth.Login
	// session is the session token within the login token, if one came.
	session string
	// seals is nil if the client needs no login token: a certificate comes with every call.
	seals   *sealer
	renewed bool
}

type callerKey struct{}

func callerOf(ctx context.Context) caller {
	who, _ := ctx.Value(callerKey{}).(caller)
	return who
}

func principalOf(ctx context.Context) auth.Principal { return callerOf(ctx).Principal }

func clientOf(ctx context.Context) session.Client {
	headers, _ := metadata.FromIncomingContext(ctx)
	client := session.Client{
		Principal: principalOf(ctx),
		UserAgent: strings.Join(headers["user-agent"], " "),
		Token:     cmp.Or(tokenIn(headers), callerOf(ctx).session),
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
		if value := bearerIn(line); session.IsToken(value) {
			return value
		}
	}
	return ""
}

// tokenHeaders gives the token both ways, because ADBC ignores cookies.
// The cookie names only the session, and so lets nobody in.
func (c caller) tokenHeaders(token string) metadata.MD {
	headers := metadata.MD{"set-cookie": {sessionCookie + "=" + token}}
	if c.seals != nil {
		token = c.loginToken(token)
	}
	if token != "" {
		headers.Set("authorization", "Bearer "+token)
	}
	return headers
}

// inSession does work in the caller's session. If the token has changed, the
// response carries the new one, so work must send nothing itself.
func inSession[T any](ctx context.Context, sessions *session.Manager, work func(*session.Session) (T, error)) (T, error) {
	client := clientOf(ctx)
	current := sessions.Open(client)
	result, err := work(current)
	if who, token := callerOf(ctx), current.Token(); token != client.Token || who.renewed {
		_ = grpc.SetHeader(ctx, who.tokenHeaders(token)) // fails only when the call is over
	}
	return result, err
}

// Handshake gives the caller a session. Its credentials were checked as any call's are.
func (s *service) Handshake(stream flight.FlightService_HandshakeServer) error {
	token := s.sessions.Open(clientOf(stream.Context())).Token()
	if err := stream.SendHeader(callerOf(stream.Context()).tokenHeaders(token)); err != nil {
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
