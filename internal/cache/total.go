package cache

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
)

// slack is the part of the total that may be added between two looks at all caches.
const slack = 16

// member is a cache of any type.
type member struct {
	// size returns the bytes of all entries, and of the one that is pinned.
	size   func() (all, pinned int64)
	shrink func(to int64, keepsPinned bool)
}

// total is the process's, as memory is. It holds caches weakly, so none needs closing.
var total struct {
	limit, added atomic.Int64

	mu      sync.Mutex
	members []weak.Pointer[member]
	// favored made the last large Put, whose value stays whatever its size.
	favored weak.Pointer[member]
}

// SetTotal bounds all of the process's caches together. Zero means no bound.
func SetTotal(bytes int64) {
	total.limit.Store(bytes)
	balance(nil)
}

func register(m *member) {
	total.mu.Lock()
	defer total.mu.Unlock()
	if len(total.members) == cap(total.members) {
		total.members = slices.DeleteFunc(total.members, func(old weak.Pointer[member]) bool { return old.Value() == nil })
	}
	total.members = append(total.members, weak.Make(m))
}

// grew follows each new value. The caller holds no cache's lock.
func (m *member) grew(bytes int64, isPinned bool) {
	step := total.limit.Load() / slack
	switch bytes += EntryBytes; {
	case step == 0:
	case bytes > step && isPinned:
		balance(m)
	case total.added.Add(bytes) > step:
		balance(nil)
	}
}

// balance cuts the largest caches down to one size, at which all fit. So a cache that is
// alone may have it all, and a small one never loses to a large one.
func balance(favored *member) {
	total.mu.Lock()
	defer total.mu.Unlock()
	if total.added.Store(0); favored != nil {
		total.favored = weak.Make(favored)
	}
	type measured struct {
		*member
		bytes int64
	}
	limit := cmp.Or(total.limit.Load(), math.MaxInt64)
	left, favored := limit-limit/slack, total.favored.Value()
	var caches []measured
	for _, each := range total.members {
		if m := each.Value(); m != nil {
			all, pinned := m.size()
			if m == favored { // the others make way for it, but keep enough to work
				all, left = all-pinned, left-min(pinned, limit/2)
			}
			caches = append(caches, measured{m, all})
		}
	}
	slices.SortFunc(caches, func(a, b measured) int { return cmp.Compare(a.bytes, b.bytes) })
	for i, c := range caches {
		share := left / int64(len(caches)-i)
		if c.bytes > share {
			c.shrink(share, c.member == favored)
		}
		left -= min(c.bytes, share)
	}
}
