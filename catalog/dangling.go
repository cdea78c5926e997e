package catalog

import (
	"cmp"
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// A policy dangles when it names no table, as after a typing error or a rename.
// It then guards nothing, while the role's wider grants, those on a schema or a
// catalog, may give the same rows under another name.

// namesAnyTable reports whether a policy names any table. It is true if a source
// does not answer.
func namesAnyTable(policy auth.Grant, mounts []Mount, tablesOf func(Mount) ([]pushdown.TableLocation, error)) (names bool, err error) {
	for _, mount := range mounts {
		if !touches(policy, mount) {
			continue
		}
		if coversAll(policy, mount) {
			return true, nil
		}
		tables, failure := tablesOf(mount)
		if err = cmp.Or(err, failure); slices.ContainsFunc(tables, func(table pushdown.TableLocation) bool {
			return depth(policy, mount, table.Name) != uncovered ||
				slices.ContainsFunc(table.Aliases, func(alias pushdown.TableName) bool { return depth(policy, mount, alias) != uncovered })
		}) {
			return true, nil
		}
	}
	return err != nil, err
}

// refuseDangling fails if any of a role's policies on a catalog names nothing.
func (q *accessCheck) refuseDangling(r role, mount Mount) error {
	for i, grant := range r {
		if isPlain(grant) || !touches(grant, mount) || q.listing != nil && q.listing.naming[&r[i]] {
			continue
		}
		switch names, err := namesAnyTable(grant, q.mounts, q.tablesOf); {
		case err != nil:
			return err
		case !names:
			return pushdown.Errorf(pushdown.PermissionDenied, "the wider grants of user %q on %s are suspended, as their role's policy on %s "+
				"names no table, whose rows may now have another name; restore the table, or correct the policy", q.who.Name, q.mount.Name, GrantName(grant))
		case q.listing != nil:
			q.listing.naming[&r[i]] = true
		}
	}
	return nil
}

func isWider(grant auth.Grant) bool {
	return len(grant.On) < tableDepth || grant.On[tableDepth-1] == ""
}

// GrantName spells what a grant is on, as the configuration does.
func GrantName(grant auth.Grant) string {
	parts := slices.Clone(grant.On)
	for i, part := range parts {
		parts[i] = cmp.Or(part, "*")
	}
	return cmp.Or(strings.Join(parts, "."), "*")
}
