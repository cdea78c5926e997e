package remote

import (
	"slices"
	"testing"

	"flightgate/pushdown"
)

func TestSchemasOfSeveralCatalogsGetOneName(t *testing.T) {
	var l listing
	for _, at := range []place{{"db", "public"}, {"db", "sales"}, {"other", "main"}, {"other", "sales"}, {"system", "main"}} {
		l.tables = append(l.tables, listed{name: pushdown.TableName{Table: "Orders"}, place: at})
	}
	l.nameSchemas()
	var got []string
	for _, entry := range l.tables {
		got = append(got, entry.name.Schema)
	}
	if !slices.Equal(got, []string{"main", "sales", "other", "other_sales", "system"}) {
		t.Errorf("got %q", got)
	}
	for _, schema := range []string{"main", "PUBLIC", "db"} {
		if entry, ok := l.find(pushdown.TableName{Schema: schema, Table: "orders"}); !ok || entry.place != l.home {
			t.Errorf("%s: got %v, %t", schema, entry, ok)
		}
	}
}
