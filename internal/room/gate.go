package room

import (
	"context"
	"slices"
	"sync"

	"flightgate/internal/limits"
)

// gate is a semaphore, first come first served, whose size a reload may change. What is
// larger than all of it passes alone. Callers hold mu.
type gate struct {
	mu    *sync.Mutex
	size  func() int64
	used  int64
	queue []*waiter
}

type waiter struct {
	weight   int64
	admitted chan struct{}
}

func (g *gate) fits(weight int64) bool { return g.used == 0 || g.used+weight <= g.size() }

func (g *gate) isOpen(weight int64) bool { return len(g.queue) == 0 && g.fits(weight) }

// enter lets go of the lock while it waits, which for a client's statement is time in the queue.
func (g *gate) enter(ctx context.Context, weight int64) error {
	if g.isOpen(weight) {
		g.used += weight
		return nil
	}
	w := &waiter{weight, make(chan struct{})}
	g.queue = append(g.queue, w)
	g.mu.Unlock()
	resume := limits.CallOf(ctx).AwaitMemory()
	select {
	case <-w.admitted:
	case <-ctx.Done():
	}
	resume()
	g.mu.Lock()
	at := slices.Index(g.queue, w)
	if at < 0 {
		return nil
	}
	g.queue = slices.Delete(g.queue, at, at+1)
	g.leave(0) // those behind it may fit
	return context.Cause(ctx)
}

func (g *gate) leave(weight int64) {
	for g.used -= weight; len(g.queue) > 0 && g.fits(g.queue[0].weight); g.queue = g.queue[1:] {
		g.used += g.queue[0].weight
		close(g.queue[0].admitted)
	}
}
