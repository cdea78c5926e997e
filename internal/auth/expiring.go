package auth

import (
	"sync"
	"time"
)

const maxRemembered = 10_000

// expiring is a bounded map whose entries lapse. Its zero value is ready, and
// it is safe for concurrent use.
type expiring[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]expiringEntry[V]
}

type expiringEntry[V any] struct {
	value V
	until time.Time
}

func (e *expiring[K, V]) get(key K, now time.Time) (value V, ok bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if entry, ok := e.entries[key]; ok && now.Before(entry.until) {
		return entry.value, true
	}
	delete(e.entries, key)
	return value, false
}

func (e *expiring[K, V]) put(key K, value V, until time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.entries == nil {
		e.entries = map[K]expiringEntry[V]{}
	}
	if _, present := e.entries[key]; !present && len(e.entries) >= maxRemembered {
		for victim := range e.entries { // a random one, so that nobody can aim at an entry
			delete(e.entries, victim)
			break
		}
	}
	e.entries[key] = expiringEntry[V]{value, until}
}

func (e *expiring[K, V]) remove(key K) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.entries, key)
}
