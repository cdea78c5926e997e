package catalog

import (
	"cmp"
	"context"
	"errors"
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
}

// Catalog is the set of mounted sources.
type Catalog struct {
	mounts    []Mount
	version   uint64
	lasting   *state.Shelf
	temporary []View
}

// reservedNames are catalogs and schemas that DuckDB gives its own meaning.
var reservedNames = []string{"system", "temp", "main", "information_schema", "pg_catalog"}

var versions atomic.Uint64

// New mounts the sources. Names must differ, ignoring case.
func New(mounts ...Mount) (*Catalog, error) {
	c := &Catalog{version: versions.Add(1)}
	for _, mount := range mounts {
		if mount.Name == "" || IsReserved(mount.Name) {
			return nil, pushdown.Errorf(pushdown.InvalidArgument,
				"a source cannot be named %q; give it another name with NAME=SOURCE", mount.Name)
		}
		if _, taken := c.find(mount.Name); taken {
			return nil, pushdown.Errorf(pushdown.InvalidArgument,
				"two sources are named %q; give one another name with NAME=SOURCE", mount.Name)
		}
		c.mounts = append(c.mounts, mount)
	}
	return c, nil
}

// IsReserved reports whether no source may have this name.
func IsReserved(name string) bool { return slices.Contains(reservedNames, pushdown.FoldName(name)) }

// Version differs between any two catalogs of a process. Cache keys hold it.
func (c *Catalog) Version() uint64 { return c.version }

// Names lists the catalogs, the default first.
func (c *Catalog) Names(auth.Principal) []string {
	names := make([]string, len(c.mounts))
	for i, mount := range c.mounts {
		names[i] = mount.Name
	}
	return names
}

// Tables lists one catalog's tables.
func (c *Catalog) Tables(ctx context.Context, who auth.Principal, catalog string) ([]pushdown.TableName, error) {
	mount, err := c.mount(who, catalog)
	if err != nil {
		return nil, err
	}
	return mount.Source.Tables(ctx)
}

// Refresh has every source that can drop what it has cached.
func (c *Catalog) Refresh(ctx context.Context, _ auth.Principal) (err error) {
	for _, mount := range c.mounts {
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
	for _, table := range tables {
		if !slices.ContainsFunc(views, func(view View) bool { return view.hides(table) }) {
			listed = append(listed, Listed{TableName: table})
		}
	}
	for _, view := range views {
		listed = append(listed, Listed{pushdown.TableName{Schema: view.Place.Schema, Table: view.Name}, true})
	}
	slices.SortFunc(listed, func(a, b Listed) int { return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Table, b.Table)) })
	return listed, err
}

func (c *Catalog) find(name string) (Mount, bool) {
	for _, mount := range c.mounts {
		if pushdown.SameName(mount.Name, name) {
			return mount, true
		}
	}
	return Mount{}, false
}

// mount finds a catalog; the empty name is the default one.
func (c *Catalog) mount(who auth.Principal, name string) (Mount, error) {
	if name == "" && len(c.mounts) > 0 {
		return c.mounts[0], nil
	}
	mount, ok := c.find(name)
	if !ok {
		return mount, pushdown.Errorf(pushdown.NotFound, "catalog %q does not exist; the catalogs are: %s",
			name, strings.Join(c.Names(who), ", "))
	}
	return mount, nil
}
