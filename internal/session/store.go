package session

import (
	"container/list"
	"maps"
	"sync"
	"time"

	"flightgate/internal/limits"
)

const (
	// maxLost is how many of a user's dropped sessions are remembered, for the
	// sake of clients that keep sending the first token they were given.
	maxLost = 100_000
	// sweepEvery is how often the sessions of users who stay away are trimmed.
	sweepEvery = time.Minute
)

// key keeps one principal's token from opening another's session.
type key struct{ principal, id string }

func (k key) String() string { return k.id + k.principal }

type stored struct {
	id       string
	values   values // replaced, never changed
	lastUsed time.Time
}

// store holds the settings of each user's most recently used sessions.
type store struct {
	limits *limits.Live
	now    func() time.Time

	mu    sync.Mutex
	users map[string]*userSessions
	swept time.Time
}

type userSessions struct {
	live      map[string]*list.Element
	byUse     list.List             // of *stored, the latest first
	lost      map[string]limits.Key // to the limit that dropped it
	lostOrder []string
}

func newStore(allowed *limits.Live) *store {
	return &store{limits: allowed, now: time.Now, users: map[string]*userSessions{}}
}

// get returns a session's settings, or nil and why it no longer has any.
func (s *store) get(k key) (settings values, lost error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.now().Sub(s.swept) > sweepEvery {
		s.sweep()
	}
	u := s.users[k.principal]
	if u == nil {
		return nil, nil
	}
	s.trim(u)
	if element, ok := u.live[k.id]; ok {
		return s.touch(u, element).values, nil
	}
	switch allowed := s.limits.Get(); u.lost[k.id] {
	case limits.Sessions:
		return nil, limits.Sessions.Refuse("the session has expired as the least recently used of your more than %d, %s", allowed.Sessions, lostRemedy)
	case limits.SessionIdle:
		return nil, limits.SessionIdle.Refuse("the session has expired after %s without a call, %s", allowed.SessionIdle, lostRemedy)
	}
	return nil, nil
}

// update changes a session's settings in one step and returns the new ones.
func (s *store) update(k key, change func(values)) values {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.users[k.principal]
	if u == nil {
		u = &userSessions{live: map[string]*list.Element{}, lost: map[string]limits.Key{}}
		s.users[k.principal] = u
	}
	element, ok := u.live[k.id]
	if !ok {
		element = u.byUse.PushFront(&stored{id: k.id, values: values{}})
		u.live[k.id] = element
	}
	session := s.touch(u, element)
	session.values = maps.Clone(session.values)
	change(session.values)
	s.trim(u)
	return session.values
}

func (s *store) remove(k key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := s.users[k.principal]
	if u == nil {
		return
	}
	if element, ok := u.live[k.id]; ok {
		u.byUse.Remove(element)
		delete(u.live, k.id)
	}
	delete(u.lost, k.id)
}

func (s *store) count() (sessions int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep()
	for _, u := range s.users {
		sessions += len(u.live)
	}
	return sessions
}

func (s *store) touch(u *userSessions, element *list.Element) *stored {
	u.byUse.MoveToFront(element)
	session := element.Value.(*stored)
	session.lastUsed = s.now()
	return session
}

func (s *store) sweep() {
	s.swept = s.now()
	maps.DeleteFunc(s.users, func(_ string, u *userSessions) bool {
		s.trim(u)
		return len(u.live)+len(u.lost) == 0
	})
}

// trim drops the sessions that are idle, and the least used beyond the limit.
func (s *store) trim(u *userSessions) {
	for allowed := s.limits.Get(); u.byUse.Len() > 0; {
		oldest := u.byUse.Back().Value.(*stored)
		switch {
		case s.now().Sub(oldest.lastUsed) > allowed.SessionIdle:
			u.lost[oldest.id] = limits.SessionIdle
		case u.byUse.Len() > allowed.Sessions:
			u.lost[oldest.id] = limits.Sessions
		default:
			return
		}
		u.byUse.Remove(u.byUse.Back())
		delete(u.live, oldest.id)
		if u.lostOrder = append(u.lostOrder, oldest.id); len(u.lostOrder) > maxLost {
			delete(u.lost, u.lostOrder[0])
			u.lostOrder = u.lostOrder[1:]
		}
	}
}
