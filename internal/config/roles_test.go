package config

import (
	"reflect"
	"strings"
	"testing"

	"flightgate/internal/auth"
)

func grantsIn(t *testing.T, grants string) ([]auth.Grant, error) {
	t.Helper()
	root, err := parseYAML([]byte("roles:\n  r:\n    - " + grants))
	if err != nil {
		t.Fatal(err)
	}
	r := &reader{}
	roles := r.roles(keysOf(root))
	return roles["r"], r.err
}

func TestGrantsAreRead(t *testing.T) {
	for text, want := range map[string]auth.Grant{
		`admin: "*"`:            {Privilege: auth.Admin, On: []string{}},
		`write: lake.*`:         {Privilege: auth.Write, On: []string{"lake"}},
		`read: lake.sales.*`:    {Privilege: auth.Read, On: []string{"lake", "sales", ""}},
		`read: lake.*."a.b""*"`: {Privilege: auth.Read, On: []string{"lake", "", `a.b"*`}},
		`{read: a, where: "x>1", mask: {y: null, z: 0}}`: {
			Privilege: auth.Read, On: []string{"a"}, Where: "x>1", Mask: map[string]string{"y": "NULL", "z": "0"},
		},
	} {
		if got, err := grantsIn(t, text); err != nil || !reflect.DeepEqual(got, []auth.Grant{want}) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}

func TestBadGrantsAreRefusedByLine(t *testing.T) {
	t.Setenv("EMPTY", "")
	for text, want := range map[string]string{
		`{read: a, were: x}`:           `"were"`,
		`{read: a, write: a}`:          "a grant of its own",
		`{write: a, where: x}`:         "limit only read",
		`{where: x}`:                   "needs read, write or admin",
		`{read: a, where: "${EMPTY}"}`: "is empty",
		`read: a.b.c.d`:                "catalog.schema.table",
		`read: a..c`:                   "catalog.schema.table",
		`read: lake.main.sales_*`:      "catalog.schema.table",
	} {
		if _, err := grantsIn(t, text); err == nil || !strings.HasPrefix(err.Error(), "line 3") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
