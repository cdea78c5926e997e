package gateway

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"flightgate/internal/auth"
	"flightgate/internal/session"
	"flightgate/pushdown"
)

// login checks every call's credentials.
type login struct {
	users *auth.Authenticator
	tls   *tls.Config
	seals *sealer
	log   zerolog.Logger
}

func newLogin(options Options, seals *sealer) *login {
	return &login{options.Authenticator, options.TLS, seals, options.Log}
}

func (l *login) serverOptions() (options []grpc.ServerOption) {
	if l.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(l.tls)))
	}
	if l.users != nil {
		options = append(options, grpc.ChainUnaryInterceptor(l.admitUnary), grpc.ChainStreamInterceptor(l.admitStream))
	}
	return options
}

func (l *login) admitUnary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	ctx, err := l.admit(ctx, info.FullMethod)
	if err != nil {
		return nil, err
	}
	return handle(ctx, request)
}

func (l *login) admitStream(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	ctx, err := l.admit(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	}
	return handle(server, admittedStream{stream, ctx})
}

type admittedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s admittedStream) Context() context.Context { return s.ctx }

var healthMethods = "/" + grpc_health_v1.Health_ServiceDesc.ServiceName + "/"

// admit returns a context that holds the caller.
func (l *login) admit(ctx context.Context, method string) (context.Context, error) {
	if strings.HasPrefix(method, healthMethods) {
		return ctx, nil
	}
	shown := evidence{authorization: metadata.ValueFromIncomingContext(ctx, "authorization")}
	if from, ok := peer.FromContext(ctx); ok {
		shown.address = from.Addr.String()
		if secured, ok := from.AuthInfo.(credentials.TLSInfo); ok {
			shown.tls = &secured.State
		}
	}
	who, err := l.identify(ctx, shown)
	return context.WithValue(ctx, callerKey{}, who), err
}

// principalOfRequest says who sent an HTTP request. Cookies count for nothing.
func (l *login) principalOfRequest(r *http.Request) (auth.Principal, error) {
	who, err := l.identify(r.Context(), evidence{r.Header.Values("Authorization"), r.RemoteAddr, r.TLS})
	return who.Principal, err
}

// evidence is what a call shows of its sender.
type evidence struct {
	authorization []string
	address       string
	tls           *tls.ConnectionState
}

var errNoCredentials = unauthenticated("this server needs credentials; send a user name and password, or a token")

func unauthenticated(text string) error { return pushdown.Errorf(pushdown.Unauthenticated, "%s", text) }

// identify goes by the client's own credentials, else its login token, else its
// certificate. If the one it goes by is wrong, the others do not make up for it.
func (l *login) identify(ctx context.Context, shown evidence) (who caller, err error) {
	// ADBC sends the token that it was given beside one that it fetches itself.
	var own, issued string
	for _, line := range shown.authorization {
		if token := bearerIn(line); strings.HasPrefix(token, loginTokenPrefix) {
			issued = token
		} else if !session.IsToken(token) && own == "" {
			own = line
		}
	}
	var user string
	if issued != "" {
		who, err = openLoginToken(l.seals, issued)
	}
	switch {
	case !l.users.Required():
		// After a reload that removed every user, the session is then known to be lost.
		return caller{session: who.session}, nil
	case own != "":
		who.seals = l.seals
		who.Login, user, err = l.checkCredentials(ctx, shown.address, own)
	case issued != "":
		if user = who.Principal.Name; err == nil {
			who.renewed, err = l.users.Resume(&who.Login)
		}
	case shown.tls != nil && len(shown.tls.VerifiedChains) > 0:
		who.Principal, err = l.users.CheckCertificate(shown.tls.VerifiedChains[0][0])
	default:
		return caller{}, errNoCredentials
	}
	if err != nil {
		l.logFailure(shown.address, user, err)
		return caller{}, err
	}
	return who, nil
}

func (l *login) checkCredentials(ctx context.Context, address, authorization string) (_ auth.Login, user string, err error) {
	if token := bearerIn(authorization); token != "" {
		login, err := l.users.CheckToken(ctx, address, token)
		return login, "", err
	}
	scheme, encoded, _ := strings.Cut(authorization, " ")
	// ADBC leaves the padding out.
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
	user, password, found := strings.Cut(string(decoded), ":")
	if !strings.EqualFold(scheme, "Basic") || err != nil || !found {
		return auth.Login{}, "", unauthenticated(`the authorization header must be "Bearer TOKEN", or "Basic" and USER:PASSWORD in base64`)
	}
	login, err := l.users.CheckPassword(ctx, address, user, password)
	return login, user, err
}

func (l *login) logFailure(address, user string, err error) {
	line := l.log.Warn().Str("address", address)
	if l.users.Knows(user) { // any other name may be a password in the wrong field
		line = line.Str("user", user)
	}
	line.Err(pushdown.Public(err.Error())).Msg("login failed")
}

// bearerIn returns the token in an authorization header, if it has one.
func bearerIn(authorization string) string {
	if scheme, token, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
