package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Place is where unqualified names are looked up. Empty parts mean the default
// catalog and its default schema.
type Place struct {
	Catalog string `json:"catalog,omitempty"`
	Schema  string `json:"schema,omitempty"`
}

// Entry is what a name means: a table's snapshot, or a view of a query, for
// which Table is nil.
type Entry struct {
	Catalog string
	Name    pushdown.TableName
	// Table is Unguarded as seen under the Restriction, if there is one. No row of
	// Unguarded may reach the principal.
	Table, Unguarded pushdown.Table
	Restriction      *Restriction
	// Granted is the part of the Restriction that the table's own name gives.
	Granted *Restriction
	// Definition is set for a table that was described by its files.
	Definition *pushdown.Definition
	// View is set if the name is a view's, of either kind.
	View *View
}

// FullName returns the catalog, schema and table names.
func (e Entry) FullName() []string { return []string{e.Catalog, e.Name.Schema, e.Name.Table} }

// Complete fills in the empty parts of a place.
func (c *Catalog) Complete(who auth.Principal, place Place) (Place, error) {
	mount, err := c.accessOf(who).mount(place.Catalog)
	if err != nil {
		return place, err
	}
	return Place{mount.Name, cmp.Or(place.Schema, mount.Source.DefaultSchema())}, nil
}

// Use returns the place that USE moves to. Its parts name a catalog, a schema
// of the current catalog, or both.
func (c *Catalog) Use(ctx context.Context, who auth.Principal, from Place, parts ...string) (Place, error) {
	var to Place
	switch len(parts) {
	case 1:
		if _, ok := c.accessOf(who).findVisible(parts[0]); ok {
			return c.Complete(who, Place{Catalog: parts[0]})
		}
		to = Place{from.Catalog, parts[0]}
	case 2:
		to = Place{parts[0], parts[1]}
	default:
		return from, pushdown.Errorf(pushdown.InvalidArgument, "USE takes a catalog, a schema or catalog.schema")
	}
	home, err := c.Complete(who, Place{Catalog: to.Catalog})
	if err != nil || pushdown.SameName(home.Schema, to.Schema) {
		return home, err
	}
	schemas, err := c.Schemas(ctx, who, home.Catalog)
	if err != nil {
		return from, err
	}
	for _, schema := range schemas {
		if pushdown.SameName(schema, to.Schema) {
			return Place{home.Catalog, schema}, nil
		}
	}
	return from, pushdown.Errorf(pushdown.NotFound, "no catalog or schema is named %q; the catalogs are: %s",
		strings.Join(parts, "."), strings.Join(c.Names(who), ", "))
}

// Resolve finds the table that a name of one to three parts means, as DuckDB
// would.
func (c *Catalog) Resolve(ctx context.Context, who auth.Principal, place Place, parts ...string) (Entry, error) {
	if entry, ok := c.systemEntry(who, parts); ok {
		return entry, nil
	}
	a, table := c.accessOf(who), parts[len(parts)-1]
	var candidates []Place
	switch len(parts) {
	case 1:
		candidates = []Place{place}
		if place.Schema != "" {
			candidates = append(candidates, Place{Catalog: place.Catalog})
		}
	case 2:
		if mount, ok := a.findVisible(parts[0]); ok {
			candidates = []Place{{Catalog: mount.Name}}
			if here, err := c.Complete(who, place); err == nil && here.Catalog == mount.Name {
				candidates = []Place{here, candidates[0]}
			}
		}
		candidates = append(candidates, Place{place.Catalog, parts[0]})
	case 3:
		candidates = []Place{{parts[0], parts[1]}}
	}
	denied := false
	for _, candidate := range slices.Compact(candidates) {
		mount, err := a.mount(candidate.Catalog)
		if err != nil {
			return Entry{}, err
		}
		name := pushdown.TableName{Schema: cmp.Or(candidate.Schema, mount.Source.DefaultSchema()), Table: table}
		entry, err := c.resolveIn(ctx, a, mount, name, len(parts) == 1)
		if !errors.Is(err, errAbsent) && !errors.Is(err, errUngranted) {
			return entry, err
		}
		denied = denied || errors.Is(err, errUngranted)
	}
	if denied { // whether or not it exists
		return Entry{}, a.denied("read", fmt.Sprintf("a table %q; %s", strings.Join(parts, "."), c.suggest(ctx, who, table)))
	}
	return Entry{}, pushdown.Errorf(pushdown.NotFound, "table %q does not exist; %s",
		strings.Join(parts, "."), c.suggest(ctx, who, table))
}

