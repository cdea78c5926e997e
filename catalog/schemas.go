package catalog

import (
	"context"
	"errors"
	"slices"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Schemas lists, in order, those of one catalog that a principal has any grant in.
// It gives the default one even with an error.
func (c *Catalog) Schemas(ctx context.Context, who auth.Principal, catalog string) ([]string, error) {
	a := c.accessOf(who)
	mount, err := a.mount(catalog)
	if err != nil {
		return nil, err
	}
	schemas := []string{mount.Source.DefaultSchema()}
	tables, err := c.List(ctx, who, catalog)
	for _, table := range tables {
		schemas = append(schemas, table.Schema)
	}
	if lister, ok := a.sourceOf(mount).(pushdown.SchemaLister); ok && err == nil {
		empty, failure := lister.EmptySchemas(ctx)
		for _, schema := range empty {
			if a.sees(mount, pushdown.TableName{Schema: schema}) {
				schemas = append(schemas, schema)
			}
		}
		err = errors.Join(err, failure)
	}
	slices.Sort(schemas)
	return slices.Compact(schemas), err
}

// SchemaTarget is [Catalog.Target] for all of a schema, whose name may start with its catalog's.
func (c *Catalog) SchemaTarget(who auth.Principal, from Place, parts ...string) (Target, error) {
	if len(parts) == 1 {
		parts = []string{from.Catalog, parts[0]}
	}
	if pushdown.SameName(parts[1], informationSchema) {
		return Target{}, pushdown.Errorf(pushdown.InvalidArgument, "the schema %s is the gateway's own", informationSchema)
	}
	return c.Target(who, from, parts[0], parts[1], "")
}
