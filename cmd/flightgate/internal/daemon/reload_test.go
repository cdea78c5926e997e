package daemon

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"flightgate/internal/auth"
	"flightgate/internal/config"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReloadCannotOpenAServer(t *testing.T) {
	users := config.Login{Auth: auth.Settings{Users: map[string]auth.User{"ann": {Token: "token"}}}}
	mutual := config.Login{TLS: &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert}}
	local := config.Server{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0"}
	exposed := config.Server{Listen: "127.0.0.1:0", HTTP: ":0", Insecure: true}
	for name, c := range map[string]struct {
		server    config.Server
		old, next config.Login
		allowed   bool
	}{
		"users go, on loopback":        {local, users, config.Login{}, false},
		"certificates go, on loopback": {local, mutual, config.Login{TLS: &tls.Config{}}, false},
		"client_ca goes":               {local, config.Login{Auth: users.Auth, TLS: mutual.TLS}, config.Login{Auth: users.Auth, TLS: &tls.Config{}}, false},
		"certificates become optional": {local, mutual, config.Login{Auth: users.Auth, TLS: &tls.Config{ClientCAs: x509.NewCertPool()}}, true},
		"users go":                     {exposed, users, config.Login{}, false},
		"users come":                   {exposed, config.Login{}, users, true},
		"certificates go":              {exposed, mutual, config.Login{TLS: &tls.Config{}}, false},
		"TLS comes":                    {local, config.Login{}, mutual, false},
	} {
		// The new file's addresses are not the ones in use.
		err := checkChange(config.File{Server: c.server, Login: c.old}, config.File{Server: local, Login: c.next})
		if (err == nil) != c.allowed {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestThePolicyDuringAReloadGrantsOnlyWhatBothDo(t *testing.T) {
	lake := auth.Grant{Privilege: auth.Read, On: []string{"lake"}}
	narrow := auth.Grant{Privilege: auth.Read, On: []string{"lake", "pay"}, Where: "false"}
	same, edited := auth.Member{Roles: []string{"same"}}, auth.Member{Roles: []string{"same", "edited"}}
	old := &auth.Policy{
		Roles:   map[string][]auth.Grant{"same": {lake}, "edited": {lake}, "gone": {lake}},
		Members: map[string]auth.Member{"stays": same, "leaves": same, "moves": same, "narrowed": edited},
	}
	next := &auth.Policy{
		Roles: map[string][]auth.Grant{"same": {lake}, "edited": {lake, narrow}, "new": {lake}},
		Members: map[string]auth.Member{
			"stays": same, "joins": same, "moves": {Roles: same.Roles, Claims: map[string]any{"region": "eu"}}, "narrowed": edited,
		},
	}
	want := &auth.Policy{Roles: map[string][]auth.Grant{"same": {lake}}, Members: map[string]auth.Member{"stays": same}}
	for _, got := range []*auth.Policy{commonPolicy(old, next), commonPolicy(next, old), commonPolicy(nil, want), commonPolicy(want, nil)} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestHealthWatchesHearOfTheDrainAndEnd(t *testing.T) {
	var logged strings.Builder
	file := config.File{Server: config.Server{Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DrainTimeout: 20 * time.Second}}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	listening, done := make(chan net.Addr, 1), make(chan error)
	go func() {
		done <- Serve(ctx, Options{File: file, Log: zerolog.New(&logged)}, func(at Addresses) error {
			listening <- at.Flight
			return nil
		})
	}()
	conn, err := grpc.NewClient((<-listening).String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer func() { must(t, conn.Close()) }()
	statuses := map[string][]string{
		"": {"SERVING", "NOT_SERVING"}, "arrow.flight.protocol.FlightService": {"SERVING", "NOT_SERVING"},
		"other": {"SERVICE_UNKNOWN", "SERVICE_UNKNOWN"},
	}
	watches := map[string]healthpb.Health_WatchClient{}
	for name := range statuses {
		watches[name], err = healthpb.NewHealthClient(conn).Watch(t.Context(), &healthpb.HealthCheckRequest{Service: name})
		must(t, err)
	}
	for step := range 2 {
		for name, watch := range watches {
			if got, err := watch.Recv(); got.GetStatus().String() != statuses[name][step] {
				t.Errorf("%q: got %v, %v; want %s", name, got, err, statuses[name][step])
			}
		}
		stop()
	}
	for name, watch := range watches {
		if _, err := watch.Recv(); !errors.Is(err, io.EOF) {
			t.Errorf("%q ended with %v", name, err)
		}
	}
	if must(t, <-done); strings.Contains(logged.String(), "cut off") {
		t.Errorf("the drain waited for a watch: %s", &logged)
	}
}
