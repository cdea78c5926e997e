package catalog

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// CheckPolicy refuses a policy that guards nothing while its role reads what it
// was likely meant for. A source that does not answer in time passes: wider grants
// are suspended until it does.
func CheckPolicy(ctx context.Context, policy *auth.Policy, mounts ...Mount) (err error) {
	if policy == nil {
		return nil
	}
	k := policyCheck{ctx, &contents{mounts: mounts}, map[string]located{}, answerWithin}
	for _, name := range slices.Sorted(maps.Keys(policy.Roles)) {
		r := role(policy.Roles[name])
		for _, grant := range r {
			if isPlain(grant) {
				continue
			}
			if k.hasWiderGrant(r, grant) && !k.namesAnyTable(grant) {
				err = errors.Join(err, pushdown.Errorf(pushdown.InvalidArgument, "role %s: the policy on %s names no table, "+
					"so the role's wider grant could show the rows that it was meant to guard; correct the name, or remove the policy", name, GrantName(grant)))
			} else if unfit := k.unfitMasks(grant); len(unfit) > 0 {
				err = errors.Join(err, pushdown.Errorf(pushdown.InvalidArgument, "role %s: the policy on %s masks the column %q, "+
					"which none of its tables has; correct the name, or remove the mask", name, GrantName(grant), unfit[0]))
			}
		}
	}
	return err
}

type policyCheck struct {
	ctx context.Context
	*contents
	answers map[string]located // by catalog
	// timeout is for each question to a source.
	timeout time.Duration
}

type located struct {
	tables []pushdown.TableLocation
	err    error
}

func (k policyCheck) tablesOf(mount Mount) ([]pushdown.TableLocation, error) {
	known, asked := k.answers[mount.Name]
	if !asked {
		ctx, cancel := context.WithTimeout(k.ctx, k.timeout)
		defer cancel()
		known.tables, known.err = locate(ctx, mount, pushdown.TableName{})
		k.answers[mount.Name] = known
	}
	return known.tables, known.err
}

func (k policyCheck) namesAnyTable(policy auth.Grant) bool {
	names, _ := namesAnyTable(policy, k.mounts, k.tablesOf)
	return names
}

// hasWiderGrant reports whether a role has a wider grant where a policy's table could be.
func (k policyCheck) hasWiderGrant(r role, policy auth.Grant) bool {
	var near []Mount
	for _, mount := range k.mounts {
		if touches(policy, mount) {
			near = append(near, k.neighbours(mount)...)
		}
	}
	if len(near) == 0 { // the catalog is misspelt
		near = k.mounts
	}
	return slices.ContainsFunc(r, func(grant auth.Grant) bool {
		return gives(grant, auth.Read) && isWider(grant) && !slices.Equal(grant.On, policy.On) &&
			slices.ContainsFunc(near, func(mount Mount) bool { return touches(grant, mount) })
	})
}

// UnfitMasks returns the masked columns that no table of a schema or catalog has, and
// none in doubt. A mask that names its table needs no check, as it fails that table.
func UnfitMasks(ctx context.Context, policy auth.Grant, mounts ...Mount) []string {
	return policyCheck{ctx, &contents{mounts: mounts}, map[string]located{}, math.MaxInt64}.unfitMasks(policy)
}

func (k policyCheck) unfitMasks(policy auth.Grant) []string {
	ctx, cancel := context.WithTimeout(k.ctx, k.timeout)
	defer cancel()
	unfit, described := slices.Sorted(maps.Keys(policy.Mask)), false
	for _, mount := range k.mounts {
		if len(unfit) == 0 || !isWider(policy) || !touches(policy, mount) {
			continue
		}
		tables, err := k.tablesOf(mount)
		if err != nil {
			return nil
		}
		for _, placed := range tables {
			if closeness := depth(policy, mount, placed.Name); closeness == uncovered || closeness == tableDepth || len(unfit) == 0 {
				continue
			}
			table, err := mount.Source.Table(ctx, placed.Name)
			if err != nil {
				return nil
			}
			unfit, described = slices.DeleteFunc(unfit, func(column string) bool { return hasColumn(table, column) }), true
		}
	}
	if !described {
		return nil
	}
	return unfit
}