// These say why one place has nothing for a name.
var errAbsent, errUngranted = errors.New("absent"), errors.New("not granted")

func (c *Catalog) resolveIn(ctx context.Context, a access, mount Mount, name pushdown.TableName, bare bool) (Entry, error) {
	if view, ok := c.informationView(a.who, name); ok {
		return Entry{Catalog: mount.Name, Name: view.Name(), Table: view}, nil
	}
	restriction, allowed := a.byName(mount, name)
	view, err := c.view(Place{mount.Name, name.Schema}, name.Table, bare)
	switch {
	case view != nil && view.Temporary:
		return c.viewEntry(ctx, a.who, view)
	case !allowed:
		return Entry{}, errUngranted
	case err != nil:
		return Entry{}, err
	case view != nil && restriction != nil && slices.ContainsFunc(restriction.Rules, func(rule Rule) bool { return rule.NamesTable }):
		return Entry{}, pushdown.Errorf(pushdown.PermissionDenied, "%s is a view, and where and mask apply only to tables; grant them on its tables", restriction.Table)
	case view != nil:
		return c.viewEntry(ctx, a.who, view)
	}
	found, failure := a.sourceOf(mount).Table(ctx, name)
	if pushdown.CodeOf(failure) == pushdown.NotFound {
		return Entry{}, errAbsent
	} else if failure == nil {
		name = found.Name() // the source may know the table by another name too
	}
	entry := Entry{Catalog: mount.Name, Name: name}
	entry.Granted, _ = a.byName(mount, name)
	entry.Restriction, err = a.restricted(ctx, mount, name)
	switch {
	case errors.Is(err, errUnlisted) && pushdown.CodeOf(failure) == pushdown.FailedPrecondition: // a folder that is no table
		return Entry{}, failure
	case failure != nil && (err == nil || errors.Is(err, errUnlisted)):
		return Entry{}, cmp.Or(entry.Restriction, entry.Granted).Conceal(failure)
	case err != nil:
		return Entry{}, err
	}
	return c.Holding(ctx, entry, found)
}

func (c *Catalog) viewEntry(ctx context.Context, who auth.Principal, view *View) (entry Entry, err error) {
	entry.Catalog = view.Place.Catalog
	if view.Definition != nil {
		if entry, err = c.Define(ctx, who, view.From, *view.Definition); err != nil {
			return entry, fmt.Errorf("in view %s: %w", view.Name, err)
		}
	}
	entry.Name, entry.View = view.tableName(), view
	return entry, nil
}

// answerWithin keeps a source that is down from delaying an error, or a start, much.
const answerWithin = 2 * time.Second

// suggest names the tables, in any catalog, that are spelt most like table.
func (c *Catalog) suggest(ctx context.Context, who auth.Principal, table string) string {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	wanted := pushdown.FoldName(table)
	best, closest := min(2, len(wanted)/3), []string(nil)
	for _, catalog := range c.Names(who) {
		tables, _ := c.List(ctx, who, catalog) // a source that fails has nothing to suggest
		for _, name := range tables {
			if len(wanted) > len(name.Table)+2*utf8.UTFMax { // too far, and perhaps very long
				continue
			}
			distance := levenshtein.ComputeDistance(wanted, pushdown.FoldName(name.Table))
			if distance < best {
				best, closest = distance, nil
			}
			if distance == best && len(closest) < 3 {
				closest = append(closest, catalog+"."+name.Schema+"."+name.Table)
			}
		}
	}
	if len(closest) == 0 {
		return "SHOW TABLES lists the tables"
	}
	return "did you mean " + strings.Join(closest, " or ") + "?"
}
