package session

import (
	"container/list"
	"maps"
	"sync"
	"time"
)

const (
	maxSessions = 10_000
	maxIdle     = 12 * time.Hour
	// maxLost is how many dropped sessions are remembered, for the sake of
	// clients that keep sending the first token they were given.
	maxLost = 100_000
)

// key keeps one principal's token from opening another's session.
type key struct{ principal, id string }

type stored struct {
	key      key
	values   values // replaced, never changed
	lastUsed time.Time
}

// store holds the settings of the most recently used sessions.
type store struct {
	now func() time.Time

	mu        sync.Mutex
	live      map[key]*list.Element
	byUse     list.List // of *stored, the latest first
	lost      map[key]bool
	lostOrder []key
}

func newStore() *store {
	return &store{now: time.Now, live: map[key]*list.Element{}, lost: map[key]bool{}}
}

// get returns a session's settings, or nil and whether it is known to have had some.
func (s *store) get(k key) (settings values, lost bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim()
	element, ok := s.live[k]
	if !ok {
		return nil, s.lost[k]
	}
	return s.touch(element).values, false
}

// update changes a session's settings in one step and returns the new ones.
func (s *store) update(k key, change func(values)) values {
	s.mu.Lock()
	defer s.mu.Unlock()
	element, ok := s.live[k]
	if !ok {
		element = s.byUse.PushFront(&stored{key: k, values: values{}})
		s.live[k] = element
	}
	session := s.touch(element)
	session.values = maps.Clone(session.values)
	change(session.values)
	s.trim()
	return session.values
}

func (s *store) remove(k key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if element, ok := s.live[k]; ok {
		s.byUse.Remove(element)
		delete(s.live, k)
	}
	delete(s.lost, k)
}

func (s *store) touch(element *list.Element) *stored {
	s.byUse.MoveToFront(element)
	session := element.Value.(*stored)
	session.lastUsed = s.now()
	return session
}

// trim drops the sessions that are idle, and the least used beyond the limit.
func (s *store) trim() {
	for s.byUse.Len() > 0 {
		oldest := s.byUse.Back().Value.(*stored)
		if s.byUse.Len() <= maxSessions && s.now().Sub(oldest.lastUsed) <= maxIdle {
			return
		}
		s.byUse.Remove(s.byUse.Back())
		delete(s.live, oldest.key)
		s.lost[oldest.key] = true
		if s.lostOrder = append(s.lostOrder, oldest.key); len(s.lostOrder) > maxLost {
			delete(s.lost, s.lostOrder[0])
			s.lostOrder = s.lostOrder[1:]
		}
	}
}
