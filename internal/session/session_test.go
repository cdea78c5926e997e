package session

import (
	"testing"
	"time"

	"github.com/rs/zerolog"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/session/transaction"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

const (
	maxSessions = 10
	maxIdle     = time.Hour
)

func newTestManager(t *testing.T) *Manager {
	t.Helper()
	tables, err := catalog.New()
	if err != nil {
		t.Fatal(err)
	}
	queries, err := query.New(query.Options{Catalog: tables, SpillDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(queries.Close)
	folder, tracker := state.At(t.TempDir()), limits.NewTracker(limits.NewLive(limits.Limits{Sessions: maxSessions, SessionIdle: maxIdle}), nil)
	transactions := transaction.NewManager(queries, tracker, folder.Transactions(), zerolog.Nop())
	manager, err := NewManager(Services{Queries: queries, Transactions: transactions, Tracker: tracker, Roster: folder.Sessions()}, "")
	if err != nil {
		t.Fatal(err)
	}
	return manager
}

// withEndpoints starts a session that sets endpoints, and returns its tokens
// from before and after.
func withEndpoints(t *testing.T, manager *Manager, value string) (before, after string) {
	t.Helper()
	s := manager.Open(Client{})
	before = s.Token()
	if err := s.Set(t.Context(), "endpoints", value); err != nil {
		t.Fatal(err)
	}
	return before, s.Token()
}

func wantEndpoints(t *testing.T, manager *Manager, client Client, want int) {
	t.Helper()
	if settings, err := manager.Open(client).Settings(t.Context()); err != nil || settings.MaxEndpoints != want {
		t.Errorf("%+v: got %d endpoints, %v; want %d", client, settings.MaxEndpoints, err, want)
	}
}

func wantLost(t *testing.T, manager *Manager, token string) {
	t.Helper()
	if _, err := manager.Open(Client{Token: token}).Settings(t.Context()); pushdown.CodeOf(err) != pushdown.FailedPrecondition {
		t.Errorf("%s: got %v, want the session reported lost", token, err)
	}
}

func TestSessionBeatsHeaderBeatsDefault(t *testing.T) {
	manager := newTestManager(t)
	_, token := withEndpoints(t, manager, "3")
	headers := map[string]string{"endpoints": "2"}
	wantEndpoints(t, manager, Client{UserAgent: "grpc-java-netty/1.71"}, 1)
	wantEndpoints(t, manager, Client{UserAgent: "ADBC Flight SQL Driver v1"}, 64)
	wantEndpoints(t, manager, Client{UserAgent: "ADBC Flight SQL Driver v1", Headers: headers}, 2)
	wantEndpoints(t, manager, Client{Token: token, Headers: headers}, 3)
}

func TestTokenOpensOnlyItsPrincipalsSession(t *testing.T) {
	manager := newTestManager(t)
	token, _ := withEndpoints(t, manager, "3")
	wantEndpoints(t, manager, Client{Token: token}, 3)
	wantEndpoints(t, manager, Client{Token: token, Principal: auth.Principal{Name: "other"}}, 1)
}

func TestSessionThatSetsNothingIsNotStored(t *testing.T) {
	manager := newTestManager(t)
	client := Client{Token: manager.Open(Client{}).Token(), Headers: map[string]string{"endpoints": "2"}}
	wantEndpoints(t, manager, client, 2)
	if err := manager.Open(client).Reset(""); err != nil || manager.Count() != 0 {
		t.Errorf("got %v and %d stored sessions", err, manager.Count())
	}
}

func TestLostSettingsNeverBecomeDefaults(t *testing.T) {
	manager, now := newTestManager(t), time.Now()
	manager.store.now = func() time.Time { return now }
	before, after := withEndpoints(t, manager, "3")
	for range 2 {
		now = now.Add(maxIdle)
		wantEndpoints(t, manager, Client{Token: after}, 3)
	}
	wantLost(t, newTestManager(t), after)
	now = now.Add(maxIdle + time.Second)
	wantLost(t, manager, before)
	wantLost(t, manager, after)

	closed := manager.Open(Client{Token: after})
	if err := closed.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantEndpoints(t, manager, Client{Token: closed.Token()}, 1)
}

func TestLeastUsedSessionGivesWay(t *testing.T) {
	manager := newTestManager(t)
	kept, _ := withEndpoints(t, manager, "3")
	dropped, _ := withEndpoints(t, manager, "4")
	wantEndpoints(t, manager, Client{Token: kept}, 3)
	for range maxSessions - 1 {
		withEndpoints(t, manager, "5")
	}
	wantEndpoints(t, manager, Client{Token: kept}, 3)
	wantLost(t, manager, dropped)
}
