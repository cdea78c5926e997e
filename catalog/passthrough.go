package catalog

import (
	"context"
	"net/url"
	"strings"

	"flightgate/pushdown"
)

// passThrough makes a table of a statement in a source's own dialect. No grant can follow
// what that reads, so it takes as much as a path does.
func (a access) passThrough(ctx context.Context, m Mount, definition pushdown.Definition) (Entry, error) {
	for _, reached := range a.mounts {
		if (reached.Name == m.Name || sharesServer(m, reached)) && !a.readsAll(reached) {
			return Entry{}, a.denied("use", pushdown.StatementName+" on "+m.Name+
				", which takes read on all of it, and of any source on the same data, with no where or mask")
		}
	}
	source, ok := m.Source.(pushdown.Passthrough)
	switch {
	case !ok:
		return Entry{}, pushdown.Errorf(pushdown.InvalidArgument, "source %s runs no SQL of its own; remote_query is for databases and Flight SQL servers", m.Name)
	case !m.RemoteQuery:
		return Entry{}, pushdown.Errorf(pushdown.PermissionDenied, "remote_query is off for source %s; give the source the option remote_query: true", m.Name)
	case m.Name == a.transaction.catalog:
		return Entry{}, pushdown.Errorf(pushdown.FailedPrecondition,
			"remote_query would not see this transaction's changes to source %s; commit them first, or copy its rows to a table beforehand", m.Name)
	}
	table, err := source.Statement(ctx, definition.Statement)
	name := pushdown.TableName{Schema: m.Source.DefaultSchema(), Table: pushdown.StatementName}
	return Entry{Catalog: m.Name, Name: name, Table: table, Unguarded: table, Definition: &definition}, err
}

// sharesServer finds two sources that are catalogs of one server, whose statements can name
// each other's tables. A [pushdown.Locator] has a realm to say so.
func sharesServer(a, b Mount) bool {
	host := func(m Mount) string {
		address, err := url.Parse(m.Address)
		if _, isLocator := m.Source.(pushdown.Locator); isLocator || err != nil {
			return ""
		}
		return strings.ToLower(address.Host)
	}
	return host(a) != "" && host(a) == host(b)
}
