package fileformat

import (
	"container/list"
	"sync"
)

// cache drops the least recently used values once their sizes exceed its
// bound. The newest always stays, or one large table would never be cached.
type cache[K comparable, V any] struct {
	mu     sync.Mutex
	room   int64
	byKey  map[K]*list.Element
	recent list.List
}

type cached[K comparable, V any] struct {
	key   K
	value V
	bytes int64
}

// entryBytes is roughly what a cache entry, or a listed file, takes up.
const entryBytes = 256

func newCache[K comparable, V any](bound int64) *cache[K, V] {
	return &cache[K, V]{room: bound, byKey: map[K]*list.Element{}}
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.touch(key)
}

// obtain returns the key's value, making it first if there is none.
func (c *cache[K, V]) obtain(key K, create func() V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.touch(key)
	if !ok {
		value = create()
		c.insert(key, value, 0)
	}
	return value
}

func (c *cache[K, V]) put(key K, value V, bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.insert(key, value, bytes)
}

func (c *cache[K, V]) drop(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if element, ok := c.byKey[key]; ok {
		c.remove(element)
	}
}

func (c *cache[K, V]) values() (all []V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, element := range c.byKey {
		all = append(all, element.Value.(*cached[K, V]).value)
	}
	return all
}

func (c *cache[K, V]) touch(key K) (value V, ok bool) {
	element, ok := c.byKey[key]
	if !ok {
		return value, false
	}
	c.recent.MoveToFront(element)
	return element.Value.(*cached[K, V]).value, true
}

func (c *cache[K, V]) insert(key K, value V, bytes int64) {
	if old, ok := c.byKey[key]; ok {
		c.remove(old)
	}
	c.byKey[key] = c.recent.PushFront(&cached[K, V]{key, value, bytes + entryBytes})
	c.room -= bytes + entryBytes
	for c.room < 0 && c.recent.Len() > 1 {
		c.remove(c.recent.Back())
	}
}

func (c *cache[K, V]) remove(element *list.Element) {
	entry := c.recent.Remove(element).(*cached[K, V])
	delete(c.byKey, entry.key)
	c.room += entry.bytes
}
