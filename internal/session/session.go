package session

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/internal/limits"
	"flightgate/internal/query"
	"flightgate/internal/query/plan"
	"flightgate/internal/session/transaction"
	"flightgate/internal/state"
	"flightgate/internal/streaming"
	"flightgate/pushdown"
)

// HeaderPrefix and a setting's name make the header that sets it for one call.
const HeaderPrefix = "flightgate-"

// Manager keeps a server's sessions. It is safe for concurrent use.
type Manager struct {
	Services
	defaultEndpoints string
	store            *store
}

// Services are what sessions work with.
type Services struct {
	Queries      *query.Service
	Streams      *streaming.Manager
	Transactions *transaction.Manager
	Tracker      *limits.Tracker
	// Roster names the sessions that have set something, on any server and before
	// any restart. A token says the same, but some clients never take up a new one.
	Roster state.Roster
}

// NewManager returns a manager that gives defaultEndpoints, or 1 if that is
// empty, to clients not known to read every endpoint.
func NewManager(services Services, defaultEndpoints string) (*Manager, error) {
	endpoints, err := checkEndpoints(cmp.Or(defaultEndpoints, "1"))
	if err != nil {
		return nil, err
	}
	return &Manager{services, endpoints, newStore(services.Tracker.Limits())}, nil
}

// Count returns how many sessions hold something.
func (m *Manager) Count() int { return m.store.count() }

// Client is what one call says about its sender.
type Client struct {
	Principal auth.Principal
	UserAgent string
	// Token is the session token that came with the call, if any.
	Token string
	// Headers holds settings by name, without HeaderPrefix.
	Headers map[string]string
	// Connection is nil if the protocol has none that lasts.
	Connection *transaction.Connection
}

// Session is a client's session during one call, for one goroutine.
type Session struct {
	manager *Manager
	client  Client
	key     key
	saved   values // nil until something is set
	lost    error  // why its settings are gone
	begun   bool   // as in [transaction.Caller]
	// part is the call's in its transaction or outside any, from Enter to Leave.
	part *transaction.Call
}

// Open finds the client's session or starts one.
func (m *Manager) Open(client Client) *Session {
	s := &Session{manager: m, client: client, key: key{principal: client.Principal.ID()}}
	hasSaved, begun, isToken := marksOf(client.Token)
	if !isToken {
		s.key.id = newID()
		return s
	}
	s.key.id, s.begun = strings.Clone(client.Token[len(blankPrefix):]), begun
	s.saved, s.lost = m.store.get(s.key)
	if s.saved == nil && s.lost == nil && (hasSaved || m.Roster.Has(s.key.String())) {
		s.lost = errLost
	}
	return s
}

// Principal returns whose session this is.
func (s *Session) Principal() auth.Principal { return s.client.Principal }

// Token returns what the client should send from now on.
func (s *Session) Token() string {
	prefix := blankPrefix
	if s.saved != nil || s.lost != nil {
		prefix = savedPrefix
	}
	if s.begun {
		prefix = begunPrefixes[prefix]
	}
	return prefix + s.key.id
}

// Close rolls back the session's transaction, and forgets it. Token then names a new one.
func (s *Session) Close(ctx context.Context) error {
	err := s.manager.Transactions.CloseSession(ctx, s.caller())
	s.manager.store.remove(s.key)
	_ = s.manager.Roster.Remove(s.key.String()) // at worst its old token is refused
	s.key.id, s.saved, s.lost, s.begun = newID(), nil, nil, false
	return err
}

// Values returns every setting's present value.
func (s *Session) Values(ctx context.Context) (map[string]string, error) {
	current, err := s.current(ctx)
	if err != nil {
		return nil, err
	}
	if place, err := s.queries().Catalog().Complete(s.Principal(), current.place()); err == nil {
		maps.Copy(current, placeValues(place))
	}
	maps.DeleteFunc(current, isViewKey)
	return current, nil
}

// Settings returns the present values as a query takes them.
func (s *Session) Settings(ctx context.Context) (plan.Settings, error) {
	current, err := s.current(ctx)
	if err != nil {
		return plan.Settings{}, err
	}
	return current.settings(), nil
}

func (s *Session) current(ctx context.Context) (values, error) {
	if s.lost != nil {
		return nil, s.lost
	}
	current := defaults(s.defaultEndpoints())
	if s.IsJava() {
		current[unsignedSetting] = widen // it would show large ones as negative
	}
	// In order, because a schema is looked up in the catalog.
	for _, name := range slices.Sorted(maps.Keys(s.client.Headers)) {
		changes, err := s.check(ctx, current, name, s.client.Headers[name])
		if err != nil {
			return nil, fmt.Errorf("header %s%s: %w", HeaderPrefix, name, err)
		}
		maps.Copy(current, changes)
	}
	maps.Copy(current, s.saved)
	return current, nil
}

const lostRemedy = "so its settings are gone; connect again and repeat them"

var errLost = pushdown.Errorf(pushdown.FailedPrecondition, "the session has expired or belongs to another server, %s", lostRemedy)

// Set changes a setting for the rest of the session.
func (s *Session) Set(ctx context.Context, name, value string) error {
	current, err := s.current(ctx)
	if err != nil {
		return err
	}
	changes, err := s.check(ctx, current, name, value)
	if err == nil {
		s.save(changes)
	}
	return err
}

func (s *Session) save(changes values) {
	if s.saved == nil {
		_ = s.manager.Roster.Add(s.key.String()) // a full disk is no reason to refuse a setting
	}
	s.saved = s.manager.store.update(s.key, func(saved values) { maps.Copy(saved, changes) })
}

// Reset undoes what the session did to a setting, or with an empty name to all.
func (s *Session) Reset(name string) error {
	switch {
	case s.lost != nil:
		return s.lost
	case name != "" && !IsSetting(name):
		return unknownSetting(name)
	case s.saved == nil:
		return nil
	}
	s.saved = s.manager.store.update(s.key, func(saved values) {
		for _, affected := range affectedBy(name) {
			delete(saved, affected)
		}
	})
	return nil
}
