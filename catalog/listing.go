package catalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"flightgate/internal/auth"
	"flightgate/pushdown"
)

// Listing resolves many tables for one call that describes them. It locates each source's
// tables once, so no rows may be read from its entries. It is not safe for concurrent use.
type Listing struct {
	catalog *Catalog
	access  access
	located map[string][]pushdown.TableLocation // by catalog
	places  map[string]map[pushdown.TableName]int
	// naming has the policies that were found to name a table.
	naming  map[*auth.Grant]bool
	indexes map[indexName]keyIndex
}

// Listing starts one, under the present grants.
func (c *Catalog) Listing(who auth.Principal) *Listing {
	l := &Listing{
		catalog: c, access: c.accessOf(who), located: map[string][]pushdown.TableLocation{},
		places: map[string]map[pushdown.TableName]int{}, naming: map[*auth.Grant]bool{}, indexes: map[indexName]keyIndex{},
	}
	l.access.listing = l
	return l
}

// Resolve is [Catalog.Resolve] for a full name. It suggests no other.
func (l *Listing) Resolve(ctx context.Context, name ...string) (Entry, error) {
	if entry, ok := l.catalog.systemEntry(l.access.who, name); ok {
		return entry, nil
	}
	mount, err := l.access.mount(name[0])
	if err != nil {
		return Entry{}, err
	}
	entry, err := l.catalog.resolveIn(ctx, l.access, mount, pushdown.TableName{Schema: name[1], Table: name[2]}, false)
	if errors.Is(err, errUnlisted) { // newer than what was located
		return l.catalog.Resolve(ctx, l.access.who, Place{}, name...)
	}
	return entry, err
}

// place returns the index of the checked table among its catalog's, or -1.
func (q *accessCheck) place(tables []pushdown.TableLocation) int {
	if l := q.listing; l != nil {
		if l.places[q.mount.Name] == nil {
			l.places[q.mount.Name] = make(map[pushdown.TableName]int, len(tables))
			for i, table := range slices.Backward(tables) {
				l.places[q.mount.Name][table.Name] = i
			}
		}
		if at, ok := l.places[q.mount.Name][q.name]; ok {
			return at
		}
	} else if at := slices.IndexFunc(tables, func(table pushdown.TableLocation) bool { return table.Name == q.name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(tables, func(table pushdown.TableLocation) bool { return sameTable(table.Name, q.name) })
}

// indexName says whose terms an index goes by, and whether its footprints are fresh.
type indexName struct {
	role     *auth.Grant // its first
	catalog  string
	forLinks bool
}

// keyIndex has the keys of some tables' footprints, in order.
type keyIndex []indexedKey

type indexedKey struct {
	key   string
	table int
}

// rivals returns the indexes, in order, of all tables that may be in [accessCheck.conflict] with a
// footprint. For a single check that is every table, as an index would cost more than it saves.
func (q *accessCheck) rivals(r role, mount Mount, tables []pushdown.TableLocation, footprint pushdown.Footprint) (found []int, err error) {
	if q.listing == nil {
		for i := range tables {
			found = append(found, i)
		}
		return found, nil
	}
	name := indexName{&r[0], mount.Name, footprint.Linked || !footprint.Borrowed.IsEmpty()}
	index, ok := q.listing.indexes[name]
	if !ok {
		if index, err = indexOf(q.ctx, r, mount, tables, name.forLinks); err != nil {
			return nil, err
		}
		q.listing.indexes[name] = index
	}
	for _, key := range keysOf(footprint) {
		found = index.appendTouching(found, key)
	}
	if footprint.Anywhere != "" {
		found = index.appendTouching(found, footprint.Anywhere)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

func keysOf(footprint pushdown.Footprint) []string {
	return slices.Concat(footprint.Own.Keys(), footprint.Borrowed.Keys())
}

// indexOf takes in the tables that have a policy and, for links, those that are not granted.
func indexOf(ctx context.Context, r role, mount Mount, tables []pushdown.TableLocation, forLinks bool) (index keyIndex, _ error) {
	for i, table := range tables {
		if t := r.termsOf(mount, table); len(t.tiers) == 0 && (t.granted || !forLinks) {
			continue
		}
		footprint, err := table.Footprint(ctx, forLinks)
		if err != nil {
			return nil, err
		}
		for _, key := range keysOf(footprint) {
			index = append(index, indexedKey{key, i})
		}
	}
	slices.SortFunc(index, func(a, b indexedKey) int { return cmp.Compare(a.key, b.key) })
	return index, nil
}

// appendTouching adds the tables with a key that starts with this one, or that this one starts with.
func (x keyIndex) appendTouching(tables []int, key string) []int {
	for end := 1; end <= len(key); end++ {
		if end < len(key) && key[end-1] != '/' {
			continue
		}
		at, _ := slices.BinarySearchFunc(x, key[:end], func(each indexedKey, key string) int { return cmp.Compare(each.key, key) })
		for ; at < len(x) && (x[at].key == key[:end] || strings.HasPrefix(x[at].key, key)); at++ {
			tables = append(tables, x[at].table)
		}
	}
	return tables
}
