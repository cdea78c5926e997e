package catalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// A policy that names nothing guards nothing, while the role's wider grants may
// give the same rows under another name.

// isAnchored reports whether a policy names any table. It is true in doubt.
func isAnchored(policy auth.Grant, mounts []Mount, tablesOf func(Mount) ([]pushdown.Placed, error)) (anchored bool, err error) {
	for _, mount := range mounts {
		if !touches(policy, mount) {
			continue
		}
		if coversAll(policy, mount) {
			return true, nil
		}
		tables, failure := tablesOf(mount)
		if err = cmp.Or(err, failure); slices.ContainsFunc(tables, func(table pushdown.Placed) bool {
			return depth(policy, mount, table.Name) != uncovered ||
				slices.ContainsFunc(table.Aliases, func(alias pushdown.TableName) bool { return depth(policy, mount, alias) != uncovered })
		}) {
			return true, nil
		}
	}
	return err != nil, err
}

// checkAnchors fails if any of a role's policies on a catalog names nothing.
func (q *inquiry) checkAnchors(r role, mount Mount) error {
	for _, grant := range r {
		if isPlain(grant) || !touches(grant, mount) {
			continue
		}
		switch anchored, err := isAnchored(grant, q.mounts, q.tablesOf); {
		case err != nil:
			return err
		case !anchored:
			return pushdown.Errorf(pushdown.PermissionDenied, "the wider grants of user %q on %s are suspended, as their role's policy on %s "+
				"names no table, whose rows may now have another name; restore the table, or correct the policy", q.who.Name, q.mount.Name, GrantName(grant))
		}
	}
	return nil
}

// CheckPolicy refuses a policy that names no table, if its role has a wider grant
// through which the table that was meant would show. A source that does not
// answer passes: such grants are suspended until it does.
func CheckPolicy(ctx context.Context, policy *auth.Policy, mounts ...Mount) (err error) {
	if policy == nil {
		return nil
	}
	type answer struct {
		tables []pushdown.Placed
		err    error
	}
	answers := map[string]answer{}
	tablesOf := func(mount Mount) ([]pushdown.Placed, error) {
		known, asked := answers[mount.Name]
		if !asked {
			ctx, cancel := context.WithTimeout(ctx, answerWithin)
			defer cancel()
			known.tables, known.err = locate(ctx, mount, pushdown.TableName{})
			answers[mount.Name] = known
		}
		return known.tables, known.err
	}
	for _, name := range slices.Sorted(maps.Keys(policy.Roles)) {
		r := role(policy.Roles[name])
		for _, grant := range r {
			if isPlain(grant) || !r.hasWiderGrant() {
				continue
			}
			if anchored, _ := isAnchored(grant, mounts, tablesOf); !anchored {
				err = errors.Join(err, pushdown.Errorf(pushdown.InvalidArgument, "role %s: the policy on %s names no table, "+
					"so the role's wider grant could show the rows that it was meant to guard; correct the name, or remove the policy", name, GrantName(grant)))
			}
		}
	}
	return err
}

// hasWiderGrant reports whether the role may read tables that it does not name,
// beside those of a policy.
func (r role) hasWiderGrant() bool {
	return len(r) > 1 && slices.ContainsFunc(r, func(grant auth.Grant) bool {
		return gives(grant, auth.Read) && (len(grant.On) < tableDepth || grant.On[tableDepth-1] == "")
	})
}

// GrantName spells what a grant is on, as the configuration does.
func GrantName(grant auth.Grant) string {
	parts := slices.Clone(grant.On)
	for i, part := range parts {
		parts[i] = cmp.Or(part, "*")
	}
	return cmp.Or(strings.Join(parts, "."), "*")
}
