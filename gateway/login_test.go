package gateway

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/crypto/bcrypt"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"flightgate/catalog"
	"flightgate/internal/app"
	"flightgate/internal/auth"
	"flightgate/internal/session"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func loginUsers() map[string]auth.User {
	hash := must(bcrypt.GenerateFromPassword([]byte("pat's"), bcrypt.MinCost))
	return map[string]auth.User{"pat": {PasswordHash: string(hash)}, "tom": {Token: "tom's"}}
}

var patsPassword = "Basic " + base64.StdEncoding.EncodeToString([]byte("pat:pat's"))

type guardedServer struct {
	*Server
	connection *grpc.ClientConn
	sql        *flightsql.Client
}

func serveGuarded(t testing.TB, users *auth.Authenticator, state string) guardedServer {
	server := must(New(Options{Catalog: must(catalog.New()), Authenticator: users, StateDir: state}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	connection := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() {
		_ = connection.Close()
		_ = server.Shutdown(context.Background())
	})
	return guardedServer{server, connection, &flightsql.Client{Client: flight.NewClientFromConn(connection, nil), Alloc: memory.DefaultAllocator}}
}

func sending(t testing.TB, pairs ...string) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), pairs...)
}

// logIn returns the authorization header and the cookie that a handshake gives.
func (s guardedServer) logIn(t testing.TB, authorization string) (login, cookie string) {
	stream := must(s.sql.Client.Handshake(sending(t, "authorization", authorization)))
	headers := must(stream.Header())
	_ = stream.CloseSend()
	return headers["authorization"][0], headers["set-cookie"][0]
}

func (s guardedServer) timezone(ctx context.Context) (string, codes.Code) {
	options, err := s.sql.GetSessionOptions(ctx, &flight.GetSessionOptionsRequest{})
	return options.GetSessionOptions()["timezone"].GetStringValue(), status.Code(err)
}

// call sends an empty message, which every RPC can decode, and waits for an answer.
func (s guardedServer) call(ctx context.Context, method string) codes.Code {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := must(s.connection.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method))
	_ = stream.SendMsg(&emptypb.Empty{})
	_ = stream.CloseSend()
	return status.Code(stream.RecvMsg(&emptypb.Empty{}))
}

func TestNothingButHealthChecksAnswersWithoutCredentials(t *testing.T) {
	s := serveGuarded(t, auth.NewAuthenticator(auth.Settings{Users: loginUsers()}), "")
	login, cookie := s.logIn(t, patsPassword)
	_, sessionID, _ := strings.Cut(cookie, "=")
	callers := []struct {
		name, header, value string
		admitted            bool
	}{
		{"nothing", "x-nothing", "", false},
		{"an empty header", "authorization", "", false},
		{"an empty token", "authorization", "Bearer", false},
		{"a cookie", "cookie", cookie, false},
		{"a session id", "authorization", "Bearer " + sessionID, false},
		{"a cut login token", "authorization", login[:len(login)-4], false},
		{"a login token", "authorization", login, true},
		{"a password", "authorization", patsPassword, true},
		{"an API token", "authorization", "Bearer tom's", true},
	}
	var methods []string
	for name, service := range s.flight.GetServiceInfo() {
		for _, method := range service.Methods {
			methods = append(methods, "/"+name+"/"+method.Name)
		}
	}
	if len(methods) < 10 {
		t.Fatalf("the walk found only %v", methods)
	}
	for _, caller := range callers {
		for _, method := range methods {
			code := s.call(sending(t, caller.header, caller.value), method)
			if answers := caller.admitted || strings.HasPrefix(method, "/grpc.health.v1.Health/"); answers == (code == codes.Unauthenticated) {
				t.Errorf("%s with %s gives %s", method, caller.name, code)
			}
		}
	}
}

