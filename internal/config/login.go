package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"flightgate/internal/auth"
)

// loginSections are the file's keys that readLogin reads.
var loginSections = []string{"users", "oidc", "tls"}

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

func readLogin(top mapping, dir string, roles map[string][]auth.Grant) (login Login, err error) {
	if section, found := top.find("tls"); found {
		if login.TLS, err = readTLS(section, dir); err != nil {
			return login, err
		}
	}
	if section, found := top.find("oidc"); found {
		if login.Auth.OIDC, err = readOIDC(section, dir, roles); err != nil {
			return login, err
		}
	}
	if err := login.readUsers(top, dir, roles); err != nil || login.Authenticates() {
		return login, err
	}
	if section, found := top.find("users"); found {
		return login, errorAt(section.key, errors.New("users is empty, which would let everyone in; add a user, or remove the section"))
	}
	if section, _ := top.find("roles"); len(roles) > 0 {
		return login, errorAt(section.key, errors.New("roles would not be enforced, because nobody has to log in; add users or oidc"))
	}
	return login, nil
}

// readRoleNames reads a list of roles, or a single one, under a key that may be missing.
func readRoleNames(keys mapping, key string, roles map[string][]auth.Grant) (names []string, err error) {
	list, _ := keys.find(key)
	if isNull(list.value) {
		return nil, nil
	}
	for _, item := range list.items() {
		err := item.apply(func(name string) error {
			if _, defined := roles[name]; !defined {
				return unknownRole(name, item.value.Value, roles)
			}
			names = append(names, name)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// unknownRole shows a role as it was written, never what a variable holds.
func unknownRole(name, written string, roles map[string][]auth.Grant) error {
	if name != written || len(roles) == 0 || name == "" {
		return fmt.Errorf("has the unknown role %q; define it under roles", written)
	}
	return fmt.Errorf("has an %w", unknown("role", name, slices.Collect(maps.Keys(roles))))
}

// items returns each item of a list under the list's key, or else the one value.
func (e entry) items() []entry {
	if e.value.Kind != yaml.SequenceNode {
		return []entry{e}
	}
	items := make([]entry, len(e.value.Content))
	for i, item := range e.value.Content {
		items[i] = entry{key: &yaml.Node{Value: e.key.Value, Line: item.Line}, value: cmp.Or(item.Alias, item)}
	}
	return items
}

// filled refuses empty text, such as an empty variable leaves.
func filled(into *string) func(string) error {
	return func(value string) error {
		if *into = value; strings.TrimSpace(value) == "" {
			return errors.New("is empty")
		}
		return nil
	}
}
