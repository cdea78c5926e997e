package mysql

import (
	"strings"
	"testing"

	"flightgate/pushdown"
)

func TestWhatGrantsShow(t *testing.T) {
	for _, c := range []struct {
		lines          string // with ' for a backtick
		triggers, keys bool
	}{
		{"GRANT USAGE ON *.* TO 'u'@'%'", false, false},
		{"GRANT ALL PRIVILEGES ON 'my_db'.* TO 'u'@'%' WITH GRANT OPTION", true, false},
		{`GRANT TRIGGER ON 'my\_db'.* TO 'u'@'%'`, true, false},
		{"GRANT TRIGGER ON 'my_db'.* TO 'u'@'%'\nGRANT SELECT ON 'my\\_db'.* TO 'u'@'%'", false, false},
		{"GRANT TRIGGER ON 'my%'.* TO 'u'@'%'", false, false},
		{"GRANT SELECT ('id'), TRIGGER ON 'my_db'.'t' TO 'u'@'%'", true, false},
		{"GRANT SELECT ('a, TRIGGER, b ON *.* TO ') ON 'my_db'.'t' TO 'u'@'%'", false, false},
		{"GRANT TRIGGER ON 'my_db'.'other' TO 'u'@'%'", false, false},
		{"GRANT SELECT ON *.* TO 'u'@'%'\nGRANT 'role'@'%' TO 'u'@'%'", false, true},
		{"GRANT INSERT, TRIGGER ON *.* TO 'u'@'%'\nREVOKE INSERT ON 'mysql'.* FROM 'u'@'%'", true, true},
		{"GRANT INSERT, TRIGGER ON *.* TO 'u'@'%'\nREVOKE INSERT, TRIGGER ON 'my_db'.* FROM 'u'@'%'", false, false},
	} {
		g := parseGrants(strings.Split(strings.ReplaceAll(c.lines, "'", "`"), "\n"))
		triggers, keys := g.showsTriggers(pushdown.TableName{Schema: "my_db", Table: "t"}), g.showsAllKeys(false)
		if triggers != c.triggers || keys != c.keys || g.account != "`u`@`%`" {
			t.Errorf("%s: shows triggers %t and keys %t to %s", c.lines, triggers, keys, g.account)
		}
	}
}
