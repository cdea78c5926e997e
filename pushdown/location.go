package pushdown

import (
	"context"
	"slices"
	"strings"
)

// Locator is a Source whose rows can be reached under more than one name: through
// a partition, a view, a link or a second source. With it, a policy follows the rows.
type Locator interface {
	// Realm is known without asking the source.
	Realm() Realm
	// Locate lists every table as it is now. It may answer from a short-lived cache
	// that is right about the table being read, if one is named.
	Locate(ctx context.Context, reading TableName) ([]TableLocation, error)
}

// Realm bounds where a source's rows can be, so that two sources that cannot share
// rows are never listed to find that out.
type Realm struct {
	// Prefix starts every key of the source's footprints.
	Prefix string
	// Links says that a table can have [Footprint.Borrowed] rows.
	Links bool
}

// Meets reports whether two sources may share rows.
func (r Realm) Meets(other Realm) bool {
	return strings.HasPrefix(r.Prefix, other.Prefix) || strings.HasPrefix(other.Prefix, r.Prefix)
}

// TableLocation is a table, and the means to learn where its rows are.
type TableLocation struct {
	Name TableName
	// Aliases are the names whose policies apply here too: the tables that this is a
	// partition of, or what it would be called but for its neighbours.
	Aliases []TableName
	// Footprint may leave out the last minute's links and hard links, unless it is asked to be fresh.
	Footprint func(ctx context.Context, fresh bool) (Footprint, error)
}

// Footprint is where a table's rows are stored.
type Footprint struct {
	// Own is what the table's definition names, and whoever grants the table knows of.
	Own PrefixSet
	// Borrowed is where links and table logs lead. Anyone who can add a file can add one.
	Borrowed PrefixSet
	// Linked says that some of its own files have hard links.
	Linked bool
	// Absorbed are the tables that its files would be, had nobody added a table log.
	Absorbed []TableName
	// Derived says that the table is computed from those rows, as a view is, so its
	// columns need not be theirs. Anywhere, if set, is a key beneath which it may read anything.
	Derived  bool
	Anywhere string
}

// PrefixSet is a set of key prefixes such as /lake/sales/. Each ends with a slash,
// and stands for all the keys that start with it.
type PrefixSet struct{ sorted []string }

// NewPrefixSet takes keys in any order, and may reorder them.
func NewPrefixSet(keys ...string) PrefixSet {
	slices.Sort(keys)
	var outermost []string
	for _, key := range keys {
		if len(outermost) == 0 || !strings.HasPrefix(key, outermost[len(outermost)-1]) {
			outermost = append(outermost, key)
		}
	}
	return PrefixSet{outermost}
}

// Keys returns the prefixes in order. The caller must not change them.
func (p PrefixSet) Keys() []string { return p.sorted }

// IsEmpty reports whether there is no key.
func (p PrefixSet) IsEmpty() bool { return len(p.sorted) == 0 }

// Holds reports whether a key starts with one of the prefixes.
func (p PrefixSet) Holds(key string) bool {
	// No prefix holds another, so only the key's neighbour in the order can hold it.
	at, found := slices.BinarySearch(p.sorted, key)
	return found || at > 0 && strings.HasPrefix(key, p.sorted[at-1])
}

// Touches reports whether a key starts with one of the prefixes, or one with the key.
func (p PrefixSet) Touches(key string) bool {
	at, _ := slices.BinarySearch(p.sorted, key)
	return at < len(p.sorted) && strings.HasPrefix(p.sorted[at], key) || p.Holds(key)
}

// Overlaps reports whether any key of one set touches the other.
func (p PrefixSet) Overlaps(other PrefixSet) bool {
	if len(p.sorted) > len(other.sorted) {
		p, other = other, p
	}
	return slices.ContainsFunc(p.sorted, other.Touches)
}

// Reaches reports whether a table's own definition can give rows that another has.
func (f Footprint) Reaches(other Footprint) bool {
	return f.Own.Overlaps(other.Own) || f.Own.Overlaps(other.Borrowed) ||
		f.Anywhere != "" && other.Own.Touches(f.Anywhere)
}
