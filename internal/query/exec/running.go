package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/internal/query/growth"
)

// runningQuery is what the endpoints of one query share while any is read: one
// memory budget and one executor.
type runningQuery struct {
	readers   int
	allocator *budget
	executor  func() (engine.Executor, error)
	since     time.Time
	stop      func(cause error)

	// lending keeps the executor from being returned while the governor is in it.
	lending  sync.Mutex
	borrowed engine.Executor
	// leavesRoom says that the executor has been lowered because it feedsEditor.
	leavesRoom  bool
	feedsEditor atomic.Bool

	// These are the governor's. The sizes are the executor's, and share is zero
	// unless it has been given less than a query may have.
	memory, spilled, share atomic.Int64
	stopped, cannotShrink  atomic.Bool
}

// join returns the query's shared state, and the function that leaves it. The
// context ends if the query must give way to others.
func (r *Runner) join(ctx context.Context, id string, threads engine.Threads) (context.Context, *runningQuery, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	g := r.governor
	g.mu.Lock()
	defer g.mu.Unlock()
	running := g.running[id]
	if running == nil {
		running = &runningQuery{allocator: &budget{Allocator: r.options.Allocator, limit: g.limits.Get().QueryMemory}, since: time.Now(), stop: cancel}
		if call := limits.CallOf(ctx); call != nil {
			running.stop = call.Stop
		}
		running.executor = sync.OnceValues(func() (_ engine.Executor, err error) {
			running.lending.Lock()
			defer running.lending.Unlock()
			running.borrowed, err = r.options.Engine.Borrow(threads)
			return running.borrowed, err
		})
		g.running[id] = running
		g.governSoon()
	}
	running.readers++
	return ctx, running, func() {
		cancel(nil)
		g.mu.Lock()
		running.readers--
		last := running.readers == 0
		if last {
			delete(g.running, id)
		}
		g.mu.Unlock()
		if last {
			running.returnExecutor()
		}
	}
}

func (r *runningQuery) returnExecutor() {
	r.lending.Lock()
	defer r.lending.Unlock()
	if r.borrowed != nil {
		r.borrowed.Return()
		r.borrowed = nil
	}
}

// nameLimit turns an executor's want of room into the refusal of the limit behind it.
func (r *runningQuery) nameLimit(err error, allowed *limits.Limits) error {
	switch memory, spill := engine.Exhausted(err); {
	case spill:
		return limits.QuerySpill.Refuse("the query needs more than its %s of disk to spill to; make it join, group or sort less", limits.SizeText(allowed.QuerySpill))
	case memory && r.share.Load() > 0:
		return limits.Memory.Refuse("the query needs more than its share, %s, of the %s of memory for all queries; run it again later",
			limits.SizeText(r.share.Load()), limits.SizeText(allowed.Memory))
	case memory:
		return limits.QueryMemory.Refuse("the query needs more than its %s of memory for what cannot spill to disk; make it hold less at once", limits.SizeText(allowed.QueryMemory))
	}
	return growth.NameLimit(err, allowed)
}
