package config

import (
	"encoding/json"
	"reflect"
	"testing"

	"flightgate/internal/auth"
)

func TestUsersAndIssuer(t *testing.T) {
	const hash = "$2y$05$abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0"
	dir := t.TempDir()
	write(t, dir, "token", "from-file\n")
	t.Setenv("ANALYST_TOKEN", "t")
	file, err := Load(write(t, dir, "f.yaml", `
users:
  analyst: {token: "${ANALYST_TOKEN}", roles: [europe]}
  ada:
    password_hash: `+hash+`
    token_file: token
    claims: {id: 9007199254740993, code: 007, zip: "10115", boss: true, regions: [EU, UK]}
oidc: {issuer: "https://login.example.com", audience: gate, roles_claim: a.b, default_roles: europe}
roles:
  europe: [{read: lake}]
`))
	if err != nil {
		t.Fatal(err)
	}
	settings := auth.Settings{
		Users: map[string]auth.User{"analyst": {Token: "t"}, "ada": {PasswordHash: hash, Token: "from-file"}},
		OIDC:  &auth.OIDC{Issuer: "https://login.example.com", Audience: "gate", RolesClaim: "a.b", DefaultRoles: []string{"europe"}},
	}
	members := map[string]auth.Member{"analyst": {Roles: []string{"europe"}}, "ada": {Claims: map[string]any{
		"id": json.Number("9007199254740993"), "code": "007", "zip": "10115", "boss": true, "regions": []any{"EU", "UK"},
	}}}
	if !reflect.DeepEqual(file.Login.Auth, settings) || !reflect.DeepEqual(file.Policy().Members, members) {
		t.Errorf("got %+v", file.Login)
	}
	if (File{}).Policy() != nil {
		t.Error("there is a policy without users")
	}
}

func TestLoginRefusals(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "text", "secret")
	t.Setenv("EMPTY", "")
	t.Setenv("HIDDEN", "secret")
	for content, want := range map[string]string{
		"users:\n a: {tokn: secret}":                                 `line 2: unknown key "tokn"; did you mean "token"?`,
		"users:\n a: {token: x,secret}":                              "line 2: unknown key;",
		"users:\n a: secret":                                         "line 2: the user a must have the form",
		"users:\n a: {password: secret}":                             "line 2: a password is never stored",
		"users:\n a: {password_hash: secret}":                        "line 2: password_hash is not a bcrypt hash",
		"users:\n a: {token: '${EMPTY}'}":                            "line 2: token is empty",
		"users:\n a: {token: 'secret '}":                             "line 2: token must be printable ASCII",
		"users:\n a: {token: x, token_file: text}":                   "line 2: token_file is a second token",
		"users:\n a: {token_file: secret}":                           "line 2: token_file cannot be read",
		"users:\n a: {token: secret}\n b: {token_file: text}":        "line 3: token_file is the same as that of the user a",
		"users:\n a: {claims: {x: y}}":                               "line 2: the user a cannot log in",
		"users:\n 'a:secret': {token: x}":                            "line 2: a user's name may not",
		"users:\n a: {certificate: a}":                               "line 2: certificate needs client_ca",
		"users:\n a: {token: x, roles: [euro]}\nroles: {europe: []}": `line 2: roles has an unknown role "euro"; did you mean "europe"?`,
		"users:\n a: {token: x, roles: ['${HIDDEN}']}":               `line 2: roles has the unknown role "${HIDDEN}"`,
		"users:":                                                               "line 1: users is empty",
		"\nroles: {r: [{read: a}]}":                                            "line 2: roles would not be enforced",
		"oidc: {issuer: 'https://a.example'}":                                  "line 1: oidc needs issuer and audience",
		"oidc: {issuer: 'http://a.example', audience: a}":                      "line 1: issuer must start with https://",
		"oidc: {issuer: 'https://me:secret@a.example', audience: a}":           "line 1: issuer must be a URL",
		"oidc: {issuer: 'https://a.example', audience: '${EMPTY}'}":            "line 1: audience is empty",
		"oidc: {issuer: 'https://a.example', audience: a, default_roles: [r]}": `line 1: default_roles has the unknown role "r"`,
		"tls: {cert: text}":                                                    "line 1: tls needs cert and key",
		"tls: {cert: text, key: text}":                                         "line 1: cert and key are not a usable pair",
		"tls:\n key: secret":                                                   "line 2: key cannot be read",
		"tls:\n client_ca: text":                                               "line 2: client_ca names a file that holds no PEM certificate",
	} {
		_, err := parseFile([]byte(content), dir)
		checkRefusal(t, content, err, want)
	}
}
