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
	who         auth.Principal
	claims      map[string]any
	roles       []role
	transaction openTransaction
	listing     *Listing // nil outside one
}

func (c *Catalog) accessOf(who auth.Principal) access {
	a := access{contents: c.contents.Load(), who: who, transaction: c.transaction}
	if a.policy == nil {
		a.roles = openRoles
		return a
	}
	member := a.policy.MemberOf(who)
	a.claims = member.Claims
	for _, name := range member.Roles {
		a.roles = append(a.roles, a.policy.Roles[name])
	}
	return a
}

// openRoles are everyone's where there is no policy.
var openRoles = []role{{{Privilege: auth.Admin}}}

func matches(part, name string) bool { return part == "" || pushdown.SameName(part, name) }

// The depths at which a grant can name a table.
const (
	uncovered  = -1
	tableDepth = 3
)

// depth says how closely a grant names a table. As in a query, the second of two
// parts is a schema, or a table of the default schema.
func depth(grant auth.Grant, mount Mount, name pushdown.TableName) int {
	var on [tableDepth]string
	copy(on[:], grant.On)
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

func coversAll(grant auth.Grant, mount Mount) bool {
	return len(grant.On) == 0 || len(grant.On) == 1 && matches(grant.On[0], mount.Name)
}

func touches(grant auth.Grant, mount Mount) bool {
	return len(grant.On) == 0 || matches(grant.On[0], mount.Name)
}

func (a access) has(wanted func(auth.Grant) bool) bool {
	return slices.ContainsFunc(a.roles, func(r role) bool { return slices.ContainsFunc(r, wanted) })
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

// readsAll reports whether one role reads a whole catalog with nothing held back,
// there or in any that may share its rows. Only such a role may name files, which no
// table's grant could follow.
func (a access) readsAll(mount Mount) bool {
	return slices.ContainsFunc(a.roles, func(r role) bool {
		return slices.ContainsFunc(r, func(grant auth.Grant) bool { return gives(grant, auth.Read) && coversAll(grant, mount) }) &&
			(!slices.ContainsFunc(a.mounts, r.guards) || !slices.ContainsFunc(a.neighbours(mount), r.guards))
	})
}

// byName returns what the grants on a name hold back, or nil for nothing. It asks
// no source, so rows may be read only under [access.restricted].
func (a access) byName(mount Mount, name pushdown.TableName) (_ *Restriction, allowed bool) {
	var rules []Rule
	for _, r := range a.roles {
		if t := r.termsFor(mount, name); t.granted && len(t.tiers) == 0 {
			return nil, true
		} else if t.granted {
			rules = append(rules, t.rules()...)
		}
	}
	if len(rules) == 0 {
		return nil, false
	}
	return a.restriction(mount, name, rules), true
}

func (a access) restriction(mount Mount, name pushdown.TableName, rules []Rule) *Restriction {
	return &Restriction{Table: fullName(mount, name), Rules: rules, User: a.who.Name, Claims: claimsUsed(rules, a.claims)}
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

// ReadsAll reports whether a principal may read the whole of every catalog that
// it sees, with no filter or mask.
func (c *Catalog) ReadsAll(who auth.Principal) bool {
	a := c.accessOf(who)
	return !slices.ContainsFunc(c.Names(who), func(name string) bool {
		mount, ok := a.find(name)
		return name != systemCatalog && (!ok || !a.readsAll(mount))
	})
}

// Recheck returns what the grants on the name of a table or view now hold back,
// as [Entry.Granted] did. It asks no source.
// The table has a full name, and with byPath stands for any files of its catalog.
func (c *Catalog) Recheck(who auth.Principal, name []string, byPath bool) (*Restriction, error) {
	if name[0] == systemCatalog || name[1] == informationSchema {
		return nil, nil // which list only what their reader may see
	}
	a := c.accessOf(who)
	if mount, ok := a.find(name[0]); ok && byPath && a.readsAll(mount) {
		return nil, nil
	} else if ok && !byPath {
		if restriction, ok := a.byName(mount, pushdown.TableName{Schema: name[1], Table: name[2]}); ok {
			return restriction, nil
		}
	} else if !ok && a.policy == nil {
		return nil, pushdown.Errorf(pushdown.FailedPrecondition, "source %s is no longer served", name[0])
	}
	return nil, a.denied("read", strings.Join(name, "."))
}
