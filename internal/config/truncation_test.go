package config

import (
	"reflect"
	"strings"
	"testing"
)

const (
	wholeSources = `sources:
  lake:
    url: /data/lake/public
  events:
    url: kafka://localhost:9092
    tls: true
`
	wholeUsers = `users:
  ana:
    roles: regional
    token: token-of-ana
    claims:
      team: red
      barred:
        - us
        - asia
`
	wholeIssuer = `oidc:
  issuer: https://localhost/staff
  audience: flightgate
  roles_claim: groups
`
	wholeRoles = `roles:
  regional:
    - read: lake.main
    - read: lake.main.sales
      where: region NOT IN claim('barred')
        AND total < 1000
      mask:
        email: "'hidden'"
        card: left(card, 4) || '****'
    - {read: lake.main.staff, where: "false"}
`
)

func parsed(t *testing.T, text string) File {
	t.Helper()
	file, err := parseFile([]byte(text), "")
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAFileCutAtAnyByteAllowsNoMore(t *testing.T) {
	sections := []string{wholeSources, wholeUsers, wholeIssuer, wholeRoles}
	for range sections {
		sections = append(sections[1:], sections[0])
		for _, text := range []string{strings.Join(sections, ""), strings.TrimSpace(strings.Join(sections, ""))} {
			whole := parsed(t, text)
			for _, edit := range []string{"", "limits: {query_time: 1m}\n"} {
				for length := range len(text) {
					cut, err := parseFile([]byte(edit+text[:length]), "")
					if err == nil && cut.CheckWhole(whole) == nil && !isPartOf(cut, whole) {
						t.Errorf("a reload takes a file that ends with %q", text[max(0, length-40):length])
					}
				}
			}
		}
	}
}

// isPartOf reports whether each source, user, issuer and role of a file is as in the whole one.
func isPartOf(cut, whole File) bool {
	for i, source := range cut.Sources {
		if !reflect.DeepEqual(source, whole.Sources[i]) {
			return false
		}
	}
	for name, user := range cut.Login.Auth.Users {
		if user != whole.Login.Auth.Users[name] || !reflect.DeepEqual(cut.Login.members[name], whole.Login.members[name]) {
			return false
		}
	}
	for name, grants := range cut.Roles {
		if len(grants) > 0 && !reflect.DeepEqual(grants, whole.Roles[name]) {
			return false
		}
	}
	return cut.Login.Auth.OIDC == nil || reflect.DeepEqual(cut.Login.Auth.OIDC, whole.Login.Auth.OIDC)
}

func TestEverydayEditsAreNotTakenForCuts(t *testing.T) {
	const (
		head     = wholeSources + "users:\n  ana: {token: a, roles: r}\nroles:\n  r:\n"
		all      = "    - read: lake\n"
		sales    = "    - read: lake.main.sales\n"
		filtered = sales + "      where: region = 'eu'\n"
		events   = "    - read: events\n"
		lastUser = "users:\n  ana:\n    token: a\n"
	)
	for name, c := range map[string]struct {
		old, next string
		refused   bool
	}{
		"a grant is added":            {old: head + filtered, next: head + filtered + events},
		"a grant is revoked":          {old: head + filtered + events, next: head + filtered},
		"a filtered grant is revoked": {old: head + events + filtered, next: head + events},
		"a filter changes":            {old: head + all + filtered, next: head + all + strings.Replace(filtered, "eu", "us", 1)},
		"a table is renamed":          {old: head + all + filtered, next: head + all + strings.Replace(filtered, "sales", "sold", 1)},
		"an earlier filter goes":      {old: head + filtered + events, next: head + sales + events},
		"a grant widens":              {old: head + sales, next: head + all},
		"the last user goes":          {old: lastUser + "  bob:\n    token: b\n    claims: {team: red}\n", next: lastUser},
		"the last filter goes":        {old: head + filtered, next: head + sales, refused: true},
		"it goes, and that is meant":  {old: head + filtered, next: head + sales + "...\n"},
		"a comment follows the end":   {old: head + filtered, next: head + sales + "...\r\n\r\n# end\r\n"},
		"the end marker goes":         {old: head + sales + "...\n", next: head + sales, refused: true},
		"a new grant stops short":     {old: head + events, next: head + events + "    - read: lake", refused: true},
		"a token's file is cut":       {old: "users: {ana: {token: abc}}", next: "users: {ana: {token: a}}\n...\n", refused: true},
	} {
		if err := parsed(t, c.next).CheckWhole(parsed(t, c.old)); (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