func TestTicketsHandlesAndSessionsServeOnlyTheirOwner(t *testing.T) {
	s := serveGuarded(t, auth.NewAuthenticator(auth.Settings{Users: loginUsers()}), "")
	login, cookie := s.logIn(t, patsPassword)
	pat := sending(t, "authorization", login)
	must(s.sql.ExecuteUpdate(pat, "SET timezone = 'Asia/Tokyo'"))
	ticket := must(s.sql.Execute(pat, "SELECT 1")).Endpoint[0].Ticket
	prepared := must(s.sql.Prepare(pat, "SELECT 2"))

	// An OIDC user of the same name is someone else.
	namesake := auth.Principal{Name: "pat", Issuer: "https://login.example.com"}
	if _, err := s.app.Redeem(namesake, ticket.Ticket); app.StatusOf(err).Code() != codes.PermissionDenied {
		t.Errorf("a namesake opens the ticket: %v", err)
	}
	theirs := must(s.app.Plan(t.Context(), s.app.Open(session.Client{Principal: namesake}, nil), app.Request{SQL: "SELECT 1"})).Tickets[0]
	must(s.app.Redeem(namesake, theirs))
	if _, err := s.sql.DoGet(pat, &flight.Ticket{Ticket: theirs}); status.Code(err) != codes.PermissionDenied {
		t.Errorf("the namesake's ticket gives %v", err)
	}

	for name, each := range map[string]struct {
		ctx      context.Context
		code     codes.Code
		timezone string
	}{
		"the owner":              {pat, codes.OK, "Asia/Tokyo"},
		"the owner, by password": {sending(t, "authorization", patsPassword, "cookie", cookie), codes.OK, "Asia/Tokyo"},
		"the owner, by both":     {sending(t, "authorization", login, "authorization", patsPassword), codes.OK, "Asia/Tokyo"},
		"another":                {sending(t, "authorization", "Bearer tom's", "cookie", cookie), codes.PermissionDenied, "UTC"},
		"another, with both":     {sending(t, "authorization", login, "authorization", "Bearer tom's"), codes.PermissionDenied, "UTC"},
	} {
		rows, readErr := s.sql.DoGet(each.ctx, ticket)
		if readErr == nil {
			rows.Release()
		}
		_, runErr := prepared.Execute(each.ctx)
		if timezone, _ := s.timezone(each.ctx); status.Code(readErr) != each.code || status.Code(runErr) != each.code || timezone != each.timezone {
			t.Errorf("%s: ticket %v, handle %v, time zone %q", name, readErr, runErr, timezone)
		}
	}
}

func TestLoginTokenFollowsTheKeyAndTheUser(t *testing.T) {
	users, state := loginUsers(), t.TempDir()
	authenticator := auth.NewAuthenticator(auth.Settings{Users: users})
	first, replica, stranger := serveGuarded(t, authenticator, state),
		serveGuarded(t, auth.NewAuthenticator(auth.Settings{Users: users}), state), serveGuarded(t, authenticator, "")
	pat, _ := first.logIn(t, patsPassword)
	tom, _ := first.logIn(t, "Bearer tom's")
	expect := func(when string, s guardedServer, want string) {
		t.Helper()
		_, patsCode := s.timezone(sending(t, "authorization", pat))
		_, tomsCode := s.timezone(sending(t, "authorization", tom))
		if got := fmt.Sprint(patsCode, tomsCode); got != want {
			t.Errorf("%s: %s, want %s", when, got, want)
		}
	}
	expect("on a replica", replica, "OK OK")
	expect("with another key", stranger, "Unauthenticated Unauthenticated")
	authenticator.Replace(auth.Settings{Users: loginUsers()})
	expect("with a new hash", first, "Unauthenticated OK")
	authenticator.Replace(auth.Settings{Users: map[string]auth.User{"pat": users["pat"], "tom": {Token: "new"}}})
	expect("with a new token", first, "OK Unauthenticated")
	authenticator.Replace(auth.Settings{Users: map[string]auth.User{"tim": users["tom"]}})
	expect("without the users", first, "Unauthenticated Unauthenticated")
	authenticator.Replace(auth.Settings{})
	expect("without authentication", first, "OK OK")
}

func BenchmarkLogin(b *testing.B) {
	s := serveGuarded(b, auth.NewAuthenticator(auth.Settings{Users: loginUsers()}), "")
	login, _ := s.logIn(b, patsPassword)
	for name, header := range map[string]string{"password": patsPassword, "token": "Bearer tom's", "login": login} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(s.app.Identify(b.Context(), app.Credentials{Authorization: []string{header}, Address: "127.0.0.1:1"}))
			}
		})
	}
}
