package remote

import (
	"sync"
	"time"
)

const (
	// keepFor is how long the upstream's tables, columns and sizes are trusted.
	keepFor    = 30 * time.Second
	maxEntries = 4096
)

// cache holds no lock while it loads: in a cycle, a load would wait for itself.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]cached[V]
}

type cached[V any] struct {
	value V
	at    time.Time
}

func (c *cache[K, V]) get(key K, maxAge time.Duration, load func() (V, error)) (V, error) {
	c.mu.Lock()
	entry, found := c.entries[key]
	c.mu.Unlock()
	if found && time.Since(entry.at) < maxAge {
		return entry.value, nil
	}
	value, err := load()
	if err == nil {
		c.put(key, value)
	}
	return value, err
}

func (c *cache[K, V]) put(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxEntries {
		c.entries = map[K]cached[V]{}
	}
	c.entries[key] = cached[V]{value, time.Now()}
}

// remove reports whether the key was there.
func (c *cache[K, V]) remove(key K) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, found := c.entries[key]
	delete(c.entries, key)
	return found
}

func (c *cache[K, V]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = nil
}
