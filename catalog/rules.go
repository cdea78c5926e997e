package catalog

import (
	"maps"
	"reflect"
	"slices"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// role is one role's grants.
type role []auth.Grant

// tier is the grants of one role that name a table equally closely. A row passes
// it if any of them admits the row.
type tier struct {
	depth  int
	grants []auth.Grant
}

// terms are how one role reads one table: a row must pass every tier.
type terms struct {
	granted bool
	// named says that a grant names this very table, and not only what holds it.
	named bool
	tiers []tier // the closest first
}

// termsFor gathers policies from the closest grants outwards. A grant with
// neither where nor mask is an exemption from the wider ones.
func (r role) termsFor(mount Mount, name pushdown.TableName) (t terms) {
	for closeness := tableDepth; closeness > uncovered; closeness-- {
		var grants []auth.Grant
		for _, grant := range r {
			if gives(grant, auth.Read) && depth(grant, mount, name) == closeness {
				grants = append(grants, grant)
			}
		}
		if len(grants) == 0 {
			continue
		}
		t.granted, t.named = true, t.named || closeness == tableDepth
		if slices.ContainsFunc(grants, isPlain) {
			break
		}
		t.tiers = append(t.tiers, tier{closeness, grants})
	}
	return t
}

// termsOf adds the policies that reach a table through its aliases.
func (r role) termsOf(mount Mount, table pushdown.TableLocation) terms {
	t := r.termsFor(mount, table.Name)
	if t.named && len(t.tiers) == 0 {
		return t
	}
	for _, alias := range table.Aliases {
		for _, inherited := range r.termsFor(mount, alias).tiers {
			if depth(inherited.grants[0], mount, table.Name) == uncovered && !t.has(inherited) {
				t.tiers = append(t.tiers, inherited)
			}
		}
	}
	return t
}

// has reports whether a tier of the terms has the same filters and masks.
func (t terms) has(wanted tier) bool {
	return slices.ContainsFunc(t.tiers, func(own tier) bool {
		return slices.EqualFunc(own.grants, wanted.grants, func(a, b auth.Grant) bool {
			return a.Where == b.Where && reflect.DeepEqual(a.Mask, b.Mask)
		})
	})
}

// includes reports whether these terms hold back all that the others do.
func (t terms) includes(other terms) bool {
	return !slices.ContainsFunc(other.tiers, func(each tier) bool { return !t.has(each) })
}

func (t terms) filters() bool {
	return slices.ContainsFunc(t.rules(), func(rule Rule) bool { return rule.Where != "" })
}

// rules has one rule for each way through the tiers.
func (t terms) rules() []Rule {
	rules := []Rule{{}}
	for _, each := range t.tiers {
		var next []Rule
		for _, rule := range rules {
			for _, grant := range each.grants {
				next = append(next, rule.and(grant, each.depth == tableDepth))
			}
		}
		rules = next
	}
	return rules
}

// and adds a wider grant. Where both mask a column, the closer mask stands.
func (r Rule) and(grant auth.Grant, namesTable bool) Rule {
	if r.Where == "" {
		r.Where = grant.Where
	} else if grant.Where != "" {
		r.Where = "(" + r.Where + "\n) AND (" + grant.Where + "\n)" // either may end in a comment
	}
	r.Masks, r.NamesTable = slices.Clone(r.Masks), r.NamesTable || namesTable
	for _, column := range slices.Sorted(maps.Keys(grant.Mask)) {
		r.Masks = append(r.Masks, Mask{Column: column, SQL: grant.Mask[column], Required: namesTable})
	}
	return r
}

func isPlain(grant auth.Grant) bool { return grant.Where == "" && len(grant.Mask) == 0 }

// guards reports whether the role has a filter or a mask anywhere in a catalog.
func (r role) guards(mount Mount) bool {
	return slices.ContainsFunc(r, func(grant auth.Grant) bool { return !isPlain(grant) && touches(grant, mount) })
}
