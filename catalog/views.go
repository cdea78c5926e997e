package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// View is a name for a query, or for a table described by its files.
type View struct {
	// Place and Name say what it is called.
	Place Place  `json:"place"`
	Name  string `json:"name"`
	// From is where the names and paths in it are looked up.
	From Place `json:"from"`
	// It has either SQL, whose columns Aliases may rename, or a Definition.
	SQL        string               `json:"sql,omitempty"`
	Aliases    []string             `json:"aliases,omitempty"`
	Definition *pushdown.Definition `json:"definition,omitempty"`
	// Columns are those of SQL when the view was made.
	Columns   []Column `json:"columns,omitempty"`
	Temporary bool     `json:"temporary,omitempty"`
}

// Column is a name and a type as DuckDB spells it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// storedView is the format of a lasting view's file.
type storedView struct {
	Version int  `json:"version"`
	View    View `json:"view"`
}

const (
	viewVersion     = 1
	maxLastingViews = 10_000
)

// FullName returns the catalog, schema and view names.
func (v View) FullName() []string { return []string{v.Place.Catalog, v.Place.Schema, v.Name} }

func (v View) tableName() pushdown.TableName {
	return pushdown.TableName{Schema: v.Place.Schema, Table: v.Name}
}

// mountForView finds the catalog of a lasting view that who may create or drop.
func (c *Catalog) mountForView(who auth.Principal, view View) (Mount, error) {
	a := c.accessOf(who)
	mount, err := a.mount(view.Place.Catalog)
	if err == nil && !a.may(auth.Write, mount, view.tableName()) {
		err = a.denied("write", strings.Join(view.FullName(), ".")+", as a lasting view needs; a temporary one needs no grant")
	}
	return mount, err
}

func viewKey(place Place, name string) string {
	return pushdown.FoldName(strings.Join([]string{place.Catalog, place.Schema, name}, "\x00"))
}

// WithState returns the catalog with lasting views, kept in folder.
func (c *Catalog) WithState(folder *state.Folder) (*Catalog, error) {
	shelf, err := folder.Shelf("views")
	with := *c
	with.lasting = shelf
	return &with, err
}

// WithTemporary returns the catalog as a session with these views sees it. They
// hide anything else of the same name.
func (c *Catalog) WithTemporary(views []View) *Catalog {
	with := *c
	with.temporary = views
	return &with
}

func decodeView(content []byte) (View, error) {
	var stored storedView
	if err := json.Unmarshal(content, &stored); err != nil || stored.Version != viewVersion {
		return View{}, errors.New("it is damaged, or from a newer version of Flightgate")
	}
	return stored.View, nil
}

// view finds a view in a complete place. A bare name also finds a temporary
// view that was made in another.
func (c *Catalog) view(place Place, name string, bare bool) (*View, error) {
	for _, view := range c.temporary {
		if viewKey(view.Place, view.Name) == viewKey(place, name) || bare && pushdown.SameName(view.Name, name) {
			return &view, nil
		}
	}
	if c.lasting == nil {
		return nil, nil
	}
	var view View
	content, err := c.lasting.Get(viewKey(place, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		view, err = decodeView(content)
	}
	if err != nil {
		return nil, pushdown.Errorf(pushdown.DataLoss, "view %q cannot be read: %w; drop or replace it", name, err)
	}
	return &view, nil
}

// views lists one catalog's views, but for any that are damaged.
func (c *Catalog) views(who auth.Principal, catalog string) ([]View, error) {
	views := slices.Clone(c.temporary)
	if c.lasting != nil {
		documents, err := c.lasting.All()
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			if view, err := decodeView(document.Content); err == nil && !slices.ContainsFunc(c.temporary, view.sameName) && c.Shows(who, view.Place.Catalog, view.tableName()) {
				views = append(views, view)
			}
		}
	}
	return slices.DeleteFunc(views, func(view View) bool { return !pushdown.SameName(view.Place.Catalog, catalog) }), nil
}

func (v View) sameName(other View) bool {
	return viewKey(v.Place, v.Name) == viewKey(other.Place, other.Name)
}

// Locate returns where something new with this name would go.
func (c *Catalog) Locate(ctx context.Context, who auth.Principal, from Place, parts ...string) (Place, string, error) {
	name := parts[len(parts)-1]
	if len(parts) == 1 {
		place, err := c.Complete(who, from)
		return place, name, err
	}
	place, err := c.Use(ctx, who, from, parts[:len(parts)-1]...)
	return place, name, err
}

// CreateView stores a lasting view. It never takes a table's name.
func (c *Catalog) CreateView(ctx context.Context, who auth.Principal, view View, replace bool) error {
	if c.lasting == nil {
		return pushdown.Errorf(pushdown.FailedPrecondition, "there is no state folder to keep views in")
	}
	name := strings.Join(view.FullName(), ".")
	mount, err := c.mountForView(who, view)
	if err != nil {
		return err
	}
	tables, err := mount.Source.Tables(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(tables, view.hides) {
		return pushdown.Errorf(pushdown.AlreadyExists, "%s is a table; give the view another name", name)
	}
	if all, err := c.lasting.All(); err == nil && len(all) >= maxLastingViews {
		return pushdown.Errorf(pushdown.ResourceExhausted, "there are already %d views, which is the limit", len(all))
	}
	content, err := json.Marshal(storedView{viewVersion, view})
	if err == nil {
		err = c.lasting.Put(viewKey(view.Place, view.Name), content, replace)
	}
	if errors.Is(err, fs.ErrExist) {
		return pushdown.Errorf(pushdown.AlreadyExists, "view %s already exists; use CREATE OR REPLACE VIEW", name)
	}
	return err
}

func (v View) hides(table pushdown.TableName) bool {
	return pushdown.SameName(table.Schema, v.Place.Schema) && pushdown.SameName(table.Table, v.Name)
}

// RenameView gives a lasting view another name in its schema.
func (c *Catalog) RenameView(ctx context.Context, who auth.Principal, place Place, name, to string) error {
	if _, err := c.mountForView(who, View{Place: place, Name: name}); err != nil {
		return err
	}
	view, err := c.WithTemporary(nil).view(place, name, false)
	if err != nil || view == nil {
		return cmp.Or(err, errNoView(place, name))
	}
	isRespelt := pushdown.SameName(name, to)
	view.Name = to
	if err := c.CreateView(ctx, who, *view, isRespelt); err != nil || isRespelt {
		return err
	}
	return c.DropView(who, place, name)
}

func errNoView(place Place, name string) error {
	return pushdown.Errorf(pushdown.NotFound, "view %s.%s.%s does not exist", place.Catalog, place.Schema, name)
}

// DropView forgets a lasting view, or gives a NotFound error.
func (c *Catalog) DropView(who auth.Principal, place Place, name string) error {
	if _, err := c.mountForView(who, View{Place: place, Name: name}); err != nil {
		return err
	}
	err := fs.ErrNotExist
	if c.lasting != nil {
		err = c.lasting.Delete(viewKey(place, name))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errNoView(place, name)
	}
	return err
}
