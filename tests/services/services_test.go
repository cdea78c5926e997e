package services

import (
	"net/url"
	"strings"
	"testing"
)

func TestServers(t *testing.T) {
	for _, p := range []product{postgres, postgres18, mariadb, mysql8} {
		t.Run(p.program, func(t *testing.T) {
			t.Parallel()
			db := privateDatabase(t, p)
			db.Exec("CREATE TABLE before_mark (x int)")
			mark := db.Mark()
			db.Exec("CREATE TABLE kept (x int); INSERT INTO kept VALUES (7)")
			if log := db.LogSince(mark); !strings.Contains(log, "kept") || strings.Contains(log, "before_mark") {
				t.Errorf("the log since the mark is %q", log)
			}
			db.Restart()
			var x int
			if err := db.DB.QueryRow("SELECT x FROM kept").Scan(&x); err != nil || x != 7 {
				t.Errorf("after a restart: %d, %v", x, err)
			}
			stranger := *db.server
			stranger.password = "wrong"
			if stranger.admin(t.Context(), "SELECT 1") == nil {
				t.Error("a wrong password was accepted")
			}
			checkProxy(t, db)
		})
	}
}

func checkProxy(t *testing.T, db *Database) {
	const large = "SELECT repeat('x', 100000)"
	proxy := db.Proxy()
	address, err := url.Parse(proxy.URL)
	must(t, err)
	behind := *db.server
	behind.port = address.Port()
	proxy.CutAfter(50000)
	if behind.admin(t.Context(), large) == nil {
		t.Error("the connection was not cut")
	}
	proxy.Heal()
	before := proxy.Bytes()
	must(t, behind.admin(t.Context(), large))
	if sent := proxy.Bytes() - before; sent < 100000 {
		t.Errorf("counted %d bytes", sent)
	}
}
