package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Target is a table that may be written, whether or not it exists yet.
type Target struct {
	Catalog string
	Name    pushdown.TableName
	Source  pushdown.Writable
	mount   Mount
	access  access
}

func (t Target) String() string {
	return strings.TrimSuffix(t.Catalog+"."+t.Name.Schema+"."+t.Name.Table, ".")
}

// Table returns the table as it is, for its columns: a writer need not be a reader.
func (t Target) Table(ctx context.Context) (pushdown.Table, error) {
	return t.access.sourceOf(t.mount).Table(ctx, t.Name)
}

// Outside returns the target with the source itself in place of any transaction's Source.
func (t Target) Outside() Target {
	t.Source, _ = t.mount.Source.(pushdown.Writable)
	return t
}

// Target finds where a write to this name goes. The first of two parts is a
// catalog if there is one of that name, and otherwise a schema.
func (c *Catalog) Target(who auth.Principal, from Place, parts ...string) (Target, error) {
	a, place, name := c.accessOf(who), from, parts[len(parts)-1]
	switch other, isCatalog := a.findVisible(parts[0]); {
	case len(parts) == 3:
		place = Place{parts[0], parts[1]}
	case len(parts) == 2 && !isCatalog:
		place.Schema = parts[0]
	case len(parts) == 2 && !pushdown.SameName(other.Name, from.Catalog):
		place = Place{Catalog: other.Name}
	}
	mount, err := a.mount(place.Catalog)
	if err != nil {
		return Target{}, err
	}
	place = Place{mount.Name, cmp.Or(place.Schema, mount.Source.DefaultSchema())}
	target := Target{Catalog: mount.Name, Name: pushdown.TableName{Schema: place.Schema, Table: name}}
	if !a.may(auth.Write, mount, target.Name) {
		return Target{}, a.denied("write", target.String())
	}
	view, err := c.view(place, name, len(parts) == 1)
	source, canWrite := a.sourceOf(mount).(pushdown.Writable)
	switch {
	case err != nil:
	case !canWrite:
		err = pushdown.Errorf(pushdown.Unimplemented, "source %s is of a kind that cannot be written", mount.Name)
	case !mount.Writable:
		err = pushdown.Errorf(pushdown.PermissionDenied,
			"source %[1]s is read-only; to allow writes, serve it with --writable %[1]s, or with \"writable: true\" in the configuration file", mount.Name)
	case view != nil || pushdown.SameName(place.Schema, informationSchema):
		err = pushdown.Errorf(pushdown.InvalidArgument, "%s is a view, not a table", target)
	default:
		target.Source, target.mount, target.access = source, mount, a
	}
	return target, err
}

// HasWritable reports whether any source takes writes.
func (c *Catalog) HasWritable() bool {
	return slices.ContainsFunc(c.contents.Load().mounts, func(mount Mount) bool { return mount.Writable })
}

// MayRemoveRows refuses an overwrite, replace or drop by a principal whose view
// of the table is filtered or masked: it would destroy what they cannot see.
func (t Target) MayRemoveRows(ctx context.Context) error {
	if t.access.readsAll(t.mount) {
		return nil
	}
	name := t.Name
	table, failure := t.Table(ctx)
	if failure == nil {
		name = table.Name()
	} else if pushdown.CodeOf(failure) == pushdown.NotFound {
		return nil
	}
	guarded, err := t.access.checkOf(ctx, t.mount, name).guarded()
	if errors.Is(err, errUnlisted) {
		return cmp.Or(failure, err)
	} else if guarded && err == nil {
		err = t.access.denied("overwrite, replace or drop",
			t.String()+", as a row filter or mask hides part of it; use INSERT INTO, or ask a user who reads all of it")
	}
	return err
}

// MayCreate refuses to give a policy that names nothing a new table to name. That
// would restore the wider grants, and open the guarded rows under their new name.
func (t Target) MayCreate(ctx context.Context) error {
	if !t.access.has(func(grant auth.Grant) bool { return isWider(grant) && depth(grant, t.mount, t.Name) != tableDepth }) {
		return nil
	}
	q := t.access.checkOf(ctx, t.mount, pushdown.TableName{})
	for _, r := range t.access.roles {
		if !slices.ContainsFunc(r, func(grant auth.Grant) bool { return !isPlain(grant) && depth(grant, t.mount, t.Name) > 1 }) {
			continue
		}
		if err := q.refuseDangling(r, t.mount); err != nil {
			return err
		}
	}
	return nil
}
