package config

import (
	"crypto/tls"
	"fmt"
	"maps"
	"slices"

	"flightgate/internal/auth"
)

// Login is who may connect, and how.
type Login struct {
	Auth auth.Settings
	// TLS has its certificates loaded. It is nil without a tls section.
	TLS     *tls.Config
	members map[string]auth.Member
}

// Authenticates reports whether callers have to say who they are.
func (l Login) Authenticates() bool { return len(l.Auth.Users) > 0 || l.Auth.OIDC != nil }

// Policy returns what each user may do, or nil if everyone is anonymous.
func (f File) Policy() *auth.Policy {
	if !f.Login.Authenticates() {
		return nil
	}
	return &auth.Policy{Members: f.Login.members, Roles: f.Roles}
}

func (r *reader) login(top mapping, roles map[string][]auth.Grant) (login Login) {
	if section := top.find("tls"); section.exists() {
		login.TLS = r.tls(section)
	}
	if section := top.find("oidc"); section.exists() {
		login.Auth.OIDC = r.oidc(section, roles)
	}
	switch r.users(&login, top, roles); {
	case login.Authenticates():
	case top.find("users").exists():
		r.fail(top.find("users").key, "users is empty, which would let everyone in; add a user, or remove the section")
	case len(roles) > 0:
		r.fail(top.find("roles").key, "roles would not be enforced, because nobody has to log in; add users or oidc")
	}
	return login
}

// roleNames reads a list of roles, or a single one, under a key that may be missing.
func (r *reader) roleNames(list entry, roles map[string][]auth.Grant) (names []string) {
	if isNull(list.value) {
		return nil
	}
	for _, item := range list.items() {
		name := r.text(item)
		if _, defined := roles[name]; !defined {
			r.fail(item.key, "%s %w", item.key.Value, unknownRole(name, item.value.Value, roles))
		}
		names = append(names, name)
	}
	return names
}

// unknownRole shows a role as it was written, never what a variable holds.
func unknownRole(name, written string, roles map[string][]auth.Grant) error {
	if name != written || len(roles) == 0 || name == "" {
		return fmt.Errorf("has the unknown role %q; define it under roles", written)
	}
	return fmt.Errorf("has an %w", unknown("role", name, slices.Collect(maps.Keys(roles))))
}
