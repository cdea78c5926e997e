package cache

import (
	"context"
	"math"
	"sync"

	"github.com/maypok86/otter/v2"
)

// EntryBytes is roughly what an entry takes up, and is added to each value's size.
const EntryBytes = 256

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	entries *otter.Cache[K, entry[V]]
	member  *member

	mu     sync.Mutex // orders the calls of Put
	newest K
}

type entry[V any] struct {
	value V
	bytes int64
	// pinned entries weigh nothing, so they are never evicted.
	pinned bool
}

// New returns a cache of about maxBytes, or less as [SetTotal] requires.
func New[K comparable, V any](maxBytes int64) *Cache[K, V] {
	c := &Cache[K, V]{entries: otter.Must(&otter.Options[K, entry[V]]{
		MaximumWeight: uint64(max(maxBytes, 1)),
		Weigher: func(_ K, e entry[V]) uint32 {
			if e.pinned {
				return 0
			}
			return uint32(min(e.bytes+EntryBytes, math.MaxUint32))
		},
		// Evict on the caller's goroutine. Otter's expiry is left out for the
		// same reason: it starts a goroutine that someone would have to stop.
		Executor: func(evict func()) { evict() },
	})}
	c.member = &member{c.size, c.shrink}
	register(c.member)
	return c
}

func (c *Cache[K, V]) size() (all, pinned int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pinned = c.pinnedBytes()
	return int64(c.entries.WeightedSize()) + pinned, pinned
}

func (c *Cache[K, V]) pinnedBytes() int64 {
	if e, ok := c.entries.GetEntryQuietly(c.newest); ok && e.Value.pinned {
		return e.Value.bytes + EntryBytes
	}
	return 0
}

func (c *Cache[K, V]) shrink(to int64, keepsPinned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch pinned := c.pinnedBytes(); {
	case keepsPinned:
	case pinned > to:
		c.entries.Invalidate(c.newest)
	default:
		to -= pinned
	}
	own := c.entries.GetMaximum()
	c.entries.SetMaximum(min(own, uint64(max(to, 1))))
	c.entries.SetMaximum(own)
}

// Get returns the key's value, if the cache has it.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	e, ok := c.entries.GetIfPresent(key)
	return e.value, ok
}

// Put sets the key's value. It stays until the next Put, even if it is larger than the
// cache; else one large table would never be cached. Only the total can evict it sooner.
func (c *Cache[K, V]) Put(key K, value V, bytes int64) {
	defer c.member.grew(bytes, true)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(key, value, bytes)
}

// GetOrPut returns the key's value, and first puts a small new one if there
// is none. create must not use the cache.
func (c *Cache[K, V]) GetOrPut(key K, create func() V) V {
	value, ok := c.Get(key)
	if ok {
		return value
	}
	defer c.member.grew(0, true)
	c.mu.Lock()
	defer c.mu.Unlock()
	if value, ok = c.Get(key); !ok {
		value = create()
		c.put(key, value, 0)
	}
	return value
}

func (c *Cache[K, V]) put(key K, value V, bytes int64) {
	c.entries.Set(key, entry[V]{value, bytes, true})
	if previous := c.newest; previous != key {
		c.newest = key
		c.entries.ComputeIfPresent(previous, func(e entry[V]) (entry[V], otter.ComputeOp) {
			e.pinned = false
			return e, otter.WriteOp
		})
	}
}

// Load returns the key's value, and calls load for it and its size if need be.
// Callers that want one key at once share one load, so a load must never wait
// for its own key. Errors are not kept, and one that comes of a caller's
// cancellation does not reach the others.
func (c *Cache[K, V]) Load(ctx context.Context, key K, load func() (V, int64, error)) (V, error) {
	isNew := false
	e, err := c.entries.Get(ctx, key, otter.LoaderFunc[K, entry[V]](func(context.Context, K) (e entry[V], err error) {
		e.value, e.bytes, err = load()
		isNew = err == nil
		return e, err
	}))
	if isNew {
		c.member.grew(e.bytes, false)
	}
	if err != nil && err == ctx.Err() { //nolint:errorlint // only the bare error lacks its cause
		err = context.Cause(ctx)
	}
	return e.value, err
}

// Remove reports whether the key was there.
func (c *Cache[K, V]) Remove(key K) bool {
	_, found := c.entries.Invalidate(key)
	return found
}

// Clear removes every key.
func (c *Cache[K, V]) Clear() { c.entries.InvalidateAll() }

// Values returns the values, in no order.
func (c *Cache[K, V]) Values() (all []V) {
	for e := range c.entries.Values() {
		all = append(all, e.value)
	}
	return all
}
