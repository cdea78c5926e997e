package catalog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// locatedNames counts how often a footprint is asked for.
type locatedNames struct {
	names
	footprints []pushdown.Footprint
	asked      int
}

func (*locatedNames) Realm() pushdown.Realm { return pushdown.Realm{Prefix: "/", Links: true} }

func (l *locatedNames) Locate(context.Context, pushdown.TableName) (tables []pushdown.TableLocation, _ error) {
	for i, name := range l.names {
		tables = append(tables, pushdown.TableLocation{Name: name, Footprint: func(context.Context, bool) (pushdown.Footprint, error) {
			l.asked++
			return l.footprints[i], nil
		}})
	}
	return tables, nil
}

func TestListingAgreesWithSingleChecksAtLinearCost(t *testing.T) {
	const tables = 150
	random := rand.New(rand.NewPCG(1, 2))
	key := func() string {
		if random.IntN(10) == 0 {
			return fmt.Sprintf("/%d/", random.IntN(40))
		}
		return fmt.Sprintf("/%d/%d/", random.IntN(40), random.IntN(4))
	}
	source := &locatedNames{}
	for i := range tables {
		footprint := pushdown.Footprint{Own: pushdown.NewPrefixSet(key()), Derived: i%5 == 0}
		if i%4 == 0 {
			footprint.Borrowed = pushdown.NewPrefixSet(key(), key())
		} else if i%7 == 0 {
			footprint.Anywhere = key()
		}
		source.names = append(source.names, pushdown.TableName{Schema: []string{"open", "guarded", "closed"}[i%3], Table: fmt.Sprint("t", i)})
		source.footprints = append(source.footprints, footprint)
	}
	c, _ := New()
	c = c.WithGuard(func(_ context.Context, table pushdown.Table, _ *Restriction) (pushdown.Table, error) {
		return table, nil
	})
	grants := []auth.Grant{{Privilege: auth.Read, On: []string{"db", "open"}}, {Privilege: auth.Read, On: []string{"db", "guarded"}, Where: "x"}}
	policy := &auth.Policy{Members: map[string]auth.Member{"ana": {Roles: []string{"r"}}}, Roles: map[string][]auth.Grant{"r": grants}}
	if err := c.Replace(policy, Mount{Name: "db", Source: source}); err != nil {
		t.Fatal(err)
	}
	ana, refused, asked := auth.Principal{Name: "ana"}, 0, 0
	listing := c.Listing(ana)
	for _, name := range source.names {
		if name.Schema == "closed" {
			continue
		}
		_, want := c.Resolve(t.Context(), ana, Place{}, "db", name.Schema, name.Table)
		source.asked = 0
		if _, got := listing.Resolve(t.Context(), "db", name.Schema, name.Table); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%v gave %v, want %v", name, got, want)
		} else if got != nil {
			refused++
		}
		asked += source.asked
	}
	if refused < 10 || refused > 90 || asked > 3*tables {
		t.Errorf("%d tables were refused, after asking for %d footprints", refused, asked)
	}
}
