package catalog

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/internal/auth"
	"flightgate/internal/state"
	"flightgate/pushdown"
)

// names is a source whose first table's schema is its default.
type names []pushdown.TableName

func (n names) DefaultSchema() string                                { return n[0].Schema }
func (n names) Tables(context.Context) ([]pushdown.TableName, error) { return n, nil }
func (names) Close() error                                           { return nil }

func (n names) Table(_ context.Context, name pushdown.TableName) (pushdown.Table, error) {
	for _, each := range n {
		if pushdown.SameName(each.Schema, name.Schema) && pushdown.SameName(each.Table, name.Table) {
			return named{each}, nil
		}
	}
	return nil, pushdown.Errorf(pushdown.NotFound, "no such table")
}

type named struct{ name pushdown.TableName }

func (n named) Name() pushdown.TableName { return n.name }
func (named) Schema() *arrow.Schema      { return arrow.NewSchema(nil, nil) }
func (named) Scan() pushdown.Scan        { return nil }

var anyone auth.Principal

func twoSources(t *testing.T, stateDir string) *Catalog {
	t.Helper()
	folder, err := state.Open(stateDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Close() })
	c, err := New(
		Mount{Name: "lake", Source: names{{Schema: "main", Table: "events"}, {Schema: "sales", Table: "orders"}}},
		Mount{Name: "pg", Source: names{{Schema: "public", Table: "Users"}, {Schema: "hr", Table: "staff"}}},
	)
	if err == nil {
		c, err = c.WithState(folder)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestResolve(t *testing.T) {
	c := twoSources(t, t.TempDir())
	for _, each := range []struct {
		from       Place
		name, want string
	}{
		{Place{}, "EVENTS", "lake.main.events"},
		{Place{}, "sales.orders", "lake.sales.orders"},
		{Place{}, "PG.users", "pg.public.Users"},
		{Place{}, "pg.hr.staff", "pg.hr.staff"},
		{Place{"pg", "hr"}, "pg.staff", "pg.hr.staff"},
		{Place{"pg", "hr"}, "users", "pg.public.Users"},
		{Place{}, "users", "did you mean pg.public.Users?"},
		{Place{}, "evnts", "did you mean lake.main.events?"},
		{Place{}, "nope.main.events", "the catalogs are: lake, pg"},
	} {
		entry, err := c.Resolve(t.Context(), anyone, each.from, strings.Split(each.name, ".")...)
		got := strings.Join(entry.FullName(), ".")
		if pushdown.CodeOf(err) == pushdown.NotFound {
			got = err.Error()
		}
		if !strings.HasSuffix(got, each.want) {
			t.Errorf("%s from %v: got %q, %v; want %q", each.name, each.from, got, err, each.want)
		}
	}
}

func TestViewsAreSharedThroughTheStateFolder(t *testing.T) {
	dir := t.TempDir()
	first, second := twoSources(t, dir), twoSources(t, dir)
	view := View{Place: Place{"lake", "main"}, Name: "Recent", SQL: "FROM events"}
	listed := func() bool {
		all, err := second.List(t.Context(), anyone, "lake")
		return err == nil && slices.Contains(all, Listed{pushdown.TableName{Schema: "main", Table: "Recent"}, true})
	}
	if listed() || first.CreateView(t.Context(), anyone, view, false) != nil || !listed() {
		t.Fatal("the other catalog does not see the view appear")
	}
	if err := second.CreateView(t.Context(), anyone, view, false); pushdown.CodeOf(err) != pushdown.AlreadyExists {
		t.Errorf("creating it again: %v", err)
	}
	if second.DropView(anyone, view.Place, "recent") != nil || listed() {
		t.Error("the view outlives its drop")
	}
}

// The first text is what this version stores, and must open in every later one.
func TestStoredViews(t *testing.T) {
	const header = "flightgate state 1\n"
	const view = `"view":{"place":{"catalog":"lake","schema":"main"},"name":"v","from":{"catalog":"pg","schema":"hr"},"sql":"FROM staff"}}`
	for content, opens := range map[string]bool{
		header + `{"version":1,` + view: true,
		header + `{"version":2,` + view: false,
		header + `{"version":1,"vi`:     false,
	} {
		dir := t.TempDir()
		c := twoSources(t, dir)
		if err := c.CreateView(t.Context(), anyone, View{Place: Place{"lake", "main"}, Name: "v"}, false); err != nil {
			t.Fatal(err)
		}
		files, _ := filepath.Glob(filepath.Join(dir, "views", "*"))
		if err := os.WriteFile(files[0], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		entry, err := c.Resolve(t.Context(), anyone, Place{}, "v")
		if opens && (err != nil || entry.View.SQL != "FROM staff" || entry.View.From != Place{"pg", "hr"}) ||
			!opens && pushdown.CodeOf(err) != pushdown.DataLoss {
			t.Errorf("%s: got %+v, %v", content, entry.View, err)
		}
	}
}
