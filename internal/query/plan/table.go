package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"flightgate/catalog"
	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// TableRef finds a table again, by its full name or else by its definition.
type TableRef struct {
	Name       []string             `json:"name"`
	Definition *pushdown.Definition `json:"definition,omitempty"`
}

// RefOf returns the reference to an entry's table.
func RefOf(entry catalog.Entry) TableRef { return TableRef{entry.FullName(), entry.Definition} }

func (r TableRef) String() string { return strings.Join(r.Name, ".") }

// Identity is the same for all ways to name a table.
func (r TableRef) Identity() string {
	if r.Definition != nil {
		return fmt.Sprintf("%q %q", r.Name[0], *r.Definition)
	}
	return strings.Join(r.Name, "\x00")
}

// IsCatalogListing reports whether the catalog gives the table, and not its source.
func (r TableRef) IsCatalogListing() bool { return r.Name[1] == "information_schema" }

// IsInSnapshot reports whether the table is read at its source's instant for the query.
func (r TableRef) IsInSnapshot() bool {
	return !r.IsCatalogListing() && (r.Definition == nil || r.Definition.Statement == "")
}

// Resolve returns the table as it is now.
func (r TableRef) Resolve(ctx context.Context, tables *catalog.Catalog, who auth.Principal) (catalog.Entry, error) {
	if r.Definition != nil {
		return tables.DefineIn(ctx, who, r.Name[0], *r.Definition)
	}
	return tables.Resolve(ctx, who, catalog.Place{}, r.Name...)
}

// HiddenColumns returns those that a table gives only when they are named.
func HiddenColumns(table pushdown.Table) []arrow.Field {
	if hidden, ok := table.(pushdown.HiddenColumns); ok {
		return hidden.Hidden()
	}
	return nil
}
