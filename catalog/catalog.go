package catalog

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Mount gives a source its catalog name.
type Mount struct {
	Name   string
	Source pushdown.Source
}

// Catalog is the set of mounted sources.
type Catalog struct {
	mounts  []Mount
	version uint64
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
