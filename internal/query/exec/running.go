package exec

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"flightgate/internal/engine"
	"flightgate/internal/limits"
	"flightgate/internal/parallel"
)

// bulkAfter is how long a query runs before new ones are helped past it.
const bulkAfter = 100 * time.Millisecond

// runningQuery is what the endpoints of one query share while any is read: one
// memory budget and one executor.
type runningQuery struct {
	readers   int
	allocator *budget
	threads   engine.Threads
	since     time.Time
	stop      func(cause error)

	// lending keeps the executor from being returned while the governor is in it.
	lending  sync.Mutex
	borrowed engine.Executor
	users    int
	// leavesRoom says that the executor has been lowered because it feedsEditor.
	leavesRoom  bool
	feedsEditor atomic.Bool

	// These are the governor's. The sizes are the executor's, and share is zero
	// unless it has been given less than a query may have.
	memory, resident, spilled, share atomic.Int64
	stopped, cannotShrink            atomic.Bool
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
		running = &runningQuery{allocator: &budget{Allocator: r.options.Allocator, limit: g.limits.Get().QueryMemory}, since: time.Now(), stop: cancel, threads: threads}
		if call := limits.CallOf(ctx); call != nil {
			running.stop = call.Stop
		}
		for _, other := range g.running {
			if running.since.Sub(other.since) > bulkAfter {
				parallel.ShareCores()
				break
			}
		}
		g.running[id] = running
		g.governSoon()
	}
	running.readers++
	return ctx, running, func() {
		cancel(nil)
		g.mu.Lock()
		defer g.mu.Unlock()
		if running.readers--; running.readers == 0 {
			delete(g.running, id)
		}
	}
}

// borrow returns the query's executor. It is held only while something runs in it,
// so a follow that waits for rows costs no worker.
func (r *runningQuery) borrow(ctx context.Context, from engine.Engine) (_ engine.Executor, err error) {
	r.lending.Lock()
	defer r.lending.Unlock()
	if r.users == 0 {
		if r.borrowed, err = from.Borrow(ctx, r.threads); err != nil {
			return nil, err
		}
	}
	r.users++
	return r.borrowed, nil
}

func (r *runningQuery) giveBack() {
	r.lending.Lock()
	defer r.lending.Unlock()
	if r.users--; r.users == 0 {
		r.borrowed.Return()
		r.borrowed, r.leavesRoom = nil, false
		for _, size := range []*atomic.Int64{&r.memory, &r.resident, &r.spilled, &r.share} {
			size.Store(0)
		}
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
	return err
}
