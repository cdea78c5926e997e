package engine

import (
	"sync"
)

// memoBytes bounds each of the memo's two generations.
const memoBytes = 8 << 20

// memo remembers a binder's answers that depend on their key alone. Clients
// prepare a statement and then run it, so most are asked for twice. When the
// newer generation fills, the older is dropped.
type memo struct {
	mu           sync.Mutex
	newer, older map[string]memoEntry
	size         int
}

type memoEntry struct {
	value any
	size  int
}

func newMemo() *memo { return &memo{newer: map[string]memoEntry{}} }

// remember returns the value for key, computing it and its size if need be.
func remember[T any](m *memo, key string, compute func() (T, int, error)) (T, error) {
	if value, ok := m.get(key); ok {
		return value.(T), nil
	}
	value, size, err := compute()
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.put(key, memoEntry{value, len(key) + size})
	}
	return value, err
}

func (m *memo) get(key string) (any, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, ok := m.newer[key]
	if !ok {
		if entry, ok = m.older[key]; ok {
			m.put(key, entry)
		}
	}
	return entry.value, ok
}

func (m *memo) put(key string, entry memoEntry) {
	if entry.size > memoBytes/4 {
		return
	}
	if m.size += entry.size; m.size > memoBytes {
		m.newer, m.older, m.size = map[string]memoEntry{}, m.newer, entry.size
	}
	m.newer[key] = entry
}
