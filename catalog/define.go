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
	a := c.accessOf(who)
	current, err := a.mount(from.Catalog)
	if err != nil {
		return Entry{}, err
	}
	others := slices.DeleteFunc(a.visible(), func(mount Mount) bool { return mount.Name == current.Name })
	var missing error
	for _, mount := range append([]Mount{current}, others...) {
		entry, err := a.define(ctx, mount, definition)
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
	if !a.readsAll(current) {
		return Entry{}, a.deniedPaths(current)
	}
	return Entry{}, pushdown.Errorf(pushdown.PermissionDenied,
		"the path %q is not beneath any source; a query can read only what the gateway was given to serve", strings.Join(definition.Paths, ", "))
}

// DefineIn is Define for one catalog alone.
func (c *Catalog) DefineIn(ctx context.Context, who auth.Principal, catalog string, definition pushdown.Definition) (Entry, error) {
	a := c.accessOf(who)
	mount, err := a.mount(catalog)
	if err != nil {
		return Entry{}, err
	}
	return a.define(ctx, mount, definition)
}

func (a access) deniedPaths(m Mount) error {
	return a.denied("read", "files by their paths, which takes read on all of "+m.Name+" with no where or mask")
}

func (a access) define(ctx context.Context, m Mount, definition pushdown.Definition) (Entry, error) {
	if definition.Statement != "" {
		return a.passThrough(ctx, m, definition)
	}
	if !a.readsAll(m) {
		return Entry{}, a.deniedPaths(m)
	}
	definer, ok := a.sourceOf(m).(pushdown.Definer)
	if !ok {
		return Entry{}, pushdown.Errorf(pushdown.PermissionDenied, "source %s has no files", m.Name)
	}
	table, err := definer.Define(ctx, definition)
	name := pushdown.TableName{Schema: m.Source.DefaultSchema(), Table: strings.Join(definition.Paths, ",")}
	return Entry{Catalog: m.Name, Name: name, Table: table, Unguarded: table, Definition: &definition}, err
}
