package conformance

import (
	"hash/crc32"
	"testing"

	"flightgate/internal/auth"
	"flightgate/tests/harness"
)

// policies each pair a role's grants with the statements that leave, in a native
// table, just what that role should see.
var policies = map[string]struct {
	roles  [][]auth.Grant
	native func(table string) string
}{
	"a filter that sources take": {
		[][]auth.Grant{{{Where: "p = 2 OR i32 > 0"}}},
		func(table string) string { return "DELETE FROM " + table + " WHERE (p = 2 OR i32 > 0) IS NOT TRUE" },
	},
	"a filter that they do not, and masks": {
		[][]auth.Grant{{{Where: "md5(id::VARCHAR) < '9' AND p IS NOT NULL", Mask: map[string]string{"txt": "left(txt, 1)", "p": "p + 8", "i64": "NULL"}}}},
		func(table string) string {
			return "DELETE FROM " + table + " WHERE (md5(id::VARCHAR) < '9' AND p IS NOT NULL) IS NOT TRUE;" +
				"UPDATE " + table + " SET txt = left(txt, 1), p = p + 8, i64 = NULL"
		},
	},
	"two roles": {
		[][]auth.Grant{{{Where: "id < 3000", Mask: map[string]string{"i32": "7"}}}, {{Where: "id BETWEEN 2000 AND 4000"}}},
		func(table string) string {
			return "DELETE FROM " + table + " WHERE id > 4000; UPDATE " + table + " SET i32 = 7 WHERE id < 2000"
		},
	},
}

// RunGuarded checks generated queries over tables with row filters and masks.
func RunGuarded(t *testing.T, f Fixture) {
	for name, policy := range policies {
		t.Run(name, func(t *testing.T) {
			seed := int(crc32.ChecksumIEEE([]byte(t.Name())))
			native, columns := NewNative(t), f.randomColumns()
			native.Exec(t, createRandomTables(columns, sampleRows, seed))
			source := f.Store(t, native, randomTables)
			native.Exec(t, policy.native("flat")+";"+policy.native("parted")+";"+policy.native("few"))
			g := Serve(t, native, source, func(options *harness.Options) { options.Policy = anonymousReader(policy.roles) })
			g.CheckAll(t, "FROM flat", "FROM parted", "SELECT count(*) FROM parted", "SELECT 1 FROM flat")
			g.checkSample(t, round{columns, sampleRows, seed}, sampleQueries/2)
		})
	}
}

func anonymousReader(roles [][]auth.Grant) *auth.Policy {
	policy := &auth.Policy{Roles: map[string][]auth.Grant{}}
	var names []string
	for i, grants := range roles {
		name := string(rune('a' + i))
		for _, grant := range grants {
			grant.Privilege, grant.On = auth.Read, []string{CatalogName}
			policy.Roles[name] = append(policy.Roles[name], grant)
		}
		names = append(names, name)
	}
	policy.Members = map[string]auth.Member{"": {Roles: names}}
	return policy
}
