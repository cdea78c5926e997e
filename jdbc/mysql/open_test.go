package mysql

import (
	"strings"
	"testing"

	"flightgate/jdbc"
	"flightgate/pushdown"
)

func TestURL(t *testing.T) {
	for address, want := range map[string]string{
		"mysql://ann:p%40ss%2F@db:3307/shop":        "ann p@ss/ tcp db:3307 shop true",
		"mysql://10.0.0.7/shop":                     "  tcp 10.0.0.7:3306 shop true",
		"mysql://localhost.example.com":             "  tcp localhost.example.com:3306  true",
		"mysql://db?ssl-mode=preferred":             "  tcp db:3306  preferred",
		"mysql://localhost":                         "  tcp localhost:3306  preferred",
		"mysql://127.0.0.1":                         "  tcp 127.0.0.1:3306  preferred",
		"mysql:///shop":                             "  tcp localhost:3306 shop preferred",
		"mysql://ann@[::1]/?ssl-mode=REQUIRED":      "ann  tcp [::1]:3306  skip-verify",
		"mysql://ann@/a%40b?socket=/run/mysql.sock": "ann  unix /run/mysql.sock a@b preferred",
		"mysql://db?ssl-mode=disabled":              "  tcp db:3306  ",
		"mysql://db?ssl-mode=verify_identity":       "  tcp db:3306  true",
	} {
		c, _, err := parseURL(address)
		if err != nil {
			t.Fatal(address, err)
		}
		if got := strings.Join([]string{c.User, c.Passwd, c.Net, c.Addr, c.DBName, c.TLSConfig}, " "); got != want {
			t.Errorf("%s gave %q, want %q", address, got, want)
		}
	}
}

func TestBadURLKeepsItsSecret(t *testing.T) {
	for _, address := range []string{
		"mysql://ann:secret%@db/shop", "mysql://ann:12/secret@db/shop", "mysql://ann:12?secret@db", "mysql://ann:12#secret@db",
		"mysql:ann:secret@db", "mysql://db?password=secret", "mysql://db?ssl-mode=secret", "mysql://db?secret=%",
		"mysql://ann:secret@db?ssl-ca=missing.pem", "mysql://ann:secret@db?ssl-ca=doc.go", "mysql://db?ssl-ca=x&ssl-mode=disabled",
	} {
		if _, err := Open(address, jdbc.Options{}); pushdown.CodeOf(err) != pushdown.InvalidArgument || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
