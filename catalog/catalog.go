package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"flightgate/internal/auth"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// Mount gives a source its catalog name.
type Mount struct {
	Name   string
	Source pushdown.Source
	// Writable allows writes to a source that takes them.
	Writable bool
	// RemoteQuery allows statements in the dialect of a source that takes them.
	RemoteQuery bool
	// Address, if set, is the same for two mounts of one source that is no [pushdown.Locator].
	Address string
}

// Catalog is the mounted sources, as each principal may see them. It is safe for
// concurrent use.
type Catalog struct {
	// contents is shared with every catalog made from this one.
	contents    *atomic.Pointer[contents]
	lasting     *state.Shelf
	temporary   []View
	system      []SystemTable
	guard       Guard
	transaction openTransaction
}

// contents is what a configuration gives. It never changes, but can be replaced.
type contents struct {
	mounts  []Mount
	policy  *auth.Policy // nil lets everyone do everything
	version uint64
}

// reservedNames are catalogs and schemas that DuckDB gives its own meaning.
var reservedNames = []string{"system", "temp", "main", "information_schema", "pg_catalog"}

var versions atomic.Uint64

// New mounts the sources, open to everyone. Names must differ, ignoring case.
func New(mounts ...Mount) (*Catalog, error) {
	c := &Catalog{contents: new(atomic.Pointer[contents])}
	if err := c.Replace(nil, mounts...); err != nil {
		return nil, err
	}
	return c, nil
}

// Replace changes the sources and the policy at once, or fails and changes
// nothing. It closes no source, since queries may still be reading the old ones.
func (c *Catalog) Replace(policy *auth.Policy, mounts ...Mount) error {
	next := &contents{policy: policy, version: versions.Add(1)}
	for _, mount := range mounts {
		if mount.Name == "" || IsReserved(mount.Name) {
			return pushdown.Errorf(pushdown.InvalidArgument,
				"a source cannot be named %q; give it another name with NAME=SOURCE", mount.Name)
		}
		if _, taken := next.find(mount.Name); taken {
			return pushdown.Errorf(pushdown.InvalidArgument,
				"two sources are named %q; give one another name with NAME=SOURCE", mount.Name)
		}
		next.mounts = append(next.mounts, mount)
	}
	c.contents.Store(next)
	return nil
}

// IsReserved reports whether no source may have this name.
func IsReserved(name string) bool { return slices.Contains(reservedNames, pushdown.FoldName(name)) }

// Version changes whenever the sources or the policy do. Cache keys hold it.
func (c *Catalog) Version() uint64 { return c.contents.Load().version }

// Names lists the catalogs that a principal has any grant in, the default first.
func (c *Catalog) Names(who auth.Principal) []string { return c.accessOf(who).names() }

func (a access) names() []string {
	names := []string{}
	for _, mount := range a.visible() {
		names = append(names, mount.Name)
	}
	return names
}

func (a access) visible() []Mount {
	return slices.DeleteFunc(slices.Clone(a.mounts), func(mount Mount) bool { return !a.seesCatalog(mount) })
}

// Tables lists the tables of one catalog that a principal has any grant on.
func (c *Catalog) Tables(ctx context.Context, who auth.Principal, catalog string) ([]pushdown.TableName, error) {
	a := c.accessOf(who)
	mount, err := a.mount(catalog)
	if err != nil {
		return nil, err
	}
	tables, err := a.sourceOf(mount).Tables(ctx)
	if a.readsAll(mount) {
		return tables, err
	}
	return slices.DeleteFunc(slices.Clone(tables), func(name pushdown.TableName) bool { return !a.sees(mount, name) }), err
}

// Refresh has every source that can drop what it has cached.
func (c *Catalog) Refresh(ctx context.Context, who auth.Principal) (err error) {
	for _, mount := range c.accessOf(who).visible() {
		if refresher, ok := mount.Source.(pushdown.Refresher); ok {
			err = errors.Join(err, refresher.Refresh(ctx))
		}
	}
	return err
}

// Listed is a table or a view in a listing.
type Listed struct {
	pushdown.TableName
	IsView bool
}

// List returns one catalog's tables and views, in order of their names.
func (c *Catalog) List(ctx context.Context, who auth.Principal, catalog string) ([]Listed, error) {
	tables, err := c.Tables(ctx, who, catalog)
	if err != nil {
		return nil, err
	}
	views, err := c.views(who, catalog)
	var listed []Listed
	named := map[string][]View{}
	for _, view := range views {
		named[pushdown.FoldName(view.Name)] = append(named[pushdown.FoldName(view.Name)], view)
	}
	for _, table := range tables {
		if !slices.ContainsFunc(named[pushdown.FoldName(table.Table)], func(view View) bool { return view.hides(table) }) {
			listed = append(listed, Listed{TableName: table})
		}
	}
	for _, view := range views {
		listed = append(listed, Listed{view.tableName(), true})
	}
	slices.SortFunc(listed, func(a, b Listed) int { return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table)) })
	return listed, err
}

func (c *contents) find(name string) (Mount, bool) {
	for _, mount := range c.mounts {
		if pushdown.SameName(mount.Name, name) {
			return mount, true
		}
	}
	return Mount{}, false
}

// findVisible takes a catalog without grants for one that does not exist.
func (a access) findVisible(name string) (Mount, bool) {
	mount, ok := a.find(name)
	return mount, ok && a.seesCatalog(mount)
}

// mount finds a catalog; the empty name is the default one.
func (a access) mount(name string) (Mount, error) {
	if mount, ok := a.findVisible(name); ok {
		return mount, nil
	}
	switch visible := a.visible(); {
	case name == "" && len(visible) > 0:
		return visible[0], nil
	case a.policy != nil && len(visible) == 0:
		return Mount{}, a.denied("use", "any catalog")
	case a.policy != nil && !a.has(func(grant auth.Grant) bool { return len(grant.On) == 0 }):
		return Mount{}, a.denied("use", fmt.Sprintf("a catalog %q; the catalogs are: %s", name, strings.Join(a.names(), ", ")))
	}
	return Mount{}, pushdown.Errorf(pushdown.NotFound, "catalog %q does not exist; the catalogs are: %s", name, strings.Join(a.names(), ", "))
}
