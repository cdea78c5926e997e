package catalog

import (
	"context"
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Define makes a table of files that lie beneath a source. The current catalog
// is asked first, so a relative path is looked for there before the others.
func (c *Catalog) Define(ctx context.Context, who auth.Principal, from Place, definition pushdown.Definition) (Entry, error) {
	current, err := c.mount(who, from.Catalog)
	if err != nil {
		return Entry{}, err
	}
	others := slices.DeleteFunc(slices.Clone(c.mounts), func(mount Mount) bool { return mount.Name == current.Name })
	var missing error
	for _, mount := range append([]Mount{current}, others...) {
		entry, err := mount.define(ctx, definition)
		switch pushdown.CodeOf(err) {
		case pushdown.PermissionDenied:
		case pushdown.NotFound:
			if missing == nil {
				missing = err
			}
		default:
			return entry, err
		}
	}
	if missing != nil {
		return Entry{}, missing
	}
	return Entry{}, pushdown.Errorf(pushdown.PermissionDenied,
		"the path %q is not beneath any source; a query can read only what the gateway was given to serve", strings.Join(definition.Paths, ", "))
}

// DefineIn is Define for one catalog alone.
func (c *Catalog) DefineIn(ctx context.Context, who auth.Principal, catalog string, definition pushdown.Definition) (Entry, error) {
	mount, err := c.mount(who, catalog)
	if err != nil {
		return Entry{}, err
	}
	return mount.define(ctx, definition)
}

func (m Mount) define(ctx context.Context, definition pushdown.Definition) (Entry, error) {
	definer, ok := m.Source.(pushdown.Definer)
	if !ok {
		return Entry{}, pushdown.Errorf(pushdown.PermissionDenied, "source %s has no files", m.Name)
	}
	table, err := definer.Define(ctx, definition)
	name := pushdown.TableName{Schema: m.Source.DefaultSchema(), Table: strings.Join(definition.Paths, ",")}
	return Entry{Catalog: m.Name, Name: name, Table: table, Definition: &definition}, err
}
