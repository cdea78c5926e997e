package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"flightgate/internal/auth"
)

// userReader reads the section "users".
type userReader struct {
	*reader
	verifiesClients bool
	// tokens and subjects hold the user who has each.
	tokens, subjects map[string]string
}

func (r *reader) users(l *Login, top mapping, roles map[string][]auth.Grant) {
	users := userReader{r, l.TLS != nil && l.TLS.ClientCAs != nil, map[string]string{}, map[string]string{}}
	for _, named := range r.section(top, "users") {
		name := named.key.Value
		// HTTP Basic ends the name at a colon.
		if name == "" || strings.Contains(name, ":") || strings.ContainsFunc(name, unicode.IsControl) {
			r.fail(named.key, "a user's name may not be empty, or hold a colon or a control character")
		}
		keys := r.keys(named, "the user "+name)
		put(&l.Auth.Users, name, users.credentials(named, keys))
		put(&l.members, name, auth.Member{Roles: r.roleNames(keys.find("roles"), roles), Claims: r.claims(keys)})
	}
}

func (r userReader) credentials(named entry, keys mapping) (user auth.User) {
	name := named.key.Value
	if plain := keys.find("password"); plain.exists() {
		r.fail(plain.key, `a password is never stored as it is; write password_hash, with what "flightgate hash-password" prints`)
	}
	setToken := func(token string) error {
		switch {
		case user.Token != "":
			return errors.New("is a second token; give token or token_file, not both")
		case token == "":
			return errors.New("is empty")
		case strings.TrimSpace(token) != token || strings.ContainsFunc(token, func(c rune) bool { return c < ' ' || c > '~' }):
			return errors.New("must be printable ASCII with no space at either end, as it is sent in a header")
		}
		user.Token = token
		return claim(r.tokens, token, name)
	}
	r.apply(keys, options{
		"password_hash": func(hash string) error {
			user.PasswordHash = hash
			return auth.CheckHash(hash)
		},
		"token": setToken,
		"token_file": func(path string) error {
			token, err := readSecret(resolve(path, r.dir))
			if err != nil {
				return err
			}
			return setToken(token)
		},
		"certificate": func(subject string) error {
			if !r.verifiesClients {
				return errors.New("needs client_ca under tls, to verify it")
			}
			if err := filled(&user.Certificate)(subject); err != nil {
				return err
			}
			return claim(r.subjects, subject, name)
		},
	}, "roles", "claims")
	if user == (auth.User{}) {
		r.fail(named.key, "the user %s cannot log in; give password_hash, token, token_file or certificate", name)
	}
	return user
}

// claim gives a credential to one user only.
func claim(owners map[string]string, credential, name string) error {
	if other, taken := owners[credential]; taken {
		return fmt.Errorf("is the same as that of the user %s; each user needs their own", other)
	}
	owners[credential] = name
	return nil
}

func (r *reader) claims(user mapping) (claims map[string]any) {
	for _, each := range r.section(user, "claims") {
		values := []any{}
		for _, item := range each.items() {
			values = append(values, claimValue(item.value, r.text(item)))
		}
		if put(&claims, each.key.Value, any(values)); each.value.Kind != yaml.SequenceNode {
			claims[each.key.Value] = values[0]
		}
	}
	return claims
}

// claimValue gives a claim the type that it would have in a token. What JSON
// does not read as a number, such as 007, stays text.
func claimValue(node *yaml.Node, text string) any {
	switch tag := node.ShortTag(); {
	case tag == "!!bool":
		return strings.EqualFold(text, "true")
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(text)):
		return json.Number(text)
	}
	return text
}
