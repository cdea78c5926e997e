package source

import (
	"context"
	"net/url"
	"reflect"
	"slices"
	"sync"
	"time"

	"flightgate/jdbc/internal/dialect"
	"flightgate/pushdown"
)

// lineageShare keeps the catalog's lineage for this many times as long as it took
// to read, so that listing thousands of tables does not read it for each.
const lineageShare = 20

var _ pushdown.Locator = (*source)(nil)

// lineage is which tables of a database share rows.
type lineage struct {
	prefix    string
	relations map[pushdown.TableName]dialect.Relation
	children  map[pushdown.TableName][]pushdown.TableName
	tables    []pushdown.TableLocation
	expires   time.Time
}

func (s *source) Realm() pushdown.Realm {
	return pushdown.Realm{Prefix: s.dialect.Realm()}
}

func (s *source) Locate(ctx context.Context, reading pushdown.TableName) ([]pushdown.TableLocation, error) {
	if known := s.lineage.Load(); known != nil && known.vouchesFor(reading) {
		return known.tables, nil
	}
	var server string
	var relations []dialect.Relation
	var began time.Time
	if err := s.pool.Borrow(ctx, func(conn dialect.Conn) (err error) {
		began = time.Now()
		server, relations, err = conn.Relations(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	found := newLineage(s.Realm().Prefix+url.PathEscape(server)+"/", relations)
	found.expires = began.Add(min(metadataLife, lineageShare*time.Since(began)))
	s.lineage.Store(found)
	return found.tables, nil
}

// vouchesFor is false for a view, which can be redefined under the same name and columns.
func (l *lineage) vouchesFor(name pushdown.TableName) bool {
	relation, known := l.relations[name]
	return time.Now().Before(l.expires) && (known && !relation.Derived || name == pushdown.TableName{})
}

func newLineage(prefix string, relations []dialect.Relation) *lineage {
	l := &lineage{prefix: prefix, relations: map[pushdown.TableName]dialect.Relation{}, children: map[pushdown.TableName][]pushdown.TableName{}}
	for _, relation := range relations {
		l.relations[relation.Name] = relation
		for _, parent := range relation.Parents {
			l.children[parent] = append(l.children[parent], relation.Name)
		}
	}
	for _, relation := range relations {
		footprint := sync.OnceValue(func() pushdown.Footprint { return l.footprint(relation.Name) })
		l.tables = append(l.tables, pushdown.TableLocation{
			Name:      relation.Name,
			Aliases:   reachable(relation.Name, func(name pushdown.TableName) []pushdown.TableName { return l.relations[name].Parents })[1:],
			Footprint: func(context.Context, bool) (pushdown.Footprint, error) { return footprint(), nil },
		})
	}
	return l
}

// footprint has a key for each relation that a scan of the table can read.
func (l *lineage) footprint(name pushdown.TableName) pushdown.Footprint {
	footprint := pushdown.Footprint{Derived: l.relations[name].Derived}
	var keys []string
	for _, read := range reachable(name, func(name pushdown.TableName) []pushdown.TableName {
		return slices.Concat(l.children[name], l.relations[name].Reads)
	}) {
		keys = append(keys, l.prefix+url.PathEscape(read.Schema)+"/"+url.PathEscape(read.Table)+"/")
		if l.relations[read].Opaque {
			footprint.Anywhere = l.prefix
		}
	}
	footprint.Own = pushdown.NewPrefixSet(keys...)
	return footprint
}

// reachable returns start, and then all that next leads to.
func reachable(start pushdown.TableName, next func(pushdown.TableName) []pushdown.TableName) []pushdown.TableName {
	all, seen := []pushdown.TableName{start}, map[pushdown.TableName]bool{start: true}
	for i := 0; i < len(all); i++ {
		for _, name := range next(all[i]) {
			if !seen[name] {
				all, seen[name] = append(all, name), true
			}
		}
	}
	return all
}

// mayShow reports whether t may show rows of another table. Another source may be the
// same database under another URL. In doubt, it may.
func (t *table) mayShow(ctx context.Context, other *table) bool {
	if reflect.TypeOf(t.source.dialect) != reflect.TypeOf(other.source.dialect) || !t.remote.IsView && !overlap(t.remote, other.remote) {
		return false
	}
	if t.source == other.source && !t.remote.IsView {
		return true
	}
	read, isKnown := t.footprint(ctx)
	if !isKnown || t.remote.IsView && !read.Derived { // a foreign table may lead anywhere
		return true
	}
	written, isKnown := other.footprint(ctx)
	return !isKnown || read.Reaches(written)
}

// overlap reports whether two tables would share rows if they were in one database.
func overlap(a, b *dialect.Table) bool {
	inA := map[pushdown.TableName]bool{a.Name: true}
	for _, name := range a.Descendants {
		inA[name] = true
	}
	return inA[b.Name] || slices.ContainsFunc(b.Descendants, func(name pushdown.TableName) bool { return inA[name] })
}

func (t *table) footprint(ctx context.Context) (_ pushdown.Footprint, isKnown bool) {
	all, err := t.source.Locate(ctx, t.Name())
	at := slices.IndexFunc(all, func(located pushdown.TableLocation) bool { return located.Name == t.Name() })
	if err != nil || at < 0 {
		return pushdown.Footprint{}, false
	}
	footprint, err := all[at].Footprint(ctx, true)
	return footprint, err == nil
}
