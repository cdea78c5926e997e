package fileformat

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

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
func (s *Source) Locate(ctx context.Context, _ pushdown.TableName) ([]pushdown.Placed, error) {
	found, err := s.names.get(ctx)
	if err != nil {
		return nil, err
	}
	if known := found.placed.Load(); known != nil {
		return *known, nil
	}
	placed := make([]pushdown.Placed, len(found.tables))
	for i, at := range found.tables {
		placed[i] = pushdown.Placed{Name: at.name, Aliases: s.aliasesOf(at), Footprint: func(ctx context.Context, fresh bool) (pushdown.Footprint, error) {
			return s.footprintOf(ctx, at, fresh), ctx.Err()
		}}
	}
	found.placed.Store(&placed)
	return placed, nil
}

// aliasesOf returns the names that a table takes when its neighbours come and go.
func (s *Source) aliasesOf(at location) (aliases []pushdown.TableName) {
	if at.path == "" || at.path == storage.Root {
		return nil
	}
	folder, name := path.Split(strings.ToValidUTF8(at.path, "\uFFFD"))
	schemas, tables := []string{mainSchema}, []string{name, stem(name), folder + name}
	if folder = strings.TrimSuffix(folder, "/"); folder != "" {
		schemas = []string{folder, stem(folder)}
	} else if partitioning.IsNumbered(name) { // alone, such folders make the source one table
		tables = append(tables, stem(s.store.Name()))
	}
	for _, schema := range schemas {
		for _, table := range tables {
			if alias := (pushdown.TableName{Schema: schema, Table: table}); alias != at.name && !slices.Contains(aliases, alias) {
				aliases = append(aliases, alias)
			}
		}
	}
	return aliases
}

type datedFootprint struct {
	pushdown.Footprint
	taken time.Time
}

// footprintOf trusts an earlier one where the table's folder covers any file added since.
// All that it can lack is a new link to files that were open until then.
func (s *Source) footprintOf(ctx context.Context, at location, fresh bool) pushdown.Footprint {
	t := s.trackerOf(at)
	if last := t.lastFootprint.Load(); last != nil && !fresh && at.options == nil && time.Since(last.taken) < fullLoadPeriod {
		return last.Footprint
	}
	now := &datedFootprint{taken: time.Now()}
	if now.Footprint = s.currentFootprint(ctx, t); ctx.Err() == nil {
		t.lastFootprint.Store(now)
	}
	return now.Footprint
}

// currentFootprint goes by the listing alone if the table cannot be read, as one bad
// file must not lift a policy from the others.
func (s *Source) currentFootprint(ctx context.Context, t *tracker) pushdown.Footprint {
	at := t.at
	snapshot, err := t.current(ctx)
	if err != nil {
		listed, _ := newTracker(s, at, at.options).list(ctx)
		return s.footprint(at, listed)
	}
	if snapshot.footprint.Load() == nil {
		snapshot.footprint.Store(new(s.footprint(at, snapshot.listing)))
	}
	return *snapshot.footprint.Load()
}

func (s *Source) footprint(at location, listed listing) pushdown.Footprint {
	locator := s.store.Locator()
	var own, targets, identities []string
	linked := false
	for _, folder := range []string{at.path, listed.deltaFolder} {
		if folder != "" {
			own, targets = append(own, locator.Key(folder)), append(targets, locator.Target(folder).Key)
		}
	}
	for _, file := range listed.files {
		key := locator.Key(file.Path)
		if listed.delta == nil { // a log may name any file
			own = append(own, key)
		}
		target := locator.Target(file.Path)
		if targets = append(targets, target.Key); target.Identity != "" && target.Key == key {
			identities, linked = append(identities, target.Identity), linked || target.Linked
		}
	}
	declared := pushdown.PlacesOf(own...)
	return pushdown.Footprint{
		Own:      pushdown.PlacesOf(append(own, identities...)...),
		Borrowed: pushdown.PlacesOf(slices.DeleteFunc(targets, declared.Holds)...),
		Linked:   linked,
		Absorbed: absorbedBy(at, listed),
	}
}

// randomPrefixLength is that of the folders over which Delta writers spread their files.
const randomPrefixLength = 2

// absorbedBy names the tables of a schema's folder whose files a log above them lists.
func absorbedBy(at location, listed listing) (names []pushdown.TableName) {
	if listed.delta == nil || at.options != nil || strings.Contains(at.path, "/") {
		return nil
	}
	found := map[pushdown.TableName]bool{}
	for _, file := range listed.files {
		parts := strings.SplitN(file.Path, "/", tableDepth+1)
		if len(parts) > tableDepth && isPlainFolder(parts[0]) && isPlainFolder(parts[1]) && len(parts[1]) > randomPrefixLength {
			found[pushdown.TableName{Schema: stem(parts[0]), Table: stem(parts[1])}] = true
		}
	}
	return slices.Collect(maps.Keys(found))
}
