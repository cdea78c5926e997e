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
	dir             string
	roles           map[string][]auth.Grant
	verifiesClients bool
	// tokens and subjects hold the user who has each.
	tokens, subjects map[string]string
}

func (l *Login) readUsers(top mapping, dir string, roles map[string][]auth.Grant) error {
	section, err := top.section("users")
	if err != nil || len(section) == 0 {
		return err
	}
	reader := userReader{dir, roles, l.TLS != nil && l.TLS.ClientCAs != nil, map[string]string{}, map[string]string{}}
	l.Auth.Users, l.members = map[string]auth.User{}, map[string]auth.Member{}
	for _, named := range section {
		name := named.key.Value
		// HTTP Basic ends the name at a colon.
		if name == "" || strings.Contains(name, ":") || strings.ContainsFunc(name, unicode.IsControl) {
			return errorAt(named.key, errors.New("a user's name may not be empty, or hold a colon or a control character"))
		}
		keys, err := mappingOf(named.value, "the user "+name)
		if err != nil {
			return err
		}
		if l.Auth.Users[name], err = reader.credentials(named, keys); err != nil {
			return err
		}
		if l.members[name], err = reader.member(keys); err != nil {
			return err
		}
	}
	return nil
}

func (r userReader) credentials(named entry, keys mapping) (user auth.User, err error) {
	name := named.key.Value
	if plain, found := keys.find("password"); found {
		return user, errorAt(plain.key, errors.New(`a password is never stored as it is; write password_hash, with what "flightgate hash-password" prints`))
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
	err = keys.apply(options{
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
	if err == nil && user == (auth.User{}) {
		err = errorAt(named.key, fmt.Errorf("the user %s cannot log in; give password_hash, token, token_file or certificate", name))
	}
	return user, err
}

// claim gives a credential to one user only.
func claim(owners map[string]string, credential, name string) error {
	if other, taken := owners[credential]; taken {
		return fmt.Errorf("is the same as that of the user %s; each user needs their own", other)
	}
	owners[credential] = name
	return nil
}

func (r userReader) member(keys mapping) (member auth.Member, err error) {
	if member.Roles, err = readRoleNames(keys, "roles", r.roles); err != nil {
		return member, err
	}
	claims, err := keys.section("claims")
	if err != nil || len(claims) == 0 {
		return member, err
	}
	member.Claims = map[string]any{}
	for _, each := range claims {
		values := []any{}
		for _, item := range each.items() {
			if err := item.apply(func(text string) error {
				values = append(values, claimValue(item.value, text))
				return nil
			}); err != nil {
				return member, err
			}
		}
		if member.Claims[each.key.Value] = values; each.value.Kind != yaml.SequenceNode {
			member.Claims[each.key.Value] = values[0]
		}
	}
	return member, nil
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
