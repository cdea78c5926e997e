package fileformat

import (
	"context"
	"path"
	"slices"
	"strings"

	"flightgate/fileformat/internal/listing"
	"flightgate/fileformat/internal/table"
	"flightgate/internal/storage"
	"flightgate/partitioning"
	"flightgate/pushdown"
)

var _ pushdown.Locator = (*Source)(nil)

// Realm implements [pushdown.Locator]. A Delta log can borrow files on any store.
func (s *Source) Realm() pushdown.Realm {
	return pushdown.Realm{Prefix: s.store.Locator().Key(storage.Root), Links: true}
}

// Locate implements [pushdown.Locator].
func (s *Source) Locate(ctx context.Context, _ pushdown.TableName) ([]pushdown.TableLocation, error) {
	found, err := s.names.Get(ctx)
	if err != nil {
		return nil, err
	}
	if known := found.placed.Load(); known != nil {
		return *known, nil
	}
	placed := make([]pushdown.TableLocation, len(found.tables))
	for i, at := range found.tables {
		placed[i] = pushdown.TableLocation{Name: at.Name, Aliases: s.aliasesOf(at), Footprint: func(ctx context.Context, fresh bool) (pushdown.Footprint, error) {
			return s.set.Tracker(at).Footprint(ctx, fresh), ctx.Err()
		}}
	}
	found.placed.Store(&placed)
	return placed, nil
}

// aliasesOf returns the names that a table takes when its neighbours come and go.
func (s *Source) aliasesOf(at table.Location) (aliases []pushdown.TableName) {
	if at.Path == "" || at.Path == storage.Root {
		return nil
	}
	folder, name := path.Split(strings.ToValidUTF8(at.Path, "\uFFFD"))
	schemas, tables := []string{mainSchema}, []string{name, listing.Stem(name), folder + name}
	if folder = strings.TrimSuffix(folder, "/"); folder != "" {
		schemas = []string{folder, listing.Stem(folder)}
	} else if partitioning.IsNumbered(name) { // alone, such folders make the source one table
		tables = append(tables, listing.Stem(s.store.Name()))
	}
	for _, schema := range schemas {
		for _, name := range tables {
			if alias := (pushdown.TableName{Schema: schema, Table: name}); alias != at.Name && !slices.Contains(aliases, alias) {
				aliases = append(aliases, alias)
			}
		}
	}
	return aliases
}
