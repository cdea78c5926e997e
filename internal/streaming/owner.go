package streaming

import (
	"reflect"
	"time"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// An OIDC user's roles come with a token, and nobody tells the gateway when they
// change. So what runs without its owner, a stream INTO a table or a follow, goes
// by the owner's last login, and only for a while. That login is kept in the state
// folder, since it may have reached another process.

// loginPrecision is how many times in a stream's lifetime a login is written anew.
const loginPrecision = 1000

type login struct {
	Who auth.Principal `json:"who"`
	At  time.Time      `json:"at"`
}

func (m *Manager) lastLogin(who auth.Principal) (last login, err error) {
	entries, err := m.folder.Login(who.ID()).Entries()
	if err != nil || len(entries) != 1 || auth.DecodeJSON(entries[0], &last) != nil {
		return login{}, pushdown.Errorf(pushdown.PermissionDenied, "its owner's last login cannot be read; it can go on once %s logs in again", who.Name)
	}
	return last, nil
}

// keepLogin starts to record a user's logins, with this one if there is none.
func (m *Manager) keepLogin(who auth.Principal) error {
	if who.Issuer == "" {
		return nil
	}
	m.logins.Lock()
	defer m.logins.Unlock()
	if m.folder.Login(who.ID()).Exists() {
		return nil
	}
	if err := m.folder.KeepLogins(); err != nil {
		return err
	}
	return m.saveLogin(who)
}

func (m *Manager) saveLogin(who auth.Principal) error {
	return replace(m.folder.Login(who.ID()), login{who, time.Now()})
}

// LoggedIn is told of every caller that is let in. It ignores an older token,
// which would bring back roles that were taken away.
func (m *Manager) LoggedIn(who auth.Principal) {
	if who.Issuer == "" || !m.folder.Login(who.ID()).Exists() {
		return
	}
	m.logins.Lock()
	defer m.logins.Unlock()
	last, err := m.lastLogin(who)
	if err == nil && (who.IssuedBefore(last.Who) || reflect.DeepEqual(who, last.Who) && time.Since(last.At) < m.users.StreamLifetime()/loginPrecision) {
		return
	}
	if err := m.saveLogin(who); err != nil {
		m.log.Error().Err(err).Msg("cannot record the login of a stream's owner")
	}
}

// actingFor returns an owner with the roles and claims that hold now.
func (m *Manager) actingFor(owner auth.Principal) (auth.Principal, error) {
	if owner.Name != "" && !m.users.Required() { // no filter or mask would apply to what it writes
		return owner, pushdown.Errorf(pushdown.PermissionDenied, "it belongs to %s, and this server has no users; serve it with their configuration", owner.Name)
	}
	if owner.Issuer == "" {
		return owner, nil
	}
	if err := m.keepLogin(owner); err != nil {
		return owner, err
	}
	last, err := m.lastLogin(owner)
	if err != nil {
		return owner, err
	}
	return last.Who, m.users.CheckAbsence(owner, last.At)
}
