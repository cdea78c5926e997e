package engine

import (
	"context"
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
	// computing lets a second caller wait for the first one's answer.
	computing map[string]chan struct{}
}

type memoEntry struct {
	value any
	size  int
}

func newMemo() *memo {
	return &memo{newer: map[string]memoEntry{}, computing: map[string]chan struct{}{}}
}

// remember returns the value for key, computing it and its size if need be.
// Errors are not remembered.
func remember[T any](ctx context.Context, m *memo, key string, compute func() (T, int, error)) (value T, err error) {
	for {
		known, pending := m.claim(key)
		if known != nil {
			return known.(T), nil
		}
		if pending == nil {
			break
		}
		select {
		case <-pending:
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
	var entry memoEntry
	defer func() { m.settle(key, entry) }()
	value, size, err := compute()
	if err == nil {
		entry = memoEntry{value, len(key) + size}
	}
	return value, err
}

// claim returns the value, or what to wait on for it. With neither, the caller
// must compute it and settle.
func (m *memo) claim(key string) (value any, pending chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry, ok := m.newer[key]; ok {
		return entry.value, nil
	}
	if entry, ok := m.older[key]; ok {
		m.put(key, entry)
		return entry.value, nil
	}
	if pending = m.computing[key]; pending == nil {
		m.computing[key] = make(chan struct{})
	}
	return nil, pending
}

func (m *memo) settle(key string, entry memoEntry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if entry.value != nil {
		m.put(key, entry)
	}
	close(m.computing[key])
	delete(m.computing, key)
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
