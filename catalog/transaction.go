package catalog

import (
	"context"
	"slices"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// openTransaction is one that a catalog's tables are read and written through.
type openTransaction struct {
	catalog string
	pushdown.Transaction
}

// Within returns the catalog with one source as a transaction sees it.
func (c *Catalog) Within(catalog string, transaction pushdown.Transaction) *Catalog {
	with := *c
	with.transaction = openTransaction{catalog, transaction}
	return &with
}

// sourceOf returns what gives a mount's tables. Grants go by the mount's own source.
func (a access) sourceOf(mount Mount) pushdown.Source {
	if mount.Name == a.transaction.catalog {
		return a.transaction.Transaction
	}
	return mount.Source
}

// withUncommitted adds the tables that only the transaction has, whose rows have no other name.
func (a access) withUncommitted(ctx context.Context, mount Mount, located []pushdown.TableLocation) ([]pushdown.TableLocation, error) {
	if mount.Name != a.transaction.catalog {
		return located, nil
	}
	names, err := a.transaction.Tables(ctx)
	known := make(map[pushdown.TableName]bool, len(located))
	for _, table := range located {
		known[table.Name] = true
	}
	located = slices.Clip(located)
	for _, name := range names {
		if !known[name] {
			located = append(located, pushdown.TableLocation{Name: name, Footprint: func(context.Context, bool) (pushdown.Footprint, error) {
				return pushdown.Footprint{}, nil
			}})
		}
	}
	return located, err
}

// StillTakes reports whether a target's source is still served, and who may still write to it.
func (c *Catalog) StillTakes(who auth.Principal, t Target) bool {
	a := c.accessOf(who)
	mount, ok := a.find(t.Catalog)
	return ok && mount.Writable && mount.Source == t.mount.Source && a.may(auth.Write, mount, t.Name)
}
