package catalog

import (
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// access is what one principal may do with a catalog's present contents.
type access struct {
	*contents
	who    auth.Principal
	claims map[string]any
	roles  [][]auth.Grant
}

func (c *Catalog) accessOf(who auth.Principal) access {
	a := access{contents: c.contents.Load(), who: who}
	if a.policy == nil {
		a.roles = openRoles
		return a
	}
	member := a.policy.MemberOf(who)
	a.claims = member.Claims
	for _, role := range member.Roles {
		a.roles = append(a.roles, a.policy.Roles[role])
	}
	return a
}

// openRoles are everyone's where there is no policy.
var openRoles = [][]auth.Grant{{{Privilege: auth.Admin}}}

func matches(part, name string) bool { return part == "" || pushdown.SameName(part, name) }

// The depths at which a grant can name a table.
const (
	uncovered  = -1
	tableDepth = 3
)

// depth says how closely a grant names a table. As in a query, the second of two
// parts is a schema, or a table of the default schema.
func depth(grant auth.Grant, mount Mount, name pushdown.TableName) int {
	on := append(slices.Clone(grant.On), "", "", "")
	switch {
	case !matches(on[0], mount.Name):
		return uncovered
	case len(grant.On) == 2 && pushdown.SameName(on[1], name.Table) && pushdown.SameName(name.Schema, mount.Source.DefaultSchema()):
		return tableDepth
	case !matches(on[1], name.Schema) || !matches(on[2], name.Table):
		return uncovered
	}
	for depth := tableDepth; depth > 0; depth-- {
		if on[depth-1] != "" {
			return depth
		}
	}
	return 0
}

func gives(grant auth.Grant, privilege auth.Privilege) bool {
	return grant.Privilege == privilege || grant.Privilege == auth.Admin
}

func restricts(grant auth.Grant) bool { return grant.Where != "" || len(grant.Mask) > 0 }

func coversAll(grant auth.Grant, mount Mount) bool {
	return len(grant.On) == 0 || len(grant.On) == 1 && matches(grant.On[0], mount.Name)
}

func touches(grant auth.Grant, mount Mount) bool {
	return len(grant.On) == 0 || matches(grant.On[0], mount.Name)
}

func (a access) has(wanted func(auth.Grant) bool) bool {
	return slices.ContainsFunc(a.roles, func(role []auth.Grant) bool { return slices.ContainsFunc(role, wanted) })
}

func (a access) seesCatalog(mount Mount) bool {
	return a.has(func(grant auth.Grant) bool { return touches(grant, mount) })
}

func (a access) sees(mount Mount, name pushdown.TableName) bool {
	return a.has(func(grant auth.Grant) bool { return depth(grant, mount, name) != uncovered })
}

func (a access) may(privilege auth.Privilege, mount Mount, name pushdown.TableName) bool {
	return a.has(func(grant auth.Grant) bool { return gives(grant, privilege) && depth(grant, mount, name) != uncovered })
}

// readsAll reports whether one role reads a whole catalog with nothing held back.
// Only such a role may name files, which no table's grant could follow.
func (a access) readsAll(mount Mount) bool {
	return slices.ContainsFunc(a.roles, func(role []auth.Grant) bool {
		return slices.ContainsFunc(role, func(grant auth.Grant) bool { return gives(grant, auth.Read) && coversAll(grant, mount) }) &&
			!slices.ContainsFunc(role, func(grant auth.Grant) bool { return restricts(grant) && touches(grant, mount) })
	})
}

// reading returns what is held back from the reader of a table, or nil for
// nothing. Within a role the grants that name the table most closely apply, and
// the reader sees whatever any of those shows.
func (a access) reading(mount Mount, name pushdown.TableName) (_ *Restriction, allowed bool) {
	var rules []Rule
	for _, role := range a.roles {
		closest := 0
		for _, grant := range role {
			if gives(grant, auth.Read) {
				closest = max(closest, depth(grant, mount, name))
			}
		}
		for _, grant := range role {
			if !gives(grant, auth.Read) || depth(grant, mount, name) != closest {
				continue
			}
			if !restricts(grant) {
				return nil, true
			}
			rules = append(rules, Rule{grant.Where, grant.Mask, closest == tableDepth})
		}
	}
	if len(rules) == 0 {
		return nil, false
	}
	table := strings.Join([]string{mount.Name, name.Schema, name.Table}, ".")
	return &Restriction{Table: table, Rules: rules, User: a.who.Name, Claims: claimsUsed(rules, a.claims)}, true
}

func (a access) denied(action, what string) error {
	return pushdown.Errorf(pushdown.PermissionDenied, "user %q has no role that may %s %s", a.who.Name, action, what)
}

// IsAdmin reports whether a principal is an admin of every catalog.
func (c *Catalog) IsAdmin(who auth.Principal) bool {
	a := c.accessOf(who)
	return a.has(func(grant auth.Grant) bool { return grant.Privilege == auth.Admin }) &&
		!slices.ContainsFunc(a.mounts, func(mount Mount) bool {
			return !a.has(func(grant auth.Grant) bool { return grant.Privilege == auth.Admin && coversAll(grant, mount) })
		})
}

// Administers reports whether a principal is an admin of the table with this
// full name, whether or not it exists.
func (c *Catalog) Administers(who auth.Principal, name []string) bool {
	a := c.accessOf(who)
	mount, ok := a.find(name[0])
	return c.IsAdmin(who) || ok && a.may(auth.Admin, mount, pushdown.TableName{Schema: name[1], Table: name[2]})
}

// Shows reports whether a principal may know of a table.
func (c *Catalog) Shows(who auth.Principal, catalog string, name pushdown.TableName) bool {
	a := c.accessOf(who)
	mount, ok := a.find(catalog)
	return ok && a.sees(mount, name)
}

// Recheck returns how a principal may now read a table or view, asking no source.
// The table has a full name, and with byPath stands for any files of its catalog.
func (c *Catalog) Recheck(who auth.Principal, name []string, byPath bool) (*Restriction, error) {
	if name[0] == systemCatalog || name[1] == informationSchema {
		return nil, nil // which list only what their reader may see
	}
	a := c.accessOf(who)
	if mount, ok := a.find(name[0]); ok && byPath && a.readsAll(mount) {
		return nil, nil
	} else if ok && !byPath {
		if restriction, ok := a.reading(mount, pushdown.TableName{Schema: name[1], Table: name[2]}); ok {
			return restriction, nil
		}
	} else if !ok && a.policy == nil {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "source %s is no longer served", name[0])
	}
	return nil, a.denied("read", strings.Join(name, "."))
}
