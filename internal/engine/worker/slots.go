package worker

import (
	"context"
	"sync"
)

// bindSlots bounds the binds that run at once. Each user has one slot of their
// own besides the shared ones, so slow binds never keep another user out.
type bindSlots struct {
	shared chan struct{}
	mu     sync.Mutex
	own    map[string]*ownSlot
}

type ownSlot struct {
	taken   chan struct{}
	callers int
}

func (s *bindSlots) take(ctx context.Context, user string) (release func(), err error) {
	s.mu.Lock()
	own := s.own[user]
	if own == nil {
		own = &ownSlot{taken: make(chan struct{}, 1)}
		s.own[user] = own
	}
	own.callers++
	s.mu.Unlock()
	leave := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if own.callers--; own.callers == 0 {
			delete(s.own, user)
		}
	}
	slot := own.taken
	select {
	case slot <- struct{}{}:
	default:
		select {
		case slot <- struct{}{}:
		case s.shared <- struct{}{}:
			slot = s.shared
		case <-ctx.Done():
			leave()
			return nil, context.Cause(ctx)
		}
	}
	return func() {
		<-slot
		leave()
	}, nil
}
